//! The browser, `top` and the pager, in a real terminal.

use harness::{Need, Scratch, Terminal, needs, workload};

use super::{ODD_NAMES, recorded, split_with_stacks};

/// Whether a line of a tree has this function.
fn has_frame(screen: &str, name: &str) -> bool {
    screen.lines().any(|line| {
        !line.contains("[.]") && line.contains(&format!(" {name}")) && line.starts_with("  ")
    })
}

#[test]
fn trees_search_flames_and_code() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = split_with_stacks();
    let terminal = Terminal::run(&scratch, "$PERF_CLI report");
    terminal.wait_for("[.] middle (inlined)");
    assert!(terminal.with_colours().contains("\x1b[38"));
    terminal.press("?").wait_for("expand all below");
    terminal.press("x / o u t e r Enter").wait_until("one row", |screen| {
        screen.contains("[.] outer") && !screen.contains("[.] main")
    });
    terminal
        .press("E")
        .wait_until("callees", |screen| has_frame(screen, "second") && !has_frame(screen, "main"));
    terminal
        .press("c")
        .wait_until("callers", |screen| has_frame(screen, "main") && !has_frame(screen, "second"));
    terminal.press("Left").wait_until("a closed row", |screen| !has_frame(screen, "main"));
    terminal.press("Escape").wait_for("[.] main");

    terminal.press("s").wait_for("Overhead");
    let code = terminal.press("a").wait_for("the second loop");
    assert!(code.contains("Percent  second ("), "{code}");
    let flames = terminal.press("q f").wait_for("|first");
    assert!(flames.lines().any(|line| line.starts_with("|middle")), "{flames}");
    assert!(flames.contains("%  second"), "{flames}");
    terminal.press("Up Up").wait_for("%  outer");
    terminal.press("Enter").wait_until("a zoom", |screen| !screen.contains("|first"));
    let screen = terminal.press("q q").wait_for("status 0");
    assert!(!screen.contains("Samples"), "{screen}");
}

#[test]
fn zoom_events_and_odd_names() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = recorded("-e cpu-clock:u -e page-faults/period=1/u", "odd_names.c");
    let terminal = Terminal::run(&scratch, "NO_COLOR=1 $PERF_CLI report");
    terminal.wait_until("all names", |screen| {
        ODD_NAMES[..3].iter().all(|name| screen.contains(name)) && screen.contains(ODD_NAMES[4])
    });
    assert!(!terminal.with_colours().contains("\x1b[38"));
    terminal.press("/ n e t Enter t").wait_for("Thread: [net 0]");
    terminal.press("Escape").wait_until("one thread", |screen| {
        !screen.contains("Search") && !screen.contains("a 12 b")
    });
    terminal.press("t").wait_for("a 12 b");
    terminal
        .press("Tab")
        .wait_until("faults", |screen| screen.contains("'page-faults") && screen.contains("ld-"));
    terminal.press("/ l i b c Enter d").wait_for("DSO: libc");
    terminal
        .press("Escape")
        .wait_until("one file", |screen| !screen.contains("Search") && !screen.contains("ld-"));
    terminal.press("C-c").wait_for("status 0");
}

#[test]
fn long_text_is_paged_and_coloured_on_a_terminal() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = split_with_stacks();
    for (setting, is_coloured) in [("", true), ("NO_COLOR=1", false)] {
        let terminal = Terminal::run(&scratch, &format!("{setting} $PERF_CLI report --stdio"));
        terminal.wait_until("the pager", |screen| {
            screen.contains("# Children") && screen.trim_end().ends_with(':')
        });
        assert_eq!(terminal.with_colours().contains("\x1b[31m"), is_coloured);
        terminal.press("q").wait_for("status 0");
    }
}

#[test]
fn top_shows_a_running_program_and_leaves_it_running() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = Scratch::new();
    let target = scratch.command(workload("hot.c")).words("--millis 300000").spawn();
    let terminal =
        Terminal::run(&scratch, &format!("$PERF_CLI top -F 500 -d 0.2 -g -p {}", target.pid()));
    terminal.wait_until("live rows", |screen| {
        screen.contains("[live]") && screen.contains("[.] hot_outer")
    });
    terminal
        .press("/ o u t e r Enter E")
        .wait_until("a tree", |screen| has_frame(screen, "hot_leaf"));
    terminal.press("p").wait_for("[paused]");
    terminal.press("q").wait_for("status 0");
    let state = std::fs::read_to_string(format!("/proc/{}/stat", target.pid())).unwrap();
    assert!(state.contains(") R "), "{state}");
}

#[test]
fn top_writes_text_until_its_workload_ends() {
    needs!(Need::PerfEvents, Need::CCompiler);
    let scratch = Scratch::new();
    let top = scratch.perf_cli("top --stdio -e cpu-clock:u -d 0.2 -E 1 --").arg(workload("hot.c"));
    let outcome = top.words("--millis 900 --exit 3").run();
    outcome.assert_status(3).assert_stdout_has("[.] hot_leaf");
    assert!(
        outcome.stdout.matches("PerfTop:").count() >= 2 && !outcome.stdout.contains('\x1b'),
        "{outcome}"
    );
}
