//! `perf-cli version`.

use harness::Scratch;

#[test]
fn the_first_line_ends_with_the_version() {
    for command in ["version", "version --build-options", "--version"] {
        let outcome = Scratch::new().perf_cli(command).succeeds();
        let first = outcome.stdout.lines().next().unwrap();
        assert!(first.ends_with(concat!(" ", env!("CARGO_PKG_VERSION"))), "{outcome}");
    }
}
