//! What a profile can tell samples apart by, besides their thread and their stack.

use std::io::Write;
use std::sync::Arc;

use perfdata_format::Branch;

use super::trace_field::TraceField;
use super::worker::RowWriter;
use super::{Entry, PlaceId, Profile};
use crate::Sample;

/// What a profile counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    /// Samples, each with its period.
    #[default]
    Samples,
    /// Samples, each with its weight, which for a memory access is its latency.
    Accesses,
    /// The branches that samples hold, each with a period of 1 and its target as its place.
    Branches,
    /// Samples, each with its branches in place of its stack.
    Histories,
}

/// Something that a sample, or one of its branches, has a value for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The first part of its weight.
    Weight,
    /// The second, which is its instruction's latency.
    InstructionLatency,
    /// The third, whose meaning depends on the architecture.
    StageCycles,
    /// The flags of its memory transaction.
    Transaction,
    /// Its instruction's address.
    Address,
    /// The size of its function.
    SymbolSize,
    /// The size of its mapping.
    MappingSize,
    /// The size of its instruction's page.
    CodePageSize,
    /// The size of its data's page.
    DataPageSize,
    /// Its `data_src`.
    DataSource,
    /// Its data, as text such as `table+0x8`, or else as an address.
    Data,
    /// The same for the start of the cache line, whose size is given, that holds its data.
    CacheLine(u64),
    /// The name of the mapping that holds its data.
    DataObject,
    /// Its data's physical address.
    PhysicalAddress,
    /// A field of its tracepoint, as text.
    Field(TraceField),
    /// The place of the branch instruction.
    BranchSource,
    /// The place where the branch before it arrived, if that is known.
    BlockStart,
    /// Whether the branch was mispredicted, if that is known.
    Mispredicted,
    /// Whether it was in a memory transaction.
    InTransaction,
    /// Whether it aborted one.
    Abort,
    /// The cycles since the branch before it, if they are known.
    Cycles,
}

/// The value of an [`Aspect`]. While a profile grows, a text stands as its number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AspectValue<Text = Arc<[u8]>> {
    /// It has none.
    Absent,
    /// A number, or 0 or 1 for no or yes.
    Number(u64),
    /// A place in code.
    Place(PlaceId),
    /// Any bytes.
    Text(Text),
}

/// A branch, with its ends resolved.
pub(super) struct PlacedBranch {
    pub(super) branch: Branch,
    pub(super) source: PlaceId,
    pub(super) block_start: Option<PlaceId>,
}

impl<Text> AspectValue<Text> {
    /// The number, if it is one.
    pub fn number(&self) -> Option<u64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    /// The place, if it is one.
    pub fn place(&self) -> Option<PlaceId> {
        if let Self::Place(place) = *self { Some(place) } else { None }
    }
}

impl Profile {
    /// An entry's value for an aspect. It is absent unless the options asked for that aspect.
    #[doc(hidden)]
    pub fn aspect(&self, entry: &Entry, aspect: &Aspect) -> &AspectValue {
        let position = self.aspects.iter().position(|other| other == aspect);
        position.map_or(&AspectValue::Absent, |at| &self.aspect_values[entry.aspects as usize][at])
    }
}

impl RowWriter<'_> {
    pub(super) fn aspect_value(
        &mut self,
        aspect: &Aspect,
        sample: &Sample<'_>,
        placed: Option<&PlacedBranch>,
    ) -> AspectValue<u32> {
        let number = |number: Option<u64>| number.map_or(AspectValue::Absent, AspectValue::Number);
        let place = |place: Option<PlaceId>| place.map_or(AspectValue::Absent, AspectValue::Place);
        let text = |text: Option<u32>| text.map_or(AspectValue::Absent, AspectValue::Text);
        let (fields, branch) = (sample.fields, placed.map(|placed| placed.branch));
        let data_address = fields.addr.unwrap_or(0);
        let code = || sample.locate(sample.ip());
        match aspect {
            Aspect::Weight => number(fields.weight.map(|weight| weight.value)),
            Aspect::InstructionLatency => number(fields.weight.map(|weight| weight.var2.into())),
            Aspect::StageCycles => number(fields.weight.map(|weight| weight.var3.into())),
            Aspect::Transaction => number(fields.transaction),
            Aspect::Address => number(fields.ip),
            Aspect::SymbolSize => number(code().and_then(|code| Some(code.symbol()?.size))),
            Aspect::MappingSize => {
                number(code().map(|code| code.mapping().0).map(|range| range.end - range.start))
            }
            Aspect::CodePageSize => number(fields.code_page_size),
            Aspect::DataPageSize => number(fields.data_page_size),
            Aspect::DataSource => number(fields.data_src),
            Aspect::PhysicalAddress => number(fields.phys_addr),
            Aspect::Data => self.data(sample, data_address, 1),
            Aspect::CacheLine(size) => self.data(sample, data_address, *size),
            Aspect::DataObject => text(self.text(|text| {
                let location = sample.locate(sample.frame_at(data_address));
                location.map(|location| text.extend(location.dso().short_name())).is_some()
            })),
            Aspect::Field(field) => text(self.text(|text| field.write(sample, text))),
            Aspect::BranchSource => place(placed.map(|placed| placed.source)),
            Aspect::BlockStart => place(placed.and_then(|placed| placed.block_start)),
            Aspect::Mispredicted => {
                let known = branch.filter(|branch| branch.predicted || branch.mispredicted);
                number(known.map(|branch| branch.mispredicted.into()))
            }
            Aspect::InTransaction => number(branch.map(|branch| branch.in_transaction.into())),
            Aspect::Abort => number(branch.map(|branch| branch.abort.into())),
            Aspect::Cycles => {
                number(branch.map(|branch| branch.cycles.into()).filter(|&cycles| cycles > 0))
            }
        }
    }

    /// Names the start of the `alignment` bytes that hold `address`.
    fn data(&mut self, sample: &Sample<'_>, address: u64, alignment: u64) -> AspectValue<u32> {
        let address = address - address % alignment.max(1);
        let frame = sample.frame_at(address);
        let variable = sample.locate(frame).and_then(|location| location.symbol());
        let name = variable.filter(|variable| !variable.is_unnamed).and_then(|variable| {
            self.text(|text| {
                text.extend(variable.name);
                write!(text, "+{:#x}", address.wrapping_sub(variable.start.0)).is_ok()
            })
        });
        name.map_or(AspectValue::Number(address), AspectValue::Text)
    }
}
