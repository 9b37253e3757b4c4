//! Runs the commands that the README and `docs/` show.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use harness::{
    Arch, Need, Scratch, compile, ebpf, libbpf_flags, needs, perf_cli, workload, workspace_dir,
};

/// What a command may count on, as a shell sets it up. `1234` stands for a running process.
const SETTING: &str = r#"
    export PATH="$PWD/bin:$PATH"
    sudo() { "$@"; }
    serve() { nice ./app serve "${lifetime-5}" >/dev/null 2>&1 & pid=$!; sleep 0.1; }
    perf-cli record -q -g -o perf.data ./app >/dev/null
    cp perf.data old.data; cp perf.data new.data
"#;
/// Commands that CI runs in its own right, or that need what a virtual machine lacks.
const NOT_RUN: [&str; 6] =
    ["cargo xtask", "cargo test", "cargo install", "{cycles,", "mem-loads", "--open"];
/// These affect the whole machine, so a block that has one runs in a guest.
const MACHINE_WIDE: [&str; 3] = [" probe ", " -a ", " sched "];
/// The module `tutorials` runs these pages.
const TUTORIALS: [&str; 4] =
    ["tour.md", "server-tour.md", "ebpf-tutorial.md", "library-tutorial.md"];

fn pages() -> Vec<PathBuf> {
    let docs =
        fs::read_dir(workspace_dir().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let all = docs.chain([workspace_dir().join("README.md")]);
    all.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

/// The commands of each page's `sh` blocks: those for this machine, or those for a guest.
fn scripts(for_guest: bool) -> Vec<String> {
    let script = |page: PathBuf| {
        let text = fs::read_to_string(page).unwrap();
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        let blocks = blocks
            .filter(|block| MACHINE_WIDE.iter().any(|word| block.contains(word)) == for_guest);
        let lines = blocks
            .flat_map(str::lines)
            .filter(|line| !NOT_RUN.iter().any(|word| line.contains(word)));
        let runnable = |line: &str| {
            if line.contains("1234") {
                format!("serve\n{}\n", line.replace("1234", "$pid"))
            } else {
                line.replace("cargo run --release -p perf-cli --", "perf-cli") + "\n"
            }
        };
        lines.map(runnable).collect::<String>()
    };
    let usual =
        pages().into_iter().filter(|page| !TUTORIALS.iter().any(|name| page.ends_with(name)));
    usual.map(script).filter(|script| !script.is_empty()).collect()
}

fn furnished() -> Scratch {
    let scratch = Scratch::new();
    scratch.copy_in(workload("app.c"));
    fs::create_dir(scratch.path("bin")).unwrap();
    scratch
}

#[test]
fn the_commands_work() {
    needs!(Need::Tracepoints, Need::CCompiler, Need::Clang, Need::Libbpf, Need::Node);
    let examples = workspace_dir().join("examples");
    let filter = examples.join("dlfilter/stack_has.c");
    let include = workspace_dir().join("crates/dlfilter-abi/include");
    let flags = format!("-shared -fPIC -I{}", include.display());
    let filter = compile("cc", filter.to_str().unwrap(), &flags);
    std::thread::scope(|scope| {
        for script in scripts(false) {
            let scratch = furnished();
            symlink(perf_cli(), scratch.path("bin/perf-cli")).unwrap();
            symlink(&examples, scratch.path("examples")).unwrap();
            symlink(&filter, scratch.path("filter.so")).unwrap();
            scratch.write("app.js", "for (let i = 0; i < 1e7; i++) Math.sqrt(i);");
            scratch.write("app.py", "sum(range(10**7))");
            if script.contains("target/ebpf") {
                let (source, folder) =
                    (examples.join("ebpf/stdout_tracepoint.c"), scratch.path("target/ebpf"));
                fs::create_dir_all(&folder).unwrap();
                ebpf::compile(source, &folder, &ebpf::Options::default()).unwrap();
            }
            if script.contains("opens.o") {
                let source = workspace_dir().join("crates/bpf-loader/examples/opens.c");
                let flags = format!("{} -O2 -g", libbpf_flags());
                fs::copy(
                    compile("clang", source.to_str().unwrap(), &flags),
                    scratch.path("opens.o"),
                )
                .unwrap();
                scratch.copy_in(source);
            }
            let is_slow = script.contains("serve\n");
            let run = move || drop(scratch.shell(&format!("{SETTING}set -x\n{script}")).succeeds());
            // Some pages spend their time waiting, and the others need the CPUs.
            if is_slow {
                scope.spawn(run);
            } else {
                run();
            }
        }
    });
}

#[test]
fn the_commands_for_a_whole_machine_work() {
    needs!(Need::Guest(Arch::Amd64), Need::CCompiler);
    let scratch = furnished();
    fs::rename(scratch.copy_in(perf_cli()), scratch.path("bin/perf-cli")).unwrap();
    let script = scripts(true).concat().replace("/usr/bin/app", "\"$PWD/app\"");
    scratch.guest(Arch::Amd64, &format!("{SETTING}lifetime=200; set -x\n{script}")).succeeds();
}

#[test]
fn links_lead_to_pages_and_headings() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}", page.display());
            let slug = |heading: &str| {
                let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
                words
                    .replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
            };
            let has_anchor = || {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && slug(line) == anchor)
            };
            assert!(anchor.is_empty() || has_anchor(), "{} links to {link}", page.display());
        }
    }
}
