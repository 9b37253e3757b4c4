//! `--dlfilter`, mostly through `telling.filter.c`, which prints all that it is told.

use std::fs;
use std::path::Path;

use harness::{HOT_CHAIN, HOT_TRACEPOINT, Need, Peer, Scratch, compile, dlfilter, needs, workload};

const FILTER: &str = "--dlfilter ./telling.so";
const ANSWERS: &str =
    "--dlarg sample --dlarg attr --dlarg ip --dlarg addr --dlarg chain --dlarg insn --dlarg code";
const SAMPLED: &str = "-e cpu-clock -g --sample-cpu";

#[track_caller]
fn with_filter() -> Scratch {
    let scratch = Scratch::new();
    fs::copy(dlfilter("telling.filter.c"), scratch.path("telling.so")).unwrap();
    scratch
}

/// A folder with `telling.so` and our recording of `program`.
#[track_caller]
fn recorded(flags: &str, program: &Path, arguments: &str) -> Scratch {
    let scratch = with_filter();
    scratch.perf_cli(&format!("record {flags}")).arg(program).words(arguments).succeeds();
    scratch
}

#[track_caller]
fn hot() -> Scratch {
    recorded(SAMPLED, &workload("hot.c"), "--millis 50")
}

#[track_caller]
fn assert_like_perf(scratch: &Scratch, flags: &str) -> String {
    let words = format!("script --no-inline {flags}");
    let (ours, theirs) = (scratch.perf_cli(&words).run(), scratch.peer(Peer::Perf7, &words).run());
    for (number, (ours, theirs)) in ours.stdout.lines().zip(theirs.stdout.lines()).enumerate() {
        if !is_documented_difference(ours, theirs) {
            assert_eq!(ours, theirs, "line {} of {words}", number + 1);
        }
    }
    assert_eq!(ours.stdout.lines().count(), theirs.stdout.lines().count(), "{words}");
    assert_eq!(ours.status.success(), theirs.status.success(), "{words}: {}", ours.stderr);
    ours.stdout
}

fn is_documented_difference(ours: &str, theirs: &str) -> bool {
    let but_end = |word: &&str| !word.starts_with("end=");
    // A program at a fixed address lies low, so these are libraries and PIEs.
    let lost_line = theirs.strip_prefix(" srcline: ").and_then(|rest| rest.strip_suffix(" NULL:0"));
    lost_line.is_some_and(|address| address.len() == 12)
        || theirs.contains(" sym=_DYNAMIC ")
            && ours.split(' ').filter(but_end).eq(theirs.split(' ').filter(but_end))
}

fn count(output: &str, text: &str) -> usize {
    output.lines().filter(|line| line.contains(text)).count()
}

#[test]
fn answers_are_perfs_under_each_built_in_filter() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = hot();
    for flags in [
        "",
        "--time 20%-60%",
        "--comms hot",
        "--comms other",
        "-C 0",
        "-C 1",
        "--dlarg drop",
        "--dlarg drop-early",
        "--dlarg fail",
        "--dlarg fail-early",
    ] {
        let output = assert_like_perf(&scratch, &format!("{FILTER} {ANSWERS} {flags}"));
        assert_eq!((count(&output, "early 3") > 0, count(&output, "stop ")), (true, 1), "{flags}");
    }
}

#[test]
fn answers_and_lines_are_perfs_in_its_recording_of_a_non_pie() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let program = compile("cc", "hot.c", "-O2 -g -fno-omit-frame-pointer -no-pie -pthread");
    let scratch = with_filter();
    scratch
        .peer(Peer::Perf7, &format!("record {SAMPLED}"))
        .arg(&program)
        .words("--millis 50")
        .succeeds();
    let output =
        assert_like_perf(&scratch, &format!("{FILTER} {ANSWERS} --dlarg srcline -S hot_leaf"));
    assert!(count(&output, "workloads/hot.c:") > 0);
}

#[test]
fn lines_of_a_pie_are_in_the_hot_function() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let words = format!("script {FILTER} --dlarg srcline -S hot_leaf");
    let output = hot().perf_cli(&words).succeeds().stdout;
    let source: Vec<&str> = include_str!("../workloads/hot.c").lines().collect();
    let first = source.iter().position(|line| line.contains(" hot_leaf(")).unwrap();
    let last = first + source[first..].iter().position(|&line| line == "}").unwrap();
    let answers = output.split("late ").skip(1).map(|rest| rest.lines().nth(1).unwrap());
    let lines: Vec<usize> =
        answers.map(|answer| answer.split_once("/hot.c:").unwrap().1.parse().unwrap()).collect();
    // A helper may be inlined there.
    let inside = lines.iter().filter(|&&line| (first..=last).contains(&(line - 1))).count();
    assert!(inside > lines.len() / 2, "{lines:?}");
}

#[test]
fn data_addresses_are_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded("-e page-faults -c 1 -d", &workload("hot.c"), "--millis 1");
    let output = assert_like_perf(&scratch, &format!("{FILTER} {ANSWERS} -F tid,ip"));
    assert!(count(&output, " addr: size=") > 0);
}

#[test]
fn raw_data_is_perfs() {
    needs!(Need::Tracepoints, Need::CCompiler, Peer::Perf7);
    let scratch =
        recorded(&format!("-g -e {HOT_TRACEPOINT}"), &workload("hot.c"), "--calls 5 --millis 1");
    assert!(assert_like_perf(&scratch, &format!("{FILTER} {ANSWERS}")).ends_with("stop 5 5\n"));
}

#[test]
fn perfs_own_filter_prints_the_same() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = hot();
    let folder = scratch.peer(Peer::Perf7, "--exec-path").succeeds().stdout;
    scratch.copy_in(Path::new(folder.trim()).join("dlfilters/dlfilter-show-cycles.so"));
    let output = assert_like_perf(&scratch, "--dlfilter dlfilter-show-cycles.so");
    assert!(output.starts_with("         0 "), "{output}");
}

#[test]
fn filters_are_listed_as_perf_lists_them() {
    needs!(Need::CCompiler, Peer::Perf7);
    let scratch = with_filter();
    for (words, lines) in [("script --list-dlfilters", 2), ("script -v --list-dlfilters", 4)] {
        // Those that are installed with perf come after.
        let [ours, theirs] = [scratch.perf_cli(words), scratch.peer(Peer::Perf7, words)]
            .map(|command| command.succeeds().stdout);
        assert!(ours.lines().take(lines).eq(theirs.lines().take(lines)), "{ours}\n{theirs}");
        assert_eq!(count(&ours, "each callback's answer"), usize::from(lines == 4));
    }
}

#[test]
fn a_chained_filter_sees_what_the_one_before_keeps() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = hot();
    fs::copy(dlfilter("resolving.filter.c"), scratch.path("resolving.so")).unwrap();
    let samples = count(&scratch.perf_cli("script").succeeds().stdout, "cpu-clock");
    let outcome = scratch
        .perf_cli(&format!("script {FILTER} --dlarg drop --dlfilter resolving.so"))
        .succeeds();
    outcome
        .assert_stdout_has(&format!("stop {samples} {samples}\n{} samples,", samples.div_ceil(2)));
    assert_eq!(count(&outcome.stdout, "cpu-clock"), 0);
}

#[test]
fn report_counts_the_samples_that_are_kept() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = hot();
    let flags = format!("{FILTER} --dlarg drop");
    let script = scratch.perf_cli(&format!("script -G -F ip,sym {flags}")).succeeds().stdout;
    let report =
        scratch.perf_cli(&format!("report -n --no-children -g none {flags}")).succeeds().stdout;
    let row = report.lines().find(|line| line.contains(HOT_CHAIN[0])).unwrap();
    let samples = row.split_whitespace().find_map(|word| word.parse::<usize>().ok());
    assert_eq!(samples, Some(count(&script, HOT_CHAIN[0])), "{report}");
}

#[test]
fn the_number_of_jobs_changes_nothing() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock -c 20000 -g", &workload("hot.c"), "--millis 300");
    let run = |jobs| {
        scratch
            .perf_cli(&format!("script --jobs {jobs} {FILTER} --dlarg ip --dlarg drop"))
            .succeeds()
            .stdout
    };
    let serial = run(1);
    assert!(count(&serial, "late ") > 1000);
    assert!(serial == run(2));
}

#[test]
fn bad_filters_are_refused_by_name() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = hot();
    fs::copy(compile("cc", "reader.c", "-shared -fPIC"), scratch.path("idle.so")).unwrap();
    let mut foreign = scratch.read("telling.so");
    // `e_machine` becomes SPARC's.
    foreign[18..20].copy_from_slice(&43u16.to_ne_bytes());
    scratch.write("foreign.so", foreign);
    for (file, cause) in [
        ("missing.so", "missing.so"),
        ("./missing.so", "missing.so"),
        ("idle.so", "filter_event"),
        ("foreign.so", "architecture"),
        ("telling.so --dlarg fail-start", "start"),
    ] {
        let outcome = scratch.perf_cli(&format!("script --dlfilter {file}")).fails();
        outcome.assert_stderr_has(file.split(' ').next().unwrap()).assert_stderr_has(cause);
        assert_eq!(count(&outcome.stdout, "cpu-clock"), 0);
        assert!(count(&outcome.stdout, "start") <= 1);
    }
    scratch
        .perf_cli(&format!("script {FILTER} --dlarg fail-stop"))
        .fails()
        .assert_stderr_has("stop");
}
