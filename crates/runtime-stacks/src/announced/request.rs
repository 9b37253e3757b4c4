//! Asks Node.js and .NET, through the environment, to list the code that they generate.

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::process::{self, Command};

use crate::process::Process;

const NODE_OPTIONS: &str = "NODE_OPTIONS";
const NODE_MAP_FLAG: &str = "--perf-basic-prof";
const NODE_FLAGS: &str = "--perf-basic-prof --interpreted-frames-native-stack";
/// The starts of the flags with which a user asks for V8's log.
const NODE_LOG_FLAGS: [&str; 4] = ["--prof", "--log", "--ll-prof", "--perf-prof"];
/// Tells the processes that we have asked from those that write a list for someone else.
const ASKER: &str = "PERF_CLI_RECORDER";
/// .NET takes its settings under either prefix.
const DOTNET_SWITCHES: [&str; 2] = ["DOTNET_PerfMapEnabled", "COMPlus_PerfMapEnabled"];
const DOTNET_SETTINGS: [(&str, &str); 3] = [
    // Only a jitdump, which alone has the code that was compiled ahead of time.
    (DOTNET_SWITCHES[0], "2"),
    // No stubs. .NET 10 gives up on the file when it fails to copy a block of them.
    ("DOTNET_PerfMapStubGranularity", "4"),
    ("DOTNET_PerfMapJitDumpPath", "/tmp"),
];

/// What a command's environment has been made to ask for.
#[derive(Debug)]
pub struct Announcements {
    has_asked_node: bool,
    has_asked_dotnet: bool,
}

impl Announcements {
    /// Any command may start a runtime, so each is asked. What its user has asked for is left alone.
    pub fn ask_for(command: &mut Command) -> Self {
        let mut options = variable(command, NODE_OPTIONS).unwrap_or_default();
        // V8 writes its log to the program's standard output if it cannot make a file for it.
        let folder = command.get_current_dir().unwrap_or(Path::new("."));
        let has_asked_node =
            !asks_for_map(&options.to_string_lossy()) && tempfile::tempfile_in(folder).is_ok();
        if has_asked_node {
            options.push(if options.is_empty() { "" } else { " " });
            options.push(NODE_FLAGS);
            log::debug!("so that Node.js names its code, {NODE_OPTIONS}={}", options.display());
            command.env(NODE_OPTIONS, options);
        }
        let has_asked_dotnet = DOTNET_SWITCHES.iter().all(|name| variable(command, name).is_none());
        if has_asked_dotnet {
            log::debug!("so that .NET names its code, {}", dotnet_settings().join(" "));
            command.envs(DOTNET_SETTINGS);
        }
        command.env(ASKER, process::id().to_string());
        Self { has_asked_node, has_asked_dotnet }
    }

    /// Whether a Node.js writes its map only for us.
    pub(super) fn own_map_of(&self, process: &Process) -> bool {
        self.has_asked_node
            && marked_environment(process).is_some_and(|all| all.contains(NODE_FLAGS))
            && !asks_for_map(&process.thread_file(process.pid, "cmdline").unwrap_or_default())
    }

    /// Whether a .NET writes its jitdump only for us.
    pub(super) fn own_dump_of(&self, process: &Process) -> bool {
        let has_ours = |all: String| dotnet_settings().iter().all(|setting| all.contains(setting));
        self.has_asked_dotnet && marked_environment(process).is_some_and(has_ours)
    }
}

fn dotnet_settings() -> [String; 3] {
    DOTNET_SETTINGS.map(|(name, value)| format!("{name}={value}"))
}

/// A process's environment, if it comes from the command that we asked.
fn marked_environment(process: &Process) -> Option<String> {
    let mark = format!("{ASKER}={}", process::id());
    let environment = process.thread_file(process.pid, "environ");
    environment.filter(|all| all.split('\0').any(|variable| variable == mark))
}

fn variable(command: &Command, name: &str) -> Option<OsString> {
    match command.get_envs().find(|(key, _)| *key == name) {
        Some((_, value)) => value.map(OsString::from),
        None => env::var_os(name),
    }
}

/// V8 takes `_` for `-`.
fn asks_for_map(flags: &str) -> bool {
    flags.replace('_', "-").contains(NODE_MAP_FLAG)
}

/// The script's own arguments count too, as it is better to leave a log than to remove a user's.
pub(super) fn asks_for_log(command_line: &str) -> bool {
    let words = command_line.replace('_', "-");
    words.split('\0').any(|word| NODE_LOG_FLAGS.iter().any(|flag| word.starts_with(flag)))
}
