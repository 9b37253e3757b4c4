//! Adds up two profiles by what can be matched between them.

use std::collections::BTreeMap;

use foldhash::HashMap;
use perf_session::{CodeKind, Function, Profile, Weight, printable_text};

use super::options::{DiffKey, DiffOptions};

/// What tells a row from the others. The parts that were not asked for are empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct RowKey {
    pub(super) symbol: String,
    pub(super) is_kernel: bool,
    pub(super) dso: String,
    pub(super) comm: String,
}

/// The weights before and after, and the latest file.
pub(super) type Sums = BTreeMap<RowKey, ([Weight; 2], String)>;

pub(super) fn add(
    profile: &Profile,
    event: usize,
    side: usize,
    options: &DiffOptions,
    sums: &mut Sums,
) {
    let has =
        |key| options.keys.contains(&key) || options.keys.is_empty() && key == DiffKey::Symbol;
    let (mut codes, mut comms) = (Numbering::default(), Numbering::default());
    let code_of = Vec::from_iter(profile.functions.iter().map(|function| {
        let mut key = RowKey::default();
        if has(DiffKey::Symbol) {
            (key.symbol, key.is_kernel) =
                (function.stable_name(), function.kind == CodeKind::Kernel);
        }
        if has(DiffKey::Dso) {
            key.dso = dso_of(function);
        }
        codes.number(key)
    }));
    let comm_of = Vec::from_iter(profile.threads.iter().map(|thread| {
        comms.number(if has(DiffKey::Comm) { printable_text(&thread.comm) } else { String::new() })
    }));

    // The weight, the last entry that added to it, and a function that it stands for.
    let mut rows = HashMap::default();
    let entries = profile.entries.iter().enumerate();
    for (position, entry) in entries.filter(|(_, entry)| entry.event == event) {
        let callers = profile.functions_of(entry).filter(|_| options.children);
        for id in [profile[entry.sampled].function].into_iter().chain(callers) {
            let row = rows.entry((code_of[id.index()], comm_of[entry.thread.index()]));
            let (weight, last, _) = row.or_insert((Weight::default(), usize::MAX, id));
            if std::mem::replace(last, position) != position {
                *weight += entry.weight;
            }
        }
    }
    for ((code, comm), (weight, _, example)) in rows {
        let key = RowKey { comm: comms.values[comm].clone(), ..codes.values[code].clone() };
        let sum = sums.entry(key).or_default();
        (sum.0[side], sum.1) = (weight, dso_of(&profile[example]));
    }
}

fn dso_of(function: &Function) -> String {
    function.dso.as_ref().map_or("[unknown]".to_owned(), |dso| printable_text(dso.short_name()))
}

/// Gives equal values one number.
#[derive(Default)]
struct Numbering<T> {
    values: Vec<T>,
    numbers: BTreeMap<T, usize>,
}

impl<T: Clone + Ord> Numbering<T> {
    fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}
