//! `perf-cli list`.

use std::io::{self, BufWriter, Write};

use clap::Args;
use event_spec::{Catalogue, Category, Entry};

#[derive(Debug, Args)]
pub(crate) struct Flags {
    /// Show only the names, on one line
    #[arg(long)]
    raw_dump: bool,
    /// Show no descriptions (there are none to show)
    #[arg(long)]
    no_desc: bool,
    /// hw, sw, cache, pmu or tracepoint; a pattern such as 'sched:*'; or a part of a name
    #[arg(value_name = "WHAT")]
    wanted: Vec<String>,
}

const OTHER_FORMS: &str =
    "  rNNN                                               [Raw hardware event descriptor]
  cpu/t1=v1[,t2=v2,t3 ...]/modifier                  [Raw hardware event descriptor]
  mem:<addr>[/len][:access]                          [Hardware breakpoint]";

impl Flags {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let entries = self.entries()?;
        let mut out = BufWriter::new(io::stdout().lock());
        if self.raw_dump {
            let names: Vec<_> = entries.into_iter().map(|entry| entry.name).collect();
            writeln!(out, "{}", names.join(" "))?;
        } else {
            entries.iter().try_for_each(|entry| writeln!(out, "{entry}"))?;
            if self.wanted.is_empty() {
                writeln!(out, "{OTHER_FORMS}")?;
            }
        }
        Ok(out.flush()?)
    }

    fn entries(&self) -> anyhow::Result<Vec<Entry>> {
        let (categories, patterns): (Vec<_>, Vec<_>) =
            self.wanted.iter().partition(|word| Category::named(word).is_some());
        if let Some(word) =
            patterns.iter().find(|word| ["sdt", "metric", "metricgroup"].contains(&word.as_str()))
        {
            anyhow::bail!(
                "`list {word}` is not supported; choose hw, sw, cache, pmu or tracepoint"
            );
        }
        let catalogue = Catalogue::of_this_machine();
        let mut shown = Vec::new();
        for &category in Category::ALL {
            let is_named = categories.iter().any(|word| Category::named(word) == Some(category));
            if !is_named && !categories.is_empty() && patterns.is_empty() {
                continue;
            }
            let is_wanted = |entry: &Entry| {
                is_named
                    || patterns.is_empty()
                    || patterns.iter().any(|pattern| entry.matches(pattern))
            };
            match catalogue.entries(category) {
                Ok(entries) => shown.extend(entries.into_iter().filter(is_wanted)),
                Err(error) if is_named => return Err(error.into()),
                Err(error) => log::warn!("tracepoints are left out: {error}"),
            }
        }
        if shown.is_empty() {
            log::warn!(
                "no event here matches '{}'; `perf-cli list` shows all",
                self.wanted.join(" ")
            );
        }
        Ok(shown)
    }
}
