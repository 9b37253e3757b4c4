//! The Python process, the folder of modules that it imports, and the socket to it.

use std::io::{self, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::{env, fs, path};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use tempfile::TempDir;

use super::handlers::Handlers;
use super::{Error, Script, pickle};

/// Where, under `PERF_EXEC_PATH`, scripts look for their modules.
const MODULE_FOLDER: &str = "scripts/python/Perf-Trace-Util/lib/Perf/Trace";
const LAUNCHER: &str = "perf_script_launcher.py";
const MODULES: [(&str, &str); 8] = [
    (LAUNCHER, include_str!("../../python/perf_script_launcher.py")),
    ("perf_script_driver.py", include_str!("../../python/perf_script_driver.py")),
    ("perf_script_survey.py", include_str!("../../python/perf_script_survey.py")),
    ("perf_script_templates.py", include_str!("../../python/perf_script_templates.py")),
    ("perf_trace_context.py", include_str!("../../python/perf_trace_context.py")),
    ("Core.py", include_str!("../../python/Core.py")),
    ("EventClass.py", include_str!("../../python/EventClass.py")),
    ("Util.py", include_str!("../../python/Util.py")),
];

pub(super) struct Interpreter {
    child: Child,
    socket: UnixStream,
    _exec_path: TempDir,
}

impl Interpreter {
    pub(super) fn start(script: &Script) -> Result<Self, Error> {
        let exec_path = write_modules(script)
            .map_err(|source| Error::HelperModules { folder: env::temp_dir(), source })?;
        let (socket, childs_end) = UnixStream::pair().map_err(Error::Connection)?;
        // The standard streams are the script's, so the child inherits the socket beside them.
        fcntl(&childs_end, FcntlArg::F_SETFD(FdFlag::empty()))
            .map_err(|errno| Error::Connection(errno.into()))?;
        let child = Command::new(&script.interpreter)
            .arg(exec_path.path().join(MODULE_FOLDER).join(LAUNCHER))
            .arg(childs_end.as_raw_fd().to_string())
            .arg(&script.path)
            .args(&script.arguments)
            .env("PERF_EXEC_PATH", exec_path.path())
            .stdin(if script.no_stdin { Stdio::null() } else { Stdio::inherit() })
            .spawn()
            .map_err(|source| Error::NoInterpreter {
                interpreter: script.interpreter.clone(),
                source,
            })?;
        Ok(Self { child, socket, _exec_path: exec_path })
    }

    /// Waits until the script has begun. It is `None` if it has ended instead.
    pub(super) fn handlers(&mut self) -> Result<Option<Handlers>, Error> {
        Handlers::read(BufReader::new(&self.socket))
    }

    /// Sends whole opcodes, which Python carries out without waiting for more.
    pub(super) fn send(&mut self, opcodes: &[u8]) -> io::Result<()> {
        if opcodes.is_empty() {
            return Ok(());
        }
        self.socket.write_all(&pickle::frame_header(opcodes.len()))?;
        self.socket.write_all(opcodes)
    }

    /// A script that has not been sent the pickle's end leaves without calling `trace_end`.
    pub(super) fn wait(mut self) -> Result<ExitStatus, Error> {
        self.socket.shutdown(Shutdown::Both).ok();
        self.child.wait().map_err(Error::Connection)
    }
}

fn write_modules(script: &Script) -> io::Result<TempDir> {
    // The script may change its working directory.
    let exec_path = TempDir::with_prefix_in("perf-script-", path::absolute(env::temp_dir())?)?;
    let folder = exec_path.path().join(MODULE_FOLDER);
    fs::create_dir_all(&folder)?;
    for (name, source) in MODULES {
        fs::write(folder.join(name), source)?;
    }
    let lines = script.system_calls.iter().map(|(number, name)| format!("{number} {name}\n"));
    fs::write(folder.join("system_calls.txt"), lines.collect::<String>())?;
    Ok(exec_path)
}
