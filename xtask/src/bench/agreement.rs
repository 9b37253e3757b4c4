//! Whether our output says the same as the peers', whose own outputs differ in form.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::io;

use anyhow::{Result, bail, ensure};

/// Checks that all outputs have as many lines, and that each of ours agrees with the same line of
/// at least one other. Where the peers name an address differently, nobody could agree with both.
pub(super) fn check<Lines: Iterator<Item = io::Result<String>>>(
    mut ours: Lines,
    mut others: Vec<Lines>,
    lines_agree: fn(&str, &str) -> bool,
) -> Result<()> {
    for number in 1u64.. {
        let line = ours.next().transpose()?;
        let theirs: Vec<Option<String>> =
            others.iter_mut().map(|lines| lines.next().transpose()).collect::<io::Result<_>>()?;
        let same_length = theirs.iter().all(|their| their.is_some() == line.is_some());
        match &line {
            None if same_length => {
                ensure!(number > 1, "there is no output");
                break;
            }
            Some(line)
                if same_length && theirs.iter().flatten().any(|their| lines_agree(line, their)) => {
            }
            _ => {
                let show = |line: &Option<String>| line.clone().unwrap_or("(no more lines)".into());
                let mut message = format!("line {number}\n  ours:  {}", show(&line));
                for their in &theirs {
                    write!(message, "\n  other: {}", show(their))?;
                }
                bail!(message);
            }
        }
    }
    Ok(())
}

/// The same for lines whose second word is a thread, and which need be in order only for each thread.
pub(super) fn check_by_thread<Lines: Iterator<Item = io::Result<String>>>(
    ours: Lines,
    others: Vec<Lines>,
    lines_agree: fn(&str, &str) -> bool,
) -> Result<()> {
    let mut others = Vec::from_iter(others.into_iter().map(ThreadLines::new));
    let mut is_empty = true;
    for (number, line) in (1u64..).zip(ours) {
        let line = line?;
        let theirs = others.iter_mut().map(|other| other.next_of(thread_of(&line)));
        let theirs = theirs.collect::<io::Result<Option<Vec<_>>>>()?;
        let agrees = theirs.iter().flatten().any(|their| lines_agree(&line, their));
        ensure!(agrees, "line {number}\n  ours:   {line}\n  others: {theirs:#?}");
        is_empty = false;
    }
    ensure!(!is_empty, "there is no output");
    ensure!(others.iter_mut().all(ThreadLines::is_used_up), "a peer has more lines");
    Ok(())
}

struct ThreadLines<Lines> {
    unread: Lines,
    /// By thread, those that were read on the way to another's.
    passed: HashMap<String, VecDeque<String>>,
}

impl<Lines: Iterator<Item = io::Result<String>>> ThreadLines<Lines> {
    fn new(unread: Lines) -> Self {
        Self { unread, passed: HashMap::new() }
    }

    fn next_of(&mut self, thread: &str) -> io::Result<Option<String>> {
        if let Some(line) = self.passed.get_mut(thread).and_then(VecDeque::pop_front) {
            return Ok(Some(line));
        }
        while let Some(line) = self.unread.next().transpose()? {
            if thread_of(&line) == thread {
                return Ok(Some(line));
            }
            self.passed.entry(thread_of(&line).to_owned()).or_default().push_back(line);
        }
        Ok(None)
    }

    fn is_used_up(&mut self) -> bool {
        self.unread.next().is_none() && self.passed.values().all(VecDeque::is_empty)
    }
}

fn thread_of(line: &str) -> &str {
    line.split_whitespace().nth(1).unwrap_or_default()
}

/// Compares lines of default `script` output, apart from what perf 6.1 and 7.3 print differently:
/// padding, a frame's address, a C++ function's signature and a PLT stub's name.
pub(super) fn script_lines_agree(ours: &str, theirs: &str) -> bool {
    if ours == theirs {
        return true;
    }
    let same_words = |a: &str, b: &str| a.split_whitespace().eq(b.split_whitespace());
    match (Located::parse(ours), Located::parse(theirs)) {
        (Some(a), Some(b)) => {
            // perf has no copy of the vDSO where the build-ID cache is empty.
            let peer_lacks_vdso = b.file.contains("[vdso]") && b.name == "[unknown]";
            let same_place = a.offset == b.offset && same_function(a.name, b.name);
            same_words(a.sample, b.sample)
                && a.file == b.file
                && (same_place || in_plt(a.name, b.name) || peer_lacks_vdso)
        }
        _ => same_words(ours, theirs),
    }
}

/// Compares the lines of two branches, `SAMPLE: SOURCE => TARGET`.
pub(super) fn branch_lines_agree(ours: &str, theirs: &str) -> bool {
    match ours.split_once(" => ").zip(theirs.split_once(" => ")) {
        Some(((our_source, our_target), (their_source, their_target))) => {
            script_lines_agree(our_source, their_source)
                && script_lines_agree(&format!("\t{our_target}"), &format!("\t{their_target}"))
        }
        None => script_lines_agree(ours, theirs),
    }
}

/// Compares lines of `resolving.filter.c`. The peers leave different PLT stubs and the vDSO without
/// names, so the number of named samples may differ by 2%.
pub(super) fn digests_agree(ours: &str, theirs: &str) -> bool {
    let named = |line: &str| line.strip_suffix(" named")?.parse::<u64>().ok();
    named(ours).zip(named(theirs)).map_or(ours == theirs, |(a, b)| a.abs_diff(b) <= b / 50)
}

/// A frame, `\tADDRESS NAME+OFFSET (FILE)`, or a flat sample, `... EVENT: ADDRESS NAME+OFFSET (FILE)`.
struct Located<'a> {
    /// All before the name, or nothing for a frame.
    sample: &'a str,
    name: &'a str,
    offset: &'a str,
    file: &'a str,
}

impl<'a> Located<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let is_frame = line.starts_with('\t');
        let from_address = if is_frame { line } else { line.splitn(3, ": ").nth(2)? };
        let (address, rest) = from_address.trim_start().split_once(' ')?;
        u64::from_str_radix(address, 16).ok()?;
        let (symbol, file) = rest.rsplit_once(" (")?;
        let (name, offset) = symbol.rsplit_once("+0x").unwrap_or((symbol, ""));
        let sample = if is_frame { "" } else { &line[..line.len() - rest.len()] };
        Some(Located { sample, name, offset, file })
    }
}

/// perf 6.1 leaves some stubs unknown, and 7.3 names some by their offset or section.
fn in_plt(a: &str, b: &str) -> bool {
    let is_stub = |name: &str| name.ends_with("@plt") || name.starts_with(".plt");
    is_stub(a) && (is_stub(b) || b == "[unknown]") || is_stub(b) && a == "[unknown]"
}

fn same_function(a: &str, b: &str) -> bool {
    let has_signature = a.contains('(') || b.contains('(');
    a == b || has_signature && qualified_name(a) == qualified_name(b)
}

/// A C++ function's name without its return type, qualifiers and whatever is in brackets, which
/// demanglers spell in different ways. Operators, being made of brackets, are all alike.
fn qualified_name(function: &str) -> String {
    let mut depth = 0usize;
    let mut outside = String::new();
    for c in function.chars() {
        match c {
            _ if outside.ends_with("operator") && !c.is_alphanumeric() && c != '_' => break,
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 => outside.push(c),
            _ => {}
        }
    }
    let outside = outside.replace(" const::", "::");
    let is_qualifier = |word: &str| matches!(word, "const" | "volatile" | "&" | "&&");
    outside.split_whitespace().rfind(|word| !is_qualifier(word)).unwrap_or(function).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLAT: &str =
        "cc1plus 15 7.182705: 20000 cpu-clock: 906a93 pool::take+0x63 (/bin/cc1plus)";
    const FRAME: &str = "\t   26480 <T as app::Parse>::table+0x140 (/bin/app)";
    const STUB: &str = "\t   26290 memcpy@plt+0x0 (/lib/libc.so.6)";
    const TRACE: &str = "dd 15 [001] 8.291658: syscalls:sys_enter_dup: fildes: 0x00000003";

    #[test]
    fn the_peers_own_differences_are_allowed() {
        for (line, from, to) in [
            (FLAT, "cc1plus 15", "  cc1plus   15"),
            (FLAT, "take", "take(unsigned long, void (*)(void*)) const [clone .cold]"),
            (FLAT, "pool::take", "tree* pool<int, 0u>::take<char>(char)"),
            (FRAME, "   26480", "56105d447480"),
            (STUB, "memcpy", "offset_0x26290"),
            (STUB, "memcpy@plt", ".plt"),
            (STUB, "memcpy@plt+0x0", "[unknown]"),
            (TRACE, "dd 15", "dd   15"),
        ] {
            assert!(script_lines_agree(line, &line.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn every_other_difference_counts() {
        for (line, from, to) in [
            (FLAT, " 15", " 16"),
            (FLAT, "7.182705", "7.182706"),
            (FLAT, "906a93", "906a94"),
            (FLAT, "take", "give(int)"),
            (FLAT, "pool::take", "heap::take(int)"),
            (FLAT, "pool::take+0x63", "[unknown]"),
            (FLAT, "0x63", "0x64"),
            (FLAT, "/bin/", "/lib/"),
            (FRAME, "Parse", "Print"),
            (FRAME, "0x140", "0x141"),
            (STUB, "@plt", ""),
            (FRAME, FRAME, ""),
            (TRACE, "0x00000003", "0x00000004"),
        ] {
            assert!(!script_lines_agree(line, &line.replace(from, to)), "{to}");
        }
    }

    #[test]
    fn digests_must_be_equal_and_names_nearly_as_many() {
        assert!(digests_agree("1010 named", "1000 named"));
        assert!(!digests_agree("900 named", "1000 named"));
        assert!(!digests_agree("9 samples, digest a1", "9 samples, digest a2"));
    }

    #[test]
    fn each_line_needs_one_peer_and_the_length_needs_all() {
        let lines = |text: &'static str| text.lines().map(|line| Ok(line.to_owned()));
        let agree =
            |ours, a, b| check(lines(ours), vec![lines(a), lines(b)], |a, b| a == b).is_ok();
        assert!(agree("a\nb", "a\nx", "x\nb"));
        assert!(!agree("a\nb", "a\nx", "a\ny"));
        assert!(!agree("a", "a", "a\nb"));
        assert!(!agree("a\nb", "a\nb", "a"));
        assert!(!agree("", "", ""));
    }
}
