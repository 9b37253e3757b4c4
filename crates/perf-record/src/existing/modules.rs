//! Where the code of the kernel's modules lies.

use std::fs;
use std::ops::Range;

use perf_events::KernelFiles;

use crate::procfs::hexadecimal;

/// Each module's name and addresses, in the kernel's order.
pub(super) fn loaded(files: &KernelFiles) -> Vec<(String, Range<u64>)> {
    let text = files.read("/proc/modules").unwrap_or_default();
    let mut modules: Vec<_> = text.lines().filter_map(parse).collect();
    let mut bases: Vec<u64> = modules.iter().map(|(_, addresses)| addresses.start).collect();
    bases.sort_unstable();
    for (name, addresses) in &mut modules {
        // From Linux 6.4 the size includes data that lies elsewhere, and so runs into the next one.
        let next = bases.get(bases.partition_point(|&base| base <= addresses.start));
        addresses.end = addresses.end.min(next.copied().unwrap_or(u64::MAX));
        addresses.start = code_start(files, name, addresses).unwrap_or(addresses.start);
    }
    modules
}

/// Reads `NAME SIZE USERS DEPENDENTS STATE ADDRESS`.
fn parse(line: &str) -> Option<(String, Range<u64>)> {
    let [name, size, _, _, _, address, ..] = line.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let start = hexadecimal(address).filter(|&start| start != 0)?;
    Some((name.to_owned(), start..start.checked_add(size.parse().ok()?)?))
}

/// Symbols count from there. On s390x, tables for linking come first. Only root may read this.
fn code_start(files: &KernelFiles, module: &str, addresses: &Range<u64>) -> Option<u64> {
    let folder = format!("/sys/module/{module}/sections");
    let address_of = |section: &str| {
        let address = hexadecimal(&files.read(&format!("{folder}/{section}"))?)?;
        addresses.contains(&address).then_some(address)
    };
    let text = address_of(".text")?;
    if text == addresses.start {
        return Some(text);
    }
    let sections = fs::read_dir(files.path(&folder)).ok()?.flatten();
    let names = sections.map(|section| section.file_name().to_string_lossy().into_owned());
    // The trampoline for tracing is no function's code.
    let code = names.filter(|name| name.contains(".text") && !name.contains("trampoline"));
    code.filter_map(|name| address_of(&name)).min()
}
