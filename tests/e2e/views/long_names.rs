//! A table with one very long name, on a terminal and in a pipe.

use harness::{Need, Scratch, Terminal, needs};

use super::{output, recorded};

const REPORT: &str = "report --stdio --percent-limit 3";

fn with_a_long_name() -> Scratch {
    recorded("-e page-faults:u -c 1", "tall.c")
}

fn long_name() -> String {
    format!("with_a_long_name_{}_end", "x".repeat(300))
}

#[test]
fn only_the_row_of_a_long_name_wraps() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = with_a_long_name();
    for keys in ["symbol,dso", "comm,symbol,dso", "dso,symbol"] {
        let words = format!("{REPORT} --sort {keys}");
        let screen =
            Terminal::run(&scratch, &format!("$PERF_CLI --no-pager {words}")).wait_for("status 0");
        let table = screen.split_once("status 0").unwrap().0;
        assert!(table.replace('\n', "").contains(&long_name()), "{screen}");
        // The long row takes three lines of the screen.
        let lines = output(&scratch, &words).lines().count();
        assert_eq!(table.lines().count(), lines + 2, "{screen}");
    }
}

#[test]
fn the_pager_shows_the_columns_after_a_long_name() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = recorded("-e page-faults:u -c 1 -g", "tall.c");
    let terminal = Terminal::run(&scratch, "$PERF_CLI report --stdio --sort symbol,dso");
    let screen = terminal.wait_until("the pager", |screen| screen.trim_end().ends_with(':'));
    let column = screen.lines().find_map(|line| line.find("Shared Object")).expect(&screen);
    let row = screen.lines().find(|line| line.contains("[.]")).expect(&screen);
    let file = row.get(column..).unwrap_or_default();
    assert!(file.starts_with("libc") || file.starts_with("tall"), "{screen}");
}

#[test]
fn a_pipe_is_padded_to_the_longest_name_as_by_perf() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = with_a_long_name();
    let words = format!("{REPORT} --sort symbol,dso");
    Terminal::run(&scratch, &format!("$PERF_CLI {words} | cat > piped")).wait_for("status 0");
    let piped = String::from_utf8(scratch.read("piped")).unwrap();
    let width = long_name().len();
    assert!(piped.contains(&format!("[.] {:width$}  tall ", "target")), "{piped}");
    assert_eq!(piped, output(&scratch, &words));
}

#[test]
fn the_browser_cuts_no_name_that_fits_the_screen() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Tmux);
    let scratch = with_a_long_name();
    let screen = Terminal::run(&scratch, "$PERF_CLI report --sort symbol,dso").wait_for("_name_");
    assert!(screen.contains(&long_name()[..100]), "{screen}");
}
