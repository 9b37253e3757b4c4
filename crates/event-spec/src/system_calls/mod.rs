//! The names and numbers of system calls, and the two tracepoints that all of them pass.
//!
//! The kernel also has a pair for each call, but takes so long to release one that a glob would wait
//! for half a minute.

use probe_resolver::Architecture;

use crate::name_matches;

pub const ENTRY: &str = "raw_syscalls:sys_enter";
pub const EXIT: &str = "raw_syscalls:sys_exit";

const NUMBERS: &str = include_str!("numbers.txt");

/// The names of calls in the kernel's source, where those are not the ones that strace shows.
const KERNEL_NAMES: [(&str, &str); 5] = [
    ("newstat", "stat"),
    ("newlstat", "lstat"),
    ("newfstat", "fstat"),
    ("newuname", "uname"),
    ("fstatat", "newfstatat"),
];

/// An architecture's name in the tables of calls, if they have it.
pub fn table_name(architecture: Architecture) -> Option<&'static str> {
    Some(match architecture {
        Architecture::X86_64 => "x86_64",
        Architecture::X86 => "x86",
        Architecture::Arm64 => "arm64",
        Architecture::Arm => "arm",
        Architecture::Powerpc64ElfV1 | Architecture::Powerpc64ElfV2 => "ppc64",
        Architecture::S390x => "s390x",
        Architecture::Riscv64 => "riscv64",
        _ => return None,
    })
}

/// The numbers and names of an architecture's calls.
pub fn calls_of(architecture: Architecture) -> impl Iterator<Item = (i64, &'static str)> {
    let mut rows = rows();
    let is_its_title = |title| Some(title) == table_name(architecture);
    let column = rows.next().and_then(|titles| titles.skip(1).position(is_its_title));
    rows.filter_map(move |mut row| {
        let name = row.next()?;
        Some((row.nth(column?)?.parse().ok()?, name))
    })
}

/// The name of every call of any architecture.
pub fn all_names() -> impl Iterator<Item = &'static str> {
    rows().skip(1).filter_map(|mut row| row.next())
}

/// Whether a name or a glob, as people type it, stands for the call `name`.
pub fn matches(pattern: &str, name: &str) -> bool {
    let pattern = pattern.trim().to_ascii_lowercase();
    let pattern = pattern.strip_prefix("sys_").unwrap_or(&pattern);
    if pattern.contains(['*', '?', '[']) {
        return name_matches(pattern, name);
    }
    pattern == name || KERNEL_NAMES.contains(&(pattern, name))
}

/// Whether the call returns in a new task too, with 0.
pub fn forks(name: &str) -> bool {
    matches!(name, "clone" | "clone3" | "fork" | "vfork")
}

/// The filter for the hits of these calls. It must fit in a page, so runs are given as ranges.
pub fn filter(mut numbers: Vec<i64>) -> String {
    numbers.sort_unstable();
    let term = |run: &[i64]| match run {
        [first, .., last] => format!("(id>={first}&&id<={last})"),
        _ => format!("id=={}", run[0]),
    };
    Vec::from_iter(numbers.chunk_by(|before, after| before + 1 == *after).map(term)).join("||")
}

fn rows() -> impl Iterator<Item = std::str::SplitWhitespace<'static>> {
    NUMBERS.lines().filter(|line| !line.starts_with('#')).map(str::split_whitespace)
}

#[cfg(test)]
mod tests {
    #[test]
    fn runs_of_numbers_become_ranges() {
        assert_eq!(super::filter(vec![9, 0, 2, 1, 5, 6]), "(id>=0&&id<=2)||(id>=5&&id<=6)||id==9");
    }
}
