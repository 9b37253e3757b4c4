//! What the system calls of one architecture are: their numbers, arguments and constants.

mod constants;
mod signatures;
mod structures;
mod types;

use std::collections::BTreeMap;

use event_spec::system_calls;
use perf_session::Architecture;

pub(super) use self::constants::{Constant, ConstantSet};
pub(super) use self::signatures::{Argument, Count, Signature};
pub(super) use self::structures::Structure;
pub(super) use self::types::{NumberFormat, Type};

/// The system calls of one architecture.
#[derive(Debug)]
pub(super) struct Abi {
    /// Its name in the tables.
    name: &'static str,
    calls: BTreeMap<i64, &'static str>,
    signatures: BTreeMap<&'static str, Signature>,
    constants: BTreeMap<&'static str, ConstantSet>,
    structures: BTreeMap<&'static str, Structure>,
}

/// Whether a process has the machine's own system calls, or those of its 32-bit predecessor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Width {
    #[default]
    Native,
    Narrow,
}

/// The system calls of the two kinds of process that a machine can run.
#[derive(Debug)]
pub(super) struct Abis {
    native: Abi,
    narrow: Abi,
}

impl Abis {
    /// An architecture that the tables lack has calls with numbers alone.
    pub(super) fn of(architecture: Architecture) -> Self {
        let narrow = match architecture {
            Architecture::X86_64 | Architecture::X86 => Architecture::X86,
            Architecture::Arm64 | Architecture::Arm => Architecture::Arm,
            _ => Architecture::Other,
        };
        Self { native: Abi::of(architecture), narrow: Abi::of(narrow) }
    }

    pub(super) fn get(&self, width: Width) -> &Abi {
        match width {
            Width::Native => &self.native,
            Width::Narrow => &self.narrow,
        }
    }
}

impl Abi {
    fn of(architecture: Architecture) -> Self {
        let name = system_calls::table_name(architecture).unwrap_or_default();
        let mut abi = Self {
            name,
            calls: system_calls::calls_of(architecture).collect(),
            signatures: BTreeMap::new(),
            constants: constants::parse(name),
            structures: BTreeMap::new(),
        };
        structures::add_to(&mut abi);
        abi.signatures = signatures::parse(&abi);
        abi
    }

    /// Its calls' numbers and names.
    pub(super) fn calls(&self) -> impl Iterator<Item = (i64, &'static str)> {
        self.calls.iter().map(|(&number, &name)| (number, name))
    }

    pub(super) fn name_of(&self, number: i64) -> Option<&'static str> {
        self.calls.get(&number).copied()
    }

    pub(super) fn signature(&self, call: &str) -> Option<&Signature> {
        self.signatures.get(call)
    }

    /// `name` is from a [`Type`], so the tables have it.
    pub(super) fn constants(&self, name: &str) -> &ConstantSet {
        &self.constants[name]
    }

    /// Likewise.
    pub(super) fn structure(&self, name: &str) -> &Structure {
        &self.structures[name]
    }

    /// The bytes of a `long`.
    pub(super) fn word_size(&self) -> u8 {
        if matches!(self.name, "x86" | "arm") { 4 } else { 8 }
    }
}

/// The lines of a table, without comments and gaps.
fn lines_of(table: &'static str) -> impl Iterator<Item = &'static str> {
    table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests;
