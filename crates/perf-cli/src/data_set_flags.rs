//! The flags of the views that read data sets, and several recordings at once.

use std::path::{Path, PathBuf};

use clap::Args;
use perf_session::{Options, Session};

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Data sets")]
pub(crate) struct DataSetFlags {
    /// Add this recording or data set to the input; may be repeated
    #[arg(long, value_name = "FILE")]
    pub(crate) merge: Vec<PathBuf>,
    /// Only samples with this label, host, executable, cgroup, unit, container or pod; one of a key's values is enough
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = label)]
    pub(crate) labels: Vec<(String, String)>,
    /// Only samples from this time on: 02:00, 2027-01-02, '2027-01-02 02:00 UTC', or an age such as 10m
    #[arg(long, value_name = "TIME")]
    pub(crate) since: Option<String>,
    /// Only samples from before this time
    #[arg(long, value_name = "TIME")]
    pub(crate) until: Option<String>,
}

pub(crate) fn label(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(key, _)| !key.trim().is_empty());
    let (key, value) = parts.ok_or("give a key, = and a value, as in service=api")?;
    Ok((key.trim().to_owned(), value.trim().to_owned()))
}

impl DataSetFlags {
    pub(crate) fn is_given(&self) -> bool {
        !(self.merge.is_empty() && self.labels.is_empty())
            || self.since.is_some()
            || self.until.is_some()
    }

    /// Whether the samples of `input` are to be read in their stored form.
    pub(crate) fn apply_to(&self, input: &Path) -> bool {
        self.is_given() || is_stored(input)
    }

    /// Words to put after the input's name, each after a space.
    pub(crate) fn describe_filters(&self) -> String {
        let labels = self.labels.iter().map(|(key, value)| format!(" {key}={value}"));
        let since = self.since.iter().map(|time| format!(" since {time}"));
        labels.chain(since).chain(self.until.iter().map(|time| format!(" until {time}"))).collect()
    }

    /// `input` and what is merged with it.
    pub(crate) fn paths(&self, input: &Path) -> Vec<PathBuf> {
        [input.to_owned()].into_iter().chain(self.merge.iter().cloned()).collect()
    }
}

#[cfg(feature = "parquet")]
impl DataSetFlags {
    pub(crate) fn session(&self, input: &Path, options: Options) -> anyhow::Result<Session> {
        self.inputs(input, options)?.session().map_err(uncovered)
    }

    pub(crate) fn inputs(
        &self,
        input: &Path,
        options: Options,
    ) -> anyhow::Result<perf_tables::Inputs> {
        use perf_tables::{Filter, Inputs, TimeSpec};

        let time = |flag, text: &Option<String>| {
            let refusal = |text, advice| anyhow::anyhow!("{flag} `{text}` is no time; {advice}");
            text.as_ref().map(|it| it.parse().map_err(|advice| refusal(it, advice))).transpose()
        };
        let (since, until) = (time("--since", &self.since)?, time("--until", &self.until)?);
        let mut filter = Filter::default();
        filter.labels.clone_from(&self.labels);
        (filter.since, filter.until) = TimeSpec::range(since.as_ref(), until.as_ref());
        let is_reversed = filter.since.zip(filter.until).is_some_and(|(start, end)| end <= start);
        anyhow::ensure!(!is_reversed, "--until must be later than --since");
        Inputs::open(&self.paths(input), &filter, options).map_err(uncovered)
    }
}

#[cfg(not(feature = "parquet"))]
impl DataSetFlags {
    pub(crate) fn session(&self, _input: &Path, _options: Options) -> anyhow::Result<Session> {
        anyhow::bail!(NO_PARQUET)
    }
}

#[cfg(not(feature = "parquet"))]
pub(crate) const NO_PARQUET: &str =
    "Parquet was disabled at compile time; build with the feature `parquet`";

/// Whether it is a data set or a query's result.
pub(crate) fn is_stored(path: &Path) -> bool {
    #[cfg(feature = "parquet")]
    return perf_tables::Inputs::is_stored(path);
    #[cfg(not(feature = "parquet"))]
    return path.join("_perf_cli.json").exists();
}

/// A recording's own error has its own advice.
#[cfg(feature = "parquet")]
pub(crate) fn uncovered(error: perf_tables::Error) -> anyhow::Error {
    match error {
        perf_tables::Error::Read(error) => error.into(),
        other => other.into(),
    }
}
