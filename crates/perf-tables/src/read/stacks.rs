//! Reads columns of frames, and the stacks of a recording.

use std::borrow::Cow;
use std::path::Path;

use foldhash::HashMap;
use perf_session::{StoredChain, StoredCode, StoredFrame};

use super::table::{Lists, Numbers, Rows, TableFile, Texts};
use crate::Error;

/// By their IDs, which are the same in every recording.
pub(super) type Chains = HashMap<i64, StoredChain>;

/// The columns `frames` and `cut` of some rows.
pub(super) struct StackColumns {
    frames: Lists<FrameColumns>,
    cut: Texts,
}

struct FrameColumns {
    function: Texts,
    file: Texts,
    line: Numbers,
    library: Texts,
    build_id: Texts,
    offset: Numbers,
    kind: Texts,
    is_inlined: Vec<bool>,
}

/// Adds the stacks of a file that `chains` lacks.
pub(super) fn read(path: &Path, code: &mut StoredCode, chains: &mut Chains) -> Result<(), Error> {
    let mut table = TableFile::open(path)?;
    while let Some(rows) = table.next_rows()? {
        let (ids, stacks) = (rows.numbers("stack_id")?, StackColumns::of(&rows)?);
        for row in 0..rows.len() {
            let id = ids.get(row).ok_or_else(|| rows.damaged("a stack has no ID"))?;
            chains.entry(id).or_insert_with(|| stacks.chain(row, code));
        }
    }
    Ok(())
}

impl StackColumns {
    pub(super) fn of(rows: &Rows<'_>) -> Result<Self, Error> {
        Ok(Self { frames: rows.lists("frames")?.map(FrameColumns::of)?, cut: rows.texts("cut")? })
    }

    pub(super) fn chain(&self, row: usize, code: &mut StoredCode) -> StoredChain {
        let frames = self.frames.range(row).map(|frame| self.frames.elements.get(frame));
        code.add_stack(&Vec::from_iter(frames), self.cut.get(row))
    }
}

impl FrameColumns {
    /// A query may have left only the functions' names.
    fn of(frames: Rows<'_>) -> Result<Self, Error> {
        let is_plain = frames.columns().any(|(name, _)| name == "element");
        Ok(Self {
            function: frames.texts(if is_plain { "element" } else { "function" })?,
            file: frames.texts("file")?,
            line: frames.numbers("line")?,
            library: frames.texts("library")?,
            build_id: frames.texts("build_id")?,
            offset: frames.numbers("offset")?,
            kind: frames.texts("kind")?,
            is_inlined: frames.flags("inlined")?,
        })
    }

    #[inline]
    fn get(&self, frame: usize) -> StoredFrame<'_> {
        StoredFrame {
            function: self.function.get(frame).map(Cow::from),
            file: self.file.get(frame).map(Cow::from),
            line: self.line.get_as(frame),
            library: self.library.get(frame).map(Cow::from),
            build_id: self.build_id.get(frame).map(Cow::from),
            offset: self.offset.get_as(frame),
            kind: self.kind.get(frame).map(Cow::from),
            is_inlined: self.is_inlined[frame],
        }
    }
}
