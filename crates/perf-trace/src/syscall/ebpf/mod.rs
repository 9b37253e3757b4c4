//! Loads the two eBPF objects: the one that copies arguments, and the one that adds calls up.

mod details;
mod sums;

use std::fs;

use bpf_loader::Object;
use bpf_metadata::Btf;

pub use self::details::StringLimit;
pub(super) use self::details::details_object;
pub use self::sums::KernelSums;
use super::CallSelection;
use super::abi::{Abi, Abis, Width};

/// As in `common.h`.
const NUMBERS: usize = 512;
const ROWS: usize = 2 * NUMBERS;

/// The running kernel's types. Without them the programs do less, so they take no relocation.
struct KernelTypes<'b>(Option<Btf<'b>>);

impl KernelTypes<'_> {
    fn with<T>(look: impl FnOnce(&KernelTypes<'_>) -> T) -> T {
        let bytes = fs::read("/sys/kernel/btf/vmlinux").unwrap_or_default();
        look(&KernelTypes(Btf::parse(&bytes).ok()))
    }

    /// The offset of a member, as in `file.f_path.mnt`.
    fn offset(&self, path: &str) -> Option<u32> {
        let (structure, members) = path.split_once('.')?;
        self.0.as_ref()?.offset_of(structure, &Vec::from_iter(members.split('.')))
    }

    /// The offsets of all, or else zeros.
    fn offsets<const N: usize>(&self, paths: [&str; N]) -> [u32; N] {
        let offsets = paths.map(|path| self.offset(path));
        if offsets.contains(&None) { [0; N] } else { offsets.map(Option::unwrap_or_default) }
    }
}

/// The architecture and name of the call in a row of the programs' tables.
fn call_in_row(row: usize, abis: &Abis) -> (&Abi, Option<&'static str>) {
    let abi = abis.get(width_of_row(row));
    (abi, abi.name_of((row % NUMBERS) as i64))
}

fn width_of_row(row: usize) -> Width {
    if row < NUMBERS { Width::Native } else { Width::Narrow }
}

/// Sets the variables of `common.h`.
fn set_common(
    object: &mut Object,
    calls: &CallSelection,
    abis: &Abis,
    types: &KernelTypes<'_>,
) -> bpf_loader::Result<()> {
    let is_traced: [bool; ROWS] = std::array::from_fn(|row| {
        let (abi, name) = call_in_row(row, abis);
        calls.has(name, abi)
    });
    let [memory, size] = types.offsets(["task_struct.mm", "mm_struct.task_size"]);
    object.set_global("is_traced", is_traced)?;
    object.set_global("task_memory_offset", memory)?.set_global("memory_size_offset", size)?;
    Ok(())
}
