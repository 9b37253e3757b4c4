//! How the browser's flame view and its table follow each other, in a real terminal.

use harness::{Need, Scratch, Terminal, needs, workload};

use super::{after, recorded};

const EVERY_FAULT: &str = "-e page-faults:u -c 1 -g";

/// The Children and Self shares on a function's row.
#[track_caller]
fn shares<'s>(screen: &'s str, name: &str) -> (&'s str, &'s str) {
    let row = screen.lines().find(|line| line.ends_with(&format!("[.] {name}")));
    let words: Vec<_> = row.expect(screen).split_whitespace().collect();
    (words[1], words[2])
}

/// The line of the table that the cursor is on. The heading and the footing are reversed too.
#[track_caller]
fn selected_row(terminal: &Terminal<'_>) -> String {
    let screen = terminal.with_colours();
    let row = screen.lines().find(|line| line.contains("\x1b[7m") && line.contains("[.]"));
    row.expect(&screen).to_owned()
}

#[test]
fn flames_open_on_the_selected_row_and_return_to_the_selected_box() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = recorded(EVERY_FAULT, "tall.c");
    let terminal = Terminal::run(&scratch, "NO_COLOR=1 $PERF_CLI report");
    let table = terminal.wait_for("[.] target");
    let (total, own) = shares(&table, "target");
    let rows = table.lines().filter(|line| line.starts_with('+'));
    let rows_above = rows.take_while(|row| !row.ends_with("[.] target")).count();

    terminal.press(&format!("{}f", "Down ".repeat(rows_above)));
    let deep = terminal.wait_for("|target");
    assert!(deep.contains(&format!("Self {own}  Total {total}  box 1 of 2")), "{deep}");
    assert!(deep.contains("|descend") && !deep.contains("|main"), "{deep}");

    terminal.press("n").wait_until("the other box", |screen| {
        screen.contains("box 2 of 2") && screen.contains("|shallow")
    });
    terminal.press("N Up").wait_until("a marked function", |screen| {
        screen.contains("box 60 of 60") && screen.contains("=descend")
    });
    terminal.press("q").wait_for("[.] target");
    assert!(selected_row(&terminal).contains("[.] descend"));
}

#[test]
fn a_search_holds_in_both_views() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = recorded(EVERY_FAULT, "tall.c");
    let terminal = Terminal::run(&scratch, "NO_COLOR=1 $PERF_CLI report");
    let table = terminal.wait_for("[.] bystander");

    // Each stack counts once, though it has many boxes that match.
    let matched = format!("Search: descend ({} matched)", shares(&table, "descend").0);
    terminal.press("/ d e s c e n d Enter").wait_for(&matched);
    let flames = terminal.press("f").wait_for("*descend");
    assert!(flames.contains(&matched) && flames.contains("match 1 of 60"), "{flames}");

    let matched = format!("Search: byst ({} matched)", shares(&table, "bystander").0);
    terminal.press("/ b y s t Enter").wait_until("a deep match", |screen| {
        screen.contains(&matched) && screen.contains("|bystander") && !screen.contains("|main")
    });
    terminal.press("Up").wait_for("*bystander");
    let table = terminal.press("n f").wait_for("[.] bystander");
    assert!(table.contains(&matched) && !table.contains("[.] target"), "{table}");

    // Its first letter alone finds another function.
    terminal.press("f / d z z Enter").wait_for("Search: dzz (0.00% matched)");
    terminal.press("q").wait_for("No row here for bystander");
}

#[test]
fn a_box_far_narrower_than_a_column_is_zoomed_to() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = Scratch::new();
    let record = scratch.perf_cli(&format!("record {EVERY_FAULT} --"));
    record.arg(workload("tall.c")).arg("60000").succeeds();
    let terminal = Terminal::run(&scratch, "$PERF_CLI report");
    terminal.wait_for("[.] bulk");
    let flames = terminal.press("/ r a r e Enter f").wait_for("|rare");
    assert!(flames.contains("zoomed"), "{flames}");
    let whole = terminal.press("Escape").wait_for("|bulk");
    assert_eq!(after(&whole, "depth "), after(&flames, "depth "));
}

#[test]
fn the_selected_function_and_the_matches_have_colours_of_their_own() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = recorded(EVERY_FAULT, "tall.c");
    let terminal = Terminal::run(&scratch, "$PERF_CLI report");
    terminal.wait_for("[.] target");
    terminal.press("f / b y s t Enter Up").wait_for("box 40 of 60");
    let screen = terminal.with_colours();
    let has_fill = |fill: u8| screen.contains(&format!("48;5;{fill}m"));
    assert!(has_fill(25) && (has_fill(201) || has_fill(207)), "{screen}");
}
