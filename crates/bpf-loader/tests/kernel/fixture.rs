//! Builds objects and the workload, and runs one under the other.

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use bpf_loader::{Attached, LoadOptions, Object, Scope};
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
        let built = self.folder.join("calls");
        if built.exists() { built } else { self.compile("cc", "calls", &["-pthread"], "calls") }
    }

    /// `@APP` in a flag stands for the workload's path.
    pub(crate) fn bytes(&self, source: &str, flags: &[&str]) -> Vec<u8> {
        let flags = [&["-target", "bpf", "-c"], flags].concat();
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
