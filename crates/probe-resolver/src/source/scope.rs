//! The functions, inlined copies and blocks of a unit, and which of them surround an address.

use std::ops::Range;

use super::die::Die;
use super::dwarf::{Dwarf, Unit};

/// The entries of a unit that have code, each before its descendants.
#[derive(Default)]
pub(super) struct UnitOutline {
    scopes: Vec<Scope>,
}

struct Scope {
    offset: gimli::UnitOffset,
    depth: isize,
    is_function: bool,
    entry: u64,
    ranges: Vec<Range<u64>>,
}

impl UnitOutline {
    pub(super) fn read<'a>(unit: &'a Unit<'a>) -> Self {
        let mut scopes = Vec::new();
        let mut entries = unit.raw.entries();
        while let Ok(Some(entry)) = entries.next_dfs() {
            use gimli::{DW_TAG_inlined_subroutine, DW_TAG_lexical_block, DW_TAG_subprogram};
            if [DW_TAG_subprogram, DW_TAG_inlined_subroutine, DW_TAG_lexical_block]
                .contains(&entry.tag())
            {
                let (offset, depth) = (entry.offset(), entry.depth());
                let die = Die { unit, entry: entry.clone() };
                if let Some(entry) = die.entry_address() {
                    let (is_function, ranges) = (die.is_function(), die.ranges());
                    scopes.push(Scope { offset, depth, is_function, entry, ranges });
                }
            }
        }
        Self { scopes }
    }
}

impl<'a> Unit<'a> {
    /// The scopes that hold `address`, innermost first.
    pub(super) fn scopes_at(&'a self, address: u64) -> Vec<Die<'a>> {
        // An inlined copy's entry may be an instruction that it shares with its caller.
        let holds = |scope: &&Scope| {
            scope.entry == address || scope.ranges.iter().any(|range| range.contains(&address))
        };
        let mut scopes: Vec<_> = self.outline().scopes.iter().filter(holds).collect();
        scopes.sort_by_key(|scope| std::cmp::Reverse(scope.depth));
        scopes.iter().filter_map(|scope| self.die(scope.offset)).collect()
    }

    /// The functions and inlined copies whose entries `wants` picks, each with its entry.
    pub(super) fn functions(
        &'a self,
        wants: impl Fn(u64) -> bool,
    ) -> impl Iterator<Item = (u64, Die<'a>)> {
        (self.outline().scopes.iter().filter(move |scope| scope.is_function && wants(scope.entry)))
            .filter_map(|scope| Some((scope.entry, self.die(scope.offset)?)))
    }
}

/// An instruction, seen from one of the functions that it belongs to.
#[derive(Clone)]
pub(crate) struct Site<'a> {
    pub(crate) address: u64,
    /// A function, or an inlined copy of one.
    pub(super) function: Die<'a>,
}

impl<'a> Dwarf<'a> {
    /// The instruction at `address`, in the real function that holds it.
    pub(crate) fn site_at(&'a self, address: u64) -> Option<Site<'a>> {
        Some(Site { address, function: real_function(self.unit_at(address)?, address)? })
    }
}

fn real_function<'a>(unit: &'a Unit<'a>, address: u64) -> Option<Die<'a>> {
    unit.scopes_at(address).into_iter().find(|die| die.tag() == gimli::DW_TAG_subprogram)
}

impl<'a> Site<'a> {
    pub(crate) fn function_name(&self) -> Option<&'a str> {
        self.function.name()
    }

    pub(crate) fn is_inlined(&self) -> bool {
        self.function.is_inlined()
    }

    /// Its function's mangled name, or else the plain one.
    pub(crate) fn symbol_name(&self) -> Option<&'a str> {
        self.linkage_name().or_else(|| self.function_name())
    }

    pub(crate) fn linkage_name(&self) -> Option<&'a str> {
        self.function.text(gimli::DW_AT_linkage_name)
    }

    /// Whether it may be C++, as code in a unit that link-time optimisation made may be.
    pub(crate) fn is_cpp(&self) -> bool {
        use gimli::{DW_LANG_C, DW_LANG_C11, DW_LANG_C89, DW_LANG_C99, DW_LANG_Go, DW_LANG_Rust};
        let others = [DW_LANG_C, DW_LANG_C89, DW_LANG_C99, DW_LANG_C11, DW_LANG_Go, DW_LANG_Rust];
        let language = self.function.unit.root().and_then(|root| root.value(gimli::DW_AT_language));
        !matches!(language, Some(gimli::AttributeValue::Language(code)) if others.contains(&code))
    }

    /// The first instruction of its function or inlined copy.
    pub(crate) fn entry(&self) -> Option<u64> {
        self.function.entry_address()
    }

    /// Whether the compiler said where it is entered, as GCC does. Others give only its code.
    pub(crate) fn has_stated_entry(&self) -> bool {
        self.function.entry.has_attr(gimli::DW_AT_entry_pc)
    }

    /// The code of its function or inlined copy.
    pub(crate) fn ranges(&self) -> Vec<Range<u64>> {
        self.function.ranges()
    }

    pub(crate) fn is_in_same_copy(&self, other: &Site<'_>) -> bool {
        self.function.offset() == other.function.offset()
    }

    /// The entry of the function, itself inlined or not, whose call this inlined copy stands for.
    pub(crate) fn inlined_in(&self) -> Option<Self> {
        let unit = self.function.unit;
        let scopes = &unit.outline().scopes;
        let position =
            scopes.binary_search_by_key(&self.function.entry.offset(), |scope| scope.offset);
        let position = position.ok().filter(|_| self.is_inlined())?;
        let mut depth = scopes[position].depth;
        let caller = scopes[..position].iter().rev().find(|scope| {
            let is_ancestor = scope.depth < depth;
            depth = depth.min(scope.depth);
            is_ancestor && scope.is_function
        })?;
        Some(Self { address: caller.entry, function: unit.die(caller.offset)? })
    }

    /// The real function that holds it.
    pub(super) fn frame_owner(&self) -> Option<Die<'a>> {
        if self.is_inlined() {
            real_function(self.function.unit, self.address)
        } else {
            Some(self.function.clone())
        }
    }

    /// The function's parameters and the variables of its blocks that hold the instruction. Of two
    /// with one name, the one that hides the other is given.
    pub(super) fn locals(&self) -> Vec<Die<'a>> {
        let mut locals = Vec::new();
        self.collect(&self.function, 0, &mut locals);
        locals
    }

    /// The block that declares one of those, or else the function.
    pub(super) fn scope_of(&self, variable: &Die<'_>) -> Die<'a> {
        let declares = |scope: &Die<'a>| {
            scope.children().iter().any(|child| child.offset() == variable.offset())
        };
        let mut scopes = self.function.unit.scopes_at(self.address).into_iter();
        scopes.find(declares).unwrap_or_else(|| self.function.clone())
    }

    fn collect(&self, scope: &Die<'a>, depth: usize, locals: &mut Vec<Die<'a>>) {
        const MAX_DEPTH: usize = 512;
        let children = scope.children();
        // A copy need not repeat the variables that it has no place for.
        let unplaced = scope.follow(gimli::DW_AT_abstract_origin).map(|origin| origin.children());
        for variable in unplaced.iter().flatten().chain(&children).filter(|die| die.is_variable()) {
            let Some(name) = variable.name() else { continue };
            match locals.iter_mut().find(|local| local.name() == Some(name)) {
                Some(hidden) => *hidden = variable.clone(),
                None => locals.push(variable.clone()),
            }
        }
        let blocks = children.iter().filter(|die| die.tag() == gimli::DW_TAG_lexical_block);
        for block in blocks.filter(|_| depth < MAX_DEPTH) {
            if block.ranges().iter().any(|range| range.contains(&self.address)) {
                self.collect(block, depth + 1, locals);
            }
        }
    }

    /// The variables at the top of the function's unit and of its namespaces.
    pub(super) fn globals(&self) -> Vec<Die<'a>> {
        // Link-time optimisation puts the code in another unit than the declarations.
        let declaring = self.function.holder(gimli::DW_AT_name).map(|die| die.unit);
        let declaring = declaring.filter(|&unit| !std::ptr::eq(unit, self.function.unit));
        let units = declaring.into_iter().chain([self.function.unit]);
        let mut pending: Vec<_> = units.filter_map(Unit::root).collect();
        let mut globals = Vec::new();
        while let Some(scope) = pending.pop() {
            for child in scope.children() {
                match child.tag() {
                    gimli::DW_TAG_variable => globals.push(child),
                    gimli::DW_TAG_namespace => pending.push(child),
                    _ => {}
                }
            }
        }
        // A definition has the location that its declaration lacks.
        globals.sort_by_key(|die| !die.entry.has_attr(gimli::DW_AT_location));
        globals
    }

    /// Unoptimised code keeps each variable in one place in memory.
    pub(super) fn is_optimised(&self) -> bool {
        self.locals().iter().any(super::location::moves_or_is_in_register)
    }

    /// From a function's entry, where its body starts if it was not optimised. Then its
    /// variables are described only as they are once the prologue has stored them in the frame.
    pub(crate) fn after_prologue(&self) -> Option<u64> {
        let has_frame =
            self.locals().iter().any(|local| local.entry.has_attr(gimli::DW_AT_location));
        if self.is_inlined() || self.is_optimised() || !has_frame {
            return None;
        }
        let end = self.function.ranges().first()?.end;
        let rows = self.function.unit.lines().rows();
        let rows = &rows[rows.partition_point(|row| row.address.0 < self.address)..];
        let rows = rows.iter().take_while(|row| row.address.0 < end);
        // GCC marks no end, but starts a second row there.
        let second = || rows.clone().find(|row| row.address.0 > self.address);
        Some(rows.clone().find(|row| row.ends_prologue).or_else(second)?.address.0)
    }
}
