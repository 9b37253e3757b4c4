//! C++ and Rust names as their authors wrote them.

use cpp_demangle::DemangleOptions;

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

/// Demangles a C++ or Rust symbol as perf does: with no parameters, return type or hash.
/// Returns `None` for any other name.
pub fn demangle(name: &[u8]) -> Option<String> {
    if !name.starts_with(b"_Z") && !name.starts_with(b"_R") {
        return None;
    }
    if let Ok(name) = rustc_demangle::try_demangle(str::from_utf8(name).ok()?) {
        return Some(format!("{name:#}"));
    }
    let (symbol, _) = cpp_demangle::BorrowedSymbol::with_tail(name).ok()?;
    symbol.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()
}
