//! A command that is held just before `exec`, so that events can be opened on it first.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions};

use crate::sys;

/// A child process. Dropping it kills the process, unless it has been waited for.
#[derive(Debug)]
pub struct Workload {
    program: String,
    pid: Pid,
    gate: PipeWriter,
    exited: PipeReader,
    spawned: Receiver<io::Result<Child>>,
    child: Option<Child>,
    reaped: bool,
}

/// The workload cannot be run.
#[derive(Debug, thiserror::Error)]
#[error("cannot run '{}': {cause}{}", program.escape_debug(), self.remedy())]
pub struct WorkloadError {
    program: String,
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
        let (mut pid_reader, pid_writer) = io::pipe()?;
        let (gate_reader, gate) = io::pipe()?;
        let (exited, running) = io::pipe()?;
        sys::pause_before_exec(&mut command, pid_writer, gate_reader, gate.as_fd());

        // `spawn` returns only after `exec`, so it needs a thread of its own. That thread then
        // turns the child's exit into something that `poll` can wait for, on any kernel.
        let (sender, spawned) = mpsc::channel();
        thread::Builder::new().name("workload".into()).spawn(move || {
            let child = command.spawn();
            drop(command);
            let pid = child.as_ref().ok().map(Pid::from_child);
            if let (Ok(()), Some(pid)) = (sender.send(child), pid) {
                let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
                let wait = || rustix::process::waitid(WaitId::Pid(pid), options);
                rustix::io::retry_on_intr(wait).ok();
            }
            drop(running);
        })?;

        let mut pid = [0; 4];
        if let Err(error) = pid_reader.read_exact(&mut pid) {
            return Err(spawned.recv().ok().and_then(Result::err).unwrap_or(error));
        }
        let pid = Pid::from_raw(i32::from_ne_bytes(pid)).ok_or(io::ErrorKind::InvalidData)?;
        Ok(Self { program, pid, gate, exited, spawned, child: None, reaped: false })
    }

    /// The process ID.
    pub fn pid(&self) -> u32 {
        self.pid.as_raw_nonzero().get().unsigned_abs()
    }

    /// Lets the child execute the command, and returns once it has.
    pub fn release(&mut self) -> Result<(), WorkloadError> {
        if self.child.is_some() {
            return Ok(());
        }
        // A failed write means that the child was killed, which `wait` then reports.
        self.gate.write_all(&[1]).ok();
        let spawned = self.spawned.recv().unwrap_or_else(|error| Err(io::Error::other(error)));
        self.reaped = spawned.is_err();
        self.child =
            Some(spawned.map_err(|cause| WorkloadError { program: self.program.clone(), cause })?);
        Ok(())
    }

    /// Asks the process to end, with `SIGTERM`.
    pub fn terminate(&self) {
        self.signal(Signal::TERM);
    }

    /// Ends the process, with `SIGKILL`.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    fn signal(&self, signal: Signal) {
        // Until it is reaped, the ID cannot pass to another process.
        if !self.reaped {
            rustix::process::kill_process(self.pid, signal).ok();
        }
    }

    /// Waits for a released process to end.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        let child = self.child.as_mut().ok_or_else(|| io::Error::other("it was not started"))?;
        self.reaped = true;
        child.wait()
    }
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
            if let Some(mut child) = self.child.take().or_else(|| self.spawned.recv().ok()?.ok()) {
                child.wait().ok();
            }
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
    fn a_missing_program_is_named() {
        let mut workload = Workload::hold(Command::new("no-such-program")).unwrap();
        let message = workload.release().unwrap_err().to_string();
        assert!(message.contains("'no-such-program'") && message.contains("PATH"), "{message}");
    }
}
