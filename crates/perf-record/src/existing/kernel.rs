//! Where the kernel and its modules lie.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::ops::Range;

use code_image::BuildId;
use perf_events::KernelFiles;
use perfdata_format::{AttrFlags, CpuMode, FileIdentity, Mmap, Record, RecordBuffer};

use crate::Plan;
use crate::procfs::{self, hexadecimal};

/// The code of the kernel or of a module.
#[derive(Debug)]
#[doc(hidden)]
pub struct KernelRegion {
    pub name: String,
    pub start: u64,
    pub size: u64,
    /// For the kernel itself, the address of the symbol that ends its name.
    anchor: u64,
    pub build_id: Option<BuildId>,
}

pub(super) fn describe(plan: &Plan, out: &mut RecordBuffer) -> io::Result<()> {
    let Some(regions) = kernel_regions() else {
        if plan.events().any(|event| !event.attr.flags.contains(AttrFlags::EXCLUDE_KERNEL)) {
            log::warn!(
                "/proc/kallsyms hides the kernel's addresses, so its samples will have no names; \
                 run `sudo sysctl kernel.kptr_restrict=0`"
            );
        }
        return Ok(());
    };
    for region in regions {
        let build_id = region.build_id.filter(|_| !plan.options.no_build_ids);
        let mut mmap = Mmap::default();
        (mmap.cpu_mode, mmap.pid) = (CpuMode::KERNEL, -1);
        (mmap.addr, mmap.len, mmap.pgoff) = (region.start, region.size, region.anchor);
        mmap.identity = build_id.as_ref().map(|id| FileIdentity::BuildId(id.as_bytes()));
        mmap.filename = region.name.as_bytes();
        out.write_record(&Record::Mmap(mmap))?;
    }
    Ok(())
}

/// The kernel and then its modules, unless their addresses are hidden from this user.
#[doc(hidden)]
pub fn kernel_regions() -> Option<Vec<KernelRegion>> {
    let modules = super::modules::loaded(&KernelFiles::of_this_machine());
    Some([kernel_text()?].into_iter().chain(modules.into_iter().map(module)).collect())
}

/// Whether /proc/kallsyms shows this user addresses.
pub(crate) fn kernel_is_visible() -> bool {
    kernel_text().is_some()
}

/// The start is among the first lines of kallsyms. The end is among the last, which the kernel
/// takes long to produce, so /proc/iomem gives the size where it can.
fn kernel_text() -> Option<KernelRegion> {
    let lines = BufReader::new(File::open("/proc/kallsyms").ok()?).lines().map_while(Result::ok);
    let mut symbols = lines.filter_map(|line| {
        let mut words = line.split(' ');
        let address = hexadecimal(words.next()?)?;
        Some((address, words.nth(1)?.to_owned()))
    });
    let (start, mut anchor) = symbols.find(|(_, name)| name == "_text" || name == "_stext")?;
    if start == 0 {
        return None;
    }
    // Both names are at one address on most machines, and perf prefers `_text`.
    let mut symbols = symbols.peekable();
    while let Some((_, alias)) = symbols.next_if(|(address, _)| *address == start) {
        anchor = if alias == "_text" { alias } else { anchor };
    }
    let size = code_size(&procfs::text("/proc/iomem"))
        .or_else(|| symbols.find(|(_, name)| name == "_etext")?.0.checked_sub(start))?;
    let name = format!("[kernel.kallsyms]{anchor}");
    Some(KernelRegion { name, start, size, anchor: start, build_id: BuildId::of_running_kernel() })
}

/// The addresses read as zero without `CAP_SYS_ADMIN`.
fn code_size(iomem: &str) -> Option<u64> {
    let range = iomem.lines().find_map(|line| line.strip_suffix(" : Kernel code"))?;
    let (first, last) = procfs::address_range(range)?;
    (last > first).then(|| last - first + 1)
}

fn module((name, addresses): (String, Range<u64>)) -> KernelRegion {
    KernelRegion {
        build_id: BuildId::of_loaded_module(&name),
        name: format!("[{name}]"),
        start: addresses.start,
        size: addresses.end - addresses.start,
        anchor: 0,
    }
}
