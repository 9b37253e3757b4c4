//! What a test needs of the machine, and what happens when that is missing.

use std::ffi::OsStr;
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::panic::Location;
use std::path::Path;
use std::process::Command;
use std::{env, thread};

use crate::guest::{NEWER_SUITE, USUAL_SUITE};
use crate::peer::can_mount_tracefs;
use crate::{
    Arch, PERF2BOLT, Peer, RELEASED_COMMIT, Runtime, SYSTEM_PYTHON, cargo_flamegraph,
    cargo_semver_checks, hotspot_parser, inferno_collapse, llvm_profgen, shared_dir, sys,
    workspace_dir,
};

/// Names a file to which each skip adds a line: the test, a tab, and what is missing.
pub const SKIP_LOG_VARIABLE: &str = "PERF_CLI_SKIP_LOG";

/// Makes a run quick, and names a file to which each test that it leaves out adds its name.
pub const LEFT_OUT_LOG_VARIABLE: &str = "PERF_CLI_LEFT_OUT_LOG";

/// Debian keeps the modules of ESLint where only its own build of Node.js looks.
pub const NODE_MODULES: &str = "/usr/share/nodejs";

/// rustdoc's JSON changes between releases, so this moves together with the public-api crate.
const SNAPSHOT_RUST: &str = "1.95";

/// Ends the test as skipped unless the machine has each [`Need`], [`Peer`] or [`Runtime`] listed.
///
/// With `CI=true` the test fails instead, unless only [`Need::SharedFolder`] is missing. A quick
/// run also ends a test that needs a guest, a large peer or [`Need::FullRun`], and lists it.
#[macro_export]
macro_rules! needs {
    ($($need:expr),+ $(,)?) => {
        if !$crate::test_may_run(&[$($crate::Need::from($need)),+]) {
            return;
        }
    };
}

/// Something that not every machine has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// More time than a quick run has for one test: over about ten seconds.
    FullRun,
    /// The tests run as root.
    Root,
    /// This user may sample its own processes in user space.
    PerfEvents,
    /// This user may mount tracefs and record system call tracepoints.
    Tracepoints,
    /// The tests may run on two CPUs or more.
    TwoCpus,
    /// The processor is Intel's, or `workloads/intel_vendor.c` can make it say so.
    IntelVendor,
    /// The kernel has at least this version, such as `(6, 3)`.
    Linux(u32, u32),
    /// The machine has this architecture.
    Host(Arch),
    /// `cc`.
    CCompiler,
    /// `c++`.
    CxxCompiler,
    /// `clang`.
    Clang,
    /// `musl-gcc`.
    Musl,
    /// `ld.lld`.
    Lld,
    /// `llvm-symbolizer` and `llvm-dwp`.
    Llvm,
    /// [`PERF2BOLT`].
    Bolt,
    /// [`llvm_profgen`].
    LlvmProfgen,
    /// AutoFDO's `create_gcov` and `dump_gcov`.
    AutoFdo,
    /// `dwz`.
    Dwz,
    /// `openssl`.
    OpenSsl,
    /// `strace` and `curl`.
    Strace,
    /// `bpftool`.
    Bpftool,
    /// libbpf and its headers.
    Libbpf,
    /// Debian's libbpf-tools.
    LibbpfTools,
    /// The options that the kernel was built with.
    KernelConfiguration,
    /// `node`.
    Node,
    /// `java` and `javac`, 17 or later.
    Jdk,
    /// The system's `/usr/bin/python3`, 3.9 or later.
    Python,
    /// `go`, 1.18 or later, which has pprof too.
    Go,
    /// A build from conda-forge.
    Runtime(Runtime),
    /// `flake8` and `mypy`.
    PythonCheckers,
    /// `shellcheck`.
    Shellcheck,
    /// `eslint` and `tsc`.
    JavaScriptCheckers,
    /// `chromium`.
    Chromium,
    /// That, Firefox, `xmllint`, and what a [`Browser`](crate::Browser) drives them with.
    Browsers,
    /// `tmux` and `less`.
    Tmux,
    /// [`inferno_collapse`].
    Inferno,
    /// [`cargo_flamegraph`].
    CargoFlamegraph,
    /// [`hotspot_parser`].
    Hotspot,
    /// The Rust whose description of an API `cargo xtask snapshots` can read.
    SnapshotRust,
    /// [`cargo_semver_checks`].
    SemverChecks,
    /// A Git history that goes back to [`RELEASED_COMMIT`].
    ReleasedCommit,
    /// A real perf.
    Peer(Peer),
    /// QEMU, and a kernel to boot in it.
    Guest(Arch),
    /// The same for amd64, with a newer kernel that has `kprobe.multi`.
    NewerGuest,
    /// The recordings in [`shared_dir`], which are no part of the project.
    SharedFolder,
}

impl From<Peer> for Need {
    fn from(peer: Peer) -> Self {
        Need::Peer(peer)
    }
}

impl From<Runtime> for Need {
    fn from(runtime: Runtime) -> Self {
        Need::Runtime(runtime)
    }
}

impl Need {
    /// Whether this machine and user have it.
    pub fn is_met(self) -> bool {
        match self {
            Need::FullRun => env::var_os(LEFT_OUT_LOG_VARIABLE).is_none(),
            Need::Root => nix::unistd::geteuid().is_root(),
            Need::PerfEvents => sys::can_open_perf_event(),
            Need::Tracepoints => Need::PerfEvents.is_met() && can_mount_tracefs(),
            Need::TwoCpus => crate::allowed_cpus().len() >= 2,
            Need::IntelVendor => std::fs::read_to_string("/proc/cpuinfo")
                .is_ok_and(|text| text.contains("GenuineIntel") || text.contains("cpuid_fault")),
            Need::Linux(major, minor) => crate::ebpf::kernel_version_code()
                .is_ok_and(|version| version >= major << 16 | minor << 8),
            Need::Host(arch) => arch.is_host(),
            Need::CCompiler => is_installed("cc"),
            Need::CxxCompiler => is_installed("c++"),
            Need::Clang => is_installed("clang"),
            Need::Musl => is_installed("musl-gcc"),
            Need::Lld => is_installed("ld.lld"),
            Need::Llvm => is_installed("llvm-symbolizer"),
            Need::Bolt => is_installed(PERF2BOLT),
            Need::LlvmProfgen => llvm_profgen().is_some(),
            Need::AutoFdo => is_installed("create_gcov"),
            Need::Dwz => is_installed("dwz"),
            Need::OpenSsl => answers("openssl", "version"),
            Need::Strace => is_installed("strace") && is_installed("curl"),
            Need::Bpftool => is_installed("bpftool"),
            Need::Libbpf => Path::new("/usr/include/bpf/usdt.bpf.h").exists(),
            Need::LibbpfTools => Path::new("/usr/share/doc/libbpf-tools").exists(),
            Need::KernelConfiguration => {
                let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
                let files = ["/proc/config.gz".into(), format!("/boot/config-{}", release.trim())];
                files.iter().any(|file| Path::new(file).exists())
            }
            Need::Node => is_installed("node"),
            Need::Jdk => is_installed("javac"),
            Need::Python => is_installed(SYSTEM_PYTHON),
            Need::Runtime(runtime) => runtime.program().is_file(),
            Need::PythonCheckers => {
                is_installed("/usr/bin/flake8") && is_installed("/usr/bin/mypy")
            }
            Need::Shellcheck => is_installed("shellcheck"),
            Need::JavaScriptCheckers => is_installed("eslint") && is_installed("tsc"),
            Need::Chromium => is_installed("chromium"),
            Need::Browsers => {
                ["chromium", "firefox-esr", "node", "xmllint"].into_iter().all(is_installed)
                    && crate::peer::puppeteer_prefix().join("node_modules/puppeteer-core").is_dir()
            }
            Need::Tmux => answers("tmux", "-V") && is_installed("less"),
            Need::Go => answers("go", "version"),
            Need::Inferno => inferno_collapse().is_file(),
            Need::CargoFlamegraph => cargo_flamegraph().is_file(),
            Need::Hotspot => hotspot_parser().is_file(),
            Need::SnapshotRust => {
                (Command::new("rustc").arg("--version").output()).is_ok_and(|output| {
                    output.stdout.starts_with(format!("rustc {SNAPSHOT_RUST}.").as_bytes())
                })
            }
            Need::SemverChecks => cargo_semver_checks().is_file(),
            Need::ReleasedCommit => {
                let mut git = Command::new("git");
                git.current_dir(workspace_dir()).args(["cat-file", "-e", RELEASED_COMMIT]);
                git.output().is_ok_and(|output| output.status.success())
            }
            Need::Peer(peer) => peer.find().is_some(),
            Need::Guest(arch) => is_installed(arch.qemu()) && arch.has_kernel(USUAL_SUITE),
            Need::NewerGuest => {
                is_installed(Arch::Amd64.qemu()) && Arch::Amd64.has_kernel(NEWER_SUITE)
            }
            Need::SharedFolder => shared_dir().join("corpus").is_dir(),
        }
    }

    /// Whether a test that needs it is too slow for a quick run.
    fn is_slow(self) -> bool {
        matches!(
            self,
            Need::FullRun
                | Need::Guest(_)
                | Need::NewerGuest
                | Need::Node
                | Need::Jdk
                | Need::Go
                | Need::Runtime(_)
                | Need::Chromium
                | Need::Browsers
                | Need::CargoFlamegraph
                | Need::Hotspot
        )
    }

    /// What it is, and how to get it.
    pub fn remedy(self) -> String {
        const SETUP: &str = "run `cargo xtask setup`";
        match self {
            Need::FullRun => "a full run: run `cargo xtask test --full`".into(),
            Need::Root => "root: run as root".into(),
            Need::PerfEvents => "perf_event_open: set kernel.perf_event_paranoid to 2 or less, \
                                 and give a container CAP_PERFMON"
                .into(),
            Need::Tracepoints => {
                "tracepoints: run as root, on a kernel with CONFIG_FTRACE_SYSCALLS".into()
            }
            Need::TwoCpus => "two CPUs".into(),
            Need::IntelVendor => "Intel's processor, or one whose CPUID can fault".into(),
            Need::Linux(major, minor) => format!("Linux {major}.{minor} or later"),
            Need::Host(arch) => format!("an {arch} machine"),
            Need::CCompiler => format!("a C compiler: {SETUP}"),
            Need::CxxCompiler => format!("a C++ compiler: {SETUP}"),
            Need::Clang => format!("clang: {SETUP}"),
            Need::Musl => format!("musl-gcc: {SETUP}"),
            Need::Lld => format!("lld: {SETUP}"),
            Need::Llvm => format!("LLVM's tools: {SETUP}"),
            Need::Bolt => format!("BOLT 19: {SETUP}"),
            Need::LlvmProfgen => format!("llvm-profgen: {SETUP}"),
            Need::AutoFdo => format!("AutoFDO: {SETUP}"),
            Need::Dwz => format!("dwz: {SETUP}"),
            Need::OpenSsl => format!("openssl: {SETUP}"),
            Need::Strace => format!("strace and curl: {SETUP}"),
            Need::Bpftool => format!("bpftool: {SETUP}"),
            Need::Libbpf => format!("libbpf's headers: {SETUP}"),
            Need::LibbpfTools => format!("Debian's libbpf-tools: {SETUP}"),
            Need::KernelConfiguration => "/proc/config.gz or /boot/config-$(uname -r)".into(),
            Need::Node => format!("Node.js: {SETUP}"),
            Need::Jdk => format!("a JDK: {SETUP}"),
            Need::Python => format!("Python: {SETUP}"),
            Need::Go => format!("Go: {SETUP}"),
            Need::Runtime(runtime) => {
                format!("conda-forge's {runtime}: install micromamba, and {SETUP}")
            }
            Need::PythonCheckers => format!("flake8 and mypy: {SETUP}"),
            Need::Shellcheck => format!("shellcheck: {SETUP}"),
            Need::JavaScriptCheckers => format!("ESLint and TypeScript: {SETUP}"),
            Need::Chromium => format!("Chromium: {SETUP}"),
            Need::Browsers => format!("Chromium, Firefox and Puppeteer: {SETUP}"),
            Need::Tmux => format!("tmux and less: {SETUP}"),
            Need::Inferno => format!("inferno: {SETUP}"),
            Need::CargoFlamegraph => format!("cargo-flamegraph: {SETUP}"),
            Need::Hotspot => format!("Hotspot's parser: {SETUP}"),
            Need::SnapshotRust => {
                format!("Rust {SNAPSHOT_RUST}: run `cargo +{SNAPSHOT_RUST} xtask snapshots`")
            }
            Need::SemverChecks => format!("cargo-semver-checks: {SETUP}"),
            Need::ReleasedCommit => {
                "the last release's commit: use a Git clone, and run `git fetch --unshallow` in a \
                 shallow one"
                    .into()
            }
            Need::Peer(peer) => format!("{peer}: {SETUP}, or set {} to its path", peer.variable()),
            Need::Guest(arch) => {
                format!("a guest kernel for {arch}: run `cargo xtask setup --guest {arch}`")
            }
            Need::NewerGuest => format!("a guest kernel of Debian 13: {SETUP}"),
            Need::SharedFolder => "the optional recordings: put them in ../shared".into(),
        }
    }
}

fn is_installed(program: &str) -> bool {
    answers(program, "--version")
}

fn answers(program: &str, argument: &str) -> bool {
    let output = Command::new(program).arg(argument).env("NODE_PATH", NODE_MODULES).output();
    output.is_ok_and(|output| output.status.success())
}

/// The function behind [`needs!`]: [`may_run`] for the running test.
#[track_caller]
pub fn test_may_run(needs: &[Need]) -> bool {
    match thread::current().name() {
        None | Some("main") => may_run(&Location::caller().to_string(), needs),
        Some(name) => may_run(name, needs),
    }
}

/// Whether every need is met. If not, `test` is reported as skipped, or in CI this panics. In a
/// quick run, a slow test is reported as left out, whatever the machine has.
#[track_caller]
pub fn may_run(test: &str, needs: &[Need]) -> bool {
    if let Some(log) = env::var_os(LEFT_OUT_LOG_VARIABLE)
        && needs.iter().any(|need| need.is_slow())
    {
        append_line(&log, test).expect("cannot report a test that was left out");
        return false;
    }
    let missing: Vec<Need> = needs.iter().copied().filter(|need| !need.is_met()).collect();
    for &need in &missing {
        report_skip(test, need);
    }
    missing.is_empty()
}

#[track_caller]
fn report_skip(test: &str, need: Need) {
    let remedy = need.remedy();
    let in_ci = env::var("CI").is_ok_and(|value| value == "true");
    let can_be_installed = !matches!(need, Need::SharedFolder | Need::IntelVendor);
    assert!(!(in_ci && can_be_installed), "CI skips nothing, and {test} needs {remedy}");

    let written = match env::var_os(SKIP_LOG_VARIABLE) {
        Some(log) => append_line(&log, &format!("{test}\t{remedy}")),
        // Unlike `eprintln!`, a direct write is not hidden by the test runner.
        None => {
            io::stderr().write_all(format!("skipped {test}, which needs {remedy}\n").as_bytes())
        }
    };
    written.expect("cannot report a skipped test");
}

/// One write a line keeps parallel tests' lines whole.
fn append_line(log: &OsStr, line: &str) -> io::Result<()> {
    let mut log = OpenOptions::new().create(true).append(true).open(log)?;
    log.write_all(format!("{line}\n").as_bytes())
}
