//! The host, with filters compiled from C.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::thread;

use dlfilter_abi::Verdict;
use dlfilter_abi::host::{Batch, Capture, Error, Filter, Location, Query, Resolver, Sample, Stage};
use harness::{Need, Scratch, needs};

const LOGGING: &str = include_str!("filters/logging.c");

/// Prints the period, and keeps the sample if `stdout` is the process's own.
const PRINTING: &str = r#"
    #include <perf/perf_dlfilter.h>
    #include <stdio.h>
    int filter_event(void *data, const struct perf_dlfilter_sample *sample, void *ctx) {
        if (sample->period)
            printf("%llu ", sample->period);
        return fileno(stdout) != 1;
    }"#;

/// Held by each test that makes a capture, since one looks at `stdout` when there is none.
static CAPTURING: Mutex<()> = Mutex::new(());

/// Names the address N `fN`, in a buffer that each answer overwrites.
struct Numbered(String);

impl Resolver for Numbered {
    fn locate(&mut self, what: Query) -> Option<Location<'_>> {
        let Query::Address(address) = what else { return None };
        self.0 = format!("f{address}");
        let mut location = Location::default();
        location.symbol = Some(self.0.as_bytes());
        location.addr = u64::MAX;
        Some(location)
    }

    fn instruction(&mut self) -> Option<&[u8]> {
        None
    }

    fn source_line(&mut self) -> Option<(&[u8], u32)> {
        None
    }

    fn attr(&self) -> &[u8] {
        const { &2_u32.to_ne_bytes() }
    }

    fn object_code(&mut self, _: u64, _: &mut [u8]) -> Option<usize> {
        None
    }
}

fn build(scratch: &Scratch, source: &str, flags: &str) -> PathBuf {
    scratch.write("filter.c", source);
    let include = Path::new(env!("CARGO_MANIFEST_DIR")).join("include");
    let cc = scratch.command("cc").words("-fPIC filter.c -o filter.so").words(flags);
    cc.arg("-I").arg(include).succeeds();
    scratch.path("filter.so")
}

fn load_logging(scratch: &Scratch, file: &Path, log: &str, start_code: &str) -> Filter {
    Filter::load(file, &[scratch.path(log).into(), start_code.into()]).unwrap()
}

fn judge(filter: &mut Filter, pid: i32, period: u64) -> Result<Verdict, Error> {
    let mut sample = Sample::default();
    (sample.pid, sample.period) = (pid, period);
    let mut batch = Batch::default();
    batch.push(&sample, &Location::default());
    filter.filter(Stage::Late, &batch, 0, &mut Numbered(String::new()))
}

#[test]
fn one_file_is_two_filters_and_each_stops_once_even_after_an_error() {
    needs!(Need::CCompiler);
    let scratch = Scratch::new();
    let file = build(&scratch, LOGGING, "-shared");
    let [mut good, mut bad] = ["good", "bad"].map(|log| load_logging(&scratch, &file, log, "0"));
    assert!(good.has(Stage::Late) && !good.has(Stage::Early));
    assert_eq!(judge(&mut good, 0, 0).unwrap(), Verdict::Keep);
    let error = judge(&mut bad, -5, 0).unwrap_err().to_string();
    assert!(error.contains("filter_event: Input/output error"), "{error}");
    assert_eq!(judge(&mut good, 1, 0).unwrap(), Verdict::Drop);
    good.stop().unwrap();
    drop((good, bad));
    assert_eq!(scratch.read("good"), b"start unresolved\nf0 f39 2 0\nf0 f39 2 0\nstop\n");
    assert_eq!(scratch.read("bad"), b"start unresolved\nf0 f39 2 0\nstop\n");
}

#[test]
fn a_filter_that_fails_to_start_is_stopped_once() {
    needs!(Need::CCompiler);
    let scratch = Scratch::new();
    let file = build(&scratch, LOGGING, "-shared");
    for code in ["-22", "22"] {
        let error = load_logging(&scratch, &file, "log", code).start().unwrap_err().to_string();
        assert!(error.contains("start: Invalid argument"), "{error}");
        assert_eq!(scratch.read("log"), b"start unresolved\nstop\n");
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn short_structures_are_not_overrun() {
    needs!(Need::CCompiler);
    let scratch = Scratch::new();
    let file = build(&scratch, include_str!("filters/old.c"), "-shared");
    assert_eq!(judge(&mut Filter::load(&file, &[]).unwrap(), 0, 0).unwrap(), Verdict::Drop);
}

#[test]
fn printed_text_is_taken_once() {
    needs!(Need::CCompiler);
    let scratch = Scratch::new();
    let _alone = CAPTURING.lock();
    let mut capture = Capture::new();
    let mut filter = load_logging(&scratch, &build(&scratch, LOGGING, "-shared"), "log", "0");
    capture.set_active(true);
    let mut text = Vec::new();
    for period in [1, 0, 2] {
        judge(&mut filter, 0, period).unwrap();
        capture.take(&mut text);
        text.push(b'|');
    }
    assert_eq!(text, b"period 1;||period 2;|");
}

/// A thread with a filter, which is told what to do step by step.
struct Host {
    periods: mpsc::Sender<u64>,
    done: mpsc::Receiver<()>,
    thread: thread::JoinHandle<String>,
}

impl Host {
    fn start(file: PathBuf, captures: bool) -> Self {
        let ((periods, to_print), (report, done)) = (mpsc::channel(), mpsc::channel());
        let thread = thread::spawn(move || {
            let mut capture = captures.then(Capture::new);
            let mut filter = Filter::load(&file, &[]).unwrap();
            capture.iter_mut().for_each(|capture| capture.set_active(true));
            report.send(()).unwrap();
            for period in to_print {
                judge(&mut filter, 0, period).unwrap();
                report.send(()).unwrap();
            }
            let mut text = Vec::new();
            capture.iter_mut().for_each(|capture| capture.take(&mut text));
            String::from_utf8(text).unwrap()
        });
        done.recv().unwrap();
        Self { periods, done, thread }
    }

    fn print(&self, period: u64) {
        self.periods.send(period).unwrap();
        self.done.recv().unwrap();
    }

    /// What it captured.
    fn finish(self) -> String {
        drop(self.periods);
        self.thread.join().unwrap()
    }
}

#[test]
fn hosts_that_overlap_each_get_their_own_text() {
    needs!(Need::CCompiler);
    let scratch = Scratch::new();
    let file = build(&scratch, PRINTING, "-shared");
    let _alone = CAPTURING.lock();
    let first = Host::start(file.clone(), true);
    first.print(1);
    let second = Host::start(file.clone(), true);
    let uncaptured = Host::start(file.clone(), false);
    second.print(2);
    uncaptured.print(3);
    first.print(4);
    second.print(5);
    assert_eq!(first.finish(), "1 4 ");
    uncaptured.print(6);
    second.print(7);
    assert_eq!(second.finish(), "2 5 7 ");
    uncaptured.finish();
    let has_own_stdout = judge(&mut Filter::load(&file, &[]).unwrap(), 0, 0).unwrap();
    assert_eq!(has_own_stdout, Verdict::Keep);
}

#[test]
fn each_bad_file_has_its_own_error() {
    needs!(Need::CCompiler);
    let scratch = Scratch::new();
    let refuses = |path: &Path, text: &str| {
        let error = Filter::load(path, &[]).err().expect("it is no filter").to_string();
        assert!(error.contains(text), "{error}");
    };
    refuses(Path::new("no-such-filter.so"), "cannot find");
    refuses(Path::new(""), "cannot find");
    refuses(Path::new("libc.so.6"), "no dlfilter entry point");
    refuses(&scratch.path("missing.so"), "cannot read");
    refuses(&scratch.path("."), "not a shared object");
    refuses(&build(&scratch, LOGGING, "-c"), "not a shared object");
    refuses(&scratch.path("filter.c"), "not a shared object");
    refuses(&build(&scratch, "int other;", "-shared"), "no dlfilter entry point");
    let unlinked = "int absent(void); int start(void) { return absent(); }";
    refuses(&build(&scratch, unlinked, "-shared"), "undefined symbol: absent");

    let mut foreign = scratch.read("filter.so");
    foreign[18] ^= 0x80; // e_machine
    scratch.write("foreign.so", foreign);
    refuses(&scratch.path("foreign.so"), "another architecture");
}
