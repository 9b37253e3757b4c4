//! Small readings of /proc. A process may vanish at any moment, so a failure is only an absence.

use std::fs;

/// The processes in /proc.
pub(crate) fn processes() -> Vec<u32> {
    numbered_entries("/proc")
}

/// The threads of the process that has the thread `id`.
pub(crate) fn threads(id: u32) -> Vec<u32> {
    numbered_entries(&format!("/proc/{id}/task"))
}

/// The letter for a thread's state, such as `S` for asleep.
pub(crate) fn state(tid: u32) -> Option<char> {
    text(&format!("/proc/{tid}/stat")).rsplit_once(") ")?.1.chars().next()
}

pub(crate) fn has_ended(tid: u32) -> bool {
    matches!(state(tid), None | Some('Z' | 'X'))
}

fn numbered_entries(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The text of a file, or nothing.
pub(crate) fn text(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The value on the first line of the form `NAME: VALUE`.
pub(crate) fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

pub(crate) fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

/// The two numbers of `START-END`.
pub(crate) fn address_range(text: &str) -> Option<(u64, u64)> {
    let (start, end) = text.split_once('-')?;
    Some((hexadecimal(start)?, hexadecimal(end)?))
}
