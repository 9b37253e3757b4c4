//! Puts an account in words, with the flag or package that mends each fault.

use std::fmt;

use super::runtimes;
use super::short_threads::NANOSECONDS;
use super::{BusyChildren, CutCause, CutStacks, Health, ShortThreads, UnknownCause, UnknownFrames};
use crate::unwinding::LARGEST_COPY;

/// A chain of this many frames nearly fills the largest sample.
const DEEPEST_CHAIN: u16 = 8000;
/// Above this rate, taking samples costs about as much as the work that they are of.
const FASTEST_ADVISED_HERTZ: u64 = 50_000;
/// A thread loses what it does after its last sample, so it needs a few.
const SAMPLES_FOR_A_THREAD: u64 = 5;
/// Every profile has a few cut stacks and unknown frames, as while a program is loaded. They are
/// notable from this percentage in all, and then the few largest causes are, unless they are tiny.
pub(super) const NOTABLE_PERCENT: u64 = 5;
const NOTABLE_CAUSES: usize = 3;
pub(super) const FEWEST_NOTABLE: u64 = 10;

const BRING_FILE: &str = "put the recorded build under a folder, and name that with --symfs";
const USE_FRAME_POINTERS: &str = "build with -fno-omit-frame-pointer and record with -g";

/// One fault of a recording. It displays as a line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// A name for its kind that programs can rely on, such as `lost` or `stripped`.
    pub code: &'static str,
    /// How many records, pauses, stacks or frames it is about.
    pub count: u64,
    /// The file at fault, if any.
    pub binary: Option<String>,
    /// What is wrong.
    pub problem: String,
    /// What mends it.
    pub remedy: String,
    /// Whether it belongs in a short note. When all is well, none does.
    pub is_notable: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.problem, self.remedy)
    }
}

impl Finding {
    pub(super) fn new(
        code: &'static str,
        count: u64,
        problem: String,
        remedy: impl Into<String>,
    ) -> Self {
        Self { code, count, binary: None, problem, remedy: remedy.into(), is_notable: true }
    }

    fn stored(warning: &str) -> Self {
        let (problem, remedy) = warning.split_once("; ").unwrap_or((warning, ""));
        Self::new("stored", 0, problem.to_owned(), remedy)
    }
}

impl Health {
    /// Every fault: losses, throttling, short threads, runtimes, cut stacks, then unknown frames.
    pub fn findings(&self) -> Vec<Finding> {
        if let Some(stored) = &self.stored {
            return stored.warnings.iter().map(|warning| Finding::stored(warning)).collect();
        }
        let throttles = self.throttles;
        let mut findings = Vec::from_iter(self.loss().into_iter().chain(self.doubt()));
        findings.extend(self.busy_children.as_ref().map(BusyChildren::finding));
        if throttles > 0 {
            let problem = format!("the kernel throttled sampling {throttles} times, leaving gaps");
            let remedy =
                "sample less often (-F, --count), or raise kernel.perf_event_max_sample_rate";
            findings.push(Finding::new("throttled", throttles, problem, remedy));
        }
        findings.extend(self.short_threads.map(ShortThreads::finding));
        findings.extend(self.runtime_notes.iter().map(runtimes::finding));
        let cut = self.cut_stacks.iter().map(|cut| cut.finding(self.stacks));
        findings.extend(graded(cut.collect(), self.stacks));
        let unknown = self.unknown_frames.iter().map(|unknown| unknown.finding(self.frames));
        let mut unknown = graded(unknown.collect(), self.frames);
        // A program's own functions are few among its runtime's frames, and matter the most.
        for (finding, frames) in unknown.iter_mut().zip(&self.unknown_frames) {
            let is_in_many_stacks =
                frames.count.saturating_mul(100) >= self.samples.saturating_mul(NOTABLE_PERCENT);
            finding.is_notable |=
                frames.language.is_some() && frames.count >= FEWEST_NOTABLE && is_in_many_stacks;
        }
        findings.extend(unknown);
        findings
    }

    fn loss(&self) -> Option<Finding> {
        let lost @ 1.. = self.lost else { return None };
        let share = percent(lost, lost.saturating_add(self.samples));
        let problem = format!("{lost} records were lost ({share})");
        // No buffer helps a recorder that is slower than its samples.
        let remedy = if self.lost_to_backlog > lost / 10 {
            "they came faster than the recorder could unwind or show them, so sample less often \
             (-F, --count), or record with -g"
        } else {
            "record with larger buffers (-m), or sample less often (-F, --count)"
        };
        Some(Finding::new("lost", lost, problem, remedy))
    }

    fn doubt(&self) -> Option<Finding> {
        let count @ 1.. = self.doubtful_samples else { return None };
        let (loss, remedy) = if self.lost_tracking > 0 {
            ("were lost", "record with larger buffers (-m)")
        } else {
            ("may have been lost", "record with perf-cli, which gives those a buffer of their own")
        };
        let problem = format!(
            "the names of {} of samples are doubtful: records of mappings or threads {loss} before \
             them",
            percent(count, self.samples)
        );
        Some(Finding::new("doubtful_names", count, problem, remedy))
    }
}

fn graded(mut findings: Vec<Finding>, total: u64) -> Vec<Finding> {
    let reaches = |count: u64, percent| count.saturating_mul(100) >= total.saturating_mul(percent);
    let sum = findings.iter().map(|finding| finding.count).sum();
    let matters = sum >= FEWEST_NOTABLE && reaches(sum, NOTABLE_PERCENT);
    for (rank, finding) in findings.iter_mut().enumerate() {
        finding.is_notable =
            matters && (rank == 0 || rank < NOTABLE_CAUSES && reaches(finding.count, 1));
    }
    findings
}

pub(super) fn percent(count: u64, total: u64) -> String {
    match 100.0 * count as f64 / total as f64 {
        ..1.0 => "under 1%".into(),
        share => format!("{share:.0}%"),
    }
}

fn raise_depth_limit() -> String {
    format!("run `sudo sysctl kernel.perf_event_max_stack={DEEPEST_CHAIN}`")
}

/// What works for a stack of any size. Without the setting, the chain would be cut in its turn.
fn follow_deep_stacks() -> String {
    format!("build with -fno-omit-frame-pointer, {} and record with -g", raise_depth_limit())
}

impl ShortThreads {
    fn finding(self) -> Finding {
        let Self { count, unseen_time, sampled_time, period } = self;
        let whole_time = unseen_time.saturating_add(sampled_time);
        let problem = format!(
            "{count} threads or processes ended before their first sample, which takes {} µs of \
             running; their work is missing, and may be as much as {:.0}% of all",
            period.div_ceil(1000),
            (100.0 * unseen_time as f64 / whole_time as f64).ceil()
        );
        let mut remedy =
            String::from("record as root with -a, which samples each CPU whatever runs");
        let hertz = SAMPLES_FOR_A_THREAD * NANOSECONDS / (unseen_time / count);
        let hertz = hertz.next_multiple_of(1000).min(FASTEST_ADVISED_HERTZ);
        if hertz >= 2 * NANOSECONDS / period {
            remedy += &format!(", or sample more often with -F {hertz}");
        }
        let is_notable =
            count >= FEWEST_NOTABLE && unseen_time >= whole_time / 100 * NOTABLE_PERCENT;
        Finding { is_notable, ..Finding::new("short_threads", count, problem, remedy) }
    }
}

impl CutStacks {
    fn finding(&self, stacks: u64) -> Finding {
        let binary = self.binary.as_deref().unwrap_or("their last frame's code");
        let (code, reason, remedy) = match self.cause {
            CutCause::CopyTooSmall { bytes: Some(LARGEST_COPY..) } => (
                "copy_too_small",
                "the stack is larger than the kernel can copy".into(),
                follow_deep_stacks(),
            ),
            CutCause::CopyTooSmall { bytes } => (
                "copy_too_small",
                "the copy of the stack was too small".into(),
                format!(
                    "record with --call-graph {},{LARGEST_COPY}, or if the stack is over 64 KB, {}",
                    if bytes.is_some() { "dwarf" } else { "unwind" },
                    follow_deep_stacks()
                ),
            ),
            CutCause::DepthLimit { frames } => (
                "depth_limit",
                format!("they reach the limit of {frames} frames"),
                if frames < DEEPEST_CHAIN {
                    format!(
                        "{} and record with -g and no limit of your own, or if the stack is under \
                         64 KB, record with --call-graph unwind,{LARGEST_COPY}",
                        raise_depth_limit()
                    )
                } else {
                    "give the program input on which it recurses less, as no sample holds more".into()
                },
            ),
            CutCause::UntouchedPage => (
                "untouched_page",
                "the kernel's copy stops at a page of the stack that was never used, or is swapped \
                 out"
                .into(),
                USE_FRAME_POINTERS.into(),
            ),
            CutCause::OtherStack => (
                "other_stack",
                "they go on in another stack, as under a signal handler that has its own".into(),
                USE_FRAME_POINTERS.into(),
            ),
            CutCause::MemoryReleased => (
                "memory_released",
                "they were taken inside execve or exit, when the caller's stack was gone".into(),
                "record with --all-user, which leaves out the kernel's time, as nothing can recover \
                 those callers"
                    .into(),
            ),
            CutCause::Unsupported => (
                "unsupported_code",
                "they are of 32-bit code, or of an architecture that cannot be unwound".into(),
                USE_FRAME_POINTERS.into(),
            ),
            CutCause::RuntimeFrames => (
                "runtime_frames",
                "they have more of their language's frames than are read".into(),
                "give the program input on which it recurses less".into(),
            ),
            CutCause::RuntimeCaller => (
                "runtime_caller",
                "they stop in a runtime's code, whose caller could not be read".into(),
                "keep the program running for longer, as that is usual just before it ends".into(),
            ),
            CutCause::NoUnwindTable if binary.starts_with("/tmp/perf-") && binary.ends_with(".map") => (
                "no_unwind_table",
                "they stop in JIT code that keeps no frame pointer".into(),
                "make the runtime keep one, as java does with -XX:+PreserveFramePointer, or record a \
                 JVM with --call-graph unwind".into(),
            ),
            CutCause::NoUnwindTable => (
                "no_unwind_table",
                format!("{binary} has no unwind table"),
                "build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer".into(),
            ),
            CutCause::BinaryMissing => (
                "binary_missing",
                format!("{binary} is missing or of another build"),
                format!("{BRING_FILE}; if --call-graph unwind made them, record again with dwarf"),
            ),
            CutCause::Damaged => (
                "damaged_stack",
                "an unwind table or the stack itself is damaged, or leads to no known code".into(),
                USE_FRAME_POINTERS.into(),
            ),
        };
        let problem = format!("{} of stacks are cut short: {reason}", percent(self.count, stacks));
        Finding { binary: self.binary.clone(), ..Finding::new(code, self.count, problem, remedy) }
    }
}

impl UnknownFrames {
    fn finding(&self, frames: u64) -> Finding {
        let binary = self.binary.as_deref().unwrap_or("the kernel");
        let (code, reason, remedy) = match self.cause {
            UnknownCause::Stripped => {
                ("stripped", format!("{binary} is stripped"), debug_symbols(binary))
            }
            UnknownCause::Missing => ("missing", format!("{binary} was not found"), BRING_FILE),
            UnknownCause::OtherBuild => {
                ("other_build", format!("{binary} is not the build that was recorded"), BRING_FILE)
            }
            UnknownCause::Unreadable => (
                "unreadable",
                format!("{binary} cannot be read"),
                "check its permissions, or give a sound copy with --symfs",
            ),
            UnknownCause::Jit => (
                "jit",
                format!("they are JIT code that {binary} does not list"),
                runtimes::name_jit_code(self.language),
            ),
            UnknownCause::Kernel if self.binary.is_none() => (
                "kernel_unmapped",
                "they are in kernel code that the recording does not locate".into(),
                "record with sudo, with kernel.kptr_restrict below 2",
            ),
            UnknownCause::Kernel => (
                "kernel",
                format!("the symbols of {binary} are hidden or were not found"),
                "read with sudo on the recorded machine, with kernel.kptr_restrict below 2, or give \
                 --kallsyms or -k",
            ),
            UnknownCause::Unmapped => (
                "unmapped",
                "they are in no known code, as when frame pointers are left out".into(),
                "record with --call-graph unwind, or build with -fno-omit-frame-pointer",
            ),
        };
        let problem = format!("{} of frames have no name: {reason}", percent(self.count, frames));
        Finding { binary: self.binary.clone(), ..Finding::new(code, self.count, problem, remedy) }
    }
}

/// Where the symbols of a stripped file are to be had.
fn debug_symbols(path: &str) -> &'static str {
    let starts_with_any =
        |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let is_packaged = starts_with_any(path, &["/usr/", "/lib", "/bin/", "/sbin/"])
        && !path.starts_with("/usr/local/");
    let name = path.rsplit('/').next().unwrap_or(path);
    if path == "[vdso]" {
        "install the kernel's debug package (linux-image-RELEASE-dbg or kernel-debuginfo)"
    } else if !is_packaged {
        "build it without -s or strip (in Cargo, strip = false), or put its debug file beside \
         it and link that with objcopy --add-gnu-debuglink=FILE"
    } else if starts_with_any(name, &["libc.so", "libm.so", "libpthread.so", "ld-linux"]) {
        "install libc6-dbg (Debian, Ubuntu) or glibc-debuginfo (Fedora), or set DEBUGINFOD_URLS"
    } else {
        "install the -dbgsym or -debuginfo package of the one that `dpkg -S` or `rpm -qf` names \
         for it, or set DEBUGINFOD_URLS"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notable(frames: u64, counts: &[u64]) -> Vec<u64> {
        let unknown = |&count| UnknownFrames {
            count,
            cause: UnknownCause::Jit,
            binary: None,
            language: None,
        };
        let unknown_frames = counts.iter().map(unknown).collect();
        let findings = Health { frames, unknown_frames, ..Health::default() }.findings();
        assert_eq!(findings.len(), counts.len());
        findings.iter().filter(|finding| finding.is_notable).map(|finding| finding.count).collect()
    }

    #[test]
    fn a_note_has_the_few_largest_causes_of_a_fault_that_matters() {
        assert_eq!(notable(1000, &[30, 19]), []);
        assert_eq!(notable(9, &[9]), []);
        assert_eq!(notable(1000, &[30, 19, 1]), [30, 19]);
        assert_eq!(notable(1000, &[400, 300, 200, 100]), [400, 300, 200]);
        assert_eq!(notable(1000, &[9; 6]), [9]);
    }

    #[test]
    fn the_remedy_for_a_stripped_file_depends_on_whose_it_is() {
        assert!(debug_symbols("/usr/lib/x86_64-linux-gnu/libc.so.6").contains("libc6-dbg"));
        assert!(debug_symbols("/usr/bin/gzip").contains("-dbgsym"));
        assert!(debug_symbols("/usr/local/bin/mine").contains("without -s"));
    }
}
