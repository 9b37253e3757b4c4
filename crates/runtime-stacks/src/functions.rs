//! Gives addresses to the functions that have none, the same in every process.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use perfdata_format::{Language, RuntimeFunction};
use symbolizer::{RUNTIME_FUNCTION_SIZE, RUNTIME_LINE_SIZE};

use crate::runtime::lock;

/// No architecture maps anything here.
const FIRST_ADDRESS: u64 = 1 << 60;
/// With these, the name of a function's mapping is no longer than a path may be.
const LONGEST_NAME: usize = 1024;
const LONGEST_FILE: usize = 2048;

/// The number of a function of a runtime.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FunctionId(u32);

impl FunctionId {
    /// The function that a frame at `address` may stand for.
    pub fn at(address: u64) -> Option<Self> {
        let number = address.checked_sub(FIRST_ADDRESS)? / RUNTIME_FUNCTION_SIZE;
        number.try_into().ok().map(Self)
    }

    /// Its first address.
    pub fn start(self) -> u64 {
        FIRST_ADDRESS + u64::from(self.0) * RUNTIME_FUNCTION_SIZE
    }

    /// A line of zero is one that is not known.
    pub(crate) fn address_of_line(self, line: u32) -> u64 {
        let offset = Some(u64::from(line) * RUNTIME_LINE_SIZE);
        self.start() + offset.filter(|&offset| offset < RUNTIME_FUNCTION_SIZE).unwrap_or(0) + 1
    }
}

#[derive(Default)]
pub(crate) struct Functions(Mutex<Table>);

#[derive(Default)]
struct Table {
    numbers: HashMap<Arc<RuntimeFunction>, FunctionId>,
    functions: Vec<Arc<RuntimeFunction>>,
}

impl Functions {
    pub(crate) fn add(
        &self,
        language: Language,
        name: &str,
        file: &str,
        start_line: u32,
    ) -> FunctionId {
        let fitted = |text: &str, longest| {
            text[..text.floor_char_boundary(longest)].replace('\0', "\u{fffd}")
        };
        let (name, file) = (fitted(name, LONGEST_NAME), fitted(file, LONGEST_FILE));
        let function = Arc::new(RuntimeFunction { language, name, file, start_line });
        let Table { numbers, functions } = &mut *lock(&self.0);
        *numbers.entry(function).or_insert_with_key(|function| {
            functions.push(Arc::clone(function));
            FunctionId(functions.len() as u32 - 1)
        })
    }

    pub(crate) fn count(&self) -> usize {
        lock(&self.0).functions.len()
    }

    pub(crate) fn get(&self, id: FunctionId) -> Option<Arc<RuntimeFunction>> {
        lock(&self.0).functions.get(id.0 as usize).cloned()
    }
}
