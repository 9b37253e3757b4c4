//! A test's own folder, and the commands that run in it.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, process, thread};

use tempfile::TempDir;

use crate::guest::{NEWER_SUITE, USUAL_SUITE};
use crate::workspace::cache_dir;
use crate::{Arch, Command, Need, Peer, perf_cli, script, with_tracefs};

const NOBODY: u32 = 65534;

/// A temporary folder that is the working directory and `$HOME` of the commands made from it.
///
/// Commands get a clean environment, so no configuration or cache of the user's can reach them.
/// The folder is removed on drop, unless the test failed.
///
/// Each `words` argument is split at white space. Pass other arguments with [`Command::arg`].
#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
}

impl Scratch {
    /// Makes an empty folder.
    pub fn new() -> Self {
        // perf 6.1 takes any file whose path begins with /tmp/perf- for a map of JIT code.
        let folder = TempDir::with_prefix("test-perf-cli-").expect("cannot make a scratch folder");
        Scratch { folder }
    }

    /// The path of `name` in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The contents of a file in the folder.
    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("cannot read {name}: {error}"))
    }

    /// Writes a file in the folder.
    #[track_caller]
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents)
            .unwrap_or_else(|error| panic!("cannot write {name}: {error}"));
    }

    /// Copies a file into the folder, where a guest or another user can reach it.
    #[track_caller]
    pub fn copy_in(&self, file: impl AsRef<Path>) -> PathBuf {
        let file = file.as_ref();
        // Were the copy written here, another test's fork could hold it open, and running it
        // would fail with "text file busy".
        self.command("cp").arg("--remove-destination").arg(file).arg(".").succeeds();
        self.path(file.file_name().expect("a file has a name"))
    }

    /// Our own command.
    pub fn perf_cli(&self, words: &str) -> Command {
        self.command(perf_cli()).words(words)
    }

    /// Our own command, as `nobody` if the tests run as root. Give it programs from
    /// [`Scratch::copy_in`].
    pub fn perf_cli_unprivileged(&self, words: &str) -> Command {
        if !Need::Root.is_met() {
            return self.perf_cli(words);
        }
        fs::set_permissions(self.folder.path(), Permissions::from_mode(0o777))
            .expect("cannot open the scratch folder to other users");
        let mut command = process::Command::new(self.copy_in(perf_cli()));
        command.uid(NOBODY).gid(NOBODY);
        self.confine(command).words(words)
    }

    /// A real perf, with tracefs mounted where that is allowed.
    #[track_caller]
    pub fn peer(&self, peer: Peer, words: &str) -> Command {
        let program = peer.find().expect("the test must list this peer in `needs!`");
        self.confine(with_tracefs(program)).words(words)
    }

    /// Any program.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.confine(process::Command::new(program))
    }

    /// A Bash script, for pipelines. It stops at the first failure, `$PERF_CLI` is our command,
    /// and further arguments are `$1` and so on.
    pub fn shell(&self, script: &str) -> Command {
        let bash = self.command("bash").words("-e -u -o pipefail -c").args([script, "bash"]);
        bash.env("PERF_CLI", perf_cli())
    }

    /// A POSIX shell script, as root under another kernel, for whatever affects a whole machine.
    /// It stops at the first failure, and further arguments are `$1` and so on.
    ///
    /// The guest shares this folder, and may see nothing else of the workspace: bring in
    /// [`perf_cli`] and workloads with [`Scratch::copy_in`]. Each call boots a new guest.
    pub fn guest(&self, arch: Arch, commands: &str) -> Command {
        self.guest_of(&format!("--arch {arch} --suite {USUAL_SUITE}"), commands)
    }

    /// As [`Scratch::guest`] for amd64, under Linux 6.12.
    pub fn newer_guest(&self, commands: &str) -> Command {
        self.guest_of(&format!("--suite {NEWER_SUITE}"), commands)
    }

    /// As [`Scratch::guest`] for amd64, with two CPUs.
    pub fn guest_with_two_cpus(&self, commands: &str) -> Command {
        self.guest_of(&format!("--suite {USUAL_SUITE} --cpus 2"), commands)
    }

    fn guest_of(&self, flags: &str, commands: &str) -> Command {
        self.command(script("in-guest"))
            .env("XDG_CACHE_HOME", cache_dir())
            .words(&format!("{flags} -- sh -e -u -c"))
            .args([commands, "sh"])
    }

    fn confine(&self, mut command: process::Command) -> Command {
        command.current_dir(self.folder.path()).env_clear();
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        command.env("HOME", self.folder.path()).envs([("LC_ALL", "C"), ("TZ", "UTC")]);
        Command::new(command)
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Scratch::new()
    }
}

impl Drop for Scratch {
    #[expect(clippy::print_stderr, reason = "this joins the output of the failed test")]
    fn drop(&mut self) {
        if thread::panicking() {
            self.folder.disable_cleanup(true);
            eprintln!("the test's files are kept in {}", self.folder.path().display());
        }
    }
}
