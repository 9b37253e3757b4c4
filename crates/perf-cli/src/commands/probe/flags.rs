//! The flags of `perf-cli probe`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{ArgAction, ArgGroup, Args};

#[derive(Debug, Args)]
#[command(
    group = ArgGroup::new("query").conflicts_with_all(["add", "del"]),
    group = ArgGroup::new("filtered").args(["funcs", "vars"]),
)]
pub(crate) struct Flags {
    /// Add a probe: [[GROUP:]EVENT=]FUNC[@FILE][+OFFSET|:LINE|%return] [ARGUMENT]...
    #[arg(short, long, value_name = "PROBE")]
    pub(super) add: Vec<String>,
    /// Remove the events that match; this is done before any -a
    #[arg(short, long, value_name = "[GROUP:]EVENT")]
    pub(super) del: Vec<String>,
    /// List the probes on this machine
    #[arg(short, long, value_name = "[GROUP:]EVENT", require_equals = true, group = "query")]
    pub(super) list: Option<Option<String>>,
    /// Print a probe as tracefs takes it, and add nothing
    #[arg(short = 'D', long, value_name = "PROBE", group = "query")]
    pub(super) definition: Vec<String>,
    /// List the functions that can be probed [default: !_*]
    #[arg(short = 'F', long, value_name = "FILTER", require_equals = true, group = "query")]
    pub(super) funcs: Option<Option<String>>,
    /// Show which lines can be probed: FUNC[:FIRST[-LAST|+COUNT]], or the same of a FILE
    #[arg(short = 'L', long, value_name = "LINES", group = "query")]
    pub(super) line: Option<String>,
    /// Show the variables at a place
    #[arg(short = 'V', long, value_name = "PROBE", group = "query")]
    pub(super) vars: Vec<String>,
    /// Show global variables too
    #[arg(long, requires = "vars")]
    pub(super) externs: bool,
    /// Show where in its function each variable has a place, and those that have none here too
    #[arg(long, requires = "vars")]
    pub(super) range: bool,
    /// With -D, print the probes as lines of the kernel's boot configuration
    #[arg(long, requires = "definition", conflicts_with = "exec")]
    pub(super) bootconfig: bool,
    /// Look for debug files under this folder too; with ",flat", by their last name alone
    #[arg(long, value_name = "DIR")]
    pub(super) symfs: Option<PathBuf>,
    /// Where the source files are, if they have moved
    #[arg(short, long, value_name = "DIR")]
    pub(super) source: Option<PathBuf>,
    /// The program or library, by its path or as in libc [default: the kernel]
    #[arg(short = 'x', long, value_name = "PATH", conflicts_with_all = ["module", "vmlinux"])]
    pub(super) exec: Option<PathBuf>,
    /// The kernel module, by its name or path
    #[arg(short, long, value_name = "MODULE")]
    pub(super) module: Option<PathBuf>,
    /// The kernel's ELF file
    #[arg(short = 'k', long, value_name = "PATH")]
    pub(super) vmlinux: Option<PathBuf>,
    /// Find the file of -x in this process's mount namespace
    #[arg(long, value_name = "PID")]
    pub(super) target_ns: Option<u32>,
    /// Number an event whose name is in use, instead of failing
    #[arg(short, long)]
    pub(super) force: bool,
    /// Show what -a and -d would do
    #[arg(short = 'n', long)]
    pub(super) dry_run: bool,
    /// The names that -F and -V show, as in 'foo* & !*bar'
    #[arg(long, requires = "filtered")]
    pub(super) filter: Option<String>,
    /// Leave out the inlined copies of a function
    #[arg(long)]
    pub(super) no_inlines: bool,
    /// The most places that one probe may have
    #[arg(long, value_name = "N", default_value = "128")]
    pub(super) max_probes: NonZeroUsize,
    /// Show names as the source has them (the default)
    #[arg(long, overrides_with = "no_demangle")]
    demangle: bool,
    /// Show names as the symbol table has them
    #[arg(long)]
    pub(super) no_demangle: bool,
    /// Show the kernel's names as its source has them (the default)
    #[arg(long, overrides_with = "no_demangle_kernel")]
    demangle_kernel: bool,
    /// Show the kernel's names as its symbol table has them
    #[arg(long)]
    pub(super) no_demangle_kernel: bool,
    /// Show only errors
    #[arg(short, long, conflicts_with = "verbose")]
    pub(super) quiet: bool,
    /// Show what is written to tracefs
    #[arg(short, long, action = ArgAction::Count)]
    pub(super) verbose: u8,
    /// One probe to add, or the pattern of -l or -F. An absolute path before it stands for -x or -m
    #[arg(value_name = "PROBE")]
    pub(super) words: Vec<String>,
}

impl Flags {
    /// Gives the words without a flag to the flags that they stand for. Those of `-l` stay.
    pub(super) fn take_words(&mut self) -> Result<()> {
        let has_target = self.exec.is_some() || self.module.is_some();
        let is_file = |word: &String| word.starts_with('/') && Path::new(word).is_file();
        if !has_target && self.words.first().is_some_and(is_file) {
            let file = PathBuf::from(self.words.remove(0));
            let is_module = file.extension().is_some_and(|extension| extension == "ko");
            *(if is_module { &mut self.module } else { &mut self.exec }) = Some(file);
        }
        if self.words.is_empty() || self.list.is_some() {
            return Ok(());
        }
        let text = self.words.join(" ");
        if let Some(pattern @ None) = &mut self.funcs {
            *pattern = Some(text);
            return Ok(());
        }
        let is_query = self.funcs.is_some() || self.line.is_some() || !self.vars.is_empty();
        ensure!(
            !is_query && self.definition.is_empty() && self.add.is_empty(),
            "'{text}' belongs to no flag; put a probe and its arguments in quotes"
        );
        self.add.push(text);
        Ok(())
    }
}
