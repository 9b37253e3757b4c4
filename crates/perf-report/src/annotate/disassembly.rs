//! Finds a function's code, and turns it into instructions whose targets have names.

use std::ops::Range;

use code_image::LinkAddr;
use perf_session::{CodeKind, Function, printable_text};
use symbolizer::{Code, Origin};

use super::{AnnotateOptions, objdump, x86};

/// No compiler's function is near this, but a damaged or unsized symbol can be.
const MAX_FUNCTION_BYTES: u64 = 4 << 20;

/// A way to write x86 instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Syntax {
    /// `mov %rsp,%rbp`
    #[default]
    Att,
    /// `mov rbp,rsp`
    Intel,
}

/// Why a function's instructions cannot be shown.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NoCode {
    /// The address has no symbol, so there is no telling where its function starts.
    #[error("no symbol covers it; `perf-cli report --health` says why")]
    Unnamed,
    /// It stands for inlined copies.
    #[error("it was inlined; annotate the function that calls it")]
    Inlined,
    /// A JIT compiler made it.
    #[error(
        "it was compiled while the program ran, and only its name is known; ask the runtime to \
         print its code (node --print-opt-code, java -XX:+PrintAssembly)"
    )]
    Jit,
    /// The kernel's names came from kallsyms.
    #[error(
        "kallsyms has the kernel's names but not its code; install the kernel's debug package, \
         or give its vmlinux with -k in place of --kallsyms"
    )]
    NoVmlinux,
    /// It is in a kernel module or an eBPF program.
    #[error("the code of kernel modules and eBPF programs is not annotated")]
    LoadedIntoKernel,
    /// The file has its symbol, but not its bytes.
    #[error("its file holds no code at its address; a separate debug file is not enough")]
    NotInFile,
    /// Its symbol claims this many bytes.
    #[error("it is {0} bytes long, and the limit is {MAX_FUNCTION_BYTES}")]
    TooLarge(u64),
    /// No objdump could disassemble it, for this reason.
    #[error("{0}")]
    Objdump(String),
}

/// An instruction as a disassembler gives it.
pub(super) struct Decoded {
    pub(super) address: u64,
    /// Where there is a `target`, what comes before that address.
    pub(super) text: String,
    pub(super) target: Option<u64>,
}

/// The file that holds a function, and the function's addresses, given one of those.
pub(super) fn locate(
    function: &Function,
    address: Option<u64>,
) -> Result<(Code<'_>, Range<u64>), NoCode> {
    let module = function.dso.as_ref().filter(|_| function.name.is_some());
    let module = module.ok_or(NoCode::Unnamed)?.module();
    let code = match (module.origin(), module.code()) {
        _ if function.is_inlined => return Err(NoCode::Inlined),
        _ if function.kind == CodeKind::Jit => return Err(NoCode::Jit),
        (Origin::KernelModule { .. } | Origin::Generated { .. }, _) => {
            return Err(NoCode::LoadedIntoKernel);
        }
        (Origin::Kernel { .. }, None) => return Err(NoCode::NoVmlinux),
        (_, code) => code.ok_or(NoCode::NotInFile)?,
    };
    let symbol =
        address.and_then(|address| code.symbol_at(LinkAddr(address))).ok_or(NoCode::Unnamed)?;
    let held = code.image().bytes_at(symbol.start).filter(|_| !code.image().is_debug_only());
    match symbol.size.min(held.ok_or(NoCode::NotInFile)?.len() as u64) {
        size if size > MAX_FUNCTION_BYTES => Err(NoCode::TooLarge(size)),
        size => Ok((code, symbol.start.0..symbol.start.0.saturating_add(size))),
    }
}

impl AnnotateOptions {
    /// The instructions in `range`, in order. Targets are named from our own symbols, as those
    /// include a stripped file's debug companion.
    pub(super) fn disassemble(
        &self,
        code: Code<'_>,
        range: Range<u64>,
    ) -> Result<Vec<Decoded>, NoCode> {
        let mut instructions = match x86::bitness(code.image()) {
            Some(bits) if self.objdump.is_none() => {
                x86::decode(code.image(), bits, range, self.syntax)
            }
            _ => objdump::decode(code.image(), range, self).map_err(NoCode::Objdump)?,
        };
        let targets =
            instructions.iter().filter_map(|instruction| instruction.target).map(LinkAddr);
        let unnamed: Vec<_> = targets.filter(|&target| code.symbol_at(target).is_none()).collect();
        let slots = code.slot_names(&unnamed);
        for Decoded { text, target, .. } in &mut instructions {
            let Some(target) = *target else { continue };
            let slot = slots.binary_search_by_key(&target, |(slot, _)| slot.0);
            let name = match (code.symbol_at(LinkAddr(target)), slot) {
                (Some(symbol), _) => match target - symbol.start.0 {
                    0 => format!(" <{}>", printable_text(symbol.name)),
                    offset => format!(" <{}+{offset:#x}>", printable_text(symbol.name)),
                },
                (None, Ok(index)) => format!(" <{}@got>", printable_text(&slots[index].1)),
                (None, Err(_)) => String::new(),
            };
            text.push_str(&format!("{target:x}{name}"));
        }
        Ok(instructions)
    }
}
