//! C++ and Rust names as their authors wrote them.

/// How a symbol table spells its names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum NameStyle {
    /// As [`demangle`] gives them.
    #[default]
    Demangled,
    /// As the file has them.
    Mangled,
}

/// Demangles a symbol as perf 7.3 does: C++ with its parameters, and Rust without its hash.
/// Returns `None` for any other name.
pub fn demangle(name: &[u8]) -> Option<String> {
    if !name.starts_with(b"_Z") && !name.starts_with(b"_R") {
        return None;
    }
    let name = str::from_utf8(name).ok()?;
    // Rust's older scheme is a subset of C++'s, told apart by the hash at its end.
    if (name.starts_with("_R") || name.contains("17h"))
        && let Ok(name) = rustc_demangle::try_demangle(name)
    {
        return Some(format!("{name:#}"));
    }
    itanium_demangle::demangle(name)
}
