//! A command that is held just before `exec`, so that events can be opened on it first.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, Command, ExitStatus};
use std::thread;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{Id, WaitPidFlag, waitid};
use nix::unistd::Pid;

use crate::sys;

/// A child process. Dropping it kills the process, unless it has been waited for.
///
/// The caller must not ignore `SIGCHLD`, or the kernel discards the child's status.
#[derive(Debug)]
pub struct Workload {
    program: String,
    child: Child,
    held: Option<HeldPipes>,
    exited: PipeReader,
    reaped: bool,
}

/// The ends of the pipes to a child that has not called `exec` yet.
#[derive(Debug)]
struct HeldPipes {
    gate: PipeWriter,
    exec_failure: PipeReader,
}

/// The workload cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("cannot run '{}': {cause}{}", program.escape_debug(), self.remedy())]
pub struct WorkloadError {
    program: String,
    #[source]
    cause: io::Error,
}

impl WorkloadError {
    fn remedy(&self) -> &'static str {
        match self.cause.kind() {
            io::ErrorKind::NotFound if self.program.contains(' ') => {
                "; give the program and its arguments as separate words"
            }
            io::ErrorKind::NotFound if self.program.contains('/') => {
                "; check the path, and that the program's interpreter is installed"
            }
            io::ErrorKind::NotFound => "; it is not in PATH, so give its path, as in ./program",
            io::ErrorKind::PermissionDenied => "; it must be a file that is executable (chmod +x)",
            _ => "",
        }
    }
}

impl Workload {
    /// Forks for `command`. The child does not execute it until [`release`](Self::release).
    pub fn hold(command: Command) -> Result<Self, WorkloadError> {
        let program = command.get_program().to_string_lossy().into_owned();
        Self::fork(command, program.clone()).map_err(|cause| WorkloadError { program, cause })
    }

    fn fork(mut command: Command, program: String) -> io::Result<Self> {
        let (gate_reader, gate) = io::pipe()?;
        let (exec_failure, failure_writer) = io::pipe()?;
        let (exited, running) = io::pipe()?;
        sys::pause_before_exec(&mut command, gate_reader, failure_writer);
        let child = command.spawn()?;
        let pid = pid_of(&child);
        let held = Some(HeldPipes { gate, exec_failure });
        let workload = Self { program, child, held, exited, reaped: false };

        // Turns the child's exit into something that `poll` can wait for, on any kernel.
        thread::Builder::new().name("workload".into()).spawn(move || {
            let options = WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
            while waitid(Id::Pid(pid), options) == Err(Errno::EINTR) {}
            drop(running);
        })?;
        Ok(workload)
    }

    /// The process ID.
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Lets the child execute the command, and returns once it has.
    pub fn release(&mut self) -> Result<(), WorkloadError> {
        let Some(HeldPipes { mut gate, mut exec_failure }) = self.held.take() else {
            return Ok(());
        };
        // A failed write means that the child was killed, which `wait` then reports.
        gate.write_all(&[1]).ok();
        let mut errno = [0; 4];
        if exec_failure.read_exact(&mut errno).is_err() {
            return Ok(());
        }
        let cause = io::Error::from_raw_os_error(i32::from_be_bytes(errno));
        Err(WorkloadError { program: self.program.clone(), cause })
    }

    /// Asks the process to end, with `SIGTERM`.
    pub fn terminate(&self) {
        self.signal(Signal::SIGTERM);
    }

    /// Ends the process, with `SIGKILL`.
    pub fn kill(&self) {
        self.signal(Signal::SIGKILL);
    }

    fn signal(&self, signal: Signal) {
        // Until it is reaped, the ID cannot pass to another process.
        if !self.reaped {
            kill(pid_of(&self.child), signal).ok();
        }
    }

    /// Waits for a released process to end.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        if self.held.is_some() {
            return Err(io::Error::other("it was not started"));
        }
        self.reaped = true;
        self.child.wait()
    }
}

fn pid_of(child: &Child) -> Pid {
    Pid::from_raw(child.id().cast_signed())
}

impl AsFd for Workload {
    /// Hung up once the process has ended.
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.exited.as_fd()
    }
}

impl Drop for Workload {
    fn drop(&mut self) {
        if !self.reaped {
            self.kill();
            self.child.wait().ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shell(script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        command
    }

    #[test]
    fn the_status_comes_from_the_held_process() {
        let mut workload = Workload::hold(shell("exit $(($$ % 100))")).unwrap();
        workload.release().unwrap();
        assert_eq!(workload.wait().unwrap().code(), Some(workload.pid() as i32 % 100));
    }

    #[test]
    fn a_workload_that_is_never_released_never_runs() {
        let folder = tempfile::tempdir().unwrap();
        let mut command = shell(": > ran");
        command.current_dir(&folder);
        let pid = Workload::hold(command).unwrap().pid();
        assert!(!std::fs::exists(format!("/proc/{pid}")).unwrap());
        assert!(!folder.path().join("ran").exists());
    }

    #[test]
    fn a_held_workload_keeps_no_other_descriptor_open() {
        let (mut reader, writer) = io::pipe().unwrap();
        let _held = Workload::hold(shell("")).unwrap();
        drop(writer);
        assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    }

    #[test]
    fn one_of_several_held_workloads_can_run_alone() {
        for _ in 0..200 {
            let [mut first, _second] = [(); 2].map(|()| Workload::hold(shell("exit 3")).unwrap());
            first.release().unwrap();
            assert_eq!(first.wait().unwrap().code(), Some(3));
        }
    }

    #[test]
    fn a_missing_program_is_named() {
        let mut workload = Workload::hold(Command::new("no-such-program")).unwrap();
        let message = workload.release().unwrap_err().to_string();
        assert!(message.contains("'no-such-program'") && message.contains("PATH"), "{message}");
    }
}
