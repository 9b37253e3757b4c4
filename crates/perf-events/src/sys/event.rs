//! perf_event_open(2) and its ioctls.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use perf_event_open_sys::bindings::{PERF_FLAG_FD_CLOEXEC, SET_OUTPUT};
use perf_event_open_sys::ioctls;
use perfdata_format::Attr;

pub(crate) fn open_event(
    attr: &Attr,
    pid: i32,
    cpu: i32,
    leader: Option<BorrowedFd<'_>>,
    flags: u32,
) -> io::Result<OwnedFd> {
    let mut bytes = attr.to_bytes();
    let leader = leader.map_or(-1, |fd| fd.as_raw_fd());
    let flags = libc::c_ulong::from(flags | PERF_FLAG_FD_CLOEXEC);
    // SAFETY: `bytes` is as long as its size field says, and is writable, as the kernel stores its
    // own size there on E2BIG. Any address in the attribute is only read, with a checked copy.
    let fd = unsafe {
        libc::syscall(libc::SYS_perf_event_open, bytes.as_mut_ptr(), pid, cpu, leader, flags)
    };
    if fd < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the call returned a new descriptor, which nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as i32) })
}

pub(crate) enum Request<'a> {
    Enable,
    Disable,
    Id(&'a mut u64),
    SetFilter(&'a CStr),
    SetOutput(BorrowedFd<'a>),
    ClearOutput,
}

pub(crate) fn control(event: BorrowedFd<'_>, request: Request<'_>) -> io::Result<()> {
    let fd = event.as_raw_fd();
    // SAFETY: the descriptors are borrowed, and so open. `ID` writes one u64 through a unique
    // reference, `SET_FILTER` only reads a terminated string, and the rest take no pointer.
    let status = unsafe {
        match request {
            Request::Enable => ioctls::ENABLE(fd, 0),
            Request::Disable => ioctls::DISABLE(fd, 0),
            Request::Id(id) => ioctls::ID(fd, id),
            Request::SetFilter(filter) => ioctls::SET_FILTER(fd, filter.as_ptr().cast_mut()),
            Request::SetOutput(owner) => ioctls::SET_OUTPUT(fd, owner.as_raw_fd()),
            // The kernel compares all 64 bits with -1, and an `int` would fill only 32.
            Request::ClearOutput => libc::ioctl(fd, SET_OUTPUT as _, libc::c_ulong::MAX),
        }
    };
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
