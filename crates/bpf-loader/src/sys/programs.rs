//! The commands for programs and BTF.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};

use super::{address, address_mut, bpf, create, exchange, number, short_name};
use crate::verifier::{Code, ProgramKind};

const PROG_LOAD: u32 = 5;
const OBJ_GET_INFO_BY_FD: u32 = 15;
const BTF_LOAD: u32 = 18;
const BTF_GET_FD_BY_ID: u32 = 19;
const BTF_GET_NEXT_ID: u32 = 23;
const PROG_BIND_MAP: u32 = 35;

/// `BPF_F_SLEEPABLE`.
const SLEEPABLE: u32 = 1 << 4;

pub(crate) fn load_btf(btf: &[u8], log: &mut [u8]) -> io::Result<OwnedFd> {
    #[repr(C)]
    struct Attribute([u64; 2], [u32; 4]);
    let sizes = [btf.len() as u32, log.len() as u32, u32::from(!log.is_empty()), 0];
    // SAFETY: both buffers outlive the call, and are given with their lengths.
    unsafe { create(BTF_LOAD, Attribute([address(btf), address_mut(log)], sizes)) }
}

/// The kernel hands out a module's BTF only by its ID, so this goes through them all.
pub(crate) fn open_module_btf(module: &str) -> io::Result<Option<OwnedFd>> {
    // The ID to go on from, and the kernel's answer.
    let mut ids = [0_u32; 2];
    loop {
        // SAFETY: the attribute holds no address.
        match unsafe { exchange(BTF_GET_NEXT_ID, &mut ids) } {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            result => result?,
        };
        ids = [ids[1], 0];
        // SAFETY: likewise, and the command returns a descriptor.
        match unsafe { create(BTF_GET_FD_BY_ID, ids[0]) } {
            Ok(btf) if is_of_module(&btf, module)? => return Ok(Some(btf)),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
}

fn is_of_module(btf: &OwnedFd, module: &str) -> io::Result<bool> {
    #[repr(C)]
    #[derive(Default)]
    struct Info {
        btf: u64,
        btf_size: u32,
        id: u32,
        name: u64,
        name_len: u32,
        kernel_btf: u32,
    }
    #[repr(C)]
    struct Attribute([u32; 2], u64);
    let mut name = [0; 128];
    let mut info = Info { name: address_mut(&mut name), name_len: 128, ..Info::default() };
    let sizes = [btf.as_raw_fd().unsigned_abs(), size_of::<Info>() as u32];
    // SAFETY: `info` and `name` outlive the call, and are given with their lengths.
    unsafe { bpf(OBJ_GET_INFO_BY_FD, Attribute(sizes, (&raw mut info) as u64)) }?;
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    Ok(info.kernel_btf != 0 && name.to_bytes() == module.as_bytes())
}

pub(crate) struct ProgramRequest<'a> {
    pub(crate) name: &'a str,
    pub(crate) kind: ProgramKind,
    pub(crate) code: &'a Code,
    pub(crate) license: &'a CStr,
    pub(crate) btf: Option<BorrowedFd<'a>>,
    /// The BTF of the module that it is attached to.
    pub(crate) module: Option<BorrowedFd<'a>>,
    /// The BTF of each module whose functions it may call, from index 1.
    pub(crate) called_modules: &'a [RawFd],
}

/// How much the verifier writes.
#[derive(Clone, Copy)]
pub(crate) enum LogLevel {
    Off = 0,
    /// The path that it was on at the end.
    Path = 1,
    Totals = 4,
}

pub(crate) fn load_program(
    request: &ProgramRequest<'_>,
    level: LogLevel,
    log: &mut [u8],
) -> io::Result<OwnedFd> {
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
        attach_btf_obj_fd: u32,
        core_relo_cnt: u32,
        fd_array: u64,
    }
    let Code { instructions, functions, lines } = request.code;
    let mut attribute = Attribute {
        prog_type: request.kind.program_type,
        insn_cnt: instructions.len() as u32,
        insns: address(instructions),
        license: request.license.as_ptr() as u64,
        log_level: level as u32,
        log_size: log.len() as u32,
        log_buf: address_mut(log),
        prog_flags: if request.kind.is_sleepable { SLEEPABLE } else { 0 },
        prog_name: short_name(request.name),
        expected_attach_type: request.kind.attach_type,
        attach_btf_id: request.kind.kernel_type,
        attach_btf_obj_fd: number(request.module),
        // Kernels before 5.14 refuse one.
        fd_array: if request.called_modules.len() > 1 {
            address(request.called_modules)
        } else {
            0
        },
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
    // SAFETY: the arrays outlive the call, and the licence ends in NUL. The kernel writes only to
    // the log, whose length it has; an index past `fd_array` would give it a wrong descriptor.
    unsafe { create(PROG_LOAD, attribute) }
}

pub(crate) fn bind_map(program: BorrowedFd<'_>, map: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: the attribute holds no address.
    unsafe { bpf(PROG_BIND_MAP, [program.as_raw_fd(), map.as_raw_fd()]).map(drop) }
}
