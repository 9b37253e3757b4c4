//! What a caller chooses about a graph.

use super::label::{shortened, text_of};

const TITLE_COLUMNS: usize = 100;

/// How a [`FlameGraph`](super::FlameGraph) is drawn, and how a [`Page`](super::Page) opens.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct FlameOptions {
    /// The heading.
    pub title: String,
    /// Merges stacks from their innermost frames, so that each function carries its callers.
    pub reverse: bool,
    /// Hangs the graph from the top.
    pub inverted: bool,
    /// In a differential graph, compares the weights themselves, and not their shares.
    pub absolute: bool,
}

impl FlameOptions {
    pub(super) fn heading(&self) -> String {
        match self.title.as_str() {
            "" => "Flame graph".to_owned(),
            title => shortened(&text_of(title.as_bytes()), TITLE_COLUMNS),
        }
    }
}
