//! Why the debug information does not answer a question.

use std::path::PathBuf;

use code_image::{Likeness, similar_names};

/// Why a line or a variable cannot be probed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages show what each field is")]
pub enum SourceError {
    /// No unit was compiled from such a file.
    #[error("no code comes from a source file named `{file}`; give the last part of its path")]
    NoSuchFile { file: String },
    /// The line is a comment or a declaration, or was optimised away.
    #[error("`{place}:{line}` has no code{}; `probe -L {place}` shows the lines that have", nearest_lines(.nearest))]
    NoCodeAtLine { place: String, line: u32, nearest: Vec<u32> },
    /// A lazy pattern matches no line that has code.
    #[error(
        "no line of `{place}` that has code matches `{pattern}`; a pattern covers a whole line, so it may need a `*` at either end"
    )]
    NoMatchingLine { place: String, pattern: String },
    /// The source file is needed, and is not where it was compiled.
    #[error("cannot read the source file {}: {reason}; name the folder of the sources with -s", .path.display())]
    UnreadableSource {
        path: PathBuf,
        #[source]
        reason: code_image::Error,
    },
    /// The range given for a listing makes no sense.
    #[error(
        "`{range}` is not a range of lines: {reason}; write FUNC[@FILE][:FIRST[+COUNT|-LAST]] or FILE[:FIRST[+COUNT|-LAST]]"
    )]
    BadRange { range: String, reason: &'static str },
    /// No such variable is in scope.
    #[error("there is no variable `{name}` in `{function}` at this place{}", choices(.name, .known))]
    NoSuchVariable { name: String, function: String, known: Vec<String> },
    /// The structure has no such member.
    #[error("`{type_name}` has no member `{name}`{}", choices(.name, .known))]
    NoSuchMember { name: String, type_name: String, known: Vec<String> },
    /// The compiler kept no copy of the value at this instruction.
    #[error("`{name}` is optimised out at this place in `{function}`; {}", elsewhere(.available_at))]
    OptimisedOut { name: String, function: String, available_at: Vec<String> },
    /// The expression is malformed or does not suit its type, or the kernel cannot reach the value.
    #[error("cannot record `{expression}`: {reason}")]
    CannotFetch { expression: String, reason: String },
}

fn nearest_lines(lines: &[u32]) -> String {
    match lines {
        [] => String::new(),
        [only] => format!(" (the nearest line with code is {only})"),
        [before, after, ..] => format!(" (the nearest lines with code are {before} and {after})"),
    }
}

fn choices(name: &str, known: &[String]) -> String {
    const SHOWN: usize = 24;
    let guess = match similar_names(name, known.iter().cloned(), name.len() / 3 + 1).first() {
        Some((Likeness::Slips(_), nearest)) => format!(" Did you mean `{nearest}`?"),
        _ => String::new(),
    };
    let more = if known.len() > SHOWN { ", ..." } else { "" };
    match known {
        [] => "; the debug information lists none".to_owned(),
        _ => format!(".{guess} It has: {}{more}", known[..known.len().min(SHOWN)].join(", ")),
    }
}

fn elsewhere(places: &[String]) -> String {
    match places {
        [] => "compile with -O0 or -Og to keep it".to_owned(),
        _ => format!("it is available at {}", places.join(", ")),
    }
}
