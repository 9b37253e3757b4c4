//! A metric of a table.

use crate::{Formula, FormulaError};

/// A figure that is worked out from counts, whatever table it came from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Metric {
    /// Its name as perf has it, such as `tma_frontend_bound`.
    pub name: String,
    /// The kind of core that it is for, such as `cpu_atom`, if not for any.
    pub pmu: Option<String>,
    /// The groups that it can be asked for by.
    pub groups: Vec<String>,
    /// Its formula. One that is faulty spoils only the metrics that use it.
    pub formula: Result<Formula, FormulaError>,
    /// A formula that is not 0 when the value deserves attention.
    pub threshold: Option<Result<Formula, FormulaError>>,
    /// What the formula's value is multiplied by to be shown.
    pub scale: f64,
    /// The unit of that, or empty.
    pub unit: String,
    /// In the top-down tree, its level from 1.
    pub level: Option<u8>,
    /// In that tree, the metric that it is a part of.
    pub parent: Option<String>,
    /// The names or terms of events whose samples show the code behind it, the best first.
    pub locate_with: Vec<String>,
    /// What it means, in a sentence.
    pub description: String,
    /// The same at length, or empty.
    pub long_description: String,
}

impl Metric {
    pub(crate) fn new(
        name: &str,
        formula: Result<Formula, FormulaError>,
        description: &str,
    ) -> Self {
        let description = &description.split_whitespace().collect::<Vec<_>>().join(" ");
        let first_sentence = first_sentence(description);
        let is_longer = first_sentence.len() + 1 < description.len();
        Self {
            name: name.to_owned(),
            pmu: None,
            groups: Vec::new(),
            formula,
            threshold: None,
            scale: 1.0,
            unit: String::new(),
            level: None,
            parent: None,
            locate_with: Vec::new(),
            description: first_sentence.to_owned(),
            long_description: if is_longer { description.to_owned() } else { String::new() },
        }
    }

    /// Puts it in the top-down tree, and in the groups that perf has for that place.
    pub(crate) fn place_in_tree(&mut self, level: u8, parent: Option<String>) {
        self.groups.push(format!("TopdownL{level}"));
        self.groups.extend(parent.iter().map(|parent| format!("{parent}_group")));
        (self.level, self.parent) = (Some(level), parent);
    }

    /// Whether it has this name or is in this group, in any letter case.
    pub fn answers_to(&self, word: &str) -> bool {
        let mut names = [&self.name].into_iter().chain(&self.groups);
        names.any(|name| name.eq_ignore_ascii_case(word))
    }
}

fn first_sentence(text: &str) -> &str {
    let mut stops = text.match_indices(". ").map(|(at, _)| &text[..at]);
    let sentence = stops.find(|start| !start.ends_with("e.g") && !start.ends_with("i.e"));
    sentence.unwrap_or(text).trim_end_matches('.')
}

/// The words of a list with semicolons.
pub(crate) fn list(text: &str) -> impl Iterator<Item = String> {
    text.split(';').map(str::trim).filter(|word| !word.is_empty()).map(str::to_owned)
}
