//! Builds objects and the workload, and runs one under the other.

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use bpf_loader::{Attached, LoadOptions, Loaded, Object, Scope};
use harness::{Arch, Scratch};
use perf_events::Workload;
use tempfile::TempDir;

/// How often `calls.c` calls `serve`, and `getsid`.
pub(crate) const CALLS: u64 = 130;

macro_rules! needs_kernel {
    () => {
        use harness::Need::{CCompiler, Clang, Root, Tracepoints};
        harness::needs!(Root, Tracepoints, Clang, CCompiler);
    };
}
pub(crate) use needs_kernel;

macro_rules! needs_libbpf {
    () => {
        $crate::fixture::needs_kernel!();
        harness::needs!(harness::Need::Libbpf, harness::Need::Linux(5, 17));
    };
}
pub(crate) use needs_libbpf;

/// Each test has a workload of its own, so that its uprobes touch nothing else.
pub(crate) struct Fixture {
    folder: PathBuf,
    _owner: Option<TempDir>,
}

impl Fixture {
    pub(crate) fn new() -> Self {
        let owner = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { folder: owner.path().to_owned(), _owner: Some(owner) }
    }

    /// With the workload in the current folder.
    pub(crate) fn built_here() -> Self {
        Self { folder: ".".into(), _owner: None }
    }

    fn compile(&self, compiler: &str, source: &str, flags: &[&str], output: &str) -> PathBuf {
        let source = format!("{}/tests/c/{source}.c", env!("CARGO_MANIFEST_DIR"));
        let (mut command, output) = (Command::new(compiler), self.folder.join(output));
        let app = self.folder.join("calls");
        command.args(["-O2", "-g", "-w", &source, "-o"]).arg(&output);
        command.args(flags.iter().map(|flag| flag.replace("@APP", app.to_str().unwrap())));
        assert!(command.status().unwrap().success(), "{command:?}");
        output
    }

    pub(crate) fn app(&self) -> PathBuf {
        self.program("calls")
    }

    pub(crate) fn program(&self, name: &str) -> PathBuf {
        let built = self.folder.join(name);
        if built.exists() { built } else { self.compile("cc", name, &["-pthread"], name) }
    }

    /// `@APP` in a flag stands for the workload's path.
    pub(crate) fn bytes(&self, source: &str, flags: &[&str]) -> Vec<u8> {
        let target = harness::libbpf_flags();
        let flags: Vec<_> = target.split(' ').chain(flags.iter().copied()).collect();
        fs::read(self.compile("clang", source, &flags, "object.o")).unwrap()
    }

    pub(crate) fn object(&self, source: &str, flags: &[&str]) -> Object {
        self.app();
        Object::from_bytes("test.o", &self.bytes(source, flags)).unwrap()
    }

    pub(crate) fn hold(&self) -> Workload {
        let mut command = Command::new(self.app());
        command.stdin(Stdio::null()).stdout(Stdio::null());
        Workload::hold(command).unwrap()
    }

    /// A workload with two threads, which wait until it is waited for.
    pub(crate) fn start(&self) -> Child {
        let mut command = Command::new(self.app());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdout.as_mut().unwrap().read_exact(&mut [0; 6]).unwrap();
        child
    }

    /// Runs the workload in scope, and once more outside it.
    pub(crate) fn run(&self, object: &Object, options: &LoadOptions) -> Attached {
        let loaded = object.load(options).unwrap_or_else(|error| panic!("{error}"));
        let workload = self.hold();
        let attached = loaded.attach(Scope::FromExec(workload.pid()));
        let attached = attached.unwrap_or_else(|error| panic!("{error}"));
        finish(workload);
        finish(self.hold());
        attached
    }

    pub(crate) fn hits(&self, source: &str, flags: &[&str]) -> u64 {
        globals(&self.run(&self.object(source, flags), &LoadOptions::default()))[0]
    }
}

pub(crate) fn finish(mut workload: Workload) {
    workload.release().unwrap();
    assert!(workload.wait().unwrap().success());
}

pub(crate) fn section(name: &str) -> String {
    format!("-DSECTION=\"{name}\"")
}

pub(crate) fn words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word)).collect()
}

pub(crate) fn globals(attached: &Attached) -> Vec<u64> {
    words(&attached.map(".bss").unwrap().get(&[0; 4]).unwrap().unwrap())
}

/// All that an iterator writes.
pub(crate) fn iterate(loaded: &Loaded, program: &str) -> Vec<u8> {
    let mut written = Vec::new();
    loaded.program(program).unwrap().iterate().unwrap().read_to_end(&mut written).unwrap();
    written
}

/// Runs one of the ignored tests of this program in a guest, after some shell commands.
pub(crate) fn in_guest(scratch: &Scratch, preparation: &str, test: &str) {
    let commands = guest_commands(scratch, preparation, test);
    scratch.guest(Arch::Amd64, &commands).succeeds().assert_stdout_has("1 passed");
}

pub(crate) fn in_newer_guest(scratch: &Scratch, preparation: &str, test: &str) {
    let commands = guest_commands(scratch, preparation, test);
    scratch.newer_guest(&commands).succeeds().assert_stdout_has("1 passed");
}

fn guest_commands(scratch: &Scratch, preparation: &str, test: &str) -> String {
    scratch.copy_in(std::env::current_exe().unwrap());
    format!("{preparation}\n./kernel-* --ignored {test}")
}
