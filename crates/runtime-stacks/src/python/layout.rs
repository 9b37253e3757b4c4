//! Where a build of CPython keeps what we read.

use super::derived_layouts::DERIVED;

/// Offsets in CPython's structures. Each is named after its structure and what it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layout {
    /// The `12` of 3.12.
    pub(super) minor: u8,
    /// In `_PyRuntime`, the newest interpreter.
    pub(super) interpreters: u32,
    pub(super) interpreter_next: u32,
    pub(super) interpreter_threads: u32,
    pub(super) thread_next: u32,
    /// Its `pthread_t`.
    pub(super) thread_id: u32,
    /// Its innermost frame. In 3.11 and 3.12 its `cframe` has that.
    pub(super) thread_frame: Option<u32>,
    /// From 3.10 to 3.12, each call of the evaluator has one of these on the native stack.
    pub(super) thread_cframe: Option<u32>,
    pub(super) cframe_frame: Option<u32>,
    pub(super) cframe_previous: Option<u32>,
    pub(super) frame_previous: u32,
    pub(super) frame_code: u32,
    /// A pointer where the code has `code_instructions`, and otherwise a number.
    pub(super) frame_instruction: u32,
    /// In 3.11, whether the evaluator was called for it. Before, it was for every frame.
    pub(super) frame_is_entry: Option<u32>,
    /// From 3.12 each call of the evaluator adds a frame that the native stack owns.
    pub(super) frame_owner: Option<u32>,
    /// Without the GIL, which of `code_copies` it runs.
    pub(super) frame_copy: Option<u32>,
    /// The qualified name, from 3.11 on.
    pub(super) code_name: u32,
    pub(super) code_file: u32,
    pub(super) code_first_line: u32,
    pub(super) code_lines: u32,
    pub(super) code_instructions: Option<u32>,
    /// Without the GIL each thread has a copy of the instructions.
    pub(super) code_copies: Option<u32>,
    /// A string's hash follows its length.
    pub(super) text_length: u32,
    pub(super) text_state: u32,
    /// The bit of that state at which the size of a character starts.
    pub(super) text_kind_bit: u32,
    /// Where the characters start, if they are all ASCII, and otherwise.
    pub(super) ascii_size: u32,
    pub(super) compact_size: u32,
    pub(super) bytes_size: u32,
    pub(super) bytes_data: u32,
}

impl Layout {
    /// `runtime` is the start of `_PyRuntime`, as the file has it.
    pub(super) fn of_version(minor: u8, runtime: &[u8]) -> Option<Self> {
        let derived = DERIVED.iter().find(|layout| layout.minor == minor).copied();
        derived.or_else(|| Self::from_debug_offsets(minor, runtime))
    }

    /// From 3.13 `_PyRuntime` starts with `_Py_DebugOffsets`: groups of words, which each version adds to.
    fn from_debug_offsets(minor: u8, bytes: &[u8]) -> Option<Self> {
        // The word at which each group starts.
        let [interpreter, thread, frame, code, bytes_object, text] = match minor {
            13 => [6, 19, 28, 34, 64, 67],
            14 => [6, 22, 31, 39, 74, 77],
            _ => return None,
        };
        let (words, _) = bytes.starts_with(b"xdebugpy").then_some(bytes)?.as_chunks::<8>();
        let at = |index: usize| {
            let offset = u64::from_ne_bytes(*words.get(index)?);
            u32::try_from(offset).ok().filter(|&offset| offset < 1 << 20)
        };
        let has_copies = minor >= 14 && at(2)? != 0;
        Some(Self {
            minor,
            interpreters: at(5)?,
            interpreter_next: at(interpreter + 2)?,
            interpreter_threads: at(interpreter + 3)?,
            thread_next: at(thread + 2)?,
            thread_frame: Some(at(thread + 4)?),
            thread_id: at(thread + 5)?,
            frame_previous: at(frame + 1)?,
            frame_code: at(frame + 2)?,
            frame_instruction: at(frame + 3)?,
            frame_owner: Some(at(frame + 5)?),
            frame_copy: at(frame + 7).filter(|_| has_copies),
            code_file: at(code + 1)?,
            code_name: at(code + 3)?,
            code_lines: at(code + 4)?,
            code_first_line: at(code + 5)?,
            code_instructions: Some(at(code + 9)?),
            code_copies: at(code + 10).filter(|_| has_copies),
            bytes_size: at(bytes_object + 1)?,
            bytes_data: at(bytes_object + 2)?,
            text_state: at(text + 1)?,
            text_kind_bit: if has_copies { 8 } else { 2 },
            text_length: at(text + 2)?,
            ascii_size: at(text + 3)?,
            // The length and the address of a copy in UTF-8 come between.
            compact_size: at(text + 3)? + 16,
            ..Self::default()
        })
    }

    /// `struct python` of the eBPF program.
    pub(crate) fn for_program(&self) -> [u32; 25] {
        let or_absent = |offset: Option<u32>| offset.unwrap_or(u32::MAX);
        [
            self.interpreters,
            self.interpreter_next,
            self.interpreter_threads,
            self.thread_next,
            self.thread_id,
            or_absent(self.thread_frame),
            or_absent(self.thread_cframe),
            or_absent(self.cframe_frame),
            or_absent(self.cframe_previous),
            self.frame_previous,
            self.frame_code,
            self.frame_instruction,
            or_absent(self.frame_is_entry),
            or_absent(self.frame_owner),
            or_absent(self.frame_copy),
            self.code_name,
            self.code_file,
            self.code_first_line,
            self.code_lines,
            or_absent(self.code_instructions),
            or_absent(self.code_copies),
            self.text_length,
            self.ascii_size,
            self.bytes_size,
            self.bytes_data,
        ]
    }
}
