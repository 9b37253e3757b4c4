//! The several symbols that a compiler makes of one function.
//!
//! In the Itanium C++ ABI, a thunk adjusts `this` or the result around a method. A destructor is
//! `D0` if it also frees the object, `D1` if it also destroys virtual bases, and otherwise `D2`;
//! constructors are `C1` and `C2` likewise. GCC calls what they have in common `D4` and `C4`.

/// What compilers add to a copy of a function that is called in its place. `.part` and `.cold`
/// are not among them, as those are entered from the middle of the function.
const CLONE_SUFFIXES: [&str; 6] =
    [".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".__uniq.", ".specialized."];

/// The symbol that a clone was made from. Any other is its own original.
pub(crate) fn original(symbol: &str) -> &str {
    let suffix = CLONE_SUFFIXES.iter().filter_map(|suffix| symbol.find(suffix)).min();
    match suffix {
        Some(start) if whole_of_fragment(symbol).is_none() => &symbol[..start],
        _ => symbol,
    }
}

/// `parse` for `parse.cold` and `parse.part.0`, which were split off it.
pub(crate) fn whole_of_fragment(symbol: &str) -> Option<&str> {
    let start = [symbol.find(".part."), cold_suffix(symbol)].into_iter().flatten().min()?;
    Some(&symbol[..start])
}

/// Whether it is a function's rare paths, which are jumped to and not called.
pub(crate) fn is_cold(symbol: &str) -> bool {
    cold_suffix(symbol).is_some()
}

fn cold_suffix(symbol: &str) -> Option<usize> {
    symbol.find(".cold.").or_else(|| symbol.strip_suffix(".cold").map(str::len))
}

/// The symbol of the method that a thunk stands for.
pub(crate) fn thunk_target(symbol: &str) -> Option<String> {
    let rest = symbol.strip_prefix("_ZT")?;
    let encoding = match rest.strip_prefix('c') {
        Some(covariant) => after_adjustment(after_adjustment(covariant)?)?,
        None => after_adjustment(rest)?,
    };
    Some(format!("_Z{encoding}"))
}

/// Passes over `hOFFSET_` or `vOFFSET_OFFSET_`.
fn after_adjustment(text: &str) -> Option<&str> {
    match text.split_at_checked(1)? {
        ("h", rest) => Some(rest.split_once('_')?.1),
        ("v", rest) => Some(rest.split_once('_')?.1.split_once('_')?.1),
        _ => None,
    }
}

pub(crate) fn is_thunk(symbol: &str) -> bool {
    thunk_target(symbol).is_some()
}

pub(crate) fn is_deleting_destructor(symbol: &str) -> bool {
    original(symbol).ends_with("D0Ev") && demangled(symbol).is_some_and(|name| name.contains("::~"))
}

/// Whether it is GCC's name for all variants at once, as its inlined copies have.
pub(crate) fn is_unified(symbol: &str) -> bool {
    ["D4E", "C4E", "C4I"].iter().any(|code| symbol.contains(code))
}

/// A quick test that each `outer` of [`may_lead_to`] passes.
pub(crate) fn may_lead_on(symbol: &str) -> bool {
    let codes = ["C1", "C2", "CI1", "CI2", "D0", "D1", "D2"];
    is_thunk(symbol) || symbol.starts_with("_Z") && codes.iter().any(|code| symbol.contains(code))
}

/// Whether both are of one function, and `outer` can do its work by calling `inner`.
pub(crate) fn may_lead_to(outer: &str, inner: &str) -> bool {
    let (outer, inner) = (original(outer), original(inner));
    let method = |symbol: &str| thunk_target(symbol).unwrap_or_else(|| symbol.to_owned());
    let (outer_method, inner_method) = (method(outer), method(inner));
    if outer_method == inner_method {
        return is_thunk(outer) && outer != inner;
    }
    // Variants differ only in their digit, which demangling leaves out.
    outer_method.len() == inner_method.len()
        && outer_method < inner_method
        && is_same_function(&outer_method, &inner_method)
}

pub(crate) fn is_same_function(one: &str, other: &str) -> bool {
    demangled(one).is_some_and(|name| Some(name) == demangled(other))
}

fn demangled(symbol: &str) -> Option<String> {
    code_image::demangle(original(symbol).as_bytes())
}
