//! Recordings from other architectures, against what perf printed there.

use std::fs;

use harness::{Need, Scratch, needs, shared_dir};

/// The words of each sample's line, without the frames, which need the other machine's files.
fn samples(script: &str) -> Vec<Vec<&str>> {
    let lines = script.lines().filter(|line| !line.is_empty() && !line.starts_with('\t'));
    let mut samples: Vec<Vec<_>> = lines.map(|line| line.split_whitespace().collect()).collect();
    for words in &mut samples {
        if let Some(event) = words.iter().position(|word| word.starts_with("cpu-clock")) {
            words.truncate(event + 1);
        }
    }
    samples
}

#[test]
fn times_periods_events_and_trace_text_are_those_of_the_recording_machine() {
    needs!(Need::SharedFolder);
    for arch in ["arm64", "ppc64el", "s390x"] {
        let (scratch, folder) = (Scratch::new(), shared_dir().join(format!("foreign/{arch}/data")));
        scratch.shell(r#"zcat "$1" >kallsyms"#).arg(folder.join("kallsyms.gz")).succeeds();
        let mut recordings = 0;
        for path in fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.extension().is_none_or(|extension| extension != "data") {
                continue;
            }
            let perf = fs::read_to_string(path.with_extension("script")).unwrap();
            let ours = scratch.perf_cli("script -f --kallsyms kallsyms -i").arg(&path).succeeds();
            let (perf, ours) = (samples(&perf), samples(&ours.stdout));
            assert_eq!(ours.len(), perf.len(), "{path:?}");
            ours.iter().zip(perf).for_each(|(ours, perf)| assert_eq!(*ours, perf, "{path:?}"));
            recordings += 1;
        }
        assert!(recordings > 0, "{folder:?} has no recordings");
    }
}
