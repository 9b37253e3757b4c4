//! .NET, which writes a jitdump.

use code_image::{JitDump, JitRecord};
use perfdata_format::Language;
use symbolizer::{FrameState, StackCopy, StackEnd};

use super::Announcer;
use super::code_list::{Code, CodeList};
use super::tail::Tail;
use crate::functions::FunctionId;
use crate::memory::Memory;
use crate::process::Process;
use crate::runtime::{Moment, caller_by_frame_pointer, caller_of_frameless, code_address};
use crate::x86::{self, Prologue};

const LONGEST_PROLOGUE: usize = 48;

pub(super) struct DotNet {
    file: Tail,
    header: Option<JitDump>,
    last_read: u64,
}

impl DotNet {
    pub(super) fn new(process: &Process) -> Option<Self> {
        process.announcements.as_ref().filter(|asked| asked.own_dump_of(process))?;
        let name = format!("jit-{}.dump", process.own_number(process.pid)?);
        Some(Self { file: Tail::new(process, &name)?, header: None, last_read: 0 })
    }
}

impl Announcer for DotNet {
    fn read_news(&mut self, process: &Process, list: &mut CodeList) {
        // The dump's clock need not be the recording's, but a record was written after the last look.
        let since = std::mem::replace(&mut self.last_read, (process.clock)());
        self.file.read_on();
        let bytes = &self.file.waiting;
        let Some(dump) = self.header.or_else(|| JitDump::parse(bytes)) else { return };
        let mut used = if self.header.replace(dump).is_none() {
            dump.first_record.min(bytes.len())
        } else {
            0
        };
        while let Some(Ok(size)) = dump.record_size(&bytes[used..])
            && let Some(record) = bytes[used..].get(..size)
        {
            if let Some((_, JitRecord::Load { start, size, name, code, .. })) = dump.record(record)
            {
                let name = String::from_utf8_lossy(name).into_owned();
                let prologue = code[..code.len().min(LONGEST_PROLOGUE)].to_vec();
                list.add(
                    since,
                    Code { start, end: start.saturating_add(size), name, prologue, function: None },
                );
            }
            used += size;
        }
        self.file.waiting.drain(..used);
    }

    fn function(&self, process: &Process, announced: &str) -> FunctionId {
        let (name, assembly) = parts_of(announced).unwrap_or((announced.to_owned(), ""));
        process.functions.add(Language::DotNet, &name, assembly, 0)
    }

    /// We ask for no stubs. They make no calls.
    fn unannounced(&self, process: &Process, frame: FrameState) -> Option<FunctionId> {
        (self.header.is_some() && !frame.is_return).then(|| self.function(process, "[stub]"))
    }

    /// A method that calls another keeps a frame pointer. Many are in files that no ELF reader knows.
    fn caller(
        &self,
        process: &Process,
        list: &mut CodeList,
        (frame, stack): (FrameState, &StackCopy<'_>),
        moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        let code = list.at(code_address(frame), moment.time());
        if code.is_none() && moment.is_in_elf_file(frame) {
            return None;
        }
        if !frame.is_return && x86::IS_HOST {
            let is_leaving = process.memory.byte(frame.address, 0) == Some(0xc3);
            // What has not been announced is a stub, and those only jump.
            let prologue = code.filter(|_| !is_leaving).map_or_else(Prologue::default, |code| {
                Prologue::of(
                    &code.prologue
                        [..code.prologue.len().min((frame.address - code.start) as usize)],
                )
            });
            // An epilogue may have popped some of that again.
            let depths =
                (0..=prologue.depth).rev().step_by(8).filter(|_| !prologue.has_set_frame_pointer);
            let mut callers =
                depths.filter_map(|depth| caller_of_frameless(frame, depth, stack).ok());
            if let Some(caller) =
                callers.find(|&caller| list.at(code_address(caller), moment.time()).is_some())
            {
                return Some(Ok(caller));
            }
        }
        let caller = caller_by_frame_pointer(frame, stack);
        let is_code = |caller: &FrameState| moment.is_mapped(*caller);
        Some(caller.and_then(|caller| Some(caller).filter(is_code).ok_or(StackEnd::NoUnwindTable)))
    }
}

/// The method and the assembly in `RESULT [ASSEMBLY] TYPE::METHOD(PARAMETERS)[TIER]`.
fn parts_of(announced: &str) -> Option<(String, &str)> {
    let (before, after) = announced.split_once("::")?;
    let (before, owner) = before.rsplit_once("] ")?;
    let (_, assembly) = before.rsplit_once('[')?;
    Some((format!("{owner}.{}", after.split('(').next()?), assembly))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_entry_is_taken_apart() {
        let entry = "instance uint8[] [Core] System.List`1[System.Char]::Add(class [A]B)[PreJIT]";
        assert_eq!(super::parts_of(entry), Some(("System.List`1[System.Char].Add".into(), "Core")));
    }
}
