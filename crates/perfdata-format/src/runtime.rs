//! How a recording holds what a language's runtime told its recorder, in forms that perf passes over.

use crate::{CpuMode, FeatureId, Features, FileIdentity, Mmap};

/// A header feature of our own, far from perf's numbers. It has a line of text for each note.
const NOTES: FeatureId = FeatureId(252);
const PROT_READ_AND_EXEC: u32 = 5;
const MAP_PRIVATE: u32 = 2;

/// Whose function a [`RuntimeFunction`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Language {
    /// CPython's.
    Python,
    /// HotSpot's, in whichever of its languages.
    Java,
    /// Node.js's.
    JavaScript,
    /// .NET's.
    DotNet,
}

impl Language {
    const ALL: [Self; 4] = [Self::Python, Self::Java, Self::JavaScript, Self::DotNet];

    /// What the name of a function's mapping starts with.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Python => "[python]",
            Self::Java => "[java]",
            Self::JavaScript => "[javascript]",
            Self::DotNet => "[dotnet]",
        }
    }
}

/// A function that has no file of native code. The recorder makes up addresses for it, and states
/// it as a mapping named `[python] FILE:NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RuntimeFunction {
    /// Whose it is.
    pub language: Language,
    /// Its name.
    pub name: String,
    /// Its source file, or nothing.
    pub file: String,
    /// The line at which it begins, or zero.
    pub start_line: u32,
}

impl RuntimeFunction {
    /// The function that `mmap` states, if it states one.
    pub fn of_mapping(mmap: &Mmap<'_>) -> Option<Self> {
        let text =
            str::from_utf8(mmap.filename.starts_with(b"[").then_some(mmap.filename)?).ok()?;
        let (tag, rest) = text.split_once(' ')?;
        let language = Language::ALL.into_iter().find(|language| language.tag() == tag)?;
        let Some(FileIdentity::Inode { inode, generation, .. }) = mmap.identity else {
            return None;
        };
        let (file, name) = rest.split_at_checked(inode.try_into().ok()?)?;
        Some(Self {
            language,
            name: name.strip_prefix(':')?.to_owned(),
            file: file.to_owned(),
            start_line: generation.try_into().ok()?,
        })
    }

    /// The name of its mapping.
    pub fn mapping_name(&self) -> String {
        format!("{} {}:{}", self.language.tag(), self.file, self.name)
    }

    /// Its mapping, but for the process and the addresses. Both the file and the name may hold a
    /// colon, so the inode is the file's length. The inode's generation is the first line.
    pub fn mapping<'a>(&self, mapping_name: &'a str) -> Mmap<'a> {
        let (inode, generation) = (self.file.len() as u64, self.start_line.into());
        Mmap {
            cpu_mode: CpuMode::USER,
            identity: Some(FileIdentity::Inode { major: 0, minor: 0, inode, generation }),
            prot: PROT_READ_AND_EXEC,
            flags: MAP_PRIVATE,
            filename: mapping_name.as_bytes(),
            ..Mmap::default()
        }
    }
}

/// Why a sample lacks its runtime's frames, or has doubtful ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuntimeTrouble {
    /// The layout of that version or build is not known.
    UnknownVersion,
    /// The process's memory may not be read.
    NoAccess,
    /// The event is one for which only eBPF can read the frames.
    NeedsEbpf,
    /// What was read makes no sense.
    Torn,
    /// Nothing was read in time.
    Missed,
    /// The frames were read near the sample's time, and not at it.
    Polled,
}

impl RuntimeTrouble {
    const CODES: [(Self, &'static str); 6] = [
        (Self::UnknownVersion, "runtime_version"),
        (Self::NoAccess, "runtime_access"),
        (Self::NeedsEbpf, "runtime_ebpf"),
        (Self::Torn, "runtime_torn"),
        (Self::Missed, "runtime_missed"),
        (Self::Polled, "runtime_polled"),
    ];

    /// Its name in a recording, and that of its finding.
    pub fn code(self) -> &'static str {
        Self::CODES[self as usize].1
    }
}

/// The samples that had one trouble with one runtime.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RuntimeNote {
    /// What it was.
    pub trouble: RuntimeTrouble,
    /// How many had it.
    pub samples: u64,
    /// How many were of that runtime in all.
    pub total: u64,
    /// The runtime, such as `Python 3.8`.
    pub runtime: String,
}

impl RuntimeNote {
    /// Adds `notes` to a recording's header.
    pub fn store(notes: &[Self], features: &mut Features) {
        let line = |Self { trouble, samples, total, runtime }: &Self| {
            format!("{} {samples} {total} {runtime}\n", trouble.code())
        };
        if !notes.is_empty() {
            features.other.insert(NOTES, notes.iter().map(line).collect::<String>().into_bytes());
        }
    }

    /// Those of a recording.
    pub fn stored_in(features: &Features) -> Vec<Self> {
        let parse = |line: &str| {
            let mut words = line.splitn(4, ' ');
            let code = words.next()?;
            let &(trouble, _) = RuntimeTrouble::CODES.iter().find(|(_, known)| *known == code)?;
            let (samples, total) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
            Some(Self { trouble, samples, total, runtime: words.next()?.to_owned() })
        };
        let text = features.other.get(&NOTES).map(|bytes| String::from_utf8_lossy(bytes));
        text.unwrap_or_default().lines().filter_map(parse).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_comes_back_whatever_its_names_hold() {
        for (file, name) in [("/a:b/é.py", "C.f: [x]"), ("", "java.util.Map.get"), (" ", "")] {
            let (name, file) = (name.to_owned(), file.to_owned());
            let function =
                RuntimeFunction { language: Language::Python, name, file, start_line: 7 };
            let text = function.mapping_name();
            assert_eq!(RuntimeFunction::of_mapping(&function.mapping(&text)), Some(function));
        }
    }

    #[test]
    fn every_trouble_comes_back() {
        let note = |(trouble, _)| RuntimeNote {
            trouble,
            samples: 1,
            total: 2,
            runtime: "Python 3.8".to_owned(),
        };
        let (notes, mut features) = (RuntimeTrouble::CODES.map(note), Features::default());
        RuntimeNote::store(&notes, &mut features);
        assert_eq!(RuntimeNote::stored_in(&features), notes);
    }
}
