//! An annotated function as data, which the text view and the browser both show.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use code_image::LinkAddr;
use perf_session::{Function, FunctionId, Profile, SourceFrame, Weight, printable_text};
use symbolizer::Code;

use super::AnnotateOptions;
use super::disassembly::{self, NoCode};
use super::notes::{Note, NoteKind};
use super::sources::Sources;

/// Annotates functions, and keeps the source files that it has read.
pub(crate) struct Annotator {
    options: AnnotateOptions,
    sources: Sources,
}

/// A function's instructions. All of its text is safe for a terminal.
pub(crate) struct Annotation {
    /// In order of address.
    pub(crate) instructions: Vec<Instruction>,
    /// The samples that fell in the function, by the position of their event.
    pub(crate) totals: Vec<Weight>,
    /// The same for the whole profile.
    pub(crate) profile_totals: Vec<Weight>,
    /// What the reader should know about its source lines.
    pub(crate) notes: Vec<Note>,
}

pub(crate) struct Instruction {
    /// As the file states it.
    pub(crate) address: u64,
    pub(crate) bytes: Vec<u8>,
    pub(crate) text: String,
    /// The address that it jumps to or refers to.
    pub(crate) target: Option<u64>,
    /// Its line in the function itself, which for inlined code is that of the outermost call.
    pub(crate) line: Option<Line>,
    /// Its line in the innermost inlined function.
    pub(crate) inlined: Option<Line>,
    /// By the position of the event.
    pub(crate) weights: Vec<Weight>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Line {
    pub(crate) file: PathBuf,
    pub(crate) number: u32,
    /// None where the file cannot be read.
    pub(crate) text: Option<String>,
    /// The inlined function that it is in.
    pub(crate) function: Option<String>,
}

/// A row of a listing, in which source lines come before their instructions.
pub(crate) enum Row<'a> {
    Source(&'a Line),
    Instruction(&'a Instruction),
}

impl Annotator {
    pub(crate) fn new(options: &AnnotateOptions) -> Self {
        let mut sources = Sources::default();
        sources.prefix.clone_from(&options.prefix);
        Self { options: options.clone(), sources }
    }

    /// Annotates a function of a profile that was collected `by_sampled_address`.
    pub(crate) fn annotate(
        &mut self,
        profile: &Profile,
        id: FunctionId,
    ) -> Result<Annotation, NoCode> {
        let places = profile.places.iter().filter(|place| place.function == id);
        let address = places.filter_map(|place| place.link_address).max();
        let (code, range) = disassembly::locate(&profile[id], address)?;
        let decoded = self.options.disassemble(code, range.clone())?;

        let mut totals = vec![Weight::default(); profile.totals.len()];
        let ends: Vec<_> = decoded
            .iter()
            .skip(1)
            .map(|instruction| instruction.address)
            .chain([range.end])
            .collect();
        let instructions = decoded.into_iter().zip(ends).map(|(decoded, end)| {
            let address = decoded.address;
            let bytes = code.image().bytes_at(LinkAddr(address)).unwrap_or_default();
            let frames = code.source_frames(LinkAddr(address));
            let inlined = frames.first().filter(|_| frames.len() > 1);
            Instruction {
                address,
                bytes: bytes.iter().take((end - address) as usize).copied().collect(),
                text: decoded.text,
                target: decoded.target,
                line: frames.last().and_then(|frame| self.line(frame, None)),
                inlined: inlined.and_then(|frame| self.line(frame, frame.name.as_deref())),
                weights: totals.clone(),
            }
        });
        let mut instructions: Vec<_> = instructions.collect();

        for entry in profile.entries.iter().filter(|entry| profile[entry.sampled].function == id) {
            // Hand-written code may jump into what a linear decoding takes for one instruction.
            let address = profile[entry.sampled].link_address;
            let after =
                instructions.partition_point(|instruction| Some(instruction.address) <= address);
            if let Some(instruction) = instructions.get_mut(after.saturating_sub(1)) {
                instruction.weights[entry.event] += entry.weight;
                totals[entry.event] += entry.weight;
            }
        }
        let notes = self.notes(&profile[id], &instructions, built(profile, code));
        Ok(Annotation { instructions, totals, profile_totals: profile.totals.clone(), notes })
    }

    pub(super) fn source_line(&mut self, file: &Path, number: u32) -> Option<String> {
        self.sources.line(file, number)
    }

    fn line(&mut self, frame: &SourceFrame, function: Option<&str>) -> Option<Line> {
        let (file, number) = (frame.file.clone()?, frame.line.filter(|&number| number != 0)?);
        let function = function.map(|name| printable_text(name.as_bytes()));
        Some(Line { text: self.sources.line(&file, number), file, number, function })
    }

    fn notes(
        &mut self,
        function: &Function,
        instructions: &[Instruction],
        built: Option<SystemTime>,
    ) -> Vec<Note> {
        // Few have the sources of the standard library that was inlined, and its rows name it.
        let inlined = instructions
            .iter()
            .flat_map(|instruction| &instruction.inlined)
            .filter(|line| line.text.is_some());
        let lines = instructions.iter().flat_map(|instruction| &instruction.line).chain(inlined);
        let files: BTreeSet<_> = lines.map(|line| &line.file).collect();
        if files.is_empty() {
            let name = printable_text(&function.label());
            let text = format!(
                "{name} has no line information; build with -g, or install the debug package"
            );
            return vec![Note { kind: NoteKind::NoLines, text }];
        }
        files.into_iter().filter_map(|file| self.sources.caveat(file, built)).collect()
    }
}

/// The earliest time by which the code is known to have existed. A copy in the build-ID cache or
/// from an archive is younger than the build.
fn built(profile: &Profile, code: Code<'_>) -> Option<SystemTime> {
    let modified = code.image().path().and_then(|path| path.metadata().ok()?.modified().ok());
    modified.into_iter().chain(profile.recording.modified).min()
}

impl Annotation {
    /// The instructions, with a source line wherever that changes.
    pub(crate) fn rows(&self, with_source: bool) -> Vec<Row<'_>> {
        if !with_source {
            return self.instructions.iter().map(Row::Instruction).collect();
        }
        let (mut rows, mut line, mut inlined) = (Vec::new(), None, None);
        for instruction in &self.instructions {
            if let Some(own) = &instruction.line {
                let has_returned = inlined.is_some() && instruction.inlined.is_none();
                if line != Some(own) || has_returned {
                    rows.push(Row::Source(own));
                    (line, inlined) = (Some(own), None);
                }
            }
            if let Some(inner) =
                instruction.inlined.as_ref().filter(|&inner| inlined != Some(inner))
            {
                rows.push(Row::Source(inner));
                inlined = Some(inner);
            }
            rows.push(Row::Instruction(instruction));
        }
        rows
    }
}

impl Instruction {
    /// Its row in a listing.
    pub(crate) fn row_text(&self, show_bytes: bool) -> String {
        let bytes = if show_bytes { self.bytes_text() } else { String::new() };
        format!("{:8x}:   {bytes}{}", self.address, self.text)
    }

    pub(super) fn bytes_text(&self) -> String {
        format!("{:24}", String::from_iter(self.bytes.iter().map(|byte| format!("{byte:02x} "))))
    }
}

impl Line {
    /// `FILE:NUMBER`.
    pub(crate) fn location(&self, full_path: bool) -> String {
        let name = self.file.file_name().filter(|_| !full_path).unwrap_or(self.file.as_os_str());
        format!("{}:{}", printable_text(name.as_bytes()), self.number)
    }

    /// Its row in a listing.
    pub(crate) fn row_text(&self, full_path: bool) -> String {
        let location = self.location(full_path);
        match (&self.function, &self.text) {
            (None, text) => format!("{:<4} {}", self.number, text.as_ref().unwrap_or(&location)),
            (Some(name), Some(text)) => format!("       {text}  // {location}, inlined {name}"),
            (Some(name), None) => format!("       // {location}, inlined {name}"),
        }
    }
}
