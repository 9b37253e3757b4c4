//! The kernel's variables and functions, for `__ksym`, `kprobe.multi` and the names in stacks.

use std::cell::OnceCell;
use std::os::fd::{AsRawFd, RawFd};

use bpf_metadata::Btf;
use bpf_metadata::types::Type;
use code_image::Kallsyms;

use super::types::{Found, KernelTypes};
use crate::co_re::{are_compatible, without_flavor};
use crate::elf::{Extern, ExternKind};
use crate::instruction::{CALL, KERNEL_CALL, KERNEL_SYMBOL, encode};
use crate::patches::Patches;
use crate::{Error, Result};

const PATH: &str = "/proc/kallsyms";

/// The functions that `/proc/kallsyms` lists, in order of address.
#[derive(Debug)]
pub(crate) struct KernelSymbols(pub(crate) Vec<KernelSymbol>);

#[derive(Debug)]
pub(crate) struct KernelSymbol {
    pub(crate) address: u64,
    pub(crate) name: String,
    pub(crate) module: Option<String>,
}

impl KernelSymbols {
    pub(crate) fn read() -> Result<Self> {
        let text = read_listing()?;
        let listed = Kallsyms::raw_symbols(&text).map(|(symbol, module)| KernelSymbol {
            address: symbol.value,
            name: symbol.name,
            module: module.map(|name| String::from_utf8_lossy(name).into_owned()),
        });
        let mut symbols: Vec<_> = listed.filter(|symbol| symbol.address != 0).collect();
        if symbols.is_empty() {
            return Err(Error::HiddenKernelAddresses);
        }
        symbols.sort_by_key(|symbol| symbol.address);
        Ok(Self(symbols))
    }

    pub(crate) fn at_or_before(&self, address: u64) -> Option<&KernelSymbol> {
        self.0[..self.0.partition_point(|symbol| symbol.address <= address)].last()
    }
}

fn read_listing() -> Result<Vec<u8>> {
    std::fs::read(PATH).map_err(|cause| Error::Read { path: PATH.into(), cause })
}

/// Points an object's uses of `__ksym` at this kernel's variables and functions.
pub(crate) struct SymbolLinker<'a> {
    btf: &'a Btf<'a>,
    types: &'a KernelTypes,
    listing: OnceCell<Vec<u8>>,
    /// A call names its module by an index here, and the kernel itself by 0.
    pub(crate) modules: Vec<RawFd>,
}

/// Why a symbol cannot be used.
enum Unusable {
    Absent,
    Unsuitable(&'static str),
}

impl<'a> SymbolLinker<'a> {
    pub(crate) fn new(btf: &'a Btf<'a>, types: &'a KernelTypes) -> Self {
        Self { btf, types, listing: OnceCell::new(), modules: vec![0] }
    }

    pub(crate) fn link(&mut self, external: &Extern, patches: &mut Patches) -> Result<()> {
        let unusable = match external.kind {
            ExternKind::Address => match self.address_of(&external.name)? {
                Ok(address) => {
                    external.uses.iter().for_each(|&used| patches.set_wide(used, 0, address));
                    return Ok(());
                }
                Err(unusable) => unusable,
            },
            ExternKind::Typed(id) => match self.counterpart(id)? {
                Ok(found) => return self.link_typed(external, found, patches),
                Err(unusable) => unusable,
            },
            ExternKind::Option | ExternKind::Undeclared => return Ok(()),
        };
        let problem = match unusable {
            Unusable::Absent => "is not in this kernel",
            Unusable::Unsuitable(problem) => problem,
        };
        for &used in &external.uses {
            if external.is_weak && patches.get(used).code != CALL {
                patches.set_wide(used, 0, 0);
            } else {
                patches.trap(used, format!("the symbol `{}` {problem}", external.name));
            }
        }
        Ok(())
    }

    fn address_of(&self, name: &str) -> Result<Result<u64, Unusable>> {
        let listing = match self.listing.get() {
            Some(listing) => listing,
            None => read_listing().map(|read| self.listing.get_or_init(|| read))?,
        };
        if Kallsyms::raw_symbols(listing).all(|(symbol, _)| symbol.value == 0) {
            return Err(Error::HiddenKernelAddresses);
        }
        let mut found = Kallsyms::addresses_of(listing, name);
        Ok(match found.next() {
            Some(first) if found.all(|other| other == first) => Ok(first),
            Some(_) => Err(Unusable::Unsuitable("has several addresses in this kernel")),
            None => Err(Unusable::Absent),
        })
    }

    fn counterpart(&self, id: u32) -> Result<Result<Found<'a>, Unusable>> {
        let Some(ours) = self.btf.get(id) else { return Ok(Err(Unusable::Absent)) };
        let found = self.types.named(ours.kind(), "", without_flavor(ours.name()))?;
        let fits = |theirs: Type<'_>| {
            ours.target().zip(theirs.target()).is_some_and(|(a, b)| are_compatible(a, b))
        };
        Ok(match found {
            Some(found) if fits(found.described) => Ok(found),
            Some(_) => Err(Unusable::Unsuitable("has another type in this kernel")),
            None => Err(Unusable::Absent),
        })
    }

    fn link_typed(
        &mut self,
        external: &Extern,
        found: Found<'_>,
        patches: &mut Patches,
    ) -> Result<()> {
        let handle = found.module.map(|module| module.handle()).transpose()?;
        let handle = handle.map_or(0, |handle| handle.as_raw_fd());
        let index = self.modules.iter().position(|&known| known == handle).unwrap_or_else(|| {
            self.modules.push(handle);
            self.modules.len() - 1
        });
        let id = found.described.id();
        for &used in &external.uses {
            if patches.get(used).code == CALL {
                patches.set(used, &[encode(CALL, 0, KERNEL_CALL, index as i16, id.cast_signed())]);
            } else {
                patches.set_wide(used, KERNEL_SYMBOL, (handle as u64) << 32 | u64::from(id));
            }
        }
        Ok(())
    }
}
