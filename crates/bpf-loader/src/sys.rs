//! `bpf(2)`. Each command's attribute is the start of its member of `union bpf_attr`, with no
//! padding, since the kernel wants every byte that it does not use to be zero.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

use crate::map::MapPlan;
use crate::program::{Code, ProgramKind};

const MAP_CREATE: u32 = 0;
const MAP_LOOKUP_ELEM: u32 = 1;
const MAP_UPDATE_ELEM: u32 = 2;
const MAP_DELETE_ELEM: u32 = 3;
const MAP_GET_NEXT_KEY: u32 = 4;
const PROG_LOAD: u32 = 5;
const RAW_TRACEPOINT_OPEN: u32 = 17;
const BTF_LOAD: u32 = 18;
const MAP_FREEZE: u32 = 22;
const PROG_BIND_MAP: u32 = 35;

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

pub(crate) fn load_btf(btf: &[u8], log: &mut [u8]) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attribute([u64; 2], [u32; 4]);
    let sizes = [btf.len() as u32, log.len() as u32, u32::from(!log.is_empty()), 0];
    // SAFETY: both buffers outlive the call, and are given with their lengths.
    unsafe { create(BTF_LOAD, Attribute([address(btf), address_mut(log)], sizes)) }
}

pub(crate) struct ProgramRequest<'a> {
    pub(crate) name: &'a str,
    pub(crate) kind: ProgramKind,
    pub(crate) code: &'a Code,
    pub(crate) license: &'a CStr,
    pub(crate) btf: Option<BorrowedFd<'a>>,
}

pub(crate) fn load_program(request: &ProgramRequest<'_>, log: &mut [u8]) -> io::Result<OwnedFd> {
    #[repr(C)]
    #[derive(Default)]
    struct Attribute {
        prog_type: u32,
        insn_cnt: u32,
        insns: u64,
        license: u64,
        log_level: u32,
        log_size: u32,
        log_buf: u64,
        kern_version: u32,
        prog_flags: u32,
        prog_name: [u8; 16],
        prog_ifindex: u32,
        expected_attach_type: u32,
        prog_btf_fd: u32,
        func_info_rec_size: u32,
        func_info: u64,
        func_info_cnt: u32,
        line_info_rec_size: u32,
        line_info: u64,
        line_info_cnt: u32,
        attach_btf_id: u32,
    }
    let Code { instructions, functions, lines } = request.code;
    let mut attribute = Attribute {
        prog_type: request.kind.program_type,
        insn_cnt: instructions.len() as u32,
        insns: address(instructions),
        license: request.license.as_ptr() as u64,
        log_level: u32::from(!log.is_empty()),
        log_size: log.len() as u32,
        log_buf: address_mut(log),
        prog_name: short_name(request.name),
        expected_attach_type: request.kind.attach_type,
        attach_btf_id: request.kind.kernel_type,
        ..Attribute::default()
    };
    if request.btf.is_some() {
        attribute = Attribute {
            prog_btf_fd: number(request.btf),
            func_info_rec_size: 8,
            func_info: address(functions),
            func_info_cnt: functions.len() as u32,
            line_info_rec_size: 16,
            line_info: address(lines),
            line_info_cnt: lines.len() as u32,
            ..attribute
        };
    }
    // SAFETY: the arrays outlive the call and are given with their lengths; the licence ends in NUL.
    unsafe { create(PROG_LOAD, attribute) }
}

pub(crate) fn bind_map(program: BorrowedFd<'_>, map: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the attribute holds no address.
    unsafe { bpf(PROG_BIND_MAP, [program.as_raw_fd(), map.as_raw_fd()]).map(drop) }
}

/// Attaches to a raw tracepoint, or without a name to what the program was loaded for.
pub(crate) fn open_link(name: Option<&CStr>, program: BorrowedFd<'_>) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attribute(u64, [RawFd; 2]);
    let name = name.map_or(0, |name| name.as_ptr() as u64);
    // SAFETY: the name is null, or ends in NUL and outlives the call.
    unsafe { create(RAW_TRACEPOINT_OPEN, Attribute(name, [program.as_raw_fd(), 0])) }
}

pub(crate) fn set_event_program(event: BorrowedFd<'_>, program: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the request takes a number, not an address.
    match unsafe { perf_event_open_sys::ioctls::SET_BPF(event.as_raw_fd(), number(Some(program))) }
    {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub(crate) fn create_map(
    plan: &MapPlan,
    inner: Option<BorrowedFd<'_>>,
    btf: Option<BorrowedFd<'_>>,
) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attribute([u32; 7], [u8; 16], [u32; 5], u64);
    let MapPlan { info, flags, extra, .. } = plan;
    let (key_type, value_type) = if btf.is_some() { plan.types } else { (0, 0) };
    let attribute = Attribute(
        [info.kind.0, info.key_size, info.value_size, info.max_entries, *flags, number(inner), 0],
        short_name(&info.name),
        [0, number(btf), key_type, value_type, 0],
        *extra,
    );
    // SAFETY: the attribute holds no address.
    unsafe { create(MAP_CREATE, attribute) }
}

pub(crate) fn freeze(map: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the attribute holds no address.
    unsafe { bpf(MAP_FREEZE, map.as_raw_fd()).map(drop) }
}

/// A map, with the numbers of bytes that the kernel copies for its keys and values.
#[derive(Debug)]
pub(crate) struct MapHandle {
    pub(crate) fd: OwnedFd,
    key_size: usize,
    value_size: usize,
}

impl MapHandle {
    /// `plan` is what `fd` was created from, and `cpus` is the number of possible CPUs.
    pub(crate) fn new(fd: OwnedFd, plan: &MapPlan, cpus: u32) -> Self {
        let value_size = match plan.info.value_size as usize {
            size if plan.info.kind.is_per_cpu() => size.next_multiple_of(8) * cpus as usize,
            size => size,
        };
        Self { fd, key_size: plan.info.key_size as usize, value_size }
    }

    pub(crate) fn value_size(&self) -> usize {
        self.value_size
    }

    pub(crate) fn lookup(&self, key: &[u8]) -> io::Result<Option<Vec<u8>>> {
        let mut value = vec![0; self.value_size];
        // SAFETY: the kernel writes one value.
        let found = unsafe { self.element(MAP_LOOKUP_ELEM, Some(key), address_mut(&mut value)) }?;
        Ok(found.then_some(value))
    }

    pub(crate) fn update(&self, key: &[u8], value: &[u8]) -> io::Result<()> {
        if value.len() != self.value_size {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        // SAFETY: the kernel reads one value.
        let found = unsafe { self.element(MAP_UPDATE_ELEM, Some(key), address(value)) }?;
        if found { Ok(()) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    pub(crate) fn delete(&self, key: &[u8]) -> io::Result<bool> {
        // SAFETY: the command takes no value.
        unsafe { self.element(MAP_DELETE_ELEM, Some(key), 0) }
    }

    pub(crate) fn next_key(&self, key: Option<&[u8]>) -> io::Result<Option<Vec<u8>>> {
        let mut next = vec![0; self.key_size];
        // SAFETY: the kernel writes one key.
        let found = unsafe { self.element(MAP_GET_NEXT_KEY, key, address_mut(&mut next)) }?;
        Ok(found.then_some(next))
    }

    /// Whether the element exists.
    ///
    /// # Safety
    /// `other` must be valid for what `command` does with it.
    unsafe fn element(&self, command: u32, key: Option<&[u8]>, other: u64) -> io::Result<bool> {
        #[repr(C)]
        struct Attribute([RawFd; 2], [u64; 2]);
        if key.is_some_and(|key| key.len() != self.key_size) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let attribute = Attribute([self.fd.as_raw_fd(), 0], [key.map_or(0, address), other]);
        // SAFETY: the key is null or of the length that the kernel reads.
        match unsafe { bpf(command, attribute) } {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            result => result.map(|_| true),
        }
    }
}
