//! `perf-cli check`.

use harness::{Peer, Scratch, needs};

#[test]
fn each_answer_agrees_with_the_build_options() {
    let scratch = Scratch::new();
    let options = scratch.perf_cli("version --build-options").succeeds().stdout;
    for line in options.lines().skip(1) {
        let name = line.split(':').next().unwrap().trim().to_uppercase();
        let answer = scratch.perf_cli(&format!("check feature {name}")).run();
        answer.assert_status(line.contains("[ OFF ]").into()).assert_quiet();
        assert_eq!(answer.stdout, format!("{line}\n"));
    }
    scratch.perf_cli("check feature dwarf").succeeds();
    scratch.perf_cli("check feature").arg(" zstd, libelf,").succeeds();
}

#[test]
fn text_and_status_are_those_of_perf() {
    needs!(Peer::Perf7);
    let scratch = Scratch::new();
    for words in [
        "check feature libelf,Have_Zstd_Support",
        "check feature HAVE_LIBDW_SUPPORT",
        "check feature libpfm4,zstd",
        "check feature zstd,nonsense,libelf",
        "check -q feature nonsense",
        "check -q feature zstd",
        "check feature --quiet libpfm4",
    ] {
        let [ours, theirs] =
            [scratch.perf_cli(words), scratch.peer(Peer::Perf7, words)].map(|command| {
                let outcome = command.run();
                (outcome.status, outcome.stdout, outcome.stderr.contains("feature 'nonsense'"))
            });
        assert_eq!(ours, theirs, "{words}");
    }
}
