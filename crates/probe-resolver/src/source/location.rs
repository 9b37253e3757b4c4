//! Where a variable is at one instruction, in terms that the kernel's probes can fetch.

use std::ops::Range;

use gimli::{AttributeValue, CfaRule, Expression, Operation, UnwindSection};

use super::die::Die;
use super::dwarf::{Dwarf, Reader, reader};
use super::scope::Site;

/// A number that the kernel can get, to which a constant is added.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    pub(super) base: Base,
    pub(super) offset: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Base {
    Zero,
    /// By its DWARF number.
    Register(u16),
    /// A link address, which moves with the file.
    Static(u64),
    /// The word at an address.
    Load(Box<Term>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Location {
    /// In memory at this address.
    Memory(Term),
    /// Not in memory; this is the value itself.
    Value(Term),
    /// Spread over several places, each with its size in bytes.
    Pieces(Vec<(u64, Result<Location, Unavailable>)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unavailable {
    OptimisedOut,
    /// A debugger could work it out, but a probe only loads and adds offsets.
    Computed,
    ThreadLocal,
    /// In a register that the kernel does not save for probes.
    Register,
}

impl Term {
    pub(super) fn new(base: Base) -> Self {
        Self { base, offset: 0 }
    }

    pub(super) fn plus(self, offset: i64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }

    pub(super) fn load(self) -> Self {
        Self::new(Base::Load(Box::new(self)))
    }
}

/// More operations than any expression has that the kernel could follow.
const MAX_OPERATIONS: usize = 256;

/// Evaluates locations at one instruction.
pub(super) struct Locator<'s, 'a> {
    pub(super) site: &'s Site<'a>,
    /// Whether no argument register can have changed since the call.
    pub(super) is_at_entry: bool,
}

impl<'a> Locator<'_, 'a> {
    pub(super) fn locate(&self, variable: &Die<'a>) -> Result<Location, Unavailable> {
        if let Some(holder) = variable.holder(gimli::DW_AT_location) {
            return self.evaluate(&holder, gimli::DW_AT_location);
        }
        let holder = variable.holder(gimli::DW_AT_const_value).ok_or(Unavailable::OptimisedOut)?;
        let value = match holder.value(gimli::DW_AT_const_value) {
            Some(AttributeValue::Sdata(value)) => value,
            value => {
                value.and_then(|value| value.udata_value()).ok_or(Unavailable::Computed)? as i64
            }
        };
        Ok(Location::Value(Term::new(Base::Zero).plus(value)))
    }

    fn evaluate(&self, die: &Die<'a>, name: gimli::DwAt) -> Result<Location, Unavailable> {
        let (_, expression) = (expressions(die, name).into_iter())
            .find(|(range, _)| range.contains(&self.site.address))
            .ok_or(Unavailable::OptimisedOut)?;
        let mut operations = expression.operations(die.unit.raw.encoding());
        let (mut pieces, mut state) = (Vec::new(), Err(Unavailable::OptimisedOut));
        for _ in 0..MAX_OPERATIONS {
            match operations.next().map_err(|_| Unavailable::Computed)? {
                None if pieces.is_empty() => return state.and_then(finish),
                None => return Ok(Location::Pieces(pieces)),
                Some(Operation::Piece { size_in_bits, bit_offset }) => {
                    if size_in_bits % 8 != 0 || bit_offset.is_some_and(|offset| offset != 0) {
                        break;
                    }
                    let piece = std::mem::replace(&mut state, Err(Unavailable::OptimisedOut));
                    pieces.push((size_in_bits / 8, piece.and_then(finish)));
                }
                Some(Operation::TLS) => return Err(Unavailable::ThreadLocal),
                // The frame base cannot depend on itself.
                Some(Operation::FrameOffset { .. }) if name == gimli::DW_AT_frame_base => break,
                Some(operation) => {
                    state = match state {
                        Err(Unavailable::OptimisedOut) => Ok(Stack::default()),
                        state => state,
                    }
                    .and_then(|stack| self.step(die, stack, operation));
                }
            }
        }
        Err(Unavailable::Computed)
    }

    fn step(
        &self,
        die: &Die<'a>,
        mut stack: Stack,
        operation: Operation<Reader<'a>>,
    ) -> Result<Stack, Unavailable> {
        let (dwarf, unit) = (die.unit.dwarf, &die.unit.raw);
        let register = |register: gimli::Register| Term::new(Base::Register(register.0));
        let constant = |value| Term::new(Base::Zero).plus(value);
        let mut pop = || stack.terms.pop().ok_or(Unavailable::Computed);
        let term = match operation {
            Operation::Register { register: number } => {
                stack.is_value = true;
                register(number)
            }
            Operation::StackValue => {
                stack.is_value = true;
                pop()?
            }
            Operation::RegisterOffset { register: number, offset, .. } => {
                register(number).plus(offset)
            }
            Operation::FrameOffset { offset } => self.frame_base()?.plus(offset),
            Operation::CallFrameCFA => {
                frame_address(dwarf, self.site.address).ok_or(Unavailable::Computed)?
            }
            Operation::Address { address } => Term::new(Base::Static(address)),
            Operation::AddressIndex { index } => Term::new(Base::Static(
                dwarf.sections.address(unit, index).map_err(|_| Unavailable::Computed)?,
            )),
            Operation::UnsignedConstant { value } => constant(value as i64),
            Operation::SignedConstant { value } => constant(value),
            Operation::PlusConstant { value } => pop()?.plus(value as i64),
            Operation::Plus | Operation::Minus => match (pop()?, pop()?) {
                (Term { base: Base::Zero, offset }, left) => {
                    left.plus(if operation == Operation::Plus {
                        offset
                    } else {
                        offset.wrapping_neg()
                    })
                }
                _ => return Err(Unavailable::Computed),
            },
            Operation::Deref { size, space: false, .. } if size == unit.header.address_size() => {
                pop()?.load()
            }
            Operation::EntryValue { expression } if self.is_at_entry => {
                match Expression(expression).operations(unit.encoding()).next() {
                    Ok(Some(Operation::Register { register: number })) => register(number),
                    _ => return Err(Unavailable::Computed),
                }
            }
            Operation::EntryValue { .. } | Operation::ImplicitPointer { .. } => {
                stack.is_lost = true;
                constant(0)
            }
            Operation::Nop | Operation::Uninitialized => return Ok(stack),
            _ => return Err(Unavailable::Computed),
        };
        stack.terms.push(term);
        Ok(stack)
    }

    fn frame_base(&self) -> Result<Term, Unavailable> {
        let function = self.site.frame_owner().ok_or(Unavailable::Computed)?;
        match self.evaluate(&function, gimli::DW_AT_frame_base)? {
            Location::Memory(term) | Location::Value(term) => Ok(term),
            Location::Pieces(_) => Err(Unavailable::Computed),
        }
    }
}

#[derive(Default)]
struct Stack {
    terms: Vec<Term>,
    is_value: bool,
    /// It depends on something that no longer exists, or never did.
    is_lost: bool,
}

fn finish(mut stack: Stack) -> Result<Location, Unavailable> {
    let term = stack.terms.pop().filter(|_| !stack.is_lost).ok_or(Unavailable::OptimisedOut)?;
    Ok(if stack.is_value { Location::Value(term) } else { Location::Memory(term) })
}

/// Each location that an attribute gives, with the code for which it holds.
pub(super) fn expressions<'a>(
    die: &Die<'a>,
    name: gimli::DwAt,
) -> Vec<(Range<u64>, Expression<Reader<'a>>)> {
    let Some(value) = die.value(name) else { return Vec::new() };
    if let Some(expression) = value.exprloc_value() {
        return vec![(0..u64::MAX, expression)];
    }
    let Ok(Some(mut list)) = die.unit.dwarf.sections.attr_locations(&die.unit.raw, value) else {
        return Vec::new();
    };
    let entries = std::iter::from_fn(|| list.next().ok()?);
    entries.map(|entry| (entry.range.begin..entry.range.end, entry.data)).collect()
}

pub(super) fn moves_or_is_in_register(variable: &Die<'_>) -> bool {
    variable.value(gimli::DW_AT_location).is_some_and(|value| {
        value.exprloc_value().is_none_or(|expression| {
            let first = expression.operations(variable.unit.raw.encoding()).next();
            matches!(first, Ok(Some(Operation::Register { .. })))
        })
    })
}

/// The canonical frame address at an instruction, from the unwind tables.
fn frame_address(dwarf: &Dwarf<'_>, address: u64) -> Option<Term> {
    let address_size = if dwarf.image.is_64_bit() { 8 } else { 4 };
    let from_eh_frame = || {
        let section = dwarf.image.debug_section(".eh_frame").ok()?;
        let mut table = gimli::EhFrame::from(reader(section));
        table.set_address_size(address_size);
        // Only arm64 and SPARC use the one instruction whose meaning this settles.
        table.set_vendor(gimli::Vendor::AArch64);
        frame_rule(&table, &gimli::BaseAddresses::default().set_eh_frame(section.address), address)
    };
    let from_debug_frame = || {
        let section = dwarf.debug_file.debug_section(".debug_frame").ok()?;
        let mut table = gimli::DebugFrame::from(reader(section));
        table.set_address_size(address_size);
        table.set_vendor(gimli::Vendor::AArch64);
        frame_rule(&table, &gimli::BaseAddresses::default(), address)
    };
    from_eh_frame().or_else(from_debug_frame)
}

fn frame_rule<'a, Table: UnwindSection<Reader<'a>>>(
    table: &Table,
    bases: &gimli::BaseAddresses,
    address: u64,
) -> Option<Term> {
    let mut context = gimli::UnwindContext::new();
    let row = table.unwind_info_for_address(bases, &mut context, address, Table::cie_from_offset);
    match *row.ok()?.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => {
            Some(Term::new(Base::Register(register.0)).plus(offset))
        }
        CfaRule::Expression(_) => None,
    }
}
