//! Recordings from other architectures, against what perf 6.1 printed there.

use std::fs;
use std::path::PathBuf;

use harness::{Need, Scratch, needs, shared_dir};

const ARCHITECTURES: [&str; 3] = ["arm64", "ppc64el", "s390x"];
/// The recordings whose stacks the kernel followed. `unwinding.rs` compares the copied ones.
const WITH_CHAINS: [&str; 3] = ["fp", "pipe", "kprobe"];

#[derive(Debug, Default)]
struct Sample {
    /// The words of its line, up to any frame.
    words: Vec<String>,
    /// Its frames in the kernel, and then in the program. Both are innermost first.
    kernel: Vec<String>,
    user: Vec<String>,
}

impl Sample {
    fn add_frame(&mut self, line: &str) {
        let [address, symbol, file] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            panic!("{line:?} is not a frame");
        };
        // perf 6.1 prints addresses relative to their files, and modules as part of the kernel.
        let offset = u64::from_str_radix(address, 16).unwrap() & 0xfff;
        if file.starts_with("([") && !["([unknown])", "([vdso])"].contains(&file) {
            self.kernel.push(format!("{address} {symbol}"));
        } else if file.starts_with("(/tmp/bin/") {
            self.user.push(format!("{offset:x} {symbol} {file}"));
        } else {
            // The other machine's libraries are not at hand.
            self.user.push(format!("{offset:x} {file}"));
        }
    }
}

fn samples(script: &str) -> Vec<Sample> {
    let mut samples = Vec::<Sample>::new();
    for line in script.lines().filter(|line| !line.is_empty()) {
        if line.starts_with('\t') {
            samples.last_mut().unwrap().add_frame(line);
            continue;
        }
        let words = line.split_whitespace().map(str::to_owned).collect();
        let mut sample = Sample { words, ..Sample::default() };
        // Without a stack, a clock's sampled instruction ends the line.
        if let Some(event) = sample.words.iter().position(|word| word.starts_with("cpu-clock"))
            && event + 1 < sample.words.len()
        {
            let frame = sample.words.split_off(event + 1).join(" ");
            sample.add_frame(&frame);
        }
        samples.push(sample);
    }
    samples
}

fn folder(arch: &str) -> PathBuf {
    shared_dir().join("foreign").join(arch)
}

/// Each sample of a recording as we print it, and as perf did.
fn both_readings(arch: &str, name: &str) -> Vec<(Sample, Sample)> {
    let (scratch, data) = (Scratch::new(), folder(arch).join("data"));
    let prepare = r#"zcat "$1/data/kallsyms.gz" >kallsyms; mkdir tmp; ln -s "$1/bin" tmp"#;
    scratch.shell(prepare).arg(folder(arch)).succeeds();
    let script = scratch.perf_cli("script -f --no-inline --kallsyms kallsyms --symfs . -i");
    let ours = samples(&script.arg(data.join(format!("{name}.data"))).succeeds().stdout);
    let perfs = samples(&fs::read_to_string(data.join(format!("{name}.script"))).unwrap());
    assert!(!perfs.is_empty(), "{arch} {name}");
    assert_eq!(ours.len(), perfs.len(), "{arch} {name}");
    ours.into_iter().zip(perfs).collect()
}

/// The user frames of each stack that the kernel followed: ours, and perf's.
fn user_chains(arch: &str) -> Vec<(Vec<String>, Vec<String>)> {
    let samples = WITH_CHAINS.iter().flat_map(|name| both_readings(arch, name));
    samples.map(|(ours, perfs)| (ours.user, perfs.user)).collect()
}

/// Asserts that each `longer` is `shorter`, but for one more frame at one of these depths. Some must
/// have that frame, so that the test of a gap cannot outlive the gap.
#[track_caller]
fn assert_differ_only_at(depths: &[usize], pairs: Vec<(Vec<String>, Vec<String>)>) {
    assert!(pairs.iter().flat_map(|(_, shorter)| shorter).any(|frame| frame.contains(" spin+")));
    let differing: Vec<_> = pairs.iter().filter(|(longer, shorter)| longer != shorter).collect();
    assert!(!differing.is_empty(), "the gap is closed, so compare these stacks whole");
    for (longer, shorter) in differing {
        let is_extra = |&depth: &usize| {
            depth < longer.len() && [&longer[..depth], &longer[depth + 1..]].concat() == *shorter
        };
        assert!(depths.iter().any(is_extra), "{longer:#?} against {shorter:#?}");
    }
}

#[test]
fn times_periods_events_trace_text_and_kernel_frames_are_those_of_the_recording_machine() {
    needs!(Need::SharedFolder);
    for arch in ARCHITECTURES {
        let mut kernel_frames = 0;
        for entry in fs::read_dir(folder(arch).join("data")).unwrap() {
            let file = entry.unwrap().file_name().into_string().unwrap();
            let Some(name) = file.strip_suffix(".data") else { continue };
            for (ours, perfs) in both_readings(arch, name) {
                assert_eq!(
                    (&ours.words, &ours.kernel),
                    (&perfs.words, &perfs.kernel),
                    "{arch} {name}"
                );
                assert_eq!(ours.user.first(), perfs.user.first(), "{arch} {name}");
                kernel_frames += ours.kernel.len();
            }
        }
        assert!(kernel_frames > 0, "{arch} has no recordings of the kernel");
    }
}

/// That kernel follows no user stacks.
#[test]
fn user_chains_of_s390x_are_as_empty_as_perfs() {
    needs!(Need::SharedFolder);
    for (ours, perfs) in user_chains("s390x") {
        assert_eq!(ours, perfs);
    }
}

/// A leaf keeps its caller in the link register.
#[test]
fn user_chains_of_arm64_are_perfs_with_the_callers_of_leaves() {
    needs!(Need::SharedFolder);
    let chains = user_chains("arm64");
    assert!(chains.iter().any(|(ours, _)| ours.len() > 2 && ours[1].contains(" caller+")));
    for (ours, mut perfs) in chains {
        // Without a library's tables, nothing says whether its function was a leaf.
        if perfs.len() == ours.len() + 1 && !perfs[0].contains("(/tmp/bin/") {
            perfs.remove(1);
        }
        assert_eq!(ours, perfs);
    }
}

/// The kernel gives both the link register and the place where that may have been saved. perf drops
/// the one that is stale. We do not.
#[test]
fn user_chains_of_ppc64el_are_perfs_but_keep_a_stale_return_address() {
    needs!(Need::SharedFolder);
    assert_differ_only_at(&[1, 2], user_chains("ppc64el"));
}
