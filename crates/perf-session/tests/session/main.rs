//! What a worker is shown, for recordings whose every record is known.

mod batches;
mod features;
mod merging;
#[cfg(feature = "intel-pt")]
mod traces;

use std::io::{self, Cursor};
use std::num::NonZeroUsize;

use perf_session::{Error, Options, Profile, ProfileOptions, Sample, Selection, Session, Worker};
use perfdata_format::{
    Attr, AttrFlags, ByteOrder, Comm, CpuMode, DeferredCallchain, Event, Metadata, Mmap,
    ReadFormat, Reader, Record, SampleId, SampleType, Task, Words, Writer,
};

struct Script(Writer<Vec<u8>>);

impl Script {
    fn new(extra: SampleType) -> Self {
        Self::with_flags(extra, AttrFlags::empty())
    }

    fn with_flags(extra: SampleType, flags: AttrFlags) -> Self {
        let mut attr = Attr::default();
        attr.sample_type =
            SampleType::IP | SampleType::TID | SampleType::TIME | SampleType::ID | extra;
        (attr.flags, attr.read_format) = (
            AttrFlags::SAMPLE_ID_ALL | AttrFlags::DEFER_CALLCHAIN | flags,
            ReadFormat::GROUP | ReadFormat::ID,
        );
        let mut metadata = Metadata::default();
        metadata.events =
            vec![Event::new("leader", attr.clone(), vec![1]), Event::new("member", attr, vec![2])];
        Self(Writer::pipe(Vec::new(), metadata).unwrap())
    }

    fn add(&mut self, time: u64, pid: i32, record: Record<'_>) {
        let mut id = SampleId::default();
        (id.time, id.pid, id.tid) = (Some(time), Some(pid), Some(pid));
        self.0.write_event_record(0, &record, &id).unwrap();
    }

    /// A user-space sample at 0x1800, whose extra field is `words`.
    fn sample(&mut self, time: u64, pid: i32, words: &[u64]) {
        let size = 40 + 8 * words.len() as u16;
        let mut bytes =
            [&9u32.to_ne_bytes()[..], &2u16.to_ne_bytes(), &size.to_ne_bytes()].concat();
        let fixed = [0x1800, pid as u64 * 0x1_0000_0001, time, 1];
        bytes.extend(fixed.iter().chain(words).flat_map(|word| word.to_ne_bytes()));
        self.0.write_bytes(&bytes).unwrap();
    }

    fn exec(&mut self, time: u64, pid: i32, path: &str) {
        self.add(
            time,
            pid,
            Record::Comm(Comm { pid, tid: pid, comm: &path.as_bytes()[1..], is_exec: true }),
        );
        let mut mmap = Mmap::default();
        (mmap.pid, mmap.tid, mmap.addr, mmap.len) = (pid, pid, 0x1000, 0x1000);
        (mmap.cpu_mode, mmap.filename) = (CpuMode::USER, path.as_bytes());
        self.add(time + 1, pid, Record::Mmap(mmap));
    }

    fn reader(self) -> Reader {
        Reader::from_stream(Cursor::new(self.0.finish().unwrap())).unwrap()
    }

    fn session(self, options: Options) -> Session {
        Session::new(self.reader(), options).unwrap()
    }

    fn lines(self, options: Options, line: fn(&Sample<'_>) -> String) -> Vec<String> {
        let mut all = Vec::new();
        let commit = |lines: &mut Vec<String>| {
            all.append(lines);
            Ok(())
        };
        self.session(options).run(|| Lines(line), commit).unwrap();
        all
    }
}

struct Lines(fn(&Sample<'_>) -> String);

impl Worker for Lines {
    type Output = Vec<String>;

    fn sample(&mut self, sample: &Sample<'_>, lines: &mut Vec<String>) {
        lines.push(self.0(sample));
    }
}

fn time_name_and_file(sample: &Sample<'_>) -> String {
    let file = sample.locate(sample.ip()).map_or(&b"?"[..], |location| location.dso().path());
    format!(
        "{} {} {}",
        sample.fields.time.unwrap(),
        sample.comm().escape_ascii(),
        file.escape_ascii()
    )
}

fn jobs(count: usize) -> Options {
    let mut options = Options::default();
    options.jobs = NonZeroUsize::new(count);
    options
}

/// Two CPUs, of which the second is written a round late. Each 1000 ns start with an exec.
fn two_cpus() -> Script {
    let mut script = Script::new(SampleType::empty());
    for round in 1..=31 {
        if round <= 30 {
            script.exec(round * 1000, 5, &format!("/p{round}"));
            (2..1000).step_by(2).for_each(|time| script.sample(round * 1000 + time, 5, &[]));
        }
        if round > 1 {
            (3..1000).step_by(2).for_each(|time| script.sample((round - 1) * 1000 + time, 5, &[]));
        }
        script.add(0, 0, Record::FinishedRound);
    }
    script
}

#[test]
fn any_number_of_jobs_gives_time_order_and_the_state_at_each_time() {
    let line = |time| format!("{time} p{0} /p{0}", time / 1000);
    let expected: Vec<_> = (1000..31_000).filter(|time| time % 1000 >= 2).map(line).collect();
    for count in [1, 2, 7] {
        assert!(two_cpus().lines(jobs(count), time_name_and_file) == expected, "{count} jobs");
    }
}

#[test]
fn a_failing_commit_stops_the_run() {
    let mut commits = 0;
    let result = two_cpus().session(jobs(7)).run(
        || (),
        |()| {
            commits += 1;
            Err(io::ErrorKind::BrokenPipe.into())
        },
    );
    assert!(matches!(result, Err(Error::Output(_))));
    assert_eq!(commits, 1);
}

/// Process 5 forks 6, which then runs another program. The samples are written first.
fn family() -> Script {
    let mut script = Script::new(SampleType::empty());
    for (time, pid) in [(60, 5), (50, 6), (30, 6), (15, 5)] {
        script.sample(time, pid, &[]);
    }
    script.exec(10, 5, "/sh");
    script.add(
        20,
        5,
        Record::Fork(Task { pid: 6, tid: 6, ppid: 5, ptid: 5, time: 20, is_preexisting: false }),
    );
    script.exec(40, 6, "/cc");
    script
}

#[test]
fn a_child_is_like_its_parent_until_it_execs() {
    let lines = family().lines(jobs(2), time_name_and_file);
    assert_eq!(lines, ["15 sh /sh", "30 sh /sh", "50 cc /cc", "60 sh /sh"]);
}

#[test]
fn filters_choose_samples() {
    let times = |choose: fn(&mut Selection)| {
        let mut options = jobs(1);
        choose(&mut options.selection);
        family().lines(options, |sample| sample.fields.time.unwrap().to_string())
    };
    assert_eq!(times(|chosen| chosen.pids = vec![6]), ["30", "50"]);
    assert_eq!(times(|chosen| chosen.tids = vec![5]), ["15", "60"]);
    assert_eq!(times(|chosen| chosen.comms = vec!["cc".into()]), ["50"]);
    assert_eq!(times(|chosen| chosen.dsos = vec!["sh".into()]), ["15", "30", "60"]);
    assert_eq!(
        times(|chosen| chosen.time = Some("0.00000003,0.00000005".parse().unwrap())),
        ["30", "50"]
    );
}

#[test]
fn group_totals_become_a_period_for_each_member_that_grew() {
    let mut script = Script::new(SampleType::READ);
    for (time, leader, member) in [(1, 100, 3), (2, 250, 3), (3, 260, 8)] {
        script.sample(time, 5, &[2, leader, 1, member, 2]);
    }
    let lines = script.lines(jobs(2), |sample| format!("{} {}", sample.event.name, sample.period));
    assert_eq!(lines, ["leader 100", "member 3", "leader 150", "leader 10", "member 5"]);
}

#[test]
fn a_deferred_chain_completes_the_samples_with_its_cookie() {
    let [kernel, deferred] = [-128i64, -640].map(|mark| mark as u64);
    let mut script = Script::new(SampleType::CALLCHAIN);
    script.sample(1, 5, &[4, kernel, 11, deferred, 99]);
    script.sample(2, 5, &[4, kernel, 12, deferred, 99]);
    let words = [21, 22].map(u64::to_ne_bytes);
    let callchain = Words::new(&words, ByteOrder::NATIVE);
    script.add(3, 5, Record::DeferredCallchain(DeferredCallchain { cookie: 99, callchain }));
    script.sample(4, 5, &[4, kernel, 13, deferred, 100]);
    let lines = script.lines(jobs(2), |sample| {
        format!("{:?}", sample.frames().unwrap().map(|frame| frame.address).collect::<Vec<_>>())
    });
    assert_eq!(lines, ["[11, 21, 22]", "[12, 21, 22]", "[13]"]);
}

#[test]
fn a_profile_is_the_same_for_any_number_of_threads() {
    let describe = |count| {
        let mut options = ProfileOptions::default();
        options.timeline = true;
        let (profile, _) = Profile::collect(two_cpus().session(jobs(count)), &options).unwrap();
        assert!(profile.timeline.is_sorted_by_key(|moment| moment.time));
        assert_eq!((profile.timeline.len(), profile.totals[0].samples), (30 * 998, 30 * 998));
        let entries = profile.entries.iter().map(|entry| {
            let function = profile.functions_of(entry).next().unwrap();
            let (comm, label) = (&profile[entry.thread].comm, profile[function].label());
            let names = format!("{} {}", comm.escape_ascii(), label.escape_ascii());
            (entry.thread.index(), function.index(), names, entry.weight.samples)
        });
        entries.collect::<Vec<_>>()
    };
    let expected = (0..30).map(|index| (index, index, format!("p{0} [p{0}]", index + 1), 998));
    let expected: Vec<_> = expected.collect();
    assert_eq!((describe(1), describe(5)), (expected.clone(), expected));
}

#[test]
fn a_sample_whose_counters_name_no_event_is_not_dropped_in_silence() {
    let mut script = Script::new(SampleType::READ);
    script.sample(1, 5, &[2, 100, 1, 3, 2]);
    script.sample(2, 5, &[2, 200, 77, 4, 78]);
    script.sample(3, 5, &[0]);
    let (summary, _) = script.session(jobs(1)).run(|| (), |()| Ok(())).unwrap();
    assert_eq!(summary.unattributed_samples, 2);
}

fn task(pid: i32) -> Task {
    Task { pid, ppid: 1, tid: pid, ptid: 1, time: 0, is_preexisting: false }
}

#[test]
fn a_new_thread_counts_from_zero_under_an_old_number() {
    let mut script = Script::with_flags(SampleType::READ, AttrFlags::INHERIT);
    script.sample(1, 5, &[1, 100, 1]);
    script.add(2, 5, Record::Exit(task(5)));
    script.add(3, 1, Record::Fork(task(5)));
    script.sample(4, 5, &[1, 130, 1]);
    script.sample(5, 5, &[1, 150, 1]);
    assert_eq!(script.lines(jobs(1), |sample| sample.period.to_string()), ["100", "130", "20"]);
}

#[test]
fn a_process_is_one_through_an_exec_in_another_thread_and_a_second_listing() {
    let mut script = Script::new(SampleType::empty());
    script.add(1, 1, Record::Fork(task(5)));
    script.exec(2, 5, "/p");
    script.sample(4, 5, &[]);
    script.add(5, 5, Record::Exit(task(5)));
    script.exec(6, 5, "/p");
    // So many later exits that a thread which had really ended would be forgotten.
    (100..5000).for_each(|pid| script.add(8, pid, Record::Exit(task(pid))));
    script.sample(9, 5, &[]);
    script.add(10, 1, Record::Fork(Task { is_preexisting: true, ..task(5) }));
    script.exec(11, 5, "/p");
    script.sample(13, 5, &[]);
    let (profile, _) = Profile::collect(script.session(jobs(1)), &Default::default()).unwrap();
    assert_eq!((profile.threads.len(), profile.totals[0].samples), (1, 3));
}
