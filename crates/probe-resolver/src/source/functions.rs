//! Finds the copies of a function by its name, in one quick pass over all entries.

use std::collections::HashSet;

use gimli::{AttributeValue, UnitHeader};

use super::die::MAX_HOPS;
use super::dwarf::{Dwarf, Reader, tolerate};
use super::scope::Site;

/// What DWARF calls a function.
pub(crate) struct FunctionName<'a> {
    /// The namespaces and types around it, outermost first.
    pub(crate) scopes: &'a [&'a str],
    pub(crate) name: &'a str,
    pub(crate) linkage_name: Option<&'a str>,
}

/// Entries are named by their offsets in `.debug_info`.
#[derive(Default)]
struct FunctionSearch {
    wanted: HashSet<usize>,
    /// Each entry that is a copy or the definition of another, and that other.
    origins: Vec<(usize, usize)>,
}

impl<'a> Dwarf<'a> {
    /// The entries of the functions that `wants` picks, with their clones and inlined copies.
    pub(crate) fn functions(&'a self, wants: &dyn Fn(&FunctionName<'_>) -> bool) -> Vec<Site<'a>> {
        let mut search = FunctionSearch::default();
        for header in &self.headers {
            tolerate(self.search_unit(*header, wants, &mut search));
        }
        let FunctionSearch { mut wanted, origins } = search;
        for _ in 0..MAX_HOPS {
            let known = wanted.len();
            for (copy, origin) in &origins {
                if wanted.contains(origin) {
                    wanted.insert(*copy);
                }
            }
            if wanted.len() == known {
                break;
            }
        }
        let mut offsets: Vec<_> = wanted.into_iter().collect();
        offsets.sort_unstable();
        let mut sites: Vec<_> = (offsets.into_iter().filter_map(|offset| self.die(offset)))
            .filter_map(|function| Some(Site { address: function.entry_address()?, function }))
            .collect();
        sites.sort_by_key(|site| site.address);
        sites.dedup_by_key(|site| site.address);
        sites
    }

    fn search_unit(
        &self,
        header: UnitHeader<Reader<'a>>,
        wants: &dyn Fn(&FunctionName<'_>) -> bool,
        search: &mut FunctionSearch,
    ) -> gimli::Result<()> {
        // Not kept: most units hold nothing that is wanted.
        let unit = self.sections.unit(header)?;
        let start = header.offset().0;
        let text = |value| self.sections.attr_string(&unit, value).ok()?.to_string().ok();
        let (mut scopes, mut scope_depths) = (Vec::new(), Vec::new());
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (offset, depth) = (start + entries.next_offset().0, entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            while scope_depths.pop_if(|outer| *outer >= depth).is_some() {
                scopes.pop();
            }
            let is_scope = match abbreviation.tag() {
                gimli::DW_TAG_subprogram | gimli::DW_TAG_inlined_subroutine => false,
                gimli::DW_TAG_namespace
                | gimli::DW_TAG_class_type
                | gimli::DW_TAG_structure_type
                | gimli::DW_TAG_union_type
                | gimli::DW_TAG_enumeration_type => true,
                _ => {
                    entries.skip_attributes(abbreviation.attributes())?;
                    continue;
                }
            };
            let (mut name, mut linkage_name) = (None, None);
            for specification in abbreviation.attributes() {
                let attribute = entries.read_attribute(*specification)?;
                match (attribute.name(), attribute.raw_value()) {
                    (gimli::DW_AT_name, value) => name = text(value),
                    (gimli::DW_AT_linkage_name | gimli::DW_AT_MIPS_linkage_name, value) => {
                        linkage_name = text(value);
                    }
                    (gimli::DW_AT_abstract_origin | gimli::DW_AT_specification, value) => {
                        search.origins.extend(match value {
                            AttributeValue::UnitRef(target) => {
                                Some((offset, start.wrapping_add(target.0)))
                            }
                            AttributeValue::DebugInfoRef(target) => Some((offset, target.0)),
                            _ => None,
                        });
                    }
                    _ => {}
                }
            }
            let Some(name) = name.or(linkage_name) else { continue };
            if is_scope {
                scopes.push(name);
                scope_depths.push(depth);
            } else if wants(&FunctionName { scopes: &scopes, name, linkage_name }) {
                search.wanted.insert(offset);
            }
        }
        Ok(())
    }
}

impl Site<'_> {
    /// Whether this is the later part of a function that GCC split in two and then inlined again.
    /// It is described as a call that the function makes to itself, on its own first line.
    pub(crate) fn is_split_off(&self) -> bool {
        let called_at = self.function.called_at();
        let column = |name| self.function.holder(name)?.number(name);
        called_at.is_some()
            && called_at == self.function.declared_at()
            && column(gimli::DW_AT_call_column).is_some()
            && column(gimli::DW_AT_call_column) == column(gimli::DW_AT_decl_column)
    }

    /// Whether its function is declared in a file that `file` names.
    pub(crate) fn is_in_file(&self, file: &str) -> bool {
        self.function.declared_at().is_some_and(|(path, _)| super::lines::names_file(file, path))
    }
}
