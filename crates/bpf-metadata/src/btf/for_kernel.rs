//! Rewrites an object's BTF into the form that the kernel takes. Every type keeps its ID.

use object::Endian;

use super::Btf;
use super::types::{FLAG, Kind, Linkage, Type};

/// What only the loader knows of an object.
pub trait Placement {
    /// The size of a data section, if the object or its loader makes one of that name.
    fn section_size(&self, section: &str) -> Option<u32>;
    /// Where a variable is in its section.
    fn variable_offset(&self, section: &str, variable: &str) -> Option<u32>;
    /// Whether a global function is to be verified anew at each call, as a `static` one is.
    fn is_hidden(&self, function: &str) -> bool;
}

/// The parts of BTF that an older kernel lacks. Each is replaced by something that it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lacking {
    /// Before Linux 5.6.
    pub global_functions: bool,
    /// Before 5.13.
    pub floats: bool,
    /// Before 5.17.
    pub tags: bool,
    /// Before 6.0, which also brought signed ones.
    pub wide_enums: bool,
}

/// The bytes for `BPF_BTF_LOAD`.
pub fn for_kernel(btf: &Btf<'_>, placement: &dyn Placement, lacking: Lacking) -> Vec<u8> {
    let rewriter = Rewriter { btf, placement, lacking };
    let types: Vec<u32> = btf.types().flat_map(|original| rewriter.words(original)).collect();
    super::assemble(btf.endian, &types, btf.strings)
}

struct Rewriter<'a> {
    btf: &'a Btf<'a>,
    placement: &'a dyn Placement,
    lacking: Lacking,
}

impl Rewriter<'_> {
    fn words(&self, original: Type<'_>) -> Vec<u32> {
        let entry = original.entry;
        let (name, size_or_type) = (entry.name, entry.size_or_type);
        match original.kind() {
            _ if is_external(original) && !self.is_defined(original) => filler(),
            Kind::DeclarationTag
                if self.lacking.tags || original.target().is_some_and(is_external) =>
            {
                filler()
            }
            Kind::Section => self.section(original).unwrap_or_else(filler),
            Kind::Variable if is_external(original) => {
                vec![name, entry.info, size_or_type, Linkage::Global as u32]
            }
            Kind::Function
                if self.lacking.global_functions || self.placement.is_hidden(original.name()) =>
            {
                vec![name, Kind::Function.info(Linkage::Static as usize), size_or_type]
            }
            // Rust names its pointers, which the kernel refuses.
            Kind::Pointer => vec![0, entry.info, size_or_type],
            Kind::TypeTag if self.lacking.tags => vec![0, Kind::Const.info(0), size_or_type],
            Kind::Float if self.lacking.floats => vec![0, Kind::Struct.info(0), size_or_type],
            Kind::Enum64 if self.lacking.wide_enums => {
                vec![name, Kind::Integer.info(0), size_or_type, size_or_type.wrapping_mul(8)]
            }
            kind => {
                let drops_sign = kind == Kind::Enum && self.lacking.wide_enums;
                let info = if drops_sign { entry.info & !FLAG } else { entry.info };
                let rest = entry.rest.iter().map(|&word| self.btf.endian.read_u32(word));
                [name, info, size_or_type].into_iter().chain(rest).collect()
            }
        }
    }

    /// Kernel options are the only `extern` variables that a loader defines.
    fn is_defined(&self, external: Type<'_>) -> bool {
        external.kind() == Kind::Variable
            && self.placement.variable_offset(".kconfig", external.name()).is_some()
    }

    /// The compiler leaves sizes and offsets at zero, and the kernel wants them in order.
    fn section(&self, section: Type<'_>) -> Option<Vec<u32>> {
        let size = self.placement.section_size(section.name()).filter(|&size| size > 0)?;
        let placed = section.items().filter(|item| item.size > 0).filter_map(|item| {
            let offset = match item.declared.linkage()? {
                Linkage::Static => item.offset,
                _ => self.placement.variable_offset(section.name(), item.declared.name())?,
            };
            Some([item.declared.id(), offset, item.size])
        });
        let mut items: Vec<_> = placed.collect();
        items.sort_by_key(|&[_id, offset, _size]| offset);
        if items.is_empty() {
            return None;
        }
        let common = [section.entry.name, Kind::Section.info(items.len()), size];
        Some([&common, items.as_flattened()].concat())
    }
}

fn is_external(declared: Type<'_>) -> bool {
    declared.linkage() == Some(Linkage::Extern)
}

/// `void *`, in the place of a type that nothing else refers to.
fn filler() -> Vec<u32> {
    vec![0, Kind::Pointer.info(0), 0]
}

#[cfg(test)]
mod tests {
    use super::*;

    struct OneOption;

    impl Placement for OneOption {
        fn section_size(&self, section: &str) -> Option<u32> {
            (section == ".kconfig").then_some(12)
        }

        fn variable_offset(&self, _: &str, variable: &str) -> Option<u32> {
            (variable == "v").then_some(8)
        }

        fn is_hidden(&self, _: &str) -> bool {
            false
        }
    }

    fn big_endian(types: &[&[u32]]) -> Vec<u8> {
        let (types, strings) = (types.concat(), b"\0v\0w\0.kconfig\0.ksyms\0");
        let size = 4 * types.len() as u32;
        let header = [0xeb9f_0100, 24, 0, size, size, strings.len() as u32];
        let words = header.into_iter().chain(types).flat_map(u32::to_be_bytes);
        words.chain(*strings).collect()
    }

    #[test]
    fn options_are_placed_and_the_kernels_own_symbols_left_out() {
        let (variable, section) = (Kind::Variable.info(0), Kind::Section.info(1));
        let original = big_endian(&[
            &[1, variable, 0, Linkage::Extern as u32],
            &[3, variable, 0, Linkage::Extern as u32],
            &[5, section, 0, 1, 0, 4],
            &[14, section, 0, 2, 0, 4],
        ]);
        let rewritten = for_kernel(&Btf::parse(&original).unwrap(), &OneOption, Lacking::default());
        let placed = [5, section, 12, 1, 8, 4];
        let global = [1, variable, 0, Linkage::Global as u32];
        assert_eq!(rewritten, big_endian(&[&global, &filler(), &placed, &filler()]));
    }
}
