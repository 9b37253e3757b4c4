//! Folded stacks, spelled as inferno's and FlameGraph's collapsers spell them.

use std::io::{self, Write};

use perf_session::{Function, Profile, printable_text};

pub(crate) fn write(profile: &Profile, event: usize, out: &mut impl Write) -> io::Result<()> {
    let threads = profile.threads.iter().map(|thread| thread_name(&thread.comm));
    let names: Vec<_> = threads.chain(profile.functions.iter().map(function_name)).collect();
    // Stacks are sorted and merged as lists of their names' ranks, which is far less to compare.
    let mut sorted: Vec<&str> = names.iter().map(String::as_str).collect();
    sorted.sort_unstable();
    sorted.dedup();
    let ranks: Vec<_> = names
        .iter()
        .map(|name| sorted.partition_point(|other| *other < name.as_str()) as u32)
        .collect();
    let (threads, functions) = ranks.split_at(profile.threads.len());

    let (mut frames, mut stacks) = (Vec::new(), Vec::new());
    for entry in profile.entries.iter().filter(|entry| entry.event == event) {
        let start = frames.len();
        frames.push(threads[entry.thread.index()]);
        frames.extend(profile.functions_of(entry).rev().map(|id| functions[id.index()]));
        stacks.push((start..frames.len(), entry.weight.period));
    }
    let mut stacks: Vec<_> = stacks.into_iter().map(|(at, period)| (&frames[at], period)).collect();
    stacks.sort_unstable();

    for equal in stacks.chunk_by(|a, b| a.0 == b.0) {
        for (position, &rank) in equal[0].0.iter().enumerate() {
            out.write_all(if position == 0 { b"" } else { b";" })?;
            out.write_all(sorted[rank as usize].as_bytes())?;
        }
        writeln!(out, " {}", equal.iter().map(|&(_, amount)| amount).fold(0, u64::saturating_add))?;
    }
    Ok(())
}

fn thread_name(comm: &[u8]) -> String {
    as_frame(&printable_text(comm).trim().replace(' ', "_"))
}

fn function_name(function: &Function) -> String {
    as_frame(without_parameters(&printable_text(&function.label())))
}

fn as_frame(name: &str) -> String {
    let name = name.trim().replace(';', ":");
    // A number before the weight would make the line one of a differential graph.
    match name.rsplit_once(' ') {
        Some((start, last)) if last.parse::<f64>().is_ok() => format!("{start}_{last}"),
        _ if name.is_empty() => "[unknown]".to_owned(),
        _ => name,
    }
}

/// Parentheses inside other brackets, Go's `pkg.(*T).f` and C++'s unnamed namespace are kept.
fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    for (at, byte) in name.bytes().enumerate() {
        match byte {
            b'(' if depth == 0
                && at > 0
                && !name[..at].ends_with('.')
                && !name[at..].starts_with("(anonymous namespace)") =>
            {
                return &name[..at];
            }
            b'(' | b'<' | b'[' | b'{' => depth += 1,
            b')' | b'>' | b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    name
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_one_frame_without_parameters() {
        for (name, expected) in [
            ("ns::f<void (int)>(char) const", "ns::f<void (int)>"),
            ("(anonymous namespace)::f(int)", "(anonymous namespace)::f"),
            ("net/http.(*Client).Do", "net/http.(*Client).Do"),
            ("<[u8; 4] as Hash>::hash", "<[u8: 4] as Hash>::hash"),
            ("worker 12", "worker_12"),
            ("a 12 b", "a 12 b"),
            (" ", "[unknown]"),
        ] {
            assert_eq!(super::as_frame(super::without_parameters(name)), expected);
        }
    }
}
