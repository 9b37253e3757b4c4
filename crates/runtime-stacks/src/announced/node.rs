//! Node.js, which writes a perf map.

use std::fs::{self, File};
use std::path::Path;

use code_image::perf_map_entries;
use perfdata_format::Language;
use symbolizer::{FrameState, StackCopy, StackEnd};

use super::Announcer;
use super::code_list::{Code, CodeList};
use super::request::asks_for_log;
use super::tail::{Tail, path_of};
use crate::functions::FunctionId;
use crate::memory::Memory;
use crate::process::Process;
use crate::runtime::{Moment, caller_of_frameless};
use crate::x86;

/// The kinds of entry that are a function, under the names that versions of V8 have had for them.
const FUNCTIONS: [&str; 6] =
    ["JS", "LazyCompile", "InterpretedFunction", "Function", "Script", "Eval"];
/// The marks for how far a function is optimised.
const TIERS: [char; 6] = ['~', '^', '+', '*', '\'', '?'];

/// Dropping it removes the files that Node.js wrote for us.
pub(super) struct Node {
    map: Tail,
    own_pid: i32,
    /// The folder that it started in, unless the logs there are its user's.
    log_folder: Option<File>,
    last_read: u64,
}

impl Node {
    pub(super) fn new(process: &Process) -> Option<Self> {
        process.announcements.as_ref().filter(|asked| asked.own_map_of(process))?;
        let (pid, own_pid) = (process.pid, process.own_number(process.pid)?);
        let command_line = process.thread_file(pid, "cmdline").filter(|line| !line.is_empty())?;
        let working_folder = File::open(format!("/proc/{pid}/cwd")).ok();
        Some(Self {
            map: Tail::new(process, &format!("perf-{own_pid}.map"))?,
            own_pid,
            log_folder: working_folder.filter(|_| !asks_for_log(&command_line)),
            last_read: 0,
        })
    }
}

impl Announcer for Node {
    fn read_news(&mut self, process: &Process, list: &mut CodeList) {
        // A map has no times, but a line was written after the last look.
        let since = std::mem::replace(&mut self.last_read, (process.clock)());
        self.map.read_on();
        let whole =
            self.map.waiting.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        for entry in perf_map_entries(&self.map.waiting[..whole]) {
            let (start, name) = (entry.start.0, String::from_utf8_lossy(entry.name).into_owned());
            let end = start.saturating_add(entry.size);
            list.add(since, Code { start, end, name, prologue: Vec::new(), function: None });
        }
        self.map.waiting.drain(..whole);
    }

    fn function(&self, process: &Process, announced: &str) -> FunctionId {
        let (name, file, line) = parts_of(announced, |path| Path::new(path).is_file());
        process.functions.add(Language::JavaScript, name, file, line)
    }

    /// All of V8's code keeps a frame pointer, but not from its first instruction to its last. The
    /// interpreter's handlers and many builtins have no frame of their own.
    fn caller(
        &self,
        process: &Process,
        list: &mut CodeList,
        (frame, stack): (FrameState, &StackCopy<'_>),
        moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        if frame.is_return || !x86::IS_HOST {
            return None;
        }
        let own = list.at(frame.address, moment.time()).filter(|code| is_function(&code.name));
        let depth = match own.map(|code| frame.address - code.start) {
            Some(offset) => depth_in_function(&process.memory, frame.address - offset, offset)?,
            None => 0,
        };
        let caller = caller_of_frameless(frame, depth, stack).ok()?;
        list.at(caller.address.wrapping_sub(1), moment.time()).map(|_| Ok(caller))
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        // The flag also opens a log for each thread that runs JavaScript.
        let suffix = format!("-{}-v8.log", self.own_pid);
        let entries = self.log_folder.iter().flat_map(|folder| fs::read_dir(path_of(folder)));
        for entry in entries.flatten().flatten() {
            let name = entry.file_name();
            if name
                .to_str()
                .is_some_and(|name| name.starts_with("isolate-0x") && name.ends_with(&suffix))
            {
                fs::remove_file(entry.path()).ok();
            }
        }
    }
}

/// How much a function has pushed at `offset`, unless its frame pointer is set.
fn depth_in_function(memory: &impl Memory, start: u64, offset: u64) -> Option<u64> {
    const PROLOGUE: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
    const LONGEST_CHECKS: usize = 64;
    let is_before_prologue = || {
        let code = memory
            .array::<LONGEST_CHECKS>((offset < LONGEST_CHECKS as u64).then_some(start)?, 0)?;
        code.windows(PROLOGUE.len())
            .position(|code| code == PROLOGUE)
            .filter(|&at| offset <= at as u64)
    };
    x86::depth_at_edge(&memory.array::<4>(start + offset, 0)?)
        .or_else(|| is_before_prologue().map(|_| 0))
}

fn is_function(announced: &str) -> bool {
    announced.split_once(':').is_some_and(|(kind, _)| FUNCTIONS.contains(&kind))
}

/// The name, file and line in `JS:*NAME FILE:LINE:COLUMN`. A function's tiers all get the same.
fn parts_of(announced: &str, is_file: impl Fn(&str) -> bool) -> (&str, &str, u32) {
    let Some((_, rest)) = announced.split_once(':').filter(|_| is_function(announced)) else {
        return (announced, "", 0);
    };
    let rest = rest.trim_start_matches(TIERS);
    let without_number = |text| {
        str::rsplit_once(text, ':').and_then(|(rest, number)| Some((rest, number.parse().ok()?)))
    };
    let (rest, line) =
        without_number(rest).and_then(|(rest, _)| without_number(rest)).unwrap_or((rest, 0));
    // A name may have a space, as a getter's does, or a path, as a route's does. So may a path.
    let starts =
        [" /", " file://", " node:"].into_iter().flat_map(|start| rest.match_indices(start));
    let starts = starts.map(|(at, _)| at);
    let file_after = |at: usize| rest[at + 1..].trim_start_matches("file://");
    let known = starts.clone().filter(|&at| is_file(file_after(at))).min();
    let start = known.or(starts.min()).or(rest.rfind(' '));
    let (name, file) = start.map_or((rest, ""), |at| (&rest[..at], file_after(at)));
    (if name.is_empty() { "<anonymous>" } else { name }, file, line)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_is_taken_apart() {
        let parts_of = |entry| super::parts_of(entry, |path| path == "/b c.js");
        assert_eq!(parts_of("JS:~GET /users /b c.js:3:1"), ("GET /users", "/b c.js", 3));
        assert_eq!(parts_of("JS:*get size /my app/a.js:3:10"), ("get size", "/my app/a.js", 3));
        assert_eq!(parts_of("LazyCompile:~ file:///a.mjs:1:1"), ("<anonymous>", "/a.mjs", 1));
        assert_eq!(parts_of("JS:^f [eval]:7"), ("f", "[eval]:7", 0));
        assert_eq!(parts_of("RegExp:a:1:2"), ("RegExp:a:1:2", "", 0));
    }
}
