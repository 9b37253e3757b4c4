//! `perf-cli kallsyms`.

use std::fs;
use std::io::{self, Write};

use anyhow::{Context, bail};
use clap::{ArgAction, Args};
use code_image::{Error, Kallsyms, NameStyle};
use perf_session::printable_text;

use crate::messages;

const SOURCE: &str = "/proc/kallsyms";

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// The functions and variables to find
    #[arg(value_name = "SYMBOL", required = true)]
    names: Vec<String>,
    /// Say what is read
    #[arg(short, long, action = ArgAction::Count)]
    verbose: u8,
}

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        messages::set_verbosity(self.verbose, false);
        log::debug!("reading {SOURCE}");
        let text = fs::read(SOURCE).with_context(|| format!("cannot read {SOURCE}"))?;
        let symbols = match Kallsyms::parse(&text, NameStyle::default()) {
            Err(Error::AddressesHidden) => bail!(
                "{SOURCE} hides its addresses from this user; run this as root, or see \
                 `perf-cli doctor`"
            ),
            parsed => parsed.with_context(|| format!("cannot read {SOURCE}"))?,
        };
        let mut out = io::stdout().lock();
        for name in &self.names {
            let Some((module, addresses)) = symbols.find(name) else {
                writeln!(out, "{name}: not found")?;
                continue;
            };
            let owner = match module.map(printable_text) {
                Some(module) => format!("[{module}] [{module}]"),
                None => "[kernel] [kernel.kallsyms]".to_owned(),
            };
            let range = format!("{:#x}-{:#x}", addresses.start, addresses.end);
            writeln!(out, "{name}: {owner} {range} ({range})")?;
        }
        Ok(())
    }
}
