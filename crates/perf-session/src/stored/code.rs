//! Gives stored frames addresses, and makes call chains of them.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use perfdata_format::{ByteOrder, CpuMode, Sample, Words};
use symbolizer::{BuildId, SourceFrame, StoredNames};

use crate::CodeKind;
use crate::frames::{level_mark, marker_of_reason};

/// A frame as a data set has it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "docs/datasets.md has these")]
pub struct StoredFrame<'a> {
    pub function: Option<Cow<'a, str>>,
    pub file: Option<Cow<'a, str>>,
    pub line: Option<u32>,
    pub library: Option<Cow<'a, str>>,
    pub build_id: Option<Cow<'a, str>>,
    pub offset: Option<u64>,
    pub kind: Option<Cow<'a, str>>,
    pub is_inlined: bool,
}

/// The frames of any number of stored stacks.
#[derive(Debug, Default)]
pub struct StoredCode {
    /// Whether a function is one for all builds of its library, as a view of many recordings wants.
    merges_builds: bool,
    pub(crate) libraries: Vec<StoredLibrary>,
    positions: HashMap<LibraryKey, usize>,
    /// By a function's frame and those that were inlined in it.
    places: HashMap<Vec<StoredFrame<'static>>, Place>,
}

/// A stack as a sample's record has it.
#[derive(Debug)]
pub struct StoredChain {
    sampled: (u64, CpuMode),
    words: Box<[[u8; 8]]>,
}

#[derive(Debug)]
pub(crate) struct StoredLibrary {
    pub(crate) start: u64,
    pub(crate) name: String,
    pub(crate) kind: CodeKind,
    pub(crate) build_id: Option<BuildId>,
    pub(crate) is_file: bool,
    pub(crate) names: Arc<StoredNames>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct LibraryKey {
    name: String,
    kind: CodeKind,
    build_id: Option<BuildId>,
    is_file: bool,
}

#[derive(Clone, Copy, Debug)]
struct Place {
    address: u64,
    mode: CpuMode,
    /// Whether a return to it is one byte later. Where no offset was stored, there is just one address.
    is_exact: bool,
}

impl StoredLibrary {
    pub(crate) const SIZE: u64 = 2 * StoredNames::FIRST_NAMED;
}

impl StoredCode {
    /// With `merges_builds`, a function is the same in every build of its library.
    pub fn new(merges_builds: bool) -> Self {
        Self { merges_builds, ..Self::default() }
    }

    /// `frames` are innermost first, and `cut` says why the outer ones are missing.
    pub fn add_stack(&mut self, frames: &[StoredFrame<'_>], cut: Option<&str>) -> StoredChain {
        let (mut words, mut sampled, mut last_mode) = (Vec::new(), None, None);
        for inlined_and_own in frames.split_inclusive(|frame| !frame.is_inlined) {
            let Place { address, mode, is_exact } = self.place(inlined_and_own);
            let is_return = last_mode.replace(mode) == Some(mode);
            if !is_return {
                words.push(level_mark(mode));
            }
            words.push(address + u64::from(is_return && is_exact));
            sampled.get_or_insert((address, mode));
        }
        words.extend(cut.map(marker_of_reason));
        let words = words.into_iter().map(u64::to_ne_bytes).collect();
        StoredChain { sampled: sampled.unwrap_or((0, CpuMode::USER)), words }
    }

    fn place(&mut self, frames: &[StoredFrame<'_>]) -> Place {
        // This lets borrowed frames be looked up among owned ones.
        let known: &HashMap<Vec<StoredFrame<'_>>, Place> = &self.places;
        known.get(frames).copied().unwrap_or_else(|| {
            let place = self.add_place(frames);
            self.places.insert(frames.iter().map(StoredFrame::to_static).collect(), place);
            place
        })
    }

    fn add_place(&mut self, frames: &[StoredFrame<'_>]) -> Place {
        let own = &frames[frames.len() - 1];
        let kind = own.code_kind();
        let mode = match kind {
            CodeKind::Kernel => CpuMode::KERNEL,
            CodeKind::Other => CpuMode::HYPERVISOR,
            _ => CpuMode::USER,
        };
        if own.function.is_none() && own.library.is_none() {
            return Place { address: 0, mode, is_exact: false };
        }
        let offset = own.offset.filter(|&offset| offset < StoredNames::FIRST_NAMED - 1);
        let is_exact = own.function.is_some() || offset.is_some();
        let library = self.library_of(own, offset.is_some());
        let sources = frames.iter().map(StoredFrame::source).collect();
        let offset = Arc::make_mut(&mut library.names).add(sources, offset.unwrap_or(0));
        Place { address: library.start + offset, mode, is_exact }
    }

    fn library_of(&mut self, frame: &StoredFrame<'_>, has_offset: bool) -> &mut StoredLibrary {
        let name = frame.library.as_deref().unwrap_or("[unknown]");
        let build_id = frame.build_id.as_deref().and_then(BuildId::from_hex);
        let (kind, is_named) = (frame.code_kind(), frame.function.is_some());
        let is_file = has_offset || is_named && kind == CodeKind::User;
        // An offset means something in one build alone.
        let own_build = build_id.filter(|_| !(self.merges_builds && is_named));
        let key = LibraryKey { name: name.to_owned(), kind, build_id: own_build, is_file };
        let position = *self.positions.entry(key).or_insert(self.libraries.len());
        if position == self.libraries.len() {
            let (start, name) = ((position as u64 + 1) * StoredLibrary::SIZE, name.to_owned());
            let names = Arc::default();
            self.libraries.push(StoredLibrary { start, name, kind, build_id, is_file, names });
        }
        let library = &mut self.libraries[position];
        library.build_id.take_if(|known| Some(*known) != build_id);
        library
    }
}

impl StoredChain {
    /// Makes it the sample's stack.
    pub fn put_into<'a>(&'a self, sample: &mut Sample<'a>) {
        (sample.ip, sample.cpu_mode) = (Some(self.sampled.0), self.sampled.1);
        sample.callchain = Some(Words::new(&self.words, ByteOrder::NATIVE));
    }
}

impl StoredFrame<'_> {
    /// What has a name is looked up as user code, unless it says otherwise.
    fn code_kind(&self) -> CodeKind {
        let kinds = [CodeKind::Kernel, CodeKind::Jit, CodeKind::Interpreted, CodeKind::Other];
        let stated = kinds.into_iter().find(|kind| self.kind.as_deref() == Some(kind.name()));
        let can_be_named = |kind: &CodeKind| *kind != CodeKind::Other || self.function.is_none();
        stated.filter(can_be_named).unwrap_or(CodeKind::User)
    }

    fn source(&self) -> SourceFrame {
        let mut source = SourceFrame::default();
        source.name = self.function.as_deref().map(str::to_owned);
        source.file = self.file.as_deref().map(Into::into);
        source.line = self.line;
        source
    }

    fn to_static(&self) -> StoredFrame<'static> {
        let owned = |text: &Option<Cow<'_, str>>| text.as_deref().map(|it| it.to_owned().into());
        StoredFrame {
            function: owned(&self.function),
            file: owned(&self.file),
            line: self.line,
            library: owned(&self.library),
            build_id: owned(&self.build_id),
            offset: self.offset,
            kind: owned(&self.kind),
            is_inlined: self.is_inlined,
        }
    }
}
