//! The records of loaded eBPF programs. bpftool loads them, as anyone else's software would.
//!
//! Other tests have programs loaded meanwhile, so each test looks only at those with its label.

use harness::{Need, Peer, Scratch, compile, needs};

const LOAD: &str = "bpftool prog load described.bpf pins/program";
const RUN: &str = "bpftool prog run pinned pins/program data_in packet repeat 200000 >&2";
const RECORD: &str = "$PERF_CLI record -e cpu-clock";

/// A recording made beside the program of `described.bpf.c`.
struct Case {
    scratch: Scratch,
    label: String,
}

impl Case {
    /// What `script` pins is unloaded when its mount namespace ends.
    fn record(name: &str, script: &str) -> Self {
        let (scratch, label) = (Scratch::new(), format!("described_and_{name}"));
        let flags = format!("-O2 -g --target=bpf -c -DLABEL={label}");
        scratch.copy_in(compile("clang", "described.bpf.c", &flags));
        scratch.write("packet", [0; 64]);
        let script = format!("mkdir pins; mount -t bpf none pins; {script}");
        let shell = scratch.shell(r#"unshare --mount bash -e -o pipefail -c "$1""#);
        shell.arg(script).succeeds();
        Self { scratch, label }
    }

    /// What `script --show-bpf-events` prints, which must be the same with perf 7.3.
    #[track_caller]
    fn events(&self) -> String {
        let words = "script -i perf.data --show-bpf-events -F comm,tid,time";
        let [ours, theirs] = [self.scratch.perf_cli(words), self.scratch.peer(Peer::Perf7, words)]
            .map(|reader| reader.succeeds().assert_quiet().stdout.clone());
        assert_eq!(ours, theirs);
        ours
    }

    /// The program was announced once, its metadata is there, and its samples are named.
    #[track_caller]
    fn assert_described(&self) {
        let (events, label) = (self.events(), &self.label);
        let is_ours = |line: &&str| line.contains("flags 0x0 name") && line.ends_with(label);
        let symbols: Vec<_> = events.lines().filter(is_ours).collect();
        let [symbol] = symbols[..] else { panic!("{label} is not announced once: {events}") };
        let symbol = symbol.rsplit(' ').next().unwrap();
        let metadata = format!(
            "PERF_RECORD_BPF_METADATA prog {symbol}\n  entry 0:                label = \"{label}\"\n  \
             entry 1: a_key_of_over_twenty_letters = \"two words\"\n"
        );
        assert_eq!(events.matches(&metadata).count(), 1, "{events}");
        assert!(events.contains("PERF_RECORD_BPF_EVENT type 1") && !events.contains("hidden"));
        self.assert_samples_named();
    }

    /// We and both perfs print every sample, and put the same ones in the program.
    #[track_caller]
    fn assert_samples_named(&self) {
        let words = "script -i perf.data -F ip,sym";
        let [old, new] = Peer::ALL.map(|peer| self.scratch.peer(peer, words).reads());
        let ours = self.scratch.perf_cli(words).succeeds();
        let counts = [&old, &new, &ours].map(|outcome| {
            (
                outcome.stdout.lines().count(),
                outcome.stdout.matches("_spin_in_a_subprogram").count(),
            )
        });
        assert!(counts[2].1 >= 10 && counts == [counts[2]; 3], "{counts:?}: {old}");
    }
}

macro_rules! needs_bpf {
    () => {
        needs!(Need::Root, Need::PerfEvents, Need::Clang, Need::Bpftool, Peer::Perf6, Peer::Perf7)
    };
}

#[test]
fn a_program_loaded_before_the_run_is_described_in_every_form_of_recording() {
    needs_bpf!();
    for (name, output) in [("file", "-o perf.data"), ("zstd", "-z"), ("pipe", "-z -o - >perf.data")]
    {
        Case::record(name, &format!("{LOAD}; {RECORD} {output} sh -c '{RUN}'")).assert_described();
    }
}

#[test]
fn a_program_that_the_workload_loads_is_described_after_it_has_gone() {
    needs_bpf!();
    // The name shows that one drain has come after the load, and the path that the next one has.
    let workload = format!(
        "written() {{ until grep -qa $1 perf.data; do sleep 0.1; done; }}; {LOAD}; {RUN}; \
         written _described_and_[g]one; cp /bin/true .; ./true; written $PWD/true; rm pins/program"
    );
    Case::record("gone", &format!("{RECORD} sh -ec '{workload}'")).assert_described();
}

#[test]
fn a_program_that_another_process_loads_during_the_run_is_described() {
    needs_bpf!();
    let script = format!(
        "mkfifo started loaded; (read <started; {LOAD}; echo >loaded) & \
         {RECORD} sh -c 'echo >started; cat loaded; {RUN}'"
    );
    Case::record("elsewhere", &script).assert_described();
}

#[test]
fn a_program_that_went_unseen_gives_up_its_addresses_to_the_next() {
    needs_bpf!();
    let script = format!(
        "{LOAD}; id=$(bpftool prog show pinned pins/program | grep -o '^[0-9]*'); echo $id >id; \
         mkfifo started loaded; \
         (read <started; rm pins/program; while bpftool prog show id $id; do sleep 0.1; done; \
          {LOAD}; echo >loaded) & \
         {RECORD} sh -c 'echo >started; cat loaded; {RUN}'"
    );
    let case = Case::record("replaced", &script);
    let (events, id) = (case.events(), String::from_utf8(case.scratch.read("id")).unwrap());
    let unloaded = events.find(&format!("type 2, flags 0, id {id}")).expect(&events);
    let is_load = |line: &&str| line.contains("flags 0x0 name") && line.ends_with(&case.label);
    assert_eq!(events[unloaded..].lines().filter(is_load).count(), 1, "{events}");
    case.assert_samples_named();
}

#[test]
fn our_records_say_what_those_of_perf_say() {
    needs_bpf!();
    let perf = Peer::Perf7.find().unwrap().display();
    let script = format!(
        "{LOAD}; {RECORD} true; {perf} record -N -e cpu-clock -o theirs true; \
         grep -o 'bpf_prog_.*_compared' /proc/kallsyms >symbol"
    );
    let case = Case::record("compared", &script);
    let symbol = String::from_utf8(case.scratch.read("symbol")).unwrap();
    let [ours, theirs] = ["perf.data", "theirs"].map(|file| {
        let words = format!("script --show-bpf-events -i {file}");
        let text = case.scratch.perf_cli(&words).succeeds().stdout;
        // Two symbols and the event; then, for each function, a heading and two entries.
        let from = |kind: &str, count: usize| -> Vec<String> {
            let is_first = |line: &&str| line.contains(kind) && line.ends_with(&case.label);
            text.lines().skip_while(|line| !is_first(line)).take(count).map(Into::into).collect()
        };
        [from("KSYMBOL", 3), from("METADATA", 6)].concat()
    });
    // perf gives the main function a tag that the kernel does not use.
    let their_symbol = theirs[0].rsplit(' ').next().unwrap();
    let theirs: Vec<_> =
        theirs.iter().map(|line| line.replace(their_symbol, symbol.trim())).collect();
    assert_eq!((ours.len(), ours), (9, theirs));
}

#[test]
fn no_bpf_event_leaves_all_of_it_out() {
    needs_bpf!();
    let script = format!("{LOAD}; {RECORD} --no-bpf-event sh -c '{LOAD}2; {RUN}'");
    let case = Case::record("unwanted", &script);
    assert!(!case.events().contains("PERF_RECORD"));
    case.scratch.peer(Peer::Perf6, "script").succeeds().assert_quiet();
}

#[test]
fn a_recording_of_user_space_alone_lists_no_programs() {
    needs_bpf!();
    let case = Case::record("unseen", &format!("{LOAD}; {RECORD}:u seq -f %f 300000 >/dev/null"));
    assert!(!case.events().contains("PERF_RECORD"));
}

#[test]
fn an_ordinary_user_records_with_no_word_about_programs() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    let said = scratch.perf_cli_unprivileged("record -e cpu-clock:u true").succeeds().stderr;
    assert!(!said.contains("BPF") && said.contains("Captured and wrote"), "{said}");
}

#[test]
fn the_sample_filter_carries_our_version() {
    needs!(Need::Root, Need::PerfEvents, Peer::Perf7);
    let scratch = Scratch::new();
    let record = "$PERF_CLI check -q feature libbpf-strings && \
                  $PERF_CLI record -e task-clock --filter 'ip > 0' -o F sleep 1";
    scratch.shell(record).succeeds();
    let version = scratch.perf_cli("version").succeeds().stdout;
    let version = version.split_whitespace().last().unwrap();
    let entry = format!("_perf_sample_filter\n  entry 0:         perf_version = \"{version}\"\n");
    let words = "script --show-bpf-events -i F";
    for reader in [scratch.perf_cli(words), scratch.peer(Peer::Perf7, words)] {
        reader.succeeds().assert_quiet().assert_stdout_has(&entry);
    }
}
