//! A row for each distinct stack of a recording.

use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;

use arrow_array::builder::{ArrayBuilder, Int64Builder, StringBuilder};
use arrow_array::{BooleanArray, Int32Array, Int64Array, RecordBatch};
use foldhash::{HashMap, HashSet};
use perf_session::{Stack, StackFrame, cut_reason, printable_text};

use super::amount;
use super::text_pool::{TextId, TextLayout, TextPool};
use crate::columns;
use crate::identity::ContentHash;

#[derive(Default)]
pub(crate) struct StackRows {
    /// By the session's numbers for them, which it hands out in order.
    frames: Vec<Frame>,
    texts: TextPool,
    /// By the session's numbers too, as far as they are remembered.
    ids: HashMap<usize, i64>,
    stored: HashSet<i64>,

    stack_id: Int64Builder,
    cut: StringBuilder,
    depths: Vec<usize>,
    frame_numbers: Vec<usize>,
}

/// What is stored of a frame. Those at two addresses of one line are alike.
struct Frame {
    function: Option<TextId>,
    file: Option<TextId>,
    line: Option<i32>,
    library: Option<TextId>,
    build_id: Option<TextId>,
    /// Where it is in its library, if it has no name.
    offset: Option<i64>,
    kind: TextId,
    is_inlined: bool,
    digest: [u8; 16],
}

impl StackRows {
    /// The session is to forget its stacks at this many, and they are forgotten here too.
    pub(crate) const MAX_REMEMBERED: usize = 20_000;

    /// The frames of the rows that wait to be taken.
    pub(crate) fn waiting_frames(&self) -> usize {
        self.frame_numbers.len()
    }

    /// Adds a row for the stack, unless it has had one.
    pub(crate) fn id_of(&mut self, stack: &Stack) -> i64 {
        if let Some(&id) = self.ids.get(&stack.number) {
            return id;
        }
        let (mut hash, cut) = (ContentHash::default(), cut_reason(stack.end));
        hash.add(cut);
        for frame in &stack.frames {
            if frame.number == self.frames.len() {
                self.frames.push(Frame::of(frame, &mut self.texts));
            }
            hash.add(Some(self.frames[frame.number].digest));
        }
        let id = i64::from_le_bytes(hash.finish());
        if self.stored.insert(id) {
            self.stack_id.append_value(id);
            self.cut.append_option(cut);
            self.depths.push(stack.frames.len());
            self.frame_numbers.extend(stack.frames.iter().map(|frame| frame.number));
        }
        if self.ids.len() >= Self::MAX_REMEMBERED {
            self.ids.clear();
        }
        self.ids.insert(stack.number, id);
        id
    }

    /// Gives the rows that were added since the last time.
    pub(crate) fn take(&mut self, recording_id: &str) -> RecordBatch {
        self.take_as(recording_id, TextLayout::Plain)
    }

    /// The same, in a form that is only for writing to a file.
    pub(crate) fn take_to_write(&mut self, recording_id: &str) -> RecordBatch {
        self.take_as(recording_id, TextLayout::Dictionary)
    }

    fn take_as(&mut self, recording_id: &str, layout: TextLayout) -> RecordBatch {
        let frames =
            Vec::from_iter(self.frame_numbers.drain(..).map(|number| &self.frames[number]));
        let mut texts = |text: fn(&Frame) -> Option<TextId>| {
            self.texts.column(frames.iter().map(|frame| text(frame)), layout)
        };
        let inlined = Vec::from_iter(frames.iter().map(|frame| frame.is_inlined));
        let frames = columns::structures(vec![
            ("function", texts(|frame| frame.function)),
            ("file", texts(|frame| frame.file)),
            ("line", Arc::new(Int32Array::from_iter(frames.iter().map(|frame| frame.line)))),
            ("library", texts(|frame| frame.library)),
            ("build_id", texts(|frame| frame.build_id)),
            ("offset", Arc::new(Int64Array::from_iter(frames.iter().map(|frame| frame.offset)))),
            ("kind", texts(|frame| Some(frame.kind))),
            ("inlined", Arc::new(BooleanArray::from(inlined))),
        ]);
        columns::rows(vec![
            ("recording_id", columns::repeated(recording_id, self.stack_id.len())),
            ("stack_id", Arc::new(self.stack_id.finish())),
            ("frames", columns::lists(self.depths.drain(..), Arc::new(frames))),
            ("cut", Arc::new(self.cut.finish())),
        ])
    }
}

impl Frame {
    fn of(frame: &StackFrame, pool: &mut TextPool) -> Self {
        let (dso, line) = (frame.dso.as_deref(), frame.line.as_ref());
        // Generated code is known by a file with a process's number in its name, which no other has.
        let is_generated = dso.is_some_and(|dso| dso.short_name().starts_with(b"[JIT]"));
        let library = dso.map(|dso| if is_generated { b"[JIT]" } else { dso.name() });
        let is_placed = frame.function.is_none() && dso.is_some_and(|dso| dso.is_file());
        let texts = [
            frame.function.as_deref().map(printable_text),
            line.map(|line| printable_text(line.file.as_os_str().as_bytes())),
            library.map(printable_text),
            dso.and_then(|dso| dso.build_id()).map(|id| id.to_string()),
        ];
        let line = line.and_then(|line| line.number.try_into().ok()).filter(|&number| number > 0);
        let offset = is_placed.then(|| amount(frame.offset));
        let (kind, is_inlined) = (frame.kind.name(), frame.is_inlined);

        let mut hash = ContentHash::default();
        texts.iter().for_each(|text| hash.add(text.as_ref()));
        hash.add(line.map(i32::to_le_bytes));
        hash.add(offset.map(i64::to_le_bytes));
        hash.add(Some(kind));
        hash.add(Some([u8::from(is_inlined)]));

        let [function, file, library, build_id] = texts.map(|text| text.map(|it| pool.add(&it)));
        let (kind, digest) = (pool.add(kind), hash.finish());
        Self { function, file, line, library, build_id, offset, kind, is_inlined, digest }
    }
}
