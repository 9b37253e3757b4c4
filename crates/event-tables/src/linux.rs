//! The `pmu-events` tree of Linux: an index for each architecture, and a folder for each model.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use crate::encoding::{Entry, pmu_of};
use crate::event::parse_scale;
use crate::metric::list;
use crate::tables::{Contents, Format, Subject, Table};
use crate::{CpuId, Error, Metric, files};

/// The files beside a model's tables that hold no events or metrics.
const OTHER_FILES: [&str; 2] = ["metricgroups.json", "counter.json"];

type Fields = Map<String, Value>;

/// The entries that an architecture defines for all its models, beside its index.
#[derive(Clone, Debug)]
pub(crate) struct Standard {
    folder: PathBuf,
    by_name: Arc<OnceLock<HashMap<String, Fields>>>,
}

pub(crate) fn find(folder: &Path, index: &str, cpu: &CpuId) -> Result<Vec<Table>, Error> {
    let is_for_cpu = |row: &Vec<&str>| row.len() >= 4 && cpu.matches(row[0]);
    let Some(row) = files::index_rows(index).find(is_for_cpu) else { return Ok(Vec::new()) };
    let standard = Standard { folder: folder.to_owned(), by_name: Arc::default() };
    let mut tables = Vec::new();
    for path in files::json_files(&folder.join(row[2].trim_start_matches('/')))? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if !OTHER_FILES.iter().any(|other| name.ends_with(other)) {
            let is_uncore = name.starts_with("uncore") && !name.contains("metric");
            let subject = if is_uncore { Subject::Uncore } else { Subject::Core };
            tables.push(Table::new(path, Format::Linux(standard.clone()), subject));
        }
    }
    Ok(tables)
}

pub(crate) fn read(path: &Path, text: &str, standard: &Standard) -> Result<Contents, Error> {
    let mut entries: Vec<Entry> = files::parse_json(path, text)?;
    if entries.iter().any(|entry| !entry.arch_std_event.is_empty()) {
        entries = standard.complete(path, files::parse_json(path, text)?)?;
    }
    let topic = path.file_stem().unwrap_or_default().to_string_lossy().replace(['-', '_'], " ");
    let mut contents = Contents::default();
    for entry in entries {
        if !entry.metric_name.is_empty() {
            contents.metrics.push(to_metric(&entry).map_err(|why| files::damaged(path, why))?);
        }
        if !entry.event_name.is_empty() {
            let event = entry.into_event(&topic).map_err(|why| files::damaged(path, why))?;
            contents.events.extend(event);
        }
    }
    Ok(contents)
}

impl Standard {
    /// Gives each entry that names a standard one the fields that it leaves out.
    fn complete(&self, path: &Path, entries: Vec<Fields>) -> Result<Vec<Entry>, Error> {
        let by_name = self.by_name()?;
        let complete = |own: Fields| {
            let mut fields = Fields::new();
            if let Some(name) = own.get("ArchStdEvent").and_then(Value::as_str) {
                let unknown = || files::damaged(path, format!("{name} is no standard event"));
                fields.clone_from(by_name.get(&name.to_lowercase()).ok_or_else(unknown)?);
            }
            fields.extend(own);
            serde_json::from_value(fields.into()).map_err(|error| files::damaged(path, error))
        };
        entries.into_iter().map(complete).collect()
    }

    fn by_name(&self) -> Result<&HashMap<String, Fields>, Error> {
        if let Some(by_name) = self.by_name.get() {
            return Ok(by_name);
        }
        let mut by_name = HashMap::new();
        for path in files::json_files(&self.folder)? {
            for fields in files::parse_json::<Vec<Fields>>(&path, &files::read_text(&path)?)? {
                let name = fields.get("EventName").or(fields.get("MetricName"));
                if let Some(name) = name.and_then(Value::as_str) {
                    by_name.insert(name.to_lowercase(), fields);
                }
            }
        }
        Ok(self.by_name.get_or_init(|| by_name))
    }
}

fn to_metric(entry: &Entry) -> Result<Metric, String> {
    let name = &entry.metric_name;
    let mut metric = Metric::new(name, entry.metric_expr.parse(), &entry.brief_description);
    if !entry.public_description.is_empty() {
        metric.long_description.clone_from(&entry.public_description);
    }
    metric.pmu = pmu_of(&entry.unit).filter(|pmu| pmu.starts_with("cpu_"));
    metric.groups = list(&entry.metric_group).collect();
    if !entry.scale_unit.is_empty() {
        let no_scale = || format!("{name}: '{}' is no scale", entry.scale_unit);
        (metric.scale, metric.unit) = parse_scale(&entry.scale_unit).ok_or_else(no_scale)?;
    }
    if !entry.metric_threshold.is_empty() {
        metric.threshold = Some(entry.metric_threshold.parse());
    }
    // The tree is told by the names of groups. AMD's are `PipelineL1` and so on.
    metric.level = metric.groups.iter().find_map(|group| {
        let levels = ["TopdownL", "Topdown_L", "PipelineL"];
        levels.iter().find_map(|prefix| group.strip_prefix(prefix)?.parse().ok())
    });
    let mut parents = metric.groups.iter().filter_map(|group| group.strip_suffix("_group"));
    metric.parent = parents.find(|parent| !parent.starts_with("tma_L")).map(str::to_owned);
    if let Some((_, events)) = entry.public_description.split_once("Sample with: ") {
        let events = events.split(". ").next().unwrap_or(events).trim_end_matches('.');
        let plain = |event: String| event.strip_suffix("_ps").unwrap_or(&event).to_owned();
        metric.locate_with = list(&events.to_ascii_lowercase()).map(plain).collect();
    }
    Ok(metric)
}
