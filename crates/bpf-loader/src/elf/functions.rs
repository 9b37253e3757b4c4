//! An object's functions, and what `.BTF.ext` says about their instructions.

use std::collections::HashSet;
use std::ops::Range;

use bpf_metadata::Btf;
use bpf_metadata::types::{Extension, Note};
use object::{ObjectSection, SymbolKind, SymbolScope};

use super::{Damage, Elf, Section, Symbol};
use crate::instruction::{Decoded, INSTRUCTION_SIZE};

/// The linker goes one call deeper on the stack for each. The kernel takes 256 in a program.
const MOST_CALLED: usize = 1024;

/// A program, or a function that programs call.
pub(crate) struct Function {
    pub(crate) name: String,
    pub(crate) section: String,
    pub(crate) section_index: usize,
    /// Where it starts in its section.
    pub(crate) offset: usize,
    /// Where it is in the file.
    pub(crate) bytes: Range<usize>,
    pub(crate) is_hidden: bool,
    pub(crate) type_id: Option<u32>,
    /// Each `bpf_line_info` in order, with instructions counted from the function's first.
    pub(crate) lines: Vec<[u32; 4]>,
    /// Where in the file its instructions that refer to symbols are.
    pub(super) relocated: HashSet<usize>,
}

/// A CO-RE relocation: an instruction that depends on one of the kernel's types.
pub(crate) struct TypeRelocation {
    /// From the instruction to the end of its function, in the file.
    pub(crate) code: Range<usize>,
    pub(crate) type_id: u32,
    /// Indexes of members and elements, such as `0:2:1`.
    pub(crate) access: String,
    pub(crate) kind: u32,
}

impl Function {
    pub(crate) fn is_program(&self) -> bool {
        !self.section.starts_with(".text")
    }

    /// From the instruction at `offset` in its section to its own end, if that is one of its own.
    pub(super) fn code_from(&self, offset: usize) -> Option<Range<usize>> {
        let inside = offset.checked_sub(self.offset)?;
        let is_instruction = inside < self.bytes.len() && inside.is_multiple_of(INSTRUCTION_SIZE);
        is_instruction.then(|| self.bytes.start + inside..self.bytes.end)
    }
}

impl Elf {
    pub(super) fn add_functions(
        &mut self,
        section: &Section<'_, '_>,
        symbols: &[Symbol<'_>],
    ) -> Result<(), Damage> {
        let name = section.name()?;
        let start = section.file_range().ok_or("a section of code has no contents")?.0 as usize;
        let mut end_of_last = 0;
        for symbol in symbols.iter().filter(|symbol| symbol.kind == SymbolKind::Text) {
            if symbol.bytes.is_empty() || symbol.bytes.start < end_of_last {
                Err(format!("the function {:?} is empty, or inside another", symbol.name))?;
            }
            end_of_last = symbol.bytes.end;
            self.functions.push(Function {
                name: symbol.name.to_owned(),
                section: name.to_owned(),
                section_index: section.index().0,
                offset: symbol.bytes.start,
                bytes: start + symbol.bytes.start..start + symbol.bytes.end,
                is_hidden: symbol.scope == SymbolScope::Linkage,
                type_id: None,
                lines: Vec::new(),
                relocated: HashSet::new(),
            });
        }
        if end_of_last == 0 {
            Err(format!("the section {name:?} has code but no function symbol"))?;
        }
        Ok(())
    }

    pub(super) fn check_functions(&self, file: &[u8]) -> Result<(), Damage> {
        let mut programs = HashSet::new();
        for function in &self.functions {
            if function.is_program() && !programs.insert(&function.name) {
                Err(format!("the program {:?} is defined twice", function.name))?;
            }
            let code = file.get(function.bytes.clone()).ok_or("a function is cut short")?;
            let instructions = code.as_chunks().0.iter().map(Decoded::from);
            if instructions.filter(Decoded::is_local_call).any(|call| call.value == i32::MAX) {
                Err(format!("the function {:?} calls past the end", function.name))?;
            }
        }
        if self.functions.len() - programs.len() > MOST_CALLED {
            Err(format!("it has more than {MOST_CALLED} functions that are not programs"))?;
        }
        Ok(())
    }

    pub(super) fn annotate(&mut self, notes: &Extension<'_>, btf: &Btf<'_>) -> Result<(), Damage> {
        for note in &notes.functions {
            if let Some((function, _)) = self.subject_of(note) {
                function.type_id = Some(note.words[0]);
            }
        }
        for note in &notes.lines {
            if let Some((function, code)) = self.subject_of(note) {
                let index = (code.start - function.bytes.start) / INSTRUCTION_SIZE;
                let [file, text, line_and_column] = note.words;
                function.lines.push([index as u32, file, text, line_and_column]);
            }
        }
        self.functions.iter_mut().for_each(|function| function.lines.sort_by_key(|line| line[0]));
        for note in &notes.relocations {
            let Some((function, code)) = self.subject_of(note) else { continue };
            let [type_id, access, kind] = note.words;
            let access = btf.text(access).filter(|_| !function.relocated.contains(&code.start));
            let access = access.ok_or("a CO-RE relocation does not suit its instruction")?;
            self.type_relocations.push(TypeRelocation {
                code,
                type_id,
                access: access.into(),
                kind,
            });
        }
        Ok(())
    }

    /// There is none for a weak function that another replaced when objects were linked.
    fn subject_of<const N: usize>(
        &mut self,
        note: &Note<'_, N>,
    ) -> Option<(&mut Function, Range<usize>)> {
        self.functions.iter_mut().find_map(|function| {
            let code = function.code_from(note.offset as usize)?;
            (function.section == note.section).then_some((function, code))
        })
    }
}
