use std::io;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
}

/// C's standard output, whose text the host places in order among its own lines:
/// `writeln!(Stdout, "...")?`.
#[derive(Clone, Copy, Debug)]
pub struct Stdout;

impl io::Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // SAFETY: `stdout` is an open stream, and the length is the slice's.
        match unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, bytes.len(), stdout) } {
            0 if !bytes.is_empty() => Err(io::Error::last_os_error()),
            written => Ok(written),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        // SAFETY: `stdout` is an open stream.
        if unsafe { libc::fflush(stdout) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }
}
