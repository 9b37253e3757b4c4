//! `report`'s columns, orders and other layouts, against perf's text.

use harness::{Need, Peer, Scratch, needs, workload};

use super::output;

const PLAIN: &str = "-e cpu-clock:u";
const STACKS: &str = "-e cpu-clock:u -g";
const GROUP: &str = "-e {cpu-clock,task-clock}:u";

/// A folder whose `perf.data` is perf's recording.
pub(super) fn recorded_by_perf(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let record = format!("record --no-bpf-event -F 2000 {flags}");
    scratch.peer(Peer::Perf7, &record).arg(workload("two_threads.c")).succeeds();
    scratch
}

/// Without perf's random tip, and the empty lines around it.
fn lines(text: &str) -> Vec<&str> {
    let is_filler = |line: &str| ["", "#"].contains(&line) || line.starts_with("# (");
    text.lines().filter(|line| !is_filler(line)).collect()
}

/// Rows of equal weight may come in any order, so lines are compared as a set, and in order only
/// without their names.
#[track_caller]
pub(super) fn assert_as_perf(scratch: &Scratch, flags: &str) {
    assert_as_perf_by_share(scratch, flags, 0);
}

/// The same, where the share at `position` in a row gives the order.
fn assert_as_perf_by_share(scratch: &Scratch, flags: &str, position: usize) {
    let report = format!("report --stdio --no-inline {flags}");
    let perf_text = scratch.peer(Peer::Perf7, &report).succeeds().stdout;
    let our_text = output(scratch, &report);
    let digest = |text: &str| {
        let mut lines: Vec<_> = lines(text).into_iter().map(str::to_owned).collect();
        let shares = lines
            .iter()
            .filter_map(|line| line.split(' ').filter(|word| word.ends_with('%')).nth(position));
        let shares: Vec<_> = shares.map(str::to_owned).collect();
        lines.sort();
        (lines, shares)
    };
    assert!(lines(&perf_text).len() >= 2, "{flags}: {perf_text}");
    assert!(
        digest(&perf_text) == digest(&our_text),
        "{flags}\nperf:\n{perf_text}\nours:\n{our_text}"
    );
}

#[test]
fn fields_and_sorting_by_amounts_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    for events in [PLAIN, STACKS, GROUP] {
        let scratch = recorded_by_perf(events);
        for flags in [
            "-F sample,comm,overhead",
            "-F overhead,comm,sym",
            "-F overhead,period -s comm",
            "-F +period -s comm",
            "-F period",
            "-s comm,overhead,sym",
            "-s comm,sample -q",
            "-F +sample",
            "-s comm --show-cpu-utilization -n",
        ] {
            assert_as_perf(&scratch, &format!("-g none --no-children --percent-limit 2 {flags}"));
        }
    }
    let scratch = recorded_by_perf(STACKS);
    for flags in [
        "-F overhead_children,comm",
        "-F overhead,overhead_children,comm",
        "-s overhead,comm",
        "-s overhead_us,comm",
        "-s overhead_children,comm",
    ] {
        assert_as_perf(&scratch, &format!("-g none {flags}"));
    }
    for flags in ["-F overhead,sym", "-s overhead,sym", "-s sym"] {
        assert_as_perf(&scratch, &format!("--no-children -c helper --percent-limit 2 {flags}"));
    }
    scratch.perf_cli("report -F nothing").fails().assert_stderr_has("overhead_children");
    scratch.perf_cli("report -F sample --json").fails().assert_stderr_has("--fields");
}

#[test]
fn given_widths_pad_and_cut_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(PLAIN);
    for flags in ["-w 10,5,20,8", "-w 5,0,3 -n", "-w 12,15 -n"] {
        assert_as_perf(&scratch, &format!("--percent-limit 2 {flags}"));
    }
}

#[test]
fn hierarchies_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    for events in [PLAIN, GROUP] {
        let scratch = recorded_by_perf(events);
        for flags in [
            "",
            "-q",
            "-n --show-total-period",
            "-s sym",
            "-s pid,sym",
            "-s {comm,dso},sym",
            "-F overhead,sample,comm,dso",
            "-c helper",
        ] {
            assert_as_perf(&scratch, &format!("-H --percent-limit 2 {flags}"));
        }
        assert_as_perf(&scratch, "-H -n -s comm,dso,sym --percent-limit 69.9");
    }
}

#[test]
fn every_level_of_a_hierarchy_has_the_shares_of_a_flat_table() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(STACKS);
    let hierarchy = output(&scratch, "report -H -q -t , -g none -s dso,sym");
    let outer: Vec<_> =
        lines(&hierarchy).into_iter().filter(|line| !line.starts_with(' ')).collect();
    assert_eq!(outer, lines(&output(&scratch, "report -q -t , -g none -s dso")));

    let stacks = "report -q --no-children -g folded,2,caller -s comm,sym";
    let stacks_of = |text: String| {
        let mut stacks: Vec<_> = text.lines().filter(|line| line.contains(';')).collect();
        stacks.sort_unstable();
        stacks.join("\n")
    };
    let flat = stacks_of(output(&scratch, stacks));
    assert!(flat.contains("main;middle"), "{flat}");
    assert_eq!(stacks_of(output(&scratch, &format!("{stacks} -H"))), flat);
    scratch.perf_cli("report -H --json").fails().assert_stderr_has("--hierarchy");
}

#[test]
fn unresolved_samples_leave_the_rows_and_the_totals() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = Scratch::new();
    let strip = "--strip-debug --strip-symbol middle -R .note.gnu.build-id -o partly";
    scratch.command("strip").words(strip).arg(workload("two_threads.c")).succeeds();
    scratch.peer(Peer::Perf7, &format!("record --no-bpf-event -N {STACKS} ./partly")).succeeds();
    assert!(output(&scratch, "report --no-children -g none").contains("[.] 0x"));
    for flags in ["-g none", "-g none -c helper", "-g folded,5,caller"] {
        assert_as_perf(&scratch, &format!("-U --no-children -s comm,sym -w 0,20,20 {flags}"));
    }
}

#[test]
fn shares_are_of_all_samples_or_of_those_that_are_kept() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    for events in [PLAIN, GROUP] {
        let scratch = recorded_by_perf(events);
        for flags in ["relative", "absolute"] {
            assert_as_perf(&scratch, &format!("-S leaf -s comm --percentage {flags}"));
        }
    }
}

#[test]
fn slices_of_time_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(PLAIN);
    for flags in [
        "-s time",
        "-s time,overhead,comm --time-quantum 10ms",
        "-H -s time,comm --time-quantum 1s",
    ] {
        // Past a day of uptime, perf's times are wider than their column.
        let report = format!("report --stdio -q {flags}");
        let words = |text: String| {
            let mut words: Vec<_> = text.split_whitespace().map(str::to_owned).collect();
            words.sort();
            words
        };
        let perf = scratch.peer(Peer::Perf7, &report).succeeds().stdout;
        assert_eq!(words(output(&scratch, &report)), words(perf), "{flags}");
    }
    assert_as_perf(&scratch, "-s time,overhead,comm --time-quantum 20ms --ns -w 0,20");
    scratch.perf_cli("report --time-quantum 0ms").fails().assert_stderr_has("above zero");
}

#[test]
fn source_files_can_have_their_folders() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(PLAIN);
    assert!(output(&scratch, "report -s srcline").contains("  two_threads.c:"));
    assert!(
        output(&scratch, "report -s srcline --full-source-path")
            .contains("/workloads/two_threads.c:")
    );
}

#[test]
fn parents_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(STACKS);
    for flags in [
        "-s parent",
        "-s comm -p middle",
        "-s parent -p ^helper|^main",
        "-s parent -p middle|helper",
        "-s parent -p middle|helper --no-children",
        "-s comm -p helper -x",
        "-s comm -p helper -x --percentage relative",
        "-s parent,comm -p helper -H --no-children",
    ] {
        assert_as_perf(&scratch, &format!("-g none {flags}"));
    }
    scratch.perf_cli("report -p (").fails().assert_stderr_has("regular expression");
    recorded_by_perf(PLAIN)
        .perf_cli("report -p main")
        .succeeds()
        .assert_stderr_has("record with -g");
}

#[test]
fn trees_can_have_a_frame_for_each_line() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(STACKS);
    let source = include_str!("../../workloads/two_threads.c");
    let line_of = |text| source.lines().position(|line| line.contains(text)).unwrap() + 1;
    let (call, looped) = (line_of("middle(90000000)"), line_of("turn < turns / 3"));
    let report = "report --stdio --no-children -c two_threads -S middle -g folded,0,caller,srcline";
    let ours = output(&scratch, report);
    let expected = format!(";main two_threads.c:{call};middle two_threads.c:{looped}\n");
    assert_eq!(ours.matches(&expected).count(), 1, "{ours}");
    assert!(
        output(&scratch, &format!("{report} --json")).contains(&format!("two_threads.c:{call}"))
    );

    let shares = |text: &str| {
        let stacks = text.lines().filter(|line| line.contains(";middle "));
        stacks.map(|line| line.split(' ').next().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(shares(&ours), shares(&scratch.peer(Peer::Perf7, report).succeeds().stdout));
}

#[test]
fn tasks_and_their_mappings_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    for flags in ["", "--no-buildid-mmap"] {
        let scratch = Scratch::new();
        let record = format!("record --no-bpf-event {PLAIN} {flags} sh -c");
        scratch
            .peer(Peer::Perf7, &record)
            .arg("$0; true")
            .arg(workload("two_threads.c"))
            .succeeds();
        for report in ["report --tasks", "report --mmaps"] {
            let perf = scratch.peer(Peer::Perf7, report).succeeds().stdout;
            assert!(perf.contains("|   helper"), "{perf}");
            assert_eq!(output(&scratch, report), perf.replace(" r-xs ", " r-xp "));
        }
    }
}

#[test]
fn counts_by_thread_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf("-s -e cpu-clock:u,page-faults:u");
    // perf's columns are in the order of the records, and ours in that of the events.
    let counts = |text: String| {
        let table = text[text.find(" PID ").unwrap()..].lines().map(str::split_whitespace);
        let mut table: Vec<Vec<_>> =
            table.map(|words| words.map(str::to_owned).collect()).collect();
        table.iter_mut().for_each(|words| words.sort());
        table
    };
    let perf = counts(scratch.peer(Peer::Perf7, "report --stdio -T").succeeds().stdout);
    assert_eq!(perf.len(), 2, "{perf:?}");
    assert_eq!(counts(output(&scratch, "report -T")), perf);
    recorded_by_perf(PLAIN).perf_cli("report -T").succeeds().assert_stderr_has("record with -s");
}

#[test]
fn latencies_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(&format!("--latency {STACKS}"));
    for flags in [
        "--latency -s comm",
        "--latency --no-children -n",
        "--latency --no-children -s comm -S leaf",
        "--latency --no-children -s comm -S leaf --percentage relative",
        "--latency --no-children -H",
        "--no-children -s comm,latency",
        "-F overhead,latency,latency_children,comm",
    ] {
        assert_as_perf(&scratch, &format!("-g none --percent-limit 2 {flags}"));
    }
    recorded_by_perf(PLAIN)
        .perf_cli("report --latency")
        .fails()
        .assert_stderr_has("--switch-events");
}

#[test]
fn colours_in_a_pipe_are_as_in_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf(PLAIN);
    for flags in ["always", "never", "-H"] {
        assert_as_perf(&scratch, &format!("--percent-limit 2 --stdio-color {flags}"));
    }
}

#[test]
fn statistics_list_empty_counts_as_perf_does() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf("-e cpu-clock:u,alignment-faults:u");
    for report in ["report --stats --skip-empty", "report --stats --no-skip-empty"] {
        assert_eq!(output(&scratch, report), scratch.peer(Peer::Perf7, report).succeeds().stdout);
    }
}

#[test]
fn a_group_can_be_ordered_by_any_member() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded_by_perf("-e {cpu-clock,page-faults/period=1/}:u");
    for (index, position) in [(0, 0), (1, 1), (2, 0)] {
        assert_as_perf_by_share(
            &scratch,
            &format!("-s comm,dso --group-sort-idx {index}"),
            position,
        );
    }
}

#[test]
fn top_has_hierarchies_and_fields_but_no_latencies() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let top = |flags: &str| scratch.perf_cli(&format!("top {PLAIN} -d 100 {flags} --"));
    let text = top("-H --fields sample,comm,sym").arg(workload("two_threads.c")).succeeds().stdout;
    let names = text.lines().skip_while(|line| !line.starts_with('-')).filter_map(|line| {
        let (samples, name) = line.trim().split_once(' ')?;
        samples.parse::<u64>().ok().map(|_| name.trim())
    });
    assert_eq!(Vec::from_iter(names.take(2)), ["two_threads", "[.] leaf"], "{text}");
    top("--sort latency").arg("true").fails().assert_stderr_has("only for `report`");
}
