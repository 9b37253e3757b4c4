//! One track's tables of stacks, frames, functions and strings.

use std::hash::Hash;
use std::io::{self, Write};
use std::iter::repeat_n;

use foldhash::HashMap;
use perf_session::{FunctionId, Profile};
use serde_json::Value;

use super::json::Object;
use super::names::Names;
use crate::frame_kind::{FrameKind, cut_frame};

/// Stands for the stack that has no frames.
const NO_STACK: u32 = u32::MAX;

pub(super) struct TrackStacks<'n> {
    pub(super) names: &'n Names,
    /// By the position of an entry in the profile.
    of_entries: HashMap<usize, u32>,
    /// Each is a shorter stack and one more frame.
    stacks: Table<(u32, u32)>,
    /// Each is a function and its kind.
    frames: Table<(u32, FrameKind)>,
    /// The first of these are the functions' names, so a function's number is its string's.
    strings: Table<String>,
    function_count: usize,
}

/// Numbers values in order of first use.
struct Table<T> {
    values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<'n> TrackStacks<'n> {
    pub(super) fn new(profile: &Profile, entries: &[usize], names: &'n Names) -> Self {
        let (mut stacks, mut frames, mut strings) = (Table::new(), Table::new(), Table::new());
        let mut frame = |name: &str, kind| frames.number((strings.number(name.to_owned()), kind));
        let mut of_functions = HashMap::<FunctionId, u32>::default();
        let mut of_entries = HashMap::default();
        for &position in entries {
            let entry = &profile.entries[position];
            let cut = cut_frame(entry.stack_end).map(|name| frame(&name, FrameKind::Cut));
            let mut stack = cut.map_or(NO_STACK, |cut| stacks.number((NO_STACK, cut)));
            for function in profile.functions_of(entry).rev() {
                let (name, kind) = names.of(function);
                let callee = *of_functions.entry(function).or_insert_with(|| frame(name, kind));
                stack = stacks.number((stack, callee));
            }
            of_entries.insert(position, stack);
        }
        Self { names, of_entries, stacks, frames, function_count: strings.values.len(), strings }
    }

    pub(super) fn of_entry(&self, position: usize) -> Option<u32> {
        self.of_entries.get(&position).copied().filter(|&stack| stack != NO_STACK)
    }

    pub(super) fn string(&mut self, text: &str) -> u32 {
        self.strings.number(text.to_owned())
    }

    pub(super) fn write_tables(&self, thread: &mut Object<'_, impl Write>) -> io::Result<()> {
        let stacks = &self.stacks.values;
        let mut table = Object::open(thread.key("stackTable")?)?;
        table.value("length", &stacks.len())?;
        table.array("prefix", stacks.iter().map(|&(it, _)| (it != NO_STACK).then_some(it)))?;
        table.array("frame", stacks.iter().map(|&(_, frame)| frame))?;
        table.close()?;

        let frames = &self.frames.values;
        let mut table = Object::open(thread.key("frameTable")?)?;
        table.value("length", &frames.len())?;
        table.array("func", frames.iter().map(|&(function, _)| function))?;
        table.array("category", frames.iter().map(|&(_, kind)| self.names.category_of(kind)))?;
        let mut fill = |keys, value| fill_columns(&mut table, keys, frames.len(), &value);
        fill(&["address"], Value::from(-1))?;
        fill(&["inlineDepth", "subcategory", "innerWindowID"], Value::from(0))?;
        fill(&["nativeSymbol", "line", "column"], Value::Null)?;
        table.close()?;

        let mut table = Object::open(thread.key("funcTable")?)?;
        table.value("length", &self.function_count)?;
        table.array("name", 0..self.function_count)?;
        let mut fill = |keys, value| fill_columns(&mut table, keys, self.function_count, &value);
        fill(&["resource"], Value::from(-1))?;
        fill(&["isJS", "relevantForJS"], Value::from(false))?;
        fill(&["fileName", "lineNumber", "columnNumber"], Value::Null)?;
        table.close()?;

        thread.value("stringArray", &self.strings.values)
    }
}

/// Writes the columns that the format demands and that we have no use for.
fn fill_columns(
    table: &mut Object<'_, impl Write>,
    keys: &[&str],
    length: usize,
    value: &Value,
) -> io::Result<()> {
    keys.iter().try_for_each(|key| table.array(key, repeat_n(value, length)))
}

impl<T: Clone + Eq + Hash> Table<T> {
    fn new() -> Self {
        Self { values: Vec::new(), numbers: HashMap::default() }
    }

    fn number(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }
}
