//! The text of an address: its number, function and file.

use std::path::Path;

use perf_session::{
    Frame, FrameCache, Location, Sample, SourceDetail, SourceFrame, Symbol, printable,
};

use crate::digits::Line;
use crate::fields::Fields;
use crate::function_texts::FunctionTexts;

/// What one worker keeps.
pub(crate) const MAX_CACHED_BYTES: usize = 7 << 20;
const MAX_CACHED_FRAMES: usize = 110_000;
/// Stands where the address is repeated. No printable text holds it.
const ADDRESS_MARK: u8 = 0;
const DSO_FIELDS: Fields = Fields::DSO.union(Fields::DSOFF);
pub(crate) const KERNEL: &[u8] = b"[kernel.kallsyms]";

/// All that a frame's text depends on, besides the frame.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FrameStyle {
    pub(crate) fields: Fields,
    /// Whether inlined functions get lines of their own, as they can in a stack.
    pub(crate) inlines: bool,
    pub(crate) full_paths: bool,
    /// Whether the kernel goes by the path of its image.
    pub(crate) kernel_path: bool,
    pub(crate) dso_width: usize,
}

impl FrameStyle {
    pub(crate) const FIELDS: Fields = Fields::PLACE.union(Fields::DSOFF).union(Fields::SRCLINE);

    /// Whether the text is a function's name, with at most the offset in it and its file.
    fn shows_only_function(self) -> bool {
        self.fields.contains(Fields::SYM)
            && !self.fields.intersects(Fields::DSOFF | Fields::SRCLINE)
            && !self.inlines
            && !self.kernel_path
            && self.dso_width == 0
    }

    /// All that follows the frame's address, which differs from one run of a program to the next.
    fn write(self, sample: &Sample<'_>, frame: Frame, line: &mut Vec<u8>) {
        let detail = SourceDetail::wanted(self.inlines, self.fields.contains(Fields::SRCLINE));
        let resolved = sample.resolve(frame, detail);
        let location = resolved.location;
        for source in &resolved.inlined {
            if self.fields.contains(Fields::SYM) {
                line.push(b' ');
                line.text(&printable(source.name.as_deref().unwrap_or("[unknown]").as_bytes()));
                if let Some(symbol) = location
                    .and_then(|location| location.symbol())
                    .filter(|_| self.fields.contains(Fields::SYMOFF))
                {
                    write_offset(frame.address, symbol, line);
                }
            }
            self.write_source_line(Some(source), location, line);
            line.text(b" (inlined)\n\t");
            line.push(ADDRESS_MARK);
        }
        match self.kernel_image(location) {
            Some(path) => {
                write_names(sample, frame, self.fields - DSO_FIELDS, line);
                line.text(
                    &[b" (", &*printable(path.as_os_str().as_encoded_bytes()), b")"].concat(),
                );
            }
            None => write_names(sample, frame, self.fields, line),
        }
        if self.dso_width != 0 && self.fields.intersects(DSO_FIELDS) {
            let name = location.map_or(b"[unknown]".as_slice(), |location| location.dso().name());
            // As in perf, a long name is cut so that the calls after it line up.
            let name = printable(name);
            let shown = String::from_utf8_lossy(&name).floor_char_boundary(self.dso_width - 1);
            let bracket = line.len() - 1;
            let padding = std::iter::repeat_n(b' ', self.dso_width - shown);
            line.splice(bracket - name.len().saturating_sub(shown)..bracket, padding);
        }
        self.write_source_line(resolved.source.as_ref(), location, line);
    }

    /// The path to print in place of `[kernel.kallsyms]`.
    fn kernel_image(self, location: Option<Location<'_>>) -> Option<&Path> {
        let is_wanted = self.kernel_path && self.fields.intersects(DSO_FIELDS);
        location.filter(|at| is_wanted && at.dso().name() == KERNEL)?.image_file()
    }

    /// `file.c:12`, or else `library[address]`, on a line of its own.
    fn write_source_line(
        self,
        source: Option<&SourceFrame>,
        location: Option<Location<'_>>,
        line: &mut Vec<u8>,
    ) {
        let Some(location) = location.filter(|_| self.fields.contains(Fields::SRCLINE)) else {
            return;
        };
        line.text(b"\n  ");
        if let Some((file, number)) =
            source.and_then(|source| Some((source.file.as_deref()?, source.line.unwrap_or(0))))
        {
            let name = file.file_name().filter(|_| !self.full_paths).unwrap_or(file.as_os_str());
            line.text(&printable(name.as_encoded_bytes()));
            line.push(b':');
            line.decimal(number, 0);
        } else {
            line.text(&printable(location.dso().short_name()));
            line.push(b'[');
            line.hex(location.link_address().unwrap_or(location.file_offset()), 0);
            line.push(b']');
        }
    }
}

/// The text of the frames seen so far, in one style.
pub(crate) struct FrameTexts {
    style: FrameStyle,
    texts: FrameCache<u8>,
    /// For samples without stacks, if the style allows.
    functions: Option<FunctionTexts>,
}

impl FrameTexts {
    pub(crate) fn new(style: FrameStyle) -> Self {
        let functions = style.shows_only_function().then(|| FunctionTexts::new(style.fields));
        Self { style, texts: new_text_cache(), functions }
    }

    /// As [`write`](Self::write), for the one frame of a sample that has no stack.
    #[inline]
    pub(crate) fn write_sampled(&mut self, sample: &Sample<'_>, line: &mut Vec<u8>) {
        let frame = sample.ip();
        let Some(functions) = &mut self.functions else { return self.write(sample, frame, line) };
        line.hex(frame.address, 16);
        functions.write(sample, frame, line);
    }

    /// What follows the frame's address, in a style without inlined functions.
    #[inline]
    pub(crate) fn names(&mut self, sample: &Sample<'_>, frame: Frame) -> &[u8] {
        self.texts.get(sample.code_key(frame), |text| self.style.write(sample, frame, text))
    }

    #[inline]
    pub(crate) fn write(&mut self, sample: &Sample<'_>, frame: Frame, line: &mut Vec<u8>) {
        let render = |text: &mut Vec<u8>| self.style.write(sample, frame, text);
        let text = self.texts.get(sample.code_key(frame), render);
        let mut written = 0;
        if self.style.inlines {
            for mark in memchr::memchr_iter(ADDRESS_MARK, text) {
                line.hex(frame.address, 16);
                line.text(&text[written..mark]);
                written = mark + 1;
            }
        }
        line.hex(frame.address, 16);
        line.text(&text[written..]);
    }
}

pub(crate) fn new_text_cache() -> FrameCache<u8> {
    FrameCache::new(MAX_CACHED_FRAMES, MAX_CACHED_BYTES)
}

/// ` function+0x10 (file)`, as far as `fields` ask for it.
pub(crate) fn write_names(sample: &Sample<'_>, frame: Frame, fields: Fields, line: &mut Vec<u8>) {
    let location = sample.locate(frame);
    if fields.contains(Fields::SYM) {
        line.push(b' ');
        write_symbol(location, frame.address, fields.contains(Fields::SYMOFF), line);
    }
    write_dso(location, fields, line);
}

pub(crate) fn write_symbol(
    location: Option<Location<'_>>,
    address: u64,
    with_offset: bool,
    line: &mut Vec<u8>,
) {
    let Some(symbol) = location.and_then(|location| location.symbol()) else {
        return line.text(b"[unknown]");
    };
    line.text(&printable(symbol.name));
    if with_offset {
        write_offset(address, symbol, line);
    }
}

#[inline]
pub(crate) fn write_offset(address: u64, symbol: Symbol<'_>, line: &mut Vec<u8>) {
    line.text(b"+0x");
    line.hex(address.wrapping_sub(symbol.start.0), 0);
}

pub(crate) fn write_dso(location: Option<Location<'_>>, fields: Fields, line: &mut Vec<u8>) {
    if !fields.intersects(DSO_FIELDS) {
        return;
    }
    let Some(location) = location else { return line.text(b" ([unknown])") };
    line.text(b" (");
    line.text(&printable(location.dso().name()));
    if fields.contains(Fields::DSOFF) && location.dso().is_file() {
        line.text(b"+0x");
        line.hex(location.file_offset(), 0);
    }
    line.push(b')');
}
