//! What a reader should know about the source lines of annotated functions.

use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug)]
pub(crate) struct Note {
    pub(super) kind: NoteKind,
    pub(crate) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum NoteKind {
    NoLines,
    UnreadableSource,
    NewerSource,
}

/// The notes of many functions. Thousands can lack their sources for one reason.
#[derive(Default)]
pub(super) struct Notes {
    /// By kind, the first text, and all that differ.
    texts: BTreeMap<NoteKind, (String, BTreeSet<String>)>,
}

impl Notes {
    pub(super) fn add(&mut self, note: &Note) {
        let new_kind = || (note.text.clone(), BTreeSet::new());
        let (_, all) = self.texts.entry(note.kind).or_insert_with(new_kind);
        all.insert(note.text.clone());
    }

    /// Gives one warning for each kind.
    pub(super) fn warn(self) {
        for (kind, (first, all)) in self.texts {
            let subjects = if kind == NoteKind::NoLines { "functions" } else { "files" };
            match all.len() {
                1 => log::warn!("{first}"),
                count => log::warn!("{first} ({count} {subjects} are like this)"),
            }
        }
    }
}
