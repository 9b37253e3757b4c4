//! What a workload does between `fork` and `exec`.

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Makes the child write its ID to `pid` and wait for a byte from `gate`. If the parent dies
/// first, the child exits. `gate_writer` must stay open until the ID has arrived.
pub(crate) fn pause_before_exec(
    command: &mut Command,
    mut pid: PipeWriter,
    mut gate: PipeReader,
    gate_writer: BorrowedFd<'_>,
) {
    let gate_writer = gate_writer.as_raw_fd();
    let pause = move || {
        // SAFETY: this closes the child's copy, whose owner lives in a thread that the fork left
        // behind. Were it kept, the child would not see the pipe close.
        unsafe { libc::close(gate_writer) };
        pid.write_all(&std::process::id().to_ne_bytes())?;
        if gate.read_exact(&mut [0]).is_err() {
            // SAFETY: `_exit` runs no handlers, and is async-signal-safe.
            unsafe { libc::_exit(127) };
        }
        Ok(())
    };
    // SAFETY: `pause` takes no lock and does not allocate. It calls only close, getpid, write,
    // read and _exit, which are async-signal-safe.
    unsafe { command.pre_exec(pause) };
}
