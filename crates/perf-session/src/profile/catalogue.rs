//! Gives numbers to the threads, functions and places that workers meet.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{
    AspectValue, CodeKind, Function, FunctionId, Place, PlaceId, SourceLine, Thread, ThreadId,
};
use crate::numbered::Numbered;
use crate::{ResolvedFrame, SourceFrame, Symbol};

/// One for each aspect of the options.
pub(super) type AspectValues = Arc<[AspectValue<u32>]>;

/// Shared by the workers, each of which asks once about each address.
#[derive(Default)]
pub(super) struct Catalogue {
    pub(super) threads: Numbered<Thread, Thread>,
    pub(super) functions: Numbered<FunctionKey, Function>,
    pub(super) places: Numbered<Place, Place>,
    pub(super) texts: Numbered<Arc<[u8]>, Arc<[u8]>>,
    pub(super) aspects: Numbered<AspectValues, AspectValues>,
    files: HashSet<Arc<Path>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct FunctionKey {
    dso: Option<u32>,
    kind: CodeKind,
    within: Within,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Within {
    /// Two static functions may have one name.
    Symbol(u32),
    Inlined(Arc<[u8]>),
    Address(u64),
    /// No code, but a remark with this text.
    Marker(Arc<[u8]>),
}

/// Copies what is asked for from one catalogue to another, and gives its new number.
pub(super) struct Translation<'c> {
    old: &'c Catalogue,
    new: &'c mut Catalogue,
    function_keys: HashMap<u32, &'c FunctionKey>,
    places: HashMap<PlaceId, PlaceId>,
}

impl Catalogue {
    /// How many things it has numbered.
    pub(super) fn size(&self) -> usize {
        self.threads.values.len()
            + self.places.values.len()
            + self.texts.values.len()
            + self.aspects.values.len()
    }

    /// Appends the places that a frame stands for, innermost first.
    pub(super) fn add_places(
        &mut self,
        resolved: &ResolvedFrame<'_>,
        symbol: Option<Symbol<'_>>,
        by_address: bool,
        places: &mut Vec<PlaceId>,
    ) {
        let ResolvedFrame { frame, kind, location, .. } = *resolved;
        let dso = location.map(|location| location.shared_dso());
        let offset = location.map_or(frame.address, |location| location.file_offset());
        let in_call = |address: u64| address.saturating_sub(frame.is_return.into());
        let mut add = |within: Within, source: Option<&SourceFrame>| {
            let key = FunctionKey { dso: dso.map(|dso| dso.id()), kind, within };
            let function = self.functions.number(key, |key| Function {
                name: match &key.within {
                    Within::Inlined(name) => Some(Arc::clone(name)),
                    _ => symbol.map(|symbol| symbol.name.into()),
                },
                dso: dso.cloned(),
                kind,
                is_inlined: matches!(key.within, Within::Inlined(_)),
                unnamed_at: matches!(key.within, Within::Address(_)).then_some(offset),
                start: (symbol.filter(|_| matches!(key.within, Within::Symbol(_))))
                    .map(|symbol| offset.wrapping_sub(frame.address.wrapping_sub(symbol.start.0))),
            });
            let place = Place {
                function: FunctionId(function),
                offset: by_address.then(|| in_call(offset)),
                link_address: (location.filter(|_| by_address))
                    .and_then(|location| location.link_address().map(in_call)),
                line: source.filter(|_| by_address).and_then(|source| self.line_of(source)),
            };
            places.push(PlaceId(self.places.number(place, Place::clone)));
        };

        for source in &resolved.inlined {
            let name = source.name.as_deref().unwrap_or("[unknown]");
            add(Within::Inlined(name.as_bytes().into()), Some(source));
        }
        let within = symbol.map_or(Within::Address(offset), |symbol| Within::Symbol(symbol.index));
        add(within, resolved.source.as_ref());
    }

    /// A place that is no code, such as the one that stands for the frames beyond a chain's limit.
    pub(super) fn marker_place(&mut self, name: &[u8], kind: CodeKind) -> PlaceId {
        let key = FunctionKey { dso: None, kind, within: Within::Marker(name.into()) };
        let function = FunctionId(self.functions.number(key, |key| Function {
            name: Some(name.into()),
            dso: None,
            kind: key.kind,
            is_inlined: false,
            unnamed_at: None,
            start: None,
        }));
        let place = Place { function, offset: None, link_address: None, line: None };
        PlaceId(self.places.number(place, Place::clone))
    }

    fn line_of(&mut self, source: &SourceFrame) -> Option<SourceLine> {
        let path = source.file.as_deref()?;
        let file = self.files.get(path).cloned().unwrap_or_else(|| path.into());
        self.files.insert(Arc::clone(&file));
        Some(SourceLine {
            file,
            number: source.line.unwrap_or(0),
            function_start: source.start_line,
        })
    }
}

impl<'c> Translation<'c> {
    pub(super) fn new(old: &'c Catalogue, new: &'c mut Catalogue) -> Self {
        let function_keys = old.functions.numbers.iter().map(|(key, &id)| (id, key)).collect();
        Self { old, new, function_keys, places: HashMap::default() }
    }

    pub(super) fn thread(&mut self, id: ThreadId) -> ThreadId {
        let thread = self.old.threads.values[id.index()].clone();
        ThreadId(self.new.threads.number(thread, Thread::clone))
    }

    pub(super) fn text(&mut self, id: u32) -> u32 {
        self.new.texts.number(Arc::clone(&self.old.texts.values[id as usize]), Arc::clone)
    }

    pub(super) fn aspects(&mut self, id: u32) -> u32 {
        let values = self.old.aspects.values[id as usize].iter().map(|value| match *value {
            AspectValue::Place(place) => AspectValue::Place(self.place(place)),
            AspectValue::Text(text) => AspectValue::Text(self.text(text)),
            _ => value.clone(),
        });
        let values = values.collect();
        self.new.aspects.number(values, Arc::clone)
    }

    pub(super) fn place(&mut self, id: PlaceId) -> PlaceId {
        *self.places.entry(id).or_insert_with(|| {
            let mut place = self.old.places.values[id.index()].clone();
            let function = &self.old.functions.values[place.function.index()];
            let key = self.function_keys[&place.function.0].clone();
            place.function = FunctionId(self.new.functions.number(key, |_| function.clone()));
            PlaceId(self.new.places.number(place, Place::clone))
        })
    }
}
