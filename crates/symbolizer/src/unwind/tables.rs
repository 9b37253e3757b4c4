//! Reads rules from `.eh_frame` and `.debug_frame`.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use code_image::{DebugSection, Image, LinkAddr};
use gimli::{
    BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EndianSlice, RegisterRule,
    RunTimeEndian, UnwindContext, UnwindExpression, UnwindSection,
};

use super::StackEnd;
use super::arch::Layout;
use super::rule::{Cfa, Recovery, Rule, Source};

type Reader<'a> = EndianSlice<'a, RunTimeEndian>;

/// The unwind tables of one module. Each is indexed by the first lookup that reaches it.
pub(crate) struct Tables {
    id: u64,
    image: Arc<Image>,
    /// In the order to try.
    tables: Vec<Table>,
}

struct Table {
    image: Arc<Image>,
    kind: Kind,
    index: OnceLock<Index>,
}

#[derive(Clone, Copy)]
enum Kind {
    EhFrame,
    DebugFrame,
}

/// Made here rather than taken from `.eh_frame_hdr`, which static programs and `.debug_frame` lack.
#[derive(Default)]
struct Index {
    /// The code that each entry covers, and its offset in the section, by address.
    entries: Vec<(Range<u64>, usize)>,
    is_damaged: bool,
}

impl Tables {
    pub(crate) fn new(image: &Arc<Image>, debug_file: Option<&Arc<Image>>) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let tables = [(image, Kind::EhFrame), (image, Kind::DebugFrame)]
            .into_iter()
            .chain(debug_file.map(|debug_file| (debug_file, Kind::DebugFrame)))
            .map(|(image, kind)| Table { image: Arc::clone(image), kind, index: OnceLock::new() })
            .collect();
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), image: Arc::clone(image), tables }
    }

    /// Tells these tables from all others, even from ones that were dropped.
    pub(super) fn id(&self) -> u64 {
        self.id
    }

    pub(super) fn image(&self) -> &Image {
        &self.image
    }

    pub(super) fn rule(&self, layout: &Layout, address: LinkAddr) -> Result<Rule, StackEnd> {
        let mut end = StackEnd::NoUnwindTable;
        for table in &self.tables {
            match table.rule(layout, address.0) {
                Ok(rule) => return Ok(rule),
                Err(StackEnd::NoUnwindTable) => {}
                Err(other) => end = other,
            }
        }
        Err(end)
    }
}

impl Table {
    fn rule(&self, layout: &Layout, address: u64) -> Result<Rule, StackEnd> {
        let name = match self.kind {
            Kind::EhFrame => ".eh_frame",
            Kind::DebugFrame => ".debug_frame",
        };
        let section = self.image.debug_section(name).map_err(|_| StackEnd::Damaged)?;
        let bases = BaseAddresses::default().set_eh_frame(section.address);
        match self.kind {
            Kind::EhFrame => self.rule_in(&eh_frame(section, layout), &bases, layout, address),
            Kind::DebugFrame => {
                let mut section = DebugFrame::new(section.bytes, endian_of(section));
                section.set_address_size(8);
                section.set_vendor(layout.vendor);
                self.rule_in(&section, &bases, layout, address)
            }
        }
    }

    fn rule_in<'a, S: UnwindSection<Reader<'a>>>(
        &self,
        section: &S,
        bases: &BaseAddresses,
        layout: &Layout,
        address: u64,
    ) -> Result<Rule, StackEnd> {
        let index = self.index.get_or_init(|| {
            let index = Index::new(section, bases);
            self.image.release_pages_if_large();
            index
        });
        let offset = index.find(address)?;
        rule_of_entry(section, bases, offset, layout, address)
    }
}

/// The rule at `offset` in a function that has a table to itself, as in a jitdump. Runtimes differ on
/// where they take that table to lie, so the address that it states counts for nothing.
pub(super) fn rule_of_function(
    table: DebugSection<'_>,
    layout: &Layout,
    offset: u64,
) -> Result<Rule, StackEnd> {
    const ANY_PLACE: u64 = 1 << 40;
    let (section, bases) =
        (eh_frame(table, layout), BaseAddresses::default().set_eh_frame(ANY_PLACE));
    let index = Index::new(&section, &bases);
    let (code, entry) = index.entries.first().ok_or(StackEnd::NoUnwindTable)?;
    rule_of_entry(&section, &bases, *entry, layout, code.start.wrapping_add(offset))
}

fn eh_frame<'a>(section: DebugSection<'a>, layout: &Layout) -> EhFrame<Reader<'a>> {
    let mut table = EhFrame::new(section.bytes, endian_of(section));
    table.set_address_size(8);
    table.set_vendor(layout.vendor);
    table
}

fn endian_of(section: DebugSection<'_>) -> RunTimeEndian {
    if section.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little }
}

fn rule_of_entry<'a, S: UnwindSection<Reader<'a>>>(
    section: &S,
    bases: &BaseAddresses,
    offset: usize,
    layout: &Layout,
    address: u64,
) -> Result<Rule, StackEnd> {
    let damaged = |_| StackEnd::Damaged;
    let entry =
        section.fde_from_offset(bases, offset.into(), S::cie_from_offset).map_err(damaged)?;
    let mut context = UnwindContext::new();
    let row =
        entry.unwind_info_for_address(section, bases, &mut context, address).map_err(damaged)?;

    let slot = |register| layout.slot(register).ok_or(StackEnd::NoUnwindTable);
    let code = |expression: &UnwindExpression<usize>| {
        expression.get(section).map(|code| Box::from(code.0.slice())).map_err(damaged)
    };
    let recovery = |register, rule: &RegisterRule<usize>| {
        Ok(match rule {
            RegisterRule::Undefined => Recovery::Undefined,
            RegisterRule::SameValue => Recovery::In(slot(register)?),
            RegisterRule::Offset(offset) => Recovery::At(*offset),
            RegisterRule::ValOffset(offset) => Recovery::Is(*offset),
            RegisterRule::Register(other) => Recovery::In(slot(*other)?),
            RegisterRule::Expression(expression) => Recovery::AtExpression(code(expression)?),
            RegisterRule::ValExpression(value) => Recovery::IsExpression(code(value)?),
            _ => return Err(StackEnd::NoUnwindTable),
        })
    };

    let column = entry.cie().return_address_register();
    let saved = row.registers().filter(|(register, _)| *register != column);
    let saved = saved.filter_map(|(register, rule)| {
        Some((slot(*register).ok()?, recovery(*register, rule).unwrap_or(Recovery::Undefined)))
    });
    let return_address = row.register(column).unwrap_or(RegisterRule::SameValue);
    Ok(Rule {
        source: if entry.is_signal_trampoline() { Source::Signal } else { Source::Call },
        cfa: match row.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                Cfa::Register(slot(*register)?, *offset)
            }
            CfaRule::Expression(expression) => Cfa::Expression(code(expression)?),
        },
        return_address: recovery(column, &return_address)?,
        saved: saved.collect(),
    })
}

impl Index {
    fn new<'a, S: UnwindSection<Reader<'a>>>(section: &S, bases: &BaseAddresses) -> Self {
        let mut index = Self::default();
        let mut entries = section.entries(bases);
        while let Some(entry) = entries.next().transpose() {
            let entry = match entry {
                Ok(CieOrFde::Cie(_)) => continue,
                Ok(CieOrFde::Fde(partial)) => partial.parse(S::cie_from_offset),
                Err(error) => Err(error),
            };
            match entry {
                // Linkers leave the entries of dropped functions at address 0.
                Ok(entry) if entry.initial_address() == 0 || entry.len() == 0 => {}
                Ok(entry) => index
                    .entries
                    .push((entry.initial_address()..entry.end_address(), entry.offset())),
                Err(_) => index.is_damaged = true,
            }
        }
        index.entries.sort_by_key(|(code, _)| code.start);
        index
    }

    fn find(&self, address: u64) -> Result<usize, StackEnd> {
        let after = self.entries.partition_point(|(code, _)| code.start <= address);
        match self.entries[..after].last() {
            Some((code, offset)) if code.contains(&address) => Ok(*offset),
            _ if self.is_damaged => Err(StackEnd::Damaged),
            _ => Err(StackEnd::NoUnwindTable),
        }
    }
}
