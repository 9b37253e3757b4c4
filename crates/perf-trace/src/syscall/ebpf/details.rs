//! Tells `details.c` what to copy for each call.

use std::str::FromStr;

use bpf_loader::{LoadOptions, Object, plain};
use event_spec::{Catalogue, Event};
use tracepoint_format::Format;

use super::{KernelTypes, ROWS, call_in_row, set_common};
use crate::syscall::abi::{Abi, Abis, Argument, Count, NumberFormat, Type};
use crate::syscall::{CallSelection, call};

#[cfg(target_endian = "little")]
const OBJECT: &[u8] = include_bytes!("details.el.o");
#[cfg(target_endian = "big")]
const OBJECT: &[u8] = include_bytes!("details.eb.o");

const LONGEST_PIECE: u16 = 4096;
const LONGEST_ADDRESS: u16 = 128;
/// For 1,024 CPUs.
const LONGEST_CPU_SET: u16 = 128;
const MOST_ELEMENTS: u16 = 16;

/// In the order of `kernel` in the program.
const KERNEL_MEMBERS: [&str; 18] = [
    "task_struct.files",
    "files_struct.fdt",
    "fdtable.max_fds",
    "fdtable.fd",
    "file.f_path.mnt",
    "file.f_path.dentry",
    "file.f_inode",
    "inode.i_ino",
    "inode.i_sb",
    "super_block.s_magic",
    "dentry.d_parent",
    "dentry.d_name.name",
    "dentry.d_hash.pprev",
    "mount.mnt",
    "vfsmount.mnt_root",
    "mount.mnt_parent",
    "mount.mnt_mountpoint",
    "mm_struct.env_end",
];

// The program's enumerations.
const FILE: u8 = 1;
const STRING: u8 = 2;
const BYTES: u8 = 3;
const STRINGS: u8 = 4;
const VECTORS: u8 = 5;
const SOCKET_MESSAGE: u8 = 6;
const AT_ENTRY: u8 = 1;
const AT_EXIT: u8 = 2;
const FROM_ARGUMENT: u8 = 1;
const FROM_RESULT: u8 = 2;
const FROM_POINTER: u8 = 3;
const NEVER_RETURNS: u32 = 1;
const EXECUTES: u32 = 2;

plain! {
    #[derive(Clone, Copy, Default)]
    struct Capture {
        kind: u8,
        moments: u8,
        count: u8,
        count_argument: u8,
        unit: u16,
        limit: u16,
    }

    #[derive(Clone, Copy, Default)]
    struct CallPlan {
        captures: [Capture; 6],
        ending: u32,
    }
}

/// How many bytes of a string or a buffer are copied: 64 unless it is parsed from a number up to
/// 4,096. Paths are copied whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StringLimit(u16);

impl Default for StringLimit {
    fn default() -> Self {
        Self(64)
    }
}

impl FromStr for StringLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bytes = text.trim().parse().ok().filter(|&bytes| bytes <= LONGEST_PIECE);
        bytes.map(Self).ok_or_else(|| format!("give a number of bytes from 0 to {LONGEST_PIECE}"))
    }
}

/// The object for these calls, which the kernel has accepted. `entry` is the event of their entries.
pub(in crate::syscall) fn details_object(
    calls: &CallSelection,
    abis: &Abis,
    limit: StringLimit,
    entry: &Event,
    catalogue: &Catalogue,
) -> Result<Object, Box<dyn std::error::Error>> {
    let tracepoint = entry.tracepoint.as_ref().ok_or("calls have no tracepoint")?;
    let format = Format::parse(&tracepoint.system, &catalogue.tracefs()?.format(tracepoint)?)?;
    let number = format.field("id").filter(|field| field.size() == 8);
    let number = number.ok_or("the kernel is not a 64-bit one")?;
    let plans: [CallPlan; ROWS] = std::array::from_fn(|row| {
        let (abi, name) = call_in_row(row, abis);
        plan_of(name, abi, limit)
    });

    let mut object = Object::from_bytes("syscalls", OBJECT)?;
    object.set_global("plans", plans)?.set_global("number_offset", number.offset() as u32)?;
    KernelTypes::with(|types| {
        object.set_global("kernel", types.offsets(KERNEL_MEMBERS))?;
        set_common(&mut object, calls, abis, types)
    })?;
    let mut options = LoadOptions::default();
    options.open_outputs = false;
    object.load(&options)?;
    Ok(object)
}

fn plan_of(name: Option<&str>, abi: &Abi, limit: StringLimit) -> CallPlan {
    let mut plan = CallPlan::default();
    if call::ends_its_thread(name) {
        plan.ending = NEVER_RETURNS;
    } else if call::executes(name) {
        plan.ending = EXECUTES;
    }
    let signature = name.and_then(|name| abi.signature(name));
    for (position, argument) in signature.iter().flat_map(|known| known.possible_arguments()) {
        let Some(capture) = capture_of(&argument, abi, limit) else { continue };
        // An argument that can have several types gets enough for each.
        let planned = &mut plan.captures[position];
        *planned = Capture {
            moments: planned.moments | capture.moments,
            unit: planned.unit.max(capture.unit),
            limit: planned.limit.max(capture.limit),
            ..capture
        };
    }
    plan
}

fn capture_of(argument: &Argument, abi: &Abi, StringLimit(limit): StringLimit) -> Option<Capture> {
    let size = argument.kind.size(abi) as u16;
    let (kind, limit) = match argument.kind {
        Type::Number { format: NumberFormat::Descriptor | NumberFormat::Directory, .. }
            if !argument.is_in_memory() =>
        {
            (FILE, 0)
        }
        _ if !argument.is_in_memory() => return None,
        // `readlink` gives a length, and no NUL.
        Type::Path if argument.count.is_some() => (BYTES, LONGEST_PIECE),
        Type::Path => (STRING, LONGEST_PIECE),
        Type::String => (STRING, limit),
        Type::Strings => (STRINGS, limit),
        Type::Bytes => (BYTES, limit),
        Type::SocketOption => (BYTES, limit.max(4)),
        Type::SocketAddress => (BYTES, LONGEST_ADDRESS),
        Type::CpuSet => (BYTES, LONGEST_CPU_SET),
        Type::Vector => (VECTORS, limit),
        Type::SocketMessage => (SOCKET_MESSAGE, limit),
        _ => (BYTES, LONGEST_PIECE.min(size * MOST_ELEMENTS)),
    };
    let (count, count_argument, unit) = match argument.count {
        None => (0, 0, size),
        Some(Count::Fixed(count)) => (0, 0, size * u16::from(count)),
        Some(Count::Argument(position)) => (FROM_ARGUMENT, position as u8, size),
        Some(Count::PointedAt(position)) => (FROM_POINTER, position as u8, size),
        Some(Count::Result { room }) => {
            (FROM_RESULT, room.map_or(u8::MAX, |room| room as u8), size)
        }
    };
    let moments = u8::from(argument.is_input) * AT_ENTRY + u8::from(argument.is_output) * AT_EXIT;
    Some(Capture { kind, moments, count, count_argument, unit, limit })
}
