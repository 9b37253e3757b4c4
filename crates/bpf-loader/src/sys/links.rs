//! The commands that attach programs.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::Path;

use super::{address, c_path, create, number};
use crate::verifier::attach_type;

const RAW_TRACEPOINT_OPEN: u32 = 17;
const LINK_CREATE: u32 = 28;
const ITER_CREATE: u32 = 33;

/// Attaches to a raw tracepoint, or without a name to what the program was loaded for.
pub(crate) fn open_link(
    name: Option<&CStr>,
    program: BorrowedFd<'_>,
    cookie: u64,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attribute(u64, [RawFd; 2], u64);
    let name = name.map_or(0, |name| name.as_ptr() as u64);
    // SAFETY: the name is null, or ends in NUL and outlives the call.
    unsafe { create(RAW_TRACEPOINT_OPEN, Attribute(name, [program.as_raw_fd(), 0], cookie)) }
}

/// # Safety
/// `rest` is the part of `link_create` for `attach_type`, and its addresses are valid.
unsafe fn create_link<T>(
    program: BorrowedFd<'_>,
    target: Option<BorrowedFd<'_>>,
    attach_type: u32,
    rest: T,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attribute<T>([u32; 4], T);
    let common = [number(Some(program)), number(target), attach_type, 0];
    // SAFETY: the caller vouches for the addresses.
    unsafe { create(LINK_CREATE, Attribute(common, rest)) }
}

/// Takes Linux 5.15.
pub(crate) fn link_to_event(
    program: BorrowedFd<'_>,
    event: BorrowedFd<'_>,
    cookie: u64,
) -> io::Result<OwnedFd> {
    // SAFETY: there is no address.
    unsafe { create_link(program, Some(event), attach_type::PERF_EVENT, cookie) }
}

/// The program stays for as long as the event.
pub(crate) fn set_event_program(event: BorrowedFd<'_>, program: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the request takes a number, not an address.
    match unsafe { perf_event_open_sys::ioctls::SET_BPF(event.as_raw_fd(), number(Some(program))) }
    {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Attaches to what the program was loaded for, with a cookie.
pub(crate) fn link_to_function(
    program: BorrowedFd<'_>,
    attach_type: u32,
    cookie: u64,
) -> io::Result<OwnedFd> {
    // SAFETY: there is no address. The first word would name another function.
    unsafe { create_link(program, None, attach_type, [0, cookie]) }
}

/// `map` is for an iterator over one map's entries.
pub(crate) fn link_to_iterator(
    program: BorrowedFd<'_>,
    map: Option<BorrowedFd<'_>>,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Rest(u64, [u32; 2]);
    let subject = [number(map)];
    let rest = if map.is_some() { Rest(address(&subject), [4, 0]) } else { Rest(0, [0, 0]) };
    // SAFETY: the address is null, or that of four bytes that outlive the call.
    unsafe { create_link(program, None, attach_type::ITERATOR, rest) }
}

/// A file that gives what the link's program writes, as it is read.
pub(crate) fn start_iterator(link: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    // SAFETY: the attribute holds no address.
    unsafe { create(ITER_CREATE, link.as_raw_fd()) }
}

pub(crate) fn link_to_kernel_functions(
    program: BorrowedFd<'_>,
    addresses: &[u64],
    is_return: bool,
    cookie: u64,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Rest {
        flags: u32,
        cnt: u32,
        syms: u64,
        addrs: u64,
        cookies: u64,
    }
    let cookies = vec![cookie; addresses.len()];
    let rest = Rest {
        flags: is_return.into(),
        cnt: addresses.len() as u32,
        syms: 0,
        addrs: address(addresses),
        cookies: address(&cookies),
    };
    // SAFETY: both arrays outlive the call, and have `cnt` elements.
    unsafe { create_link(program, None, attach_type::KERNEL_FUNCTIONS, rest) }
}

/// For every process that runs the file.
pub(crate) fn link_to_user_functions(
    program: BorrowedFd<'_>,
    file: &Path,
    offsets: &[u64],
    is_return: bool,
    cookie: u64,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Rest {
        path: u64,
        offsets: u64,
        ref_ctr_offsets: u64,
        cookies: u64,
        cnt: u32,
        flags: u32,
    }
    let (path, cookies) = (c_path(file)?, vec![cookie; offsets.len()]);
    let rest = Rest {
        path: path.as_ptr() as u64,
        offsets: address(offsets),
        ref_ctr_offsets: 0,
        cookies: address(&cookies),
        cnt: offsets.len() as u32,
        flags: is_return.into(),
    };
    // SAFETY: the path ends in NUL, the arrays have `cnt` elements, and all outlive the call.
    unsafe { create_link(program, None, attach_type::USER_FUNCTIONS, rest) }
}
