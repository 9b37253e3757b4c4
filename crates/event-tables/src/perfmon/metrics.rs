//! Intel's metrics, whose formulas name events and constants through aliases.

use std::collections::HashMap;
use std::path::Path;

use serde::Deserialize;

use crate::formula::Node;
use crate::metric::list;
use crate::tables::Contents;
use crate::{Error, Formula, Metric, files};

/// What Intel's formulas call the events that Linux lists under other names.
const KERNEL_EVENTS: [(&str, &str); 10] = [
    ("PERF_METRICS.FRONTEND_BOUND", "topdown-fe-bound"),
    ("PERF_METRICS.BAD_SPECULATION", "topdown-bad-spec"),
    ("PERF_METRICS.RETIRING", "topdown-retiring"),
    ("PERF_METRICS.BACKEND_BOUND", "topdown-be-bound"),
    ("PERF_METRICS.HEAVY_OPERATIONS", "topdown-heavy-ops"),
    ("PERF_METRICS.BRANCH_MISPREDICTS", "topdown-br-mispredict"),
    ("PERF_METRICS.FETCH_LATENCY", "topdown-fetch-lat"),
    ("PERF_METRICS.MEMORY_BOUND", "topdown-mem-bound"),
    ("TOPDOWN.SLOTS:perf_metrics", "slots"),
    ("TSC", "msr/tsc/"),
];

const CONSTANTS: [(&str, &str); 9] = [
    ("HYPERTHREADING_ON", "#smt_on"),
    ("THREADS_PER_CORE", "2 if #smt_on else 1"),
    ("DURATIONTIMEINMILLISECONDS", "duration_time * 1000"),
    ("DURATIONTIMEINSECONDS", "duration_time"),
    ("SYSTEM_TSC_FREQ", "#system_tsc_freq"),
    ("SOCKET_COUNT", "#num_packages"),
    ("CORES_PER_SOCKET", "#num_cores / #num_packages"),
    ("CHAS_PER_SOCKET", "source_count(UNC_CHA_CLOCKTICKS)"),
    ("system.sockets[0].cpus.count * system.socket_count", "#num_cpus_online"),
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct MetricsFile {
    metrics: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Entry {
    metric_name: String,
    legacy_name: String,
    parent_category: Option<String>,
    level: u8,
    brief_description: String,
    unit_of_measure: String,
    events: Vec<Alias>,
    constants: Vec<Alias>,
    formula: String,
    category: String,
    threshold: Threshold,
    metric_group: String,
    locate_with: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Threshold {
    threshold_metrics: Vec<Alias>,
    formula: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Alias {
    #[serde(alias = "Value")]
    name: String,
    alias: String,
}

pub(crate) fn read_metrics(path: &Path, text: &str, core: Option<&str>) -> Result<Contents, Error> {
    let entries = files::parse_json::<MetricsFile>(path, text)?.metrics;
    if entries.iter().any(|entry| entry.metric_name.is_empty()) {
        return Err(files::damaged(path, "a metric lacks its MetricName"));
    }
    let by_legacy_name: HashMap<&str, String> =
        entries.iter().map(|entry| (entry.legacy_name.as_str(), entry.name())).collect();
    let metrics = entries.iter().map(|entry| entry.to_metric(&by_legacy_name, core));
    Ok(Contents { events: Vec::new(), metrics: metrics.collect() })
}

impl Entry {
    fn is_top_down(&self) -> bool {
        self.category == "TMA"
    }

    fn name(&self) -> String {
        let prefix = if self.is_top_down() { "tma_" } else { "" };
        format!("{prefix}{}", self.metric_name.to_ascii_lowercase())
    }

    fn to_metric(&self, by_legacy_name: &HashMap<&str, String>, core: Option<&str>) -> Metric {
        let formula = Formula::with_aliases(&self.formula, &|word| Some(self.meaning(word)));
        let mut metric = Metric::new(&self.name(), formula, &self.brief_description);
        metric.pmu = core.map(str::to_owned);
        metric.groups = list(&self.metric_group).collect();
        metric.unit = match self.unit_of_measure.as_str() {
            "percent" => "%".to_owned(),
            unit => unit.to_owned(),
        };
        metric.locate_with = list(&self.locate_with.to_ascii_lowercase()).collect();
        metric.locate_with.retain(|event| event != "#na");
        let is_aside =
            ["Info_", "Bottleneck_"].iter().any(|kind| self.metric_name.starts_with(kind));
        if self.is_top_down() && !is_aside {
            let parent = self.parent_category.as_ref().map(|name| name.to_ascii_lowercase());
            metric.place_in_tree(self.level, parent.map(|parent| format!("tma_{parent}")));
            metric.groups.push(format!("tma_L{}_group", self.level));
        }
        let Threshold { threshold_metrics, formula } = &self.threshold;
        let other_metric = |word: &str| {
            let name = find(threshold_metrics, word).and_then(|name| by_legacy_name.get(name));
            Some(name.map_or_else(|| unavailable(word), |name| Node::Name(name.clone())))
        };
        if !formula.trim().is_empty() {
            metric.threshold = Some(Formula::with_aliases(formula, &other_metric));
        }
        metric
    }

    fn meaning(&self, word: &str) -> Node {
        if let Some(name) = find(&self.events, word) {
            return event(name).unwrap_or_else(|| unavailable(name));
        }
        let name = find(&self.constants, word).unwrap_or(word);
        let formula = match CONSTANTS.iter().find(|(known, _)| *known == name) {
            // Top-down's formulas divide this by the duration, so there it is the ticks in that time.
            Some(("SYSTEM_TSC_FREQ", _)) if self.is_top_down() => {
                "#system_tsc_freq * duration_time"
            }
            Some((_, formula)) => formula,
            None => return name.parse().map_or_else(|_| unavailable(name), Node::Number),
        };
        formula.parse().map_or_else(|_| unavailable(name), |Formula(root)| root)
    }
}

fn find<'a>(aliases: &'a [Alias], word: &str) -> Option<&'a str> {
    aliases.iter().find(|alias| alias.alias == word).map(|alias| alias.name.as_str())
}

fn unavailable(name: &str) -> Node {
    Node::Unavailable(name.to_owned())
}

/// Rewrites `NAME:c1:e1:SUP` as `NAME/cmask=1,edge=1/k`, if Linux has each of its parts.
fn event(text: &str) -> Option<Node> {
    if let Some((_, name)) = KERNEL_EVENTS.iter().find(|(known, _)| *known == text) {
        return Some(Node::Name((*name).to_owned()));
    }
    let mut parts = text.split(':');
    let name = parts.next()?;
    let (mut terms, mut modifiers, mut is_of_one_unit) = (Vec::new(), "", false);
    for part in parts.map(str::to_ascii_lowercase) {
        let digits = part.find(|next: char| next.is_ascii_digit()).unwrap_or(part.len());
        let (term, value) = match part.split_at(digits) {
            ("sup", "") => {
                modifiers = "k";
                continue;
            }
            ("user", "") => {
                modifiers = "u";
                continue;
            }
            ("one_unit", "") => {
                is_of_one_unit = true;
                continue;
            }
            ("c", value) if name.starts_with("UNC_") => ("thresh", value),
            ("c", value) => ("cmask", value),
            ("e", value) => ("edge", value),
            ("i", value) => ("inv", value),
            ("u", value) => ("umask", value),
            ("eq", value) => ("eq", value),
            ("ocr_msr_val=", value) => ("offcore_rsp", value),
            _ => return None,
        };
        terms.push(format!("{term}={:#x}", files::number(value)?));
    }
    let whole = match (terms.is_empty(), modifiers) {
        (true, "") => name.to_owned(),
        (true, _) => format!("{name}:{modifiers}"),
        (false, _) => format!("{name}/{}/{modifiers}", terms.join(",")),
    };
    let counted = |_: &str| Some(Node::Name(whole.clone()));
    // The units of a socket share a clock, so their mean is what one of them counts.
    let formula = if is_of_one_unit { format!("all / source_count({name})") } else { "all".into() };
    Formula::with_aliases(&formula, &counted).ok().map(|Formula(root)| root)
}
