//! `annotate`.

use harness::{Need, Peer, Scratch, compile, needs};

use super::{output, recorded};

/// Each instruction's address, and its share.
fn instructions(listing: &str) -> Vec<(String, f64)> {
    let rows = listing.lines().filter_map(|line| line.split_once(" : "));
    let address = |text: &str| text.split_whitespace().take(1).collect();
    rows.filter_map(|(share, text)| Some((address(text), share.trim().parse().ok()?))).collect()
}

#[test]
fn lines_and_instructions_have_their_shares() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Llvm);
    let scratch = recorded("-e cpu-clock:u", "split.c");
    let listing = output(&scratch, "annotate second");
    let own = instructions(&listing);
    assert!((own.iter().map(|(_, share)| share).sum::<f64>() - 100.0).abs() < 0.1, "{listing}");
    let samples = output(&scratch, "script -S second -F ip").lines().count();
    assert!(
        listing.contains(&format!("({samples} samples")) && listing.contains("<used_millis>"),
        "{listing}"
    );
    let hottest = listing.lines().skip_while(|line| !line.starts_with("Sorted")).nth(2).unwrap();
    assert!(hottest.contains("split.c:") && hottest.contains("the second loop"), "{listing}");
    for objdump in ["objdump", "llvm-objdump"] {
        assert_eq!(
            instructions(&output(&scratch, &format!("annotate second --objdump {objdump}"))),
            own
        );
    }
    let code = output(&scratch, "annotate second --no-source");
    assert_eq!(instructions(&code), own);
    assert!(!code.contains("loop") && !code.contains(",)"), "{code}");
}

#[test]
fn a_name_without_samples_is_answered_with_the_nearest() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u", "split.c");
    scratch.perf_cli("annotate secnod").fails().assert_stderr_has("with samples: second");
}

#[test]
fn what_many_functions_lack_is_said_once() {
    needs!(Need::PerfEvents, Need::CCompiler);
    for (flags, warning) in [
        ("-O1", "has no line information"),
        ("-O1 -g -fdebug-prefix-map=/=/nowhere/", "cannot read the source file /nowhere"),
    ] {
        let scratch = Scratch::new();
        let program = compile("cc", "split.c", &format!("{flags} -pthread"));
        scratch.perf_cli("record -N -e cpu-clock:u").arg(program).succeeds();
        let annotated = scratch.perf_cli("annotate --dsos split").succeeds();
        assert!(annotated.stdout.matches("Disassembly of split").count() >= 2);
        assert_eq!(annotated.stderr.matches(warning).count(), 1, "{}", annotated.stderr);
    }
}

#[test]
fn groups_periods_and_the_compact_form_have_perfs_figures() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded("-e {cpu-clock:u,task-clock:u}", "split.c");
    // The amounts of each sampled instruction, and each label and jump.
    let telling = |text: &str| {
        let tell = |line: &str| {
            let words = Vec::from_iter(line.split_whitespace());
            let numbers = words.iter().map_while(|word| word.parse::<f64>().ok());
            let amounts = Vec::from_iter(numbers.take(2).map(|number| number.to_string()));
            let jump = words.iter().position(|word| ["↑", "↓"].contains(word));
            let is_sampled = amounts.len() == 2 && amounts != ["0", "0"];
            jump.map(|at| words[at..].join(" ")).or(is_sampled.then(|| amounts.join(" ")))
        };
        Vec::from_iter(text.lines().filter_map(tell))
    };
    for flags in ["--stdio", "--stdio --show-total-period", "--stdio2"] {
        let words = format!("annotate --group --no-source {flags} first");
        let theirs = telling(&scratch.peer(Peer::Perf7, &words).succeeds().stdout);
        assert!(theirs.len() >= 2, "{words}: {theirs:?}");
        assert_eq!(telling(&output(&scratch, &words)), theirs, "{words}");
    }
}
