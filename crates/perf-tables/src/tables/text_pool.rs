//! The names in frames, each kept once.

use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Int32Array, StringArray};
use foldhash::HashMap;

pub(super) type TextId = u32;

/// How a column holds text. Parquet stores both alike.
#[derive(Clone, Copy)]
pub(super) enum TextLayout {
    /// As the schema says.
    Plain,
    /// Which spares the writer a look at each value.
    Dictionary,
}

#[derive(Default)]
pub(super) struct TextPool {
    texts: Vec<Arc<str>>,
    ids: HashMap<Arc<str>, TextId>,
    /// By ID, its key in the dictionary that is being made.
    keys: Vec<Option<i32>>,
}

impl TextPool {
    pub(super) fn add(&mut self, text: &str) -> TextId {
        self.ids.get(text).copied().unwrap_or_else(|| {
            let (id, text) = (self.texts.len() as TextId, Arc::from(text));
            self.texts.push(Arc::clone(&text));
            self.keys.push(None);
            self.ids.insert(text, id);
            id
        })
    }

    pub(super) fn column(
        &mut self,
        ids: impl Iterator<Item = Option<TextId>>,
        layout: TextLayout,
    ) -> ArrayRef {
        let text = |id: TextId| &*self.texts[id as usize];
        if let TextLayout::Plain = layout {
            return Arc::new(StringArray::from_iter(ids.map(|id| id.map(text))));
        }
        let mut used = Vec::new();
        let mut key_of = |id: TextId| {
            *self.keys[id as usize].get_or_insert_with(|| {
                used.push(id);
                used.len() as i32 - 1
            })
        };
        let keys = Int32Array::from_iter(ids.map(|id| id.map(&mut key_of)));
        used.iter().for_each(|&id| self.keys[id as usize] = None);
        let values = StringArray::from_iter_values(used.into_iter().map(text));
        Arc::new(DictionaryArray::new(keys, Arc::new(values)))
    }
}
