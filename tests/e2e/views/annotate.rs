//! `annotate`.

use harness::{Need, Peer, Scratch, Terminal, compile, needs, workload};

use super::{dump_lines, output, recorded};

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

#[test]
fn each_percent_type_has_perfs_shares() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded("-e cpu-clock:u", "split.c");
    // Given a function's name, perf takes that function for the whole.
    for kind in ["local-period", "local-hits", "global-period", "global-hits"] {
        let command = format!("annotate --stdio --percent-type {kind}");
        let in_hottest = |text: &str| {
            let listing = text.split(" Percent |").nth(1).unwrap();
            Vec::from_iter(instructions(listing).into_iter().filter(|(_, share)| *share > 0.0))
        };
        // perf's global hits are all zero. A clock's periods are equal, so they must give the same.
        let perfs = scratch.peer(Peer::Perf7, &command.replace("global-hits", "global-period"));
        let (ours, perfs) = (output(&scratch, &command), in_hottest(&perfs.succeeds().stdout));
        assert!(ours.contains(&format!("percent: {})", kind.replace('-', " "))), "{ours}");
        assert_eq!(in_hottest(&ours), perfs, "{command}");
        let sum: f64 = perfs.iter().map(|(_, share)| share).sum();
        assert_eq!(sum > 99.0, kind.starts_with("local"), "{command}");
    }
}

#[test]
fn an_empty_member_of_a_group_can_be_left_out() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded("-e {cpu-clock:u,emulation-faults:u}", "split.c");
    for flags in ["", "--skip-empty"] {
        let command = format!("annotate --stdio --group {flags} second");
        let (ours, perfs) =
            (output(&scratch, &command), scratch.peer(Peer::Perf7, &command).succeeds());
        assert_eq!(ours.lines().next(), perfs.stdout.lines().next());
        assert_eq!(ours.contains("emulation-faults"), flags.is_empty());
    }
}

#[test]
fn text_is_coloured_on_request() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = recorded("-e cpu-clock:u", "split.c");
    for (flags, is_coloured) in
        [("", false), ("--stdio-color", true), ("--stdio-color auto", false)]
    {
        let listing = output(&scratch, &format!("annotate second {flags}"));
        assert_eq!(listing.contains("\x1b[31m"), is_coloured, "{flags}");
    }
}

#[test]
fn the_raw_dump_is_perfs() {
    needs!(Need::PerfEvents, Need::CCompiler, Peer::Perf7);
    let scratch = recorded("-e cpu-clock:u -F 100", "split.c");
    let perfs = scratch.peer(Peer::Perf7, "annotate -D").succeeds();
    assert_eq!(dump_lines(&output(&scratch, "annotate -D")), dump_lines(&perfs.stdout));
}

#[test]
fn the_browser_goes_from_the_hottest_function_to_the_next() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = Scratch::new();
    scratch.perf_cli("record -e cpu-clock:u").arg(workload("split.c")).words("100 400").succeeds();
    let terminal = Terminal::run(&scratch, "$PERF_CLI annotate -S first,second");
    let screen = terminal.wait_for("Percent  second (");
    assert!(
        screen.starts_with("1 of 2  'cpu-clock:u'") && screen.contains("the second loop"),
        "{screen}"
    );
    terminal.press("n").wait_for("Percent  first (");
    terminal.press("n").wait_for("This is the last function");
    terminal.press("N").wait_for("Percent  second (");
    terminal.press("s").wait_until("no source", |screen| !screen.contains("the second loop"));
    terminal.press("q").wait_for("status 0");
    drop(terminal);

    let listing = output(&scratch, "annotate --tui first --percent-type global-hits");
    let hottest = instructions(&listing).into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    let (address, share) = hottest.unwrap();
    let terminal =
        Terminal::run(&scratch, "$PERF_CLI annotate --tui first --percent-type global-hits");
    let screen = terminal.wait_for("percent: global hits");
    let is_hottest =
        |line: &str| line.split_whitespace().take(2).eq([&format!("{share:.2}"), &address]);
    assert!(screen.starts_with("1 of 1") && screen.lines().any(is_hottest), "{screen}");
    drop(terminal);

    let terminal = Terminal::run(&scratch, "$PERF_CLI --no-pager annotate --stdio first");
    assert!(terminal.wait_for("status 0").contains("Sorted summary"));
}
