//! Follows each tutorial in `docs/` as a reader would, and compares the output with the page's.
//!
//! A `sh` block is run. A `c` or `rust` block is saved under the name that the text before it
//! gives, in the words "save this as `NAME`". A `text` block is what the block before it printed.
//! It may leave out any lines, and cut one short with `…`.

use std::os::unix::fs::symlink;
use std::{env, fs};

use harness::{Arch, Command, Need, Runtime, Scratch, needs, perf_cli, target_dir, workspace_dir};
use regex_lite::Regex;

/// What differs between runs or machines, and what takes its place in a comparison.
const VARYING: [(&str, &str); 5] = [
    // The C library has a variant for each kind of CPU.
    (r"__strlen_\w+", "strlen"),
    // The suffix of a compiler's specialised copy.
    (r"\.constprop\.\d+", ""),
    // The unit of a duration depends on its size.
    (r"(\d) [num]s\b", "$1 s"),
    // Numbers and addresses.
    (r"\b\d[\da-f.]*", "#"),
    (r"\s+", ""),
];

/// Printed before each step, so that its output can be found.
const SEPARATOR: &str = "==== next step ====";

/// The reader's shell. The tests are root already wherever a page needs that. Its jobs get
/// SIGKILL, as Redis refuses to end once its folder is gone.
const SHELL: &str = r#"
    exec 2>&1
    export PATH="$PWD/bin:$PATH"
    sudo() { "$@"; }
    trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
"#;

/// Gives a new project the workspace's lock file and `target`, so that little is compiled.
const SHARED_BUILD: &str = r#"
    cargo() {
        "$CARGO" "$@"
        if [ "$1" = new ]; then cp "$LOCK_FILE" "$2"; ln -s "$CARGO_TARGET_DIR" "$2/target"; fi
    }
"#;

struct Step {
    commands: String,
    shown_output: String,
}

struct Tutorial {
    steps: Vec<Step>,
    /// The first words of the rows whose order depends on the machine.
    unordered_rows: &'static [&'static str],
}

impl Tutorial {
    /// Reads a page, and replaces the first text of each pair with the second.
    fn read(page: &str, replacements: &[(&str, &str)]) -> Self {
        let mut text = fs::read_to_string(workspace_dir().join("docs").join(page)).unwrap();
        for (old, new) in replacements {
            assert!(text.contains(old), "{page} no longer has {old:?}");
            text = text.replace(old, new);
        }
        let file_name = Regex::new(r"(?i)save\s+this\s+as\s+`(.+?)`").unwrap();
        let pieces: Vec<&str> = text.split("```").collect();
        let mut steps: Vec<Step> = Vec::new();
        for [prose, block] in pieces.as_chunks().0 {
            let (language, body) = block.split_once('\n').unwrap();
            let commands = match language {
                "sh" => body.to_owned(),
                "c" | "rust" => {
                    let name = file_name.captures(prose).expect("the page names the file");
                    format!("cat >{} <<'END'\n{body}END\n", &name[1])
                }
                "text" => {
                    steps.last_mut().expect("a command comes first").shown_output += body;
                    continue;
                }
                other => panic!("{page} has a {other:?} block, which nothing checks"),
            };
            steps.push(Step { commands, shown_output: String::new() });
        }
        Tutorial { steps, unordered_rows: &[] }
    }

    fn script(&self, preparation: &str) -> String {
        let steps = self.steps.iter().map(|step| format!("echo {SEPARATOR}\n{}", step.commands));
        format!("{SHELL}{preparation}\n{}", String::from_iter(steps))
    }

    /// Runs a shell that has the [script](Self::script), and checks what each step prints.
    fn check(&self, shell: Command) {
        let printed = shell.succeeds().stdout;
        let outputs: Vec<&str> = printed.split(SEPARATOR).skip(1).collect();
        assert_eq!(outputs.len(), self.steps.len(), "{printed}");
        for (step, output) in self.steps.iter().zip(outputs) {
            if let Some(line) = missing_line(&step.shown_output, output, self.unordered_rows) {
                panic!("the page shows\n{line}\nbut\n{}printed{output}", step.commands);
            }
        }
    }
}

/// The first line of `shown` that `printed` lacks, or has in another order.
fn missing_line<'a>(shown: &'a str, printed: &str, unordered_rows: &[&str]) -> Option<&'a str> {
    let varying = VARYING.map(|(pattern, stand_in)| (Regex::new(pattern).unwrap(), stand_in));
    let constant_part = |line: &str| {
        varying.iter().fold(line.to_owned(), |line, (pattern, stand_in)| {
            pattern.replace_all(&line, *stand_in).into_owned()
        })
    };
    let printed: Vec<String> = printed.lines().map(constant_part).collect();
    let mut remaining = printed.iter();
    for line in shown.lines().filter(|line| !["", "…"].contains(&line.trim())) {
        let wanted = constant_part(line);
        let matches = |printed_line: &String| match wanted.strip_suffix('…') {
            Some(start) => printed_line.starts_with(start),
            None => *printed_line == wanted,
        };
        let is_unordered = unordered_rows.iter().any(|word| line.trim_start().starts_with(word));
        let is_found =
            if is_unordered { printed.iter().any(matches) } else { remaining.any(matches) };
        if !is_found {
            return Some(line);
        }
    }
    None
}

/// A folder whose `bin` has our command.
fn readers_folder() -> Scratch {
    let scratch = Scratch::new();
    fs::create_dir(scratch.path("bin")).unwrap();
    symlink(perf_cli(), scratch.path("bin/perf-cli")).unwrap();
    scratch
}

/// The pages take the checkout to be in the home folder.
fn checkout() -> (&'static str, &'static str) {
    ("~/perf-cli", workspace_dir().to_str().unwrap())
}

/// Gives a shell what [`SHARED_BUILD`] uses, and the toolchain that built the tests.
fn with_cargo(mut shell: Command) -> Command {
    for (name, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let usual = env::home_dir().unwrap().join(folder);
        shell = shell.env(name, env::var_os(name).unwrap_or(usual.into()));
    }
    for name in ["RUSTUP_TOOLCHAIN", "RUSTC", "RUSTFLAGS"] {
        if let Some(value) = env::var_os(name) {
            shell = shell.env(name, value);
        }
    }
    shell
        .env("CARGO", harness::cargo().get_program())
        .env("LOCK_FILE", workspace_dir().join("Cargo.lock"))
        .env("CARGO_TARGET_DIR", target_dir())
        .env("CARGO_PROFILE_DEV_DEBUG", "line-tables-only")
        .env("CARGO_NET_OFFLINE", "true")
}

#[test]
fn the_tour_finds_and_fixes_a_slow_loop() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64));
    let (tutorial, scratch) = (Tutorial::read("tour.md", &[]), readers_folder());
    symlink(workspace_dir().join("examples"), scratch.path("examples")).unwrap();
    tutorial.check(scratch.shell(&tutorial.script("")));

    let fixed = scratch.perf_cli("report -i new.data --stdio --percent-limit 10").succeeds();
    assert!(fixed.stdout.contains("count_words") && !fixed.stdout.contains("strlen"), "{fixed}");
}

/// `sched` watches the whole machine, so the next test has that step.
#[test]
fn the_tour_of_a_server_finds_its_flushes() {
    needs!(Need::Root, Need::Tracepoints, Need::Host(Arch::Amd64), Runtime::Redis);
    let (scratch, redis) = (readers_folder(), Runtime::Redis.program().canonicalize().unwrap());
    let mut tutorial = Tutorial::read(
        "server-tour.md",
        &[
            ("/srv/tour/", scratch.path("").to_str().unwrap()),
            ("/usr/bin/redis-check-rdb", redis.to_str().unwrap()),
            // The tests may not have these two CPUs.
            ("taskset -c 0 ", ""),
            ("taskset -c 1 ", ""),
        ],
    );
    tutorial.steps.retain(|step| !step.commands.contains("perf-cli sched"));
    tutorial.unordered_rows = &["fdatasync", "write", "read", "epoll_wait"];
    let script = tutorial.script(r#"PATH="$1:$PATH""#);
    tutorial.check(scratch.shell(&script).arg(redis.parent().unwrap()));
}

#[test]
fn the_tour_of_a_server_finds_its_neighbour() {
    needs!(Need::Guest(Arch::Amd64), Runtime::Redis);
    let mut tutorial = Tutorial::read("server-tour.md", &[]);
    // The previous test has these steps, which are slow under emulation.
    let slow = ["perf-cli trace", "perf-cli lock", "--csv"];
    tutorial.steps.retain(|step| !slow.iter().any(|words| step.commands.contains(words)));
    let scratch = Scratch::new();
    scratch.copy_in(perf_cli());
    // Only what the page puts on CPU 0 is to run there.
    let preparation = r#"PATH="$PWD:$1:$PATH"; cd /run; taskset -p -c 1 $$"#;
    scratch.write("tour.sh", tutorial.script(preparation));
    let guest = scratch.guest_with_two_cpus(r#"bash -e -u -o pipefail tour.sh "$1""#);
    tutorial.check(guest.arg(Runtime::Redis.prefix().join("bin")));
}

#[test]
fn the_ebpf_tutorials_tool_prints_the_files_that_are_opened() {
    needs!(Need::Root, Need::Tracepoints, Need::Clang, Need::Libbpf, Need::Linux(5, 15));
    needs!(Need::FullRun);
    let tutorial = Tutorial::read(
        "ebpf-tutorial.md",
        &[
            checkout(),
            ("sudo perf-cli bpf verify careless.o", "fails perf-cli bpf verify careless.o"),
            ("sudo target/debug/opens", "until_ctrl_c target/debug/opens"),
        ],
    );
    let reader = r#"
        fails() { ! "$@"; }
        until_ctrl_c() {
            "$@" >seen &
            until grep -qs /etc/passwd seen; do kill -0 $!; sleep 0.1; done
            kill $!; cat seen
        }
    "#;
    let script = tutorial.script(&format!("{SHARED_BUILD}{reader}"));
    let scratch = readers_folder();
    tutorial.check(with_cargo(scratch.shell(&script)));
}

#[test]
fn the_ebpf_tutorial_shows_the_examples_as_they_are() {
    let read = |path: &str| fs::read_to_string(workspace_dir().join(path)).unwrap();
    let (page, c, rust) = (
        read("docs/ebpf-tutorial.md"),
        read("crates/bpf-loader/examples/opens.c"),
        read("crates/bpf-loader/examples/opens.rs"),
    );
    let rust = &rust[rust.find("use ").unwrap()..];
    assert!(page.contains(&c) && page.contains(rust));
    assert!(c.lines().count() <= 20 && rust.lines().count() <= 30);
}

#[test]
fn the_library_tutorials_programs_find_the_slow_loop() {
    needs!(Need::PerfEvents, Need::CCompiler, Need::Host(Arch::Amd64), Need::FullRun);
    let tutorial = Tutorial::read("library-tutorial.md", &[checkout()]);
    let scratch = readers_folder();
    tutorial.check(with_cargo(scratch.shell(&tutorial.script(SHARED_BUILD))));
}

#[test]
fn only_what_varies_may_differ_from_the_page() {
    let shown = "91.5% __strlen_evex\n…\n7.0% count_words\n";
    let missing = |printed| missing_line(shown, printed, &[]);
    assert_eq!(missing("# title\n  80.25%  __strlen_avx2\n9% main\n3.1% count_words\n"), None);
    assert_eq!(missing("91.5% __memchr_evex\n7.0% count_words\n"), Some("91.5% __strlen_evex"));
    assert_eq!(missing("91.5% count_words\n7.0% __strlen_evex\n"), Some("7.0% count_words"));
    assert_eq!(missing("91.5% __strlen_evex\n7.0% count_words 1\n"), Some("7.0% count_words"));
}
