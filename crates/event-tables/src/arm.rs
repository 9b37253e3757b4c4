//! Arm's telemetry specifications: one file for each core, with its events, metrics and tree.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::tables::{Contents, Format, Subject, Table};
use crate::{CpuId, Error, Event, Metric, files};

/// Other files lie among the specifications, such as their schema.
#[derive(Deserialize)]
struct Identity {
    product_configuration: Option<BTreeMap<String, Value>>,
}

#[derive(Deserialize)]
struct Specification {
    events: BTreeMap<String, EventEntry>,
    #[serde(default)]
    metrics: BTreeMap<String, MetricEntry>,
    #[serde(default)]
    groups: Groups,
    #[serde(default)]
    methodologies: BTreeMap<String, Methodology>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EventEntry {
    code: Option<String>,
    title: String,
    description: String,
    accesses: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct MetricEntry {
    formula: String,
    description: String,
    units: String,
    sample_events: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Groups {
    function: BTreeMap<String, Group>,
    metrics: BTreeMap<String, Group>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Group {
    events: Vec<String>,
    metrics: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Methodology {
    decision_tree: Tree,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tree {
    root_nodes: Vec<String>,
    metrics: Vec<TreeNode>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TreeNode {
    name: String,
    /// Metrics, and groups to look at next.
    next_items: Vec<String>,
}

/// Of a part's files, the one for the oldest revision that is at least the processor's, since each
/// is named for the last revision that it holds for. Failing that, the newest.
pub(crate) fn find(folder: &Path, cpu: &CpuId) -> Result<Option<Table>, Error> {
    let Some(part) = cpu.arm_part() else { return Ok(None) };
    let (mut candidates, mut damage) = (BTreeMap::new(), None);
    for path in files::json_files(folder)? {
        let text = files::read_text(&path)?;
        if !text.contains("\"product_configuration\"") {
            continue;
        }
        let product = match files::parse_json::<Identity>(&path, &text) {
            Ok(identity) => identity.product_configuration.unwrap_or_default(),
            Err(error) => {
                damage = damage.or(Some(error));
                continue;
            }
        };
        let number = |key: &str| {
            let value = product.get(key)?;
            value.as_u64().or_else(|| files::number(value.as_str()?))
        };
        if (number("implementer"), number("part_num"))
            == (Some(part.implementer), Some(part.number))
        {
            let [major, minor] = ["major_revision", "minor_revision"].map(number);
            candidates.insert((major.unwrap_or(0), minor.unwrap_or(0)), path);
        }
    }
    let best = candidates.range(part.revision..).next().or(candidates.last_key_value());
    match (best, damage) {
        (Some((_, path)), _) => Ok(Some(Table::new(path.clone(), Format::Arm, Subject::Core))),
        // It may have been this processor's.
        (None, Some(error)) => Err(error),
        (None, None) => Ok(None),
    }
}

pub(crate) fn read(path: &Path, text: &str) -> Result<Contents, Error> {
    let Specification { events, metrics, groups, methodologies } = files::parse_json(path, text)?;
    let mut contents = Contents::default();
    for (name, entry) in events {
        let is_counted = entry.accesses.is_none_or(|ways| ways.iter().any(|way| way == "PMU"));
        let Some(code) = entry.code.filter(|_| is_counted) else { continue };
        let code = files::number(&code)
            .ok_or_else(|| files::damaged(path, format!("{name}: '{code}' is not a number")))?;
        let topic = groups.function.iter().find(|(_, group)| group.events.contains(&name));
        contents.events.push(Event {
            terms: format!("event={code:#x}"),
            topic: topic.map_or("core".into(), |(topic, _)| topic.to_lowercase().replace('_', " ")),
            name: name.to_ascii_lowercase(),
            description: entry.title,
            long_description: entry.description,
            ..Event::default()
        });
    }
    for (name, entry) in metrics {
        let mut metric = Metric::new(&name, entry.formula.parse(), &entry.description);
        metric.unit = if entry.units.starts_with("percent") { "%".into() } else { entry.units };
        metric.locate_with = entry.sample_events.iter().map(|name| name.to_lowercase()).collect();
        let own_groups = groups.metrics.iter().filter(|(_, group)| group.metrics.contains(&name));
        metric.groups = own_groups.map(|(group, _)| group.clone()).collect();
        contents.metrics.push(metric);
    }
    if let Some(methodology) = methodologies.get("topdown_methodology") {
        place_in_tree(&mut contents.metrics, &methodology.decision_tree);
    }
    Ok(contents)
}

fn place_in_tree(metrics: &mut [Metric], tree: &Tree) {
    let mut nodes: Vec<_> = tree.root_nodes.iter().map(|name| (name, None)).collect();
    for level in 1..=u8::MAX {
        for (name, parent) in std::mem::take(&mut nodes) {
            let is_unplaced = |metric: &&mut Metric| metric.name == *name && metric.level.is_none();
            let Some(metric) = metrics.iter_mut().find(is_unplaced) else { continue };
            metric.place_in_tree(level, parent);
            let own = tree.metrics.iter().filter(|node| node.name == *name);
            let children = own.flat_map(|node| &node.next_items);
            nodes.extend(children.map(|child| (child, Some(name.clone()))));
        }
    }
}
