//! `script`, with native filters and Python scripts.

use std::fs;

use harness::intel_pt::{Loss, Timing, TraceRecording};
use harness::{Need, Peer, Scratch, dlfilter, needs};

use super::{CHOICES, RUN, STEPPING, THREADED_RUN, assert_same_lines, recorded, unbroken};

const MAGIC_TRACE: &str =
    "--ns --itrace=bep -F pid,tid,time,flags,ip,addr,sym,symoff,synth,dso,event,period";

#[track_caller]
fn assert_like(peer: Peer, scratch: &Scratch, flags: &str) -> String {
    let words = format!("script {flags}");
    let ours = scratch.perf_cli(&words).succeeds().stdout;
    let theirs = scratch.peer(peer, &words).succeeds().stdout;
    let theirs = String::from_iter(theirs.lines().map(|line| without_stale_code(line) + "\n"));
    assert_same_lines(&ours, &theirs, &words);
    ours
}

/// No instruction makes a trace start, but perf shows the bytes of the one at which it had stopped.
fn without_stale_code(line: &str) -> String {
    match (line.split_once(" ilen: "), line.split_once(" code=")) {
        (Some((start, _)), _) if start.contains(" tr strt ") => format!("{start} ilen: 0"),
        (_, Some((start, _))) if start.starts_with("flags=101 ") => format!("{start} code="),
        _ => line.to_owned(),
    }
}

#[test]
fn views_and_fields_are_perfs() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let (scratch, _) = recorded(&RUN, unbroken(Timing::Mtc));
    for flags in [
        "",
        "--itrace=b",
        "--call-trace",
        "--call-ret-trace",
        "--call-trace -F +addr",
        "--insn-trace",
        "--itrace=b -F +flags,+insn,+insnlen",
        "--itrace=b -F addr",
        "--itrace=cr -F callindent,ip,sym,addr",
        "--itrace=i50i -F +addr,+flags,+callindent",
    ] {
        assert_like(Peer::Perf7, &scratch, flags);
    }
}

#[test]
fn rare_events_and_errors_are_perfs() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let (has_power_events, loss) = (true, Some(Loss::Overflow));
    let recording = TraceRecording { has_power_events, ..TraceRecording::per_cpu() };
    let (scratch, _) = recorded(&THREADED_RUN, recording);
    let words = "script --itrace=pw -F event,synth --tid 4242";
    let text = scratch.perf_cli(words).succeeds().stdout;
    // To a sleep that has no address, perf gives the state of the last one that had, or zeros.
    let theirs = scratch.peer(Peer::Perf7, words).succeeds().stdout;
    let theirs = theirs.replace("cstate: 0 sub-cstate: 0", "cstate: 5 sub-cstate: 1");
    assert_same_lines(&text, &theirs, words);
    for event in ["ptwrite", "mwait", "pwre", "exstop", "pwrx", "cbr", "psb"] {
        assert!(text.contains(&format!("{event}: ")), "{event}");
    }

    let (scratch, truth) = recorded(&RUN, TraceRecording { loss, ..TraceRecording::per_cpu() });
    assert_eq!(assert_like(Peer::Perf7, &scratch, "--itrace=e").lines().count(), truth.losses);
    assert_like(Peer::Perf7, &scratch, "--itrace=e -C 1");
}

/// perf 7.3 leaves the letter out of the brackets, against its manual.
#[test]
fn a_branch_in_a_transaction_is_marked_as_by_the_older_perf() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf6);
    let recording = TraceRecording { has_transactions: true, ..unbroken(Timing::Mtc) };
    let (scratch, _) = recorded(&RUN, recording);
    let marked = |text: String| -> Vec<String> {
        let lines = text.lines().filter(|line| line.contains("(x)") || line.contains("abrt"));
        lines.map(str::to_owned).collect()
    };
    let words = "script --itrace=b -F flags,ip";
    let ours = marked(scratch.perf_cli(words).succeeds().stdout);
    assert!(!ours.is_empty());
    assert_eq!(ours, marked(scratch.peer(Peer::Perf6, words).succeeds().stdout));
}

#[test]
fn native_filters_are_told_what_perf_tells_them() {
    needs!(Need::CCompiler, STEPPING, Peer::Perf7);
    let (scratch, _) = recorded(&RUN, unbroken(Timing::Mtc));
    fs::copy(dlfilter("branches.filter.c"), scratch.path("filter.so")).unwrap();
    let text = assert_like(Peer::Perf7, &scratch, &format!("{MAGIC_TRACE} --dlfilter ./filter.so"));
    assert_eq!(text.matches("flags=3 to=choose ").count(), CHOICES);
    assert!(text.contains("  return  ") && !text.contains("  jcc  "));

    let (scratch, _) = recorded(&RUN, unbroken(Timing::Cyc));
    fs::copy(dlfilter("branches.filter.c"), scratch.path("filter.so")).unwrap();
    let text = assert_like(Peer::Perf7, &scratch, "--itrace=b -F ip,ipc --dlfilter ./filter.so");
    assert!(text.contains("IPC: "));
}

#[test]
fn instructions_are_disassembled_without_another_program() {
    needs!(Need::CCompiler, STEPPING);
    let (scratch, truth) = recorded(&RUN, TraceRecording::default());
    let text = scratch.perf_cli("script --insn-trace=disasm").succeeds().stdout;
    assert_eq!(text.matches("\t\t").count(), truth.instructions.len());
    let calls_itself = |line: &&str| {
        line.strip_suffix("call descend+0x0").is_some_and(|place| place.contains(" descend+"))
    };
    assert_eq!(text.lines().filter(calls_itself).count(), 80 + 5);
    for flags in ["--insn-trace --xed --jobs 1", "--insn-trace --xed --jobs 3"] {
        assert_same_lines(&scratch.perf_cli("script").words(flags).succeeds().stdout, &text, flags);
    }
}

#[test]
fn a_graph_has_each_call_of_its_function_with_all_within() {
    needs!(Need::CCompiler, STEPPING);
    let (scratch, _) = recorded(&RUN, TraceRecording::default());
    let words = "script --call-ret-trace --graph-function choose -F flags,callindent";
    let text = scratch.perf_cli(words).succeeds().stdout;
    let mut expected = Vec::new();
    for turn in (2..60).step_by(3) {
        expected.push("call choose");
        match turn % 7 {
            0 => expected.extend(["call twice", "return twice"]),
            2 => expected.extend(["call halve", "return halve"]),
            _ => {}
        }
        expected.push("return choose");
    }
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let branches: Vec<_> =
        lines.filter(|line| line.starts_with("call") || line.starts_with("return")).collect();
    assert_eq!(branches, expected);
}

#[test]
fn a_python_script_gets_flags_and_errors() {
    needs!(Need::CCompiler, STEPPING, Need::Python);
    let recording = TraceRecording { loss: Some(Loss::Overflow), ..TraceRecording::per_cpu() };
    let (scratch, truth) = recorded(&RUN, recording);
    scratch.write(
        "s.py",
        "def process_event(event): print(event['sample']['flags'], event['sample']['flags_disp'])\n\
         def auxtrace_error(kind, code, cpu, pid, tid, ip, time, text, mode): print(code, pid, text)\n",
    );
    let script = scratch.perf_cli("script --itrace=be -s s.py").env("PATH", "/usr/bin:/bin");
    let text = script.succeeds().stdout;
    assert_eq!(text.matches("7 4242 Overflow packet\n").count(), truth.losses);
    assert!(text.contains("\nbc call ") && text.contains("\nbo jcc "));
}
