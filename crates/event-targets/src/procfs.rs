//! Small readings of /proc. A process may vanish at any moment, so a failure is only an absence.

use std::fs;
use std::time::Duration;

use nix::unistd::{SysconfVar, sysconf};

/// The processes in /proc.
pub fn processes() -> Vec<u32> {
    numbered_entries("/proc")
}

/// The threads of the process that has the thread `id`.
pub fn threads(id: u32) -> Vec<u32> {
    numbered_entries(&format!("/proc/{id}/task"))
}

pub fn has_thread(pid: u32, tid: u32) -> bool {
    fs::exists(format!("/proc/{pid}/task/{tid}")).unwrap_or(false)
}

/// The processes that a thread has forked, and that have not been waited for.
pub fn children(tid: u32) -> Vec<u32> {
    thread_file(tid, "children").split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

/// The letter for a thread's state, such as `S` for asleep.
pub fn state(tid: u32) -> Option<char> {
    thread_file(tid, "stat").rsplit_once(") ")?.1.chars().next()
}

/// For how long a thread has run, as of the scheduler's last look at it.
pub fn run_time(tid: u32) -> Option<Duration> {
    let nanoseconds = thread_file(tid, "schedstat").split(' ').next()?.parse().ok()?;
    Some(Duration::from_nanos(nanoseconds))
}

/// For how long a process has run, to a tick of the clock.
pub fn cpu_time(pid: u32) -> Option<Duration> {
    let [user, system, ..] = cpu_times(&format!("/proc/{pid}/stat"))?;
    Some(user + system)
}

/// From a `stat` file, the time in user space and in the kernel, and then the same of the children
/// that have been waited for.
pub(crate) fn cpu_times(path: &str) -> Option<[Duration; 4]> {
    /// Of `utime`, among the fields after the name.
    const POSITION: usize = 11;
    ticks(text(path).rsplit_once(") ")?.1.split(' ').skip(POSITION))
}

/// The first few of some numbers of clock ticks.
pub(crate) fn ticks<'a, const N: usize>(
    words: impl Iterator<Item = &'a str>,
) -> Option<[Duration; N]> {
    let per_second = sysconf(SysconfVar::CLK_TCK).ok()?? as u32;
    let time = |word: &str| Some(Duration::from_secs(word.parse().ok()?) / per_second);
    words.take(N).map(time).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// The files directly under /proc/TID add up the whole process, which is slow with many threads.
fn thread_file(tid: u32, name: &str) -> String {
    text(&format!("/proc/{tid}/task/{tid}/{name}"))
}

pub fn has_ended(tid: u32) -> bool {
    matches!(state(tid), None | Some('Z' | 'X'))
}

fn numbered_entries(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The text of a file, or nothing.
pub fn text(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The value on the first line of the form `NAME: VALUE`.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

pub fn hexadecimal(text: &str) -> Option<u64> {
    u64::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

/// The two numbers of `START-END`.
pub fn address_range(text: &str) -> Option<(u64, u64)> {
    let (start, end) = text.split_once('-')?;
    Some((hexadecimal(start)?, hexadecimal(end)?))
}
