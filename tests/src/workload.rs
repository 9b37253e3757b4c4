//! Programs with known behaviour, compiled from `tests/workloads`.

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;

use crate::{target_dir, workspace_dir};

/// The innermost frames of nearly every sample of `hot.c`, the hot function first.
pub const HOT_CHAIN: [&str; 3] = ["hot_leaf", "hot_middle", "hot_outer"];

/// The tracepoint that `hot.c --calls N` hits N times, with the field `policy` counting from 0.
pub const HOT_TRACEPOINT: &str = "syscalls:sys_enter_sched_get_priority_max";

/// The CPUs that a workload may be kept on.
pub fn allowed_cpus() -> Vec<usize> {
    let this_thread = nix::unistd::Pid::from_raw(0);
    let allowed = nix::sched::sched_getaffinity(this_thread).expect("a thread can read its own");
    (0..nix::sched::CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true)).collect()
}

/// Compiles a C or C++ (`.cpp`) file of `tests/workloads` with optimisation, frame pointers and
/// debug information. The program is named after the file.
#[track_caller]
pub fn workload(file: &str) -> PathBuf {
    let compiler = if file.ends_with(".cpp") { "c++" } else { "cc" };
    let flags = "-O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -pthread -Wall -Wextra";
    compile(compiler, file, flags)
}

/// Compiles a C file of `tests/workloads` into a shared object for `--dlfilter`.
#[track_caller]
pub fn dlfilter(file: &str) -> PathBuf {
    let headers = workspace_dir().join("crates/dlfilter-abi/include");
    compile("cc", file, &format!("-O2 -shared -fPIC -Wall -Wextra -I{}", headers.display()))
}

/// The program that does with libbpf what we do with `bpf-loader`.
#[track_caller]
pub fn with_libbpf() -> PathBuf {
    compile("cc", "with_libbpf.c", "-O2 -Wall -lbpf")
}

/// What clang needs for an eBPF object that includes libbpf's headers and the kernel's.
pub fn libbpf_flags() -> String {
    let architecture = std::env::consts::ARCH;
    let kernels_name = match architecture {
        "x86_64" => "x86",
        "aarch64" => "arm64",
        other => other,
    };
    format!("-target bpf -c -D__TARGET_ARCH_{kernels_name} -I/usr/include/{architecture}-linux-gnu")
}

/// Like [`workload`], with any compiler that takes `FILE FLAGS -o OUTPUT`.
///
/// The result is kept under `target/workloads` for as long as the file and the arguments stay the
/// same. Other tests share it, so change only a copy.
#[track_caller]
pub fn compile(compiler: &str, file: &str, flags: &str) -> PathBuf {
    let source = workspace_dir().join("tests/workloads").join(file);
    let text = fs::read(&source).unwrap_or_else(|error| panic!("cannot read {file}: {error}"));
    let mut hasher = DefaultHasher::new();
    for line in String::from_utf8_lossy(&text).lines() {
        let header = line.strip_prefix("#include \"").map(|rest| rest.trim_end_matches('"'));
        header.map(|name| fs::read(source.with_file_name(name)).ok()).hash(&mut hasher);
    }
    (compiler, &source, flags, text).hash(&mut hasher);
    let folder = target_dir().join(format!("workloads/{:016x}", hasher.finish()));
    let program = folder.join(source.file_stem().expect("a file has a name"));

    fs::create_dir_all(&folder).expect("cannot make a folder under target");
    let lock = File::open(&folder).expect("the folder exists");
    lock.lock().expect("cannot lock a folder under target");
    let finished = folder.join(".finished");
    if !finished.exists() {
        let mut command = Command::new(compiler);
        command.arg(&source).args(flags.split_whitespace()).arg("-o").arg(&program);
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        assert!(
            output.status.success(),
            "{command:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        File::create(finished).expect("cannot write under target");
    }
    // A child that another test is starting may share the descriptor, so closing is not enough.
    lock.unlock().expect("the lock is held");
    program
}
