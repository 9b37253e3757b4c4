//! The flags of `stat` that choose metrics.

use anyhow::anyhow;
use clap::Args;
use event_spec::EventList;
use perf_stat::{MetricError, MetricRequest, Metrics};

use crate::vendor_tables;

const TRANSACTION: &str = "transaction";

#[derive(Debug, Args)]
#[command(next_help_heading = "Metrics")]
pub(super) struct MetricFlags {
    /// Measure these metrics or groups of them, which `perf-cli list metric` shows
    #[arg(short = 'M', long, value_name = "NAME,...", value_delimiter = ',')]
    metrics: Vec<String>,
    /// Measure what keeps the cores from doing more, and name the bottleneck
    #[arg(long)]
    topdown: bool,
    /// Measure this level of top-down, and not the first
    #[arg(long, value_name = "N")]
    td_level: Option<u8>,
    /// Measure the use of transactional memory, as -M transaction does
    #[arg(short = 'T', long)]
    transaction: bool,
    /// Show the metrics as columns, without the counts (the default with --topdown)
    #[arg(long, overrides_with = "no_metric_only")]
    metric_only: bool,
    /// Show the counts too
    #[arg(long)]
    no_metric_only: bool,
    /// Do not have a metric's events run at the same moments
    #[arg(long)]
    metric_no_group: bool,
    /// Do not share events between metrics
    #[arg(long)]
    metric_no_merge: bool,
    /// Count nothing that only a metric's threshold needs
    #[arg(long)]
    metric_no_threshold: bool,
}

impl MetricFlags {
    pub(super) fn has_metrics(&self) -> bool {
        !self.metrics.is_empty() || self.transaction || self.top_down_level().is_some()
    }

    pub(super) fn shows_only_metrics(&self) -> bool {
        self.metric_only || self.top_down_level().is_some() && !self.no_metric_only
    }

    /// As in perf, level 0 stands for the default.
    fn top_down_level(&self) -> Option<u8> {
        self.td_level.or(self.topdown.then_some(1)).map(|level| level.max(1))
    }

    /// Adds the events that they need.
    pub(super) fn plan(
        &self,
        events: &mut EventList,
        is_for_cpus: bool,
    ) -> anyhow::Result<Metrics> {
        if !self.has_metrics() {
            return Ok(Metrics::default());
        }
        let mut request = MetricRequest::default();
        request.names = self.metrics.iter().map(|name| name.trim().to_owned()).collect();
        request.names.extend(self.transaction.then(|| TRANSACTION.to_owned()));
        request.top_down_level = self.top_down_level();
        request.is_for_cpus = is_for_cpus;
        request.no_groups = self.metric_no_group;
        request.no_sharing = self.metric_no_merge;
        request.no_thresholds = self.metric_no_threshold;
        Metrics::plan(events, &request).map_err(|error| {
            let advice =
                || vendor_tables::advice(events.catalogue()).map(|advice| format!("; {advice}"));
            match &error {
                MetricError::Unknown { name, .. } if self.transaction && name == TRANSACTION => {
                    anyhow!("this processor counts no transactions, which needs Intel's TSX; leave out -T")
                }
                MetricError::Unknown { similar, .. } if !similar.is_empty() => {
                    anyhow!("{error}; did you mean '{}'?", similar.join("' or '"))
                }
                MetricError::Unknown { .. } => {
                    anyhow!(
                        "{error}; `perf-cli list metric` shows those here{}",
                        advice().unwrap_or_default()
                    )
                }
                MetricError::NoSuchLevel { deepest: deepest @ 1.., .. } => {
                    anyhow!("{error}; the deepest is {deepest}{}", advice().unwrap_or_default())
                }
                MetricError::NoSuchLevel { .. } => {
                    anyhow!("{error}{}", advice().unwrap_or_default())
                }
                _ => error.into(),
            }
        })
    }
}
