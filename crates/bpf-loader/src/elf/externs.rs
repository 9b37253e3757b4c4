//! The symbols that code uses and the object does not define.

use bpf_metadata::Btf;
use bpf_metadata::types::{Field, Kind, Layout, Shape, Type};

use super::{Damage, Elf, LARGEST_SECTION};
use crate::map::MapPlan;

/// The section of `__kconfig` variables, and the map that holds them.
pub(crate) const KERNEL_OPTIONS: &str = ".kconfig";
/// The section of `__ksym` variables and functions.
const KERNEL_SYMBOLS: &str = ".ksyms";

pub(crate) struct Extern {
    pub(crate) name: String,
    /// Whether it is zero if the kernel lacks it.
    pub(crate) is_weak: bool,
    pub(crate) kind: ExternKind,
    /// Where in the file the instructions that use it are.
    pub(crate) uses: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ExternKind {
    /// `__kconfig`.
    Option,
    /// A `__ksym` variable of type `void`, which stands for its address.
    Address,
    /// Any other `__ksym` variable, or a function, with its ID in the object's BTF.
    Typed(u32),
    /// Nothing says that it is the kernel's.
    Undeclared,
}

impl Elf {
    pub(super) fn note_extern_use(&mut self, name: &str, is_weak: bool, position: usize) {
        match self.externs.iter_mut().find(|known| known.name == name) {
            Some(known) => known.uses.push(position),
            None => {
                let (name, kind) = (name.to_owned(), ExternKind::Undeclared);
                self.externs.push(Extern { name, is_weak, kind, uses: vec![position] });
            }
        }
    }

    /// Finds what each is, and adds the map for the kernel's options.
    pub(super) fn classify_externs(&mut self, btf: Option<&Btf<'_>>) -> Result<(), Damage> {
        let (mut options, mut size) = (Vec::new(), 0_usize);
        for external in &mut self.externs {
            let name = external.name.as_str();
            let layout = match btf {
                Some(btf) => declared_in(btf, KERNEL_OPTIONS, name)
                    .and_then(|variable| Layout::of(variable.target()?)),
                None => layout_without_btf(name),
            };
            if let Some(layout) = layout {
                let offset = size.next_multiple_of(8);
                size = offset + layout.size;
                options.push(Field {
                    name: name.into(),
                    bit_offset: 8 * offset,
                    bit_width: 0,
                    layout,
                });
                external.kind = ExternKind::Option;
            } else if let Some(btf) = btf {
                external.kind = symbol_kind(btf, name);
            }
        }
        if size as u64 > LARGEST_SECTION || options.iter().any(|option| option.layout.size == 0) {
            Err("a kernel option has no size, or more than 256 MiB")?;
        }
        if !options.is_empty() {
            let mut plan = MapPlan::of_globals(KERNEL_OPTIONS, vec![0; size], options, true);
            plan.types.1 = btf.map_or(0, |btf| super::globals::section_id(btf, KERNEL_OPTIONS));
            self.maps.push(plan);
        }
        Ok(())
    }
}

fn declared_in<'a>(btf: &'a Btf<'a>, section: &str, name: &str) -> Option<Type<'a>> {
    let mut items = btf.named(Kind::Section, section).flat_map(Type::items);
    items.find(|item| item.declared.name() == name).map(|item| item.declared)
}

fn symbol_kind(btf: &Btf<'_>, name: &str) -> ExternKind {
    // An `extern` function can only be the kernel's, with or without `__ksym`.
    let declared = declared_in(btf, KERNEL_SYMBOLS, name);
    let Some(declared) = declared.or_else(|| btf.named(Kind::Function, name).next()) else {
        return ExternKind::Undeclared;
    };
    match declared.target().and_then(Type::unqualified) {
        Some(target) if target.kind() == Kind::Void => ExternKind::Address,
        _ => ExternKind::Typed(declared.id()),
    }
}

/// libbpf's own headers use these, also in objects that are built without `-g`.
fn layout_without_btf(name: &str) -> Option<Layout> {
    match name {
        "LINUX_HAS_SYSCALL_WRAPPER" | "LINUX_HAS_BPF_COOKIE" => {
            Some(Layout { size: 1, shape: Shape::Boolean })
        }
        _ => None,
    }
}
