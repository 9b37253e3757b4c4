//! The kernel's list of its own symbols.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::table::{Binding, Entry, Kind, TableBuilder};
use crate::text::{lines, split_hex};
use crate::{Error, LinkAddr, NameStyle, RawKind, RawSymbol, SymbolTable};

/// The symbols of a kernel and its modules, from `/proc/kallsyms`, a copy of it, or `System.map`.
#[derive(Debug)]
pub struct Kallsyms {
    kernel: SymbolTable,
    modules: BTreeMap<Vec<u8>, ModuleSymbols>,
}

#[derive(Debug)]
struct ModuleSymbols {
    table: SymbolTable,
    first_function: Option<LinkAddr>,
}

impl Kallsyms {
    /// Reads lines of `ADDRESS TYPE NAME [MODULE]`, passing over any others.
    pub fn parse(text: &[u8], style: NameStyle) -> Result<Self, Error> {
        let mut kernel = TableBuilder::default();
        let mut modules = BTreeMap::<&[u8], (TableBuilder, Option<LinkAddr>)>::new();
        let mut error = Some(Error::NotKallsyms);
        for line in lines(text).filter_map(Line::parse) {
            if line.address == 0 {
                error = error.map(|_| Error::AddressesHidden);
                continue;
            }
            error = None;
            let Some(binding) = line.binding() else { continue };
            let builder = match line.module {
                None => &mut kernel,
                Some(module) => {
                    let (builder, first_function) = modules.entry(module).or_default();
                    if line.kind.eq_ignore_ascii_case(&b't') {
                        let address = LinkAddr(line.address);
                        *first_function = Some(first_function.unwrap_or(address).min(address));
                    }
                    builder
                }
            };
            let name = builder.copy_name(line.name);
            let kind = Kind::Plain;
            builder.entries.push(Entry { start: line.address, size: 0, name, kind, binding });
        }
        if let Some(error) = error {
            return Err(error);
        }
        let finish = |mut builder: TableBuilder| {
            builder.extend_unsized(|_| None);
            builder.finish(style)
        };
        let modules = modules.into_iter().map(|(name, (builder, first_function))| {
            (name.to_vec(), ModuleSymbols { table: finish(builder), first_function })
        });
        Ok(Self { kernel: finish(kernel), modules: modules.collect() })
    }

    /// The code symbols of such a text, each with its module. Hidden addresses are zero.
    pub fn raw_symbols(text: &[u8]) -> impl Iterator<Item = (RawSymbol, Option<&[u8]>)> {
        let code = lines(text).filter_map(Line::parse).filter(|line| b"tTwW".contains(&line.kind));
        code.filter_map(|line| {
            let (name, version) = (String::from_utf8_lossy(line.name).into_owned(), String::new());
            let (value, binding) = (line.address, line.binding()?);
            Some((
                RawSymbol {
                    name,
                    version,
                    value,
                    size: 0,
                    kind: RawKind::Function,
                    other: None,
                    binding,
                },
                line.module,
            ))
        })
    }

    /// The address of each function or variable of this name.
    #[doc(hidden)]
    pub fn addresses_of(text: &[u8], name: &str) -> impl Iterator<Item = u64> {
        let all = lines(text).filter_map(Line::parse);
        all.filter(move |line| line.name == name.as_bytes()).map(|line| line.address)
    }

    /// The module, if any, and the addresses of the first function or variable of this name.
    #[doc(hidden)]
    pub fn find(&self, name: &str) -> Option<(Option<&[u8]>, Range<u64>)> {
        let modules = self.modules.iter().map(|(name, module)| (Some(&name[..]), &module.table));
        [(None, &self.kernel)].into_iter().chain(modules).find_map(|(module, table)| {
            let start = table.address_of(name.as_bytes())?;
            let size = table.symbol_at(start).map_or(0, |symbol| symbol.size);
            Some((module, start.0..start.0.saturating_add(size)))
        })
    }

    /// Calls [`SymbolTable::demote_aliases`] on each of its tables.
    pub fn demote_aliases(&mut self, is_demoted: fn(&[u8]) -> bool) {
        let modules = self.modules.values_mut().map(|module| &mut module.table);
        modules.chain([&mut self.kernel]).for_each(|table| table.demote_aliases(is_demoted));
    }

    /// The symbols of the kernel proper.
    pub fn kernel(&self) -> &SymbolTable {
        &self.kernel
    }

    /// The symbols of a module, named as the kernel does: `nf_tables`.
    pub fn module(&self, name: &str) -> Option<&SymbolTable> {
        self.modules.get(name.as_bytes()).map(|module| &module.table)
    }

    /// The lowest address of a function in a module.
    pub fn module_code_start(&self, name: &str) -> Option<LinkAddr> {
        self.modules.get(name.as_bytes())?.first_function
    }
}

struct Line<'a> {
    address: u64,
    /// The letter that `nm` would give it.
    kind: u8,
    name: &'a [u8],
    module: Option<&'a [u8]>,
}

impl<'a> Line<'a> {
    fn parse(line: &'a [u8]) -> Option<Self> {
        let (address, &[kind, b' ' | b'\t', ref rest @ ..]) = split_hex(line)? else { return None };
        let (name, module) = match rest.strip_suffix(b"]") {
            Some(rest) => {
                let bracket = memchr::memrchr(b'[', rest)?;
                (&rest[..bracket], Some(&rest[bracket + 1..]))
            }
            None => (rest, None),
        };
        Some(Self { address, kind, name: name.trim_ascii(), module })
    }

    /// `None` for what names no code or variable: constants, mapping symbols and local labels.
    fn binding(&self) -> Option<Binding> {
        match self.kind {
            _ if matches!(self.name, [] | [b'$', ..] | [b'.', b'L', ..]) => None,
            b'T' | b'D' | b'B' => Some(Binding::Global),
            b't' | b'd' | b'b' => Some(Binding::Local),
            b'W' | b'w' => Some(Binding::Weak),
            _ => None,
        }
    }
}
