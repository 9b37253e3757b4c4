//! Stands in for the symbols of a stripped file, whose unwind table still says where its functions are.

use gimli::{BaseAddresses, CieOrFde, EhFrame, RunTimeEndian, UnwindSection};

use crate::table::{Binding, Entry, Kind, TableBuilder};
use crate::{Image, NameStyle, SymbolTable};

impl Image {
    /// Each function in `.eh_frame`, under a name such as `[gzip+0x4a20]` if `file` is `gzip`.
    #[doc(hidden)]
    pub fn functions_by_address(&self, file: &[u8]) -> SymbolTable {
        let section = self.debug_section(".eh_frame").unwrap_or_default();
        let order = if section.is_big_endian { RunTimeEndian::Big } else { RunTimeEndian::Little };
        let mut table = EhFrame::new(section.bytes, order);
        table.set_address_size(if self.is_64_bit() { 8 } else { 4 });
        let bases = BaseAddresses::default().set_eh_frame(section.address);

        let mut builder = TableBuilder::default();
        let mut entries = table.entries(&bases);
        while let Ok(Some(entry)) = entries.next() {
            let CieOrFde::Fde(entry) = entry else { continue };
            let Ok(function) = entry.parse(EhFrame::cie_from_offset) else { continue };
            let (start, size) = (function.initial_address(), function.len());
            // Linkers leave the entries of dropped functions at address 0.
            if start != 0 && size != 0 {
                let name = [b"[", file, format!("+{start:#x}]").as_bytes()].concat();
                let name = builder.copy_name(&name);
                let (kind, binding) = (Kind::Plain, Binding::Local);
                builder.entries.push(Entry { start, size, name, kind, binding });
            }
        }
        builder.finish(NameStyle::Mangled)
    }
}
