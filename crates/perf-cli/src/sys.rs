//! The calls of the C library that no crate of ours wraps.

mod allocator;

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};

use nix::libc;

/// A copy of a descriptor that the caller left open for us. It shares that one's position, and
/// works for a socket, which opening /proc/self/fd does not.
pub(crate) fn inherited_file(number: RawFd) -> io::Result<File> {
    // SAFETY: the call takes no pointer, and only fails for a number that is not open.
    let copy = unsafe { libc::fcntl(number, libc::F_DUPFD_CLOEXEC, 0) };
    if copy < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the call returned a new descriptor, which nothing else owns.
    Ok(unsafe { File::from_raw_fd(copy) })
}

/// What the user's locale puts between thousands, which may be nothing.
pub(crate) fn thousands_separator() -> String {
    // SAFETY: the name is a terminated string, and the locale is used only if it was made. The text
    // that it gives is terminated too, and is copied before the locale is freed.
    unsafe {
        let locale = libc::newlocale(libc::LC_NUMERIC_MASK, c"".as_ptr(), std::ptr::null_mut());
        if locale.is_null() {
            return String::new();
        }
        let text = CStr::from_ptr(libc::nl_langinfo_l(libc::THOUSEP, locale));
        let separator = text.to_string_lossy().into_owned();
        libc::freelocale(locale);
        separator
    }
}

/// Lets this thread run ahead of ordinary ones, if the user may and has chosen no priority. The
/// threads and programs that it starts afterwards are ordinary.
pub(crate) fn run_ahead_of_others() {
    use nix::libc;
    const NICENESS: i32 = -10;
    // SAFETY: the structure is plain integers, for which zero is a value.
    let parameters: libc::sched_param = unsafe { std::mem::zeroed() };
    // SAFETY: the calls take numbers, and one pointer to that structure, which they only read.
    unsafe {
        let is_ordinary = libc::sched_getscheduler(0) == libc::SCHED_OTHER
            && libc::getpriority(libc::PRIO_PROCESS, 0) == 0;
        let policy = libc::SCHED_OTHER | libc::SCHED_RESET_ON_FORK;
        if is_ordinary && libc::sched_setscheduler(0, policy, &parameters) == 0 {
            libc::setpriority(libc::PRIO_PROCESS, 0, NICENESS);
        }
    }
}

/// Puts this thread under `SCHED_FIFO`. The threads and programs that it starts afterwards are ordinary.
pub(crate) fn run_in_real_time(priority: u8) -> io::Result<()> {
    // SAFETY: the structure is plain integers, for which zero is a value.
    let mut parameters: libc::sched_param = unsafe { std::mem::zeroed() };
    parameters.sched_priority = priority.into();
    let policy = libc::SCHED_FIFO | libc::SCHED_RESET_ON_FORK;
    // SAFETY: the call takes numbers, and one pointer to that structure, which it only reads.
    let status = unsafe { libc::sched_setscheduler(0, policy, &parameters) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
