//! One call is one hit, whatever thunks and variants it passes through.

use std::collections::BTreeMap;

use harness::{Need, Outcome, Scratch, compile, needs};
use serde_json::Value;

use super::values;

/// A build of `variants.cpp` as `./variants`, which may be a library, and what runs it.
struct Build {
    scratch: Scratch,
    flags: String,
    program: &'static str,
}

impl Build {
    fn new(compiler: &str, flags: &str) -> Self {
        let scratch = Scratch::new();
        scratch.copy_in(compile(compiler, "variants.cpp", flags));
        let mut program = "./variants";
        if flags.contains("-shared") {
            scratch.command(compiler).words("./variants -o app").succeeds();
            program = "./app";
        }
        Self { scratch, flags: format!("{compiler} {flags}"), program }
    }

    /// The calls that the program counts, by function.
    fn calls(&self, with_inlined: bool) -> BTreeMap<String, u64> {
        let run = self.scratch.command(self.program).args(with_inlined.then_some("all"));
        let count = |line: &str| {
            let (name, calls) = line.split_once(' ').unwrap();
            (name.to_owned(), calls.parse().unwrap())
        };
        run.succeeds().stdout.lines().map(count).collect()
    }

    fn stat(&self, probes: impl IntoIterator<Item = String>) -> (Vec<u64>, Outcome) {
        let mut stat = self.scratch.perf_cli("stat -x, -o counts");
        for probe in probes {
            stat = stat.arg("-e").arg(format!("uprobe:./variants:{probe}"));
        }
        let outcome = stat.arg(self.program).succeeds();
        let counts = String::from_utf8(self.scratch.read("counts")).unwrap();
        let counts = counts.lines().filter_map(|line| line.split(',').next()?.parse().ok());
        (counts.collect(), outcome)
    }

    fn check_hits(&self, with_inlined: bool, suffix: &str) {
        let calls = self.calls(with_inlined);
        let numbered = calls.keys().enumerate();
        let (hits, outcome) = self.stat(numbered.map(|(n, name)| format!("e{n}={name}{suffix}")));
        let hits: BTreeMap<_, _> = calls.keys().cloned().zip(hits).collect();
        assert_eq!(hits, calls, "{} {suffix}", self.flags);
        assert_eq!(outcome.stderr, "", "{}", self.flags);
    }

    fn check_latency(&self) {
        let calls = self.calls(false);
        let latency = self.scratch.perf_cli("latency --json -o out.json -x ./variants");
        latency.args(calls.keys()).arg("--").arg(self.program).succeeds();
        let timed: Value = serde_json::from_slice(&self.scratch.read("out.json")).unwrap();
        assert_eq!(timed["calls"], calls.values().sum::<u64>(), "{}: {timed:#}", self.flags);
    }
}

fn check_compiler(compiler: &str) {
    for flags in [
        "-O0",
        "-O0 -g",
        "-O2",
        "-O2 -g",
        "-Os -g",
        "-O2 -fPIC -shared",
        "-O1 -fPIC -shared -fno-plt",
    ] {
        let build = Build::new(compiler, flags);
        build.check_hits(flags.contains("-g"), "");
        build.check_hits(false, "%return");
        build.check_latency();
    }
}

#[test]
fn with_gcc() {
    needs!(Need::FullRun, Need::Tracepoints, Need::CxxCompiler);
    check_compiler("c++");
}

#[test]
fn with_clang() {
    needs!(Need::FullRun, Need::Tracepoints, Need::CxxCompiler, Need::Clang);
    check_compiler("clang++");
}

#[test]
fn so_is_a_line_a_bare_name_and_a_mangled_one() {
    needs!(Need::Tracepoints, Need::CxxCompiler, Need::Clang);
    let mut source = include_str!("../../workloads/variants.cpp").lines();
    let line = 1 + source.position(|line| line.ends_with("ONE LINE")).unwrap();
    let line = format!("variants.cpp:{line}");
    for compiler in ["c++", "clang++"] {
        for flags in ["-O0 -g", "-O2 -g"] {
            let build = Build::new(compiler, flags);
            let probes = [&line, "Both::~Both:0", "~Both", "_ZN4Both4tinyEi"];
            let (hits, _) = build.stat((0..).zip(probes).map(|(n, it)| format!("e{n}={it}")));
            assert_eq!(hits, [20, 20, 20, 10], "{}", build.flags);

            let record =
                build.scratch.perf_cli("record -e").arg("uprobe:./variants:Both::method n");
            record.arg(build.program).succeeds();
            assert_eq!(values(&build.scratch.perf_cli("script").succeeds(), "n"), [7; 20]);
        }
    }
}

#[test]
fn a_glob_keeps_a_constructor_and_a_destructor_apart() {
    needs!(Need::Tracepoints, Need::CxxCompiler);
    let (hits, _) = Build::new("c++", "-O2").stat(["Mid::*Mid".to_owned()]);
    assert_eq!(hits, [40, 40]);
}

#[test]
fn latency_gives_a_thunks_calls_to_its_method() {
    needs!(Need::Tracepoints, Need::CxxCompiler);
    let Build { scratch, .. } = Build::new("c++", "-O2");
    let latency = scratch.perf_cli("latency --json -x ./variants Both::tin* -- ./variants");
    let timed: Value = serde_json::from_str(&latency.succeeds().stdout).unwrap();
    assert_eq!(timed["functions"]["Both::tiny(int)"]["calls"], 10, "{timed:#}");
}

#[test]
fn a_copy_in_an_undescribed_thunk_is_told_of() {
    needs!(Need::Tracepoints, Need::CxxCompiler);
    let (hits, outcome) = Build::new("c++", "-O2 -g").stat(["helper".to_owned()]);
    assert_eq!(hits != [10], outcome.stderr.contains("build with -fno-inline"), "{outcome}");
    let (hits, outcome) = Build::new("c++", "-O2 -g -fno-inline").stat(["helper".to_owned()]);
    assert_eq!((hits, &*outcome.stderr), (vec![10], ""));
}

#[test]
fn what_the_optimiser_merged_or_split_is_told_of() {
    needs!(Need::CxxCompiler);
    let scratch = Scratch::new();
    let source = r#"
        int one() { return 1; }
        int twin() __attribute__((alias("_Z3onev")));
        extern "C" void whole() {}
        void part() asm("whole.part.0"), cold() asm("whole.cold");
        void part() {}
        void cold() {}
        __attribute__((optimize("O2"))) void spin(volatile int *flag) { while (*flag) {} }
        int main() {}"#;
    scratch.write("app.cpp", source);
    scratch.command("c++").words("app.cpp -fcf-protection=none -o app").succeeds();
    let define = |probe| scratch.perf_cli("probe -x ./app -D").arg(probe);
    define("one").succeeds().assert_stderr_has("shares its code with `twin()`");
    define("spin").succeeds().assert_stderr_has("jumps back to its first instruction");
    let whole = define("whole*").succeeds();
    whole.assert_stderr_has("go straight to `whole.part.0`");
    assert_eq!(whole.stdout.lines().count(), 1, "{whole}");
    define("whole.cold%return").fails().assert_stderr_has("jumped to, not called");
}
