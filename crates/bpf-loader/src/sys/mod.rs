//! `bpf(2)`, for what aya cannot do. It loads only programs that it has parsed itself and that
//! nothing has edited, and so links only those. It cannot give a map an inner map or `.rodata` its
//! BTF, has no batches, and wants the types of keys and values at compile time.
//!
//! Each command's attribute is the start of its member of `union bpf_attr`, with no padding, since
//! the kernel wants every byte that it does not use to be zero.

mod links;
mod maps;
mod memory;
mod programs;
mod rings;

use std::ffi::CString;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub(crate) use links::*;
pub(crate) use maps::*;
pub(crate) use memory::*;
pub(crate) use programs::*;
pub(crate) use rings::*;

const OBJ_PIN: u32 = 6;

/// # Safety
/// Every address in `attribute` must be valid for what `command` does with it.
unsafe fn bpf<T>(command: u32, mut attribute: T) -> io::Result<RawFd> {
    // SAFETY: the caller vouches for the addresses.
    unsafe { exchange(command, &mut attribute) }
}

/// # Safety
/// As for [`bpf`]. The kernel may answer in `attribute`, so any bytes must be valid for `T`.
pub(crate) unsafe fn exchange<T>(command: u32, attribute: &mut T) -> io::Result<RawFd> {
    // SAFETY: the kernel keeps within the size given, and the caller vouches for the addresses.
    match unsafe { libc::syscall(libc::SYS_bpf, command, &raw mut *attribute, size_of::<T>()) } {
        ..0 => Err(io::Error::last_os_error()),
        result => Ok(result as RawFd),
    }
}

/// # Safety
/// As for [`bpf`], and `command` must return a descriptor.
unsafe fn create<T>(command: u32, attribute: T) -> io::Result<OwnedFd> {
    // SAFETY: the descriptor is new, so nothing else owns it.
    unsafe { bpf(command, attribute).map(|fd| OwnedFd::from_raw_fd(fd)) }
}

/// The kernel takes null, and no other address, for an empty array.
fn address<T>(items: &[T]) -> u64 {
    if items.is_empty() { 0 } else { items.as_ptr() as u64 }
}

fn address_mut(bytes: &mut [u8]) -> u64 {
    if bytes.is_empty() { 0 } else { bytes.as_mut_ptr() as u64 }
}

fn number(fd: Option<BorrowedFd<'_>>) -> u32 {
    fd.map_or(0, |fd| fd.as_raw_fd().unsigned_abs())
}

/// As much of a name as the kernel takes.
fn short_name(name: &str) -> [u8; 16] {
    let mut short = [0; 16];
    for (to, byte) in short[..15].iter_mut().zip(name.bytes()) {
        *to = if byte.is_ascii_alphanumeric() || byte == b'.' { byte } else { b'_' };
    }
    short
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

/// Gives a map, program or link a name in a bpffs.
pub(crate) fn pin(pinned: BorrowedFd<'_>, path: &Path) -> io::Result<()> {
    #[repr(C)]
    struct Attribute(u64, [RawFd; 2]);
    let path = c_path(path)?;
    // SAFETY: the path ends in NUL and outlives the call.
    unsafe { bpf(OBJ_PIN, Attribute(path.as_ptr() as u64, [pinned.as_raw_fd(), 0])).map(drop) }
}
