use std::fs;
use std::path::Path;

use harness::{Need, Runtime, Scratch, needs};

use super::{RECORD, check_started, samples, source};

/// Nothing is in the scratch folder but these and what perf-cli keeps, and the process left no map.
#[track_caller]
fn assert_leaves_nothing(scratch: &Scratch, own: &[&str]) {
    let listing = scratch.shell("ls").succeeds().stdout;
    let left = Vec::from_iter(listing.lines().filter(|name| !name.starts_with("perf.data")));
    assert_eq!(left, own);
    for sample in samples(scratch, "") {
        let pid = &sample.0["pid"];
        for file in [format!("/tmp/perf-{pid}.map"), format!("/tmp/jit-{pid}.dump")] {
            assert!(!Path::new(&file).exists(), "{file}");
        }
    }
}

#[test]
fn node_is_asked_for_its_names_even_behind_a_shell() {
    needs!(Need::PerfEvents, Need::Node);
    let (scratch, split) = (Scratch::new(), source("split.js"));
    check_started(
        &scratch,
        &["sh".as_ref(), "-c".as_ref(), "node $0; true".as_ref(), split.as_ref()],
    );
    assert_leaves_nothing(&scratch, &[]);
    let is_placed = |frame: &serde_json::Value| {
        frame["symbol"] == "heavy" && frame["file"] == split.to_str().unwrap()
    };
    assert!(samples(&scratch, "").iter().any(|sample| sample.frames().any(is_placed)));
}

#[test]
fn nodes_log_stays_out_of_its_output_and_is_kept_if_its_user_asked_for_it() {
    needs!(Need::PerfEvents, Need::Node);
    let scratch = Scratch::new();
    let unwritable = format!(
        r#"cd /proc; "$PERF_CLI" {RECORD} -o "$OLDPWD/perf.data" node -p 42 >"$OLDPWD/out""#
    );
    scratch.shell(&unwritable).succeeds();
    assert_eq!(scratch.read("out"), b"42\n");

    scratch.perf_cli(RECORD).args(["node", "--prof", "-e", "setTimeout(() => {}, 500)"]).succeeds();
    scratch.shell("ls").succeeds().assert_stdout_has("-v8.log");
}

#[test]
fn the_environment_is_added_to_and_only_where_stacks_are_unwound() {
    needs!(Need::PerfEvents);
    let scratch = Scratch::new();
    let run = |flags| {
        let record = scratch
            .perf_cli(flags)
            .env("NODE_OPTIONS", "--no-warnings")
            .env("DOTNET_PerfMapEnabled", "1");
        record.words("-- sh -c").arg("echo $NODE_OPTIONS $DOTNET_PerfMapEnabled").succeeds()
    };
    let asked = run("record -v --call-graph unwind");
    assert_eq!(
        asked.stdout,
        "--no-warnings --perf-basic-prof --interpreted-frames-native-stack 1\n"
    );
    asked.assert_stderr_has("NODE_OPTIONS=--no-warnings --perf-basic-prof");
    for flags in ["record -g", "record --call-graph unwind --no-runtime-stacks"] {
        assert_eq!(run(flags).stdout, "--no-warnings 1\n");
    }
}

#[test]
fn a_running_node_gets_advice_that_works_and_keeps_its_own_map() {
    needs!(Need::PerfEvents, Need::Node);
    let scratch = Scratch::new();
    let program = "function spin(n) { for (let i = 0; i < 1e6; i++) n = (n * 31 + i) | 0; return n } \
                   console.log('ready'); for (;;) spin(1)";
    let attach = |flags| {
        let mut target = scratch.command("node").words(flags).args(["-e", program]).spawn();
        target.wait_for_line("ready");
        scratch.perf_cli(&format!("{RECORD} -p {} sleep 1", target.pid())).succeeds();
        (scratch.perf_cli("report --stdio").succeeds(), format!("/tmp/perf-{}.map", target.pid()))
    };
    let flags = "--perf-basic-prof --interpreted-frames-native-stack";
    let (report, _) = attach("");
    assert!(
        report.stderr.contains(&format!("start node with {flags}"))
            && !report.stderr.contains(".NET"),
        "{report}"
    );
    let (report, map) = attach(flags);
    fs::remove_file(map).unwrap();
    assert!(report.stdout.contains("spin") && !report.stderr.contains("start node"), "{report}");
}

#[test]
fn dotnet_is_asked_for_its_names_or_else_gets_advice_that_works() {
    needs!(Need::PerfEvents, Runtime::DotNet);
    let (scratch, dotnet) = (Scratch::new(), Runtime::DotNet.program());
    let compile = r#"root=$(dirname "$1"); for file in "$root"/packs/Microsoft.NETCore.App.Ref/*/ref/*/*.dll; do
            echo "-r:$file"; done | xargs "$1" "$root"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize -warnaserror "$2" -out:a.dll"#;
    scratch.shell(compile).arg(&dotnet).arg(source("Split.cs")).succeeds();
    let framework =
        r#"{"runtimeOptions":{"framework":{"name":"Microsoft.NETCore.App","version":"10.0.0"}}}"#;
    scratch.write("a.runtimeconfig.json", framework);
    let here = format!("TMPDIR={}", scratch.path(".").display());
    check_started(&scratch, &["env".as_ref(), here.as_ref(), dotnet.as_ref(), "a.dll".as_ref()]);
    assert_leaves_nothing(&scratch, &["a.dll", "a.runtimeconfig.json"]);

    let unasked = || scratch.perf_cli("record -e cpu-clock -F 99 -g").arg(&dotnet).arg("a.dll");
    unasked().succeeds();
    scratch
        .perf_cli("report --stdio")
        .succeeds()
        .assert_stderr_has("start .NET with DOTNET_PerfMapEnabled=1");
    unasked().env("DOTNET_PerfMapEnabled", "1").succeeds();
    let pid = samples(&scratch, "")[0].0["pid"].clone();
    for file in [format!("/tmp/perf-{pid}.map"), format!("/tmp/jit-{pid}.dump")] {
        fs::remove_file(file).unwrap();
    }
    scratch.perf_cli("report --stdio").succeeds().assert_stdout_has("Split::Heavy");
}
