//! What the running system says of itself.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use code_image::{BuildId, LinkAddr};

use crate::RecordedSystem;

pub(crate) const KALLSYMS: &str = "/proc/kallsyms";

/// Whether the recorded kernel is the running one: by build ID, or else by release.
pub(crate) fn runs_kernel(system: &RecordedSystem, build_id: Option<BuildId>) -> bool {
    if let Some(recorded) = build_id.or(system.kernel_build_id)
        && let Some(running) = BuildId::of_running_kernel()
    {
        return recorded.matches(&running);
    }
    let equals = |recorded: &Option<String>, name: &str| {
        let running = fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?;
        Some(recorded.as_deref()? == running.trim_end())
    };
    // Only Linux 6.1 and later have the `arch` file.
    equals(&system.os_release, "osrelease") == Some(true)
        && equals(&system.arch, "arch") != Some(false)
}

/// Where a loaded module begins, which may be pages before its code.
pub(crate) fn module_base(name: &str) -> Option<LinkAddr> {
    let modules = fs::read_to_string("/proc/modules").ok()?;
    let line = modules.lines().find(|line| line.split(' ').next() == Some(name))?;
    let address = u64::from_str_radix(line.split(' ').nth(5)?.strip_prefix("0x")?, 16).ok()?;
    (address != 0).then_some(LinkAddr(address))
}

/// A copy of this process's vDSO.
pub fn running_vdso() -> io::Result<Vec<u8>> {
    let maps = fs::read("/proc/self/maps")?;
    let (start, end) = String::from_utf8_lossy(&maps)
        .lines()
        .filter(|line| line.ends_with(" [vdso]"))
        .find_map(|line| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            Some((u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?))
        })
        .ok_or(io::Error::from(io::ErrorKind::NotFound))?;
    let mut bytes = vec![0; (end - start) as usize];
    File::open("/proc/self/mem")?.read_exact_at(&mut bytes, start)?;
    Ok(bytes)
}
