//! Killed recorders, full disks and cut files, each caused for real, and `perf-cli repair`.

mod full_disk;
mod killed;
mod losses;
mod repair;

use harness::{Peer, Scratch};

/// The fields that we and both perfs print alike.
const FIELDS: &str = "-G -F comm,tid,time,ip";

fn lines(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

/// The samples of an incomplete file, of which each reader must warn once.
#[track_caller]
fn salvaged(scratch: &Scratch, name: &str, warning: &str) -> Vec<String> {
    let script = format!("script {FIELDS}");
    let [.., samples] = ["evlist", "buildid-list", "report --stats", &script].map(|reader| {
        let outcome = scratch.perf_cli(&format!("{reader} -i {name}")).succeeds();
        assert_eq!(outcome.stderr.matches(warning).count(), 1, "{outcome}");
        outcome.stdout
    });
    assert!(!samples.is_empty(), "{name} gives no samples");
    lines(&samples)
}

/// Repairs `name` into `repaired`, in which we and both perfs must find these samples.
#[track_caller]
fn assert_repairs_to(scratch: &Scratch, name: &str, samples: &[String]) {
    let checksums = || scratch.shell(r#"find "$1" -type f -exec cksum {} +"#).arg(name).succeeds();
    let before = checksums().stdout;
    let outcome = scratch.perf_cli(&format!("repair -i {name} -o repaired")).succeeds();
    outcome.assert_stderr_has(&format!("wrote {} samples", samples.len()));
    assert_eq!(checksums().stdout, before);

    let words = format!("script -i repaired {FIELDS}");
    let [old, new] = Peer::ALL.map(|peer| scratch.peer(peer, &words));
    for reader in [old, new, scratch.perf_cli(&words)] {
        let outcome = reader.reads();
        assert!(lines(&outcome.stdout) == samples, "expected {} samples: {outcome}", samples.len());
        // A killed perf never wrote how many CPUs there were, and we do not make that up.
        assert!(
            outcome.stderr.lines().all(|line| line.contains("missing HEADER_NRCPUS")),
            "{outcome}"
        );
    }
}
