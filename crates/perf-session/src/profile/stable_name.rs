//! A function's name without what changes from one build to the next.

use super::Function;
use crate::printable_text;

/// What compilers append to the copies and pieces that they make of a function.
const SUFFIXES: [&str; 11] = [
    ".llvm.",
    ".constprop.",
    ".isra.",
    ".part.",
    ".cold",
    ".lto_priv.",
    ".localalias",
    ".__uniq.",
    ".__part.",
    ".specialized.",
    ".argelim",
];

impl Function {
    /// Its [`label`](Self::label) as text that is the same in every build: without Rust's hashes,
    /// a symbol's version, and suffixes such as `.constprop.0` and `[clone .cold]`.
    pub fn stable_name(&self) -> String {
        let label = printable_text(&self.label());
        if self.name.is_some() { stable(&label) } else { label }
    }
}

fn stable(name: &str) -> String {
    let is_suffix = |at: usize| {
        let rest = &name[at..];
        let follows = |suffix: &&str| {
            let after = rest.strip_prefix(suffix);
            after.is_some_and(|after| !after.starts_with(|next: char| next.is_ascii_alphabetic()))
        };
        SUFFIXES.iter().any(follows)
    };
    let suffix = name.match_indices('.').map(|(at, _)| at).find(|&at| is_suffix(at));
    let ends = [" [clone .", " (.llvm.", "@@", "@GLIBC"].map(|mark| name.find(mark));
    let end = ends.into_iter().chain([suffix]).flatten().filter(|&end| end > 0).min();
    without_hashes(&name[..end.unwrap_or(name.len())])
}

/// A legacy name ends in `::hHASH`, or `17hHASHE` if it is mangled. A v0 name has `crate[HASH]`.
fn without_hashes(name: &str) -> String {
    let is_hash = |text: &str| {
        (12..=16).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let legacy = name.rsplit_once("::h").or_else(|| name.strip_suffix('E')?.rsplit_once("17h"));
    let name = legacy.filter(|(_, hash)| is_hash(hash)).map_or(name, |(path, _)| path);
    let mut parts = name.split('[');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once(']') {
            Some((hash, rest)) if is_hash(hash) => plain.push_str(rest),
            _ => plain.extend(["[", part]),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_what_a_build_adds_is_dropped() {
        for (name, expected) in [
            ("parse.constprop.0.isra.0", "parse"),
            ("parse.cold", "parse"),
            ("parse.llvm.1234567890", "parse"),
            ("ns::f(int) [clone .part.0] [clone .cold]", "ns::f(int)"),
            ("app::run::h0123456789abcdef", "app::run"),
            ("app::run::h0123456789abcdef (.llvm.42)", "app::run"),
            ("_ZN3app3run17h0123456789abcdefE.llvm.7", "_ZN3app3run"),
            ("<app[9f3c2a1b4d5e6f70]::A>::get::<[u8]>", "<app::A>::get::<[u8]>"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("memcpy@plt", "memcpy@plt"),
            ("main.coldStart", "main.coldStart"),
            ("pkg.part.Size", "pkg.part.Size"),
            ("app::hash", "app::hash"),
        ] {
            assert_eq!(super::stable(name), expected);
        }
    }
}
