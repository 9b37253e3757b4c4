//! The names to offer when the one that was typed is not there.

/// How near a name is to what was typed. The lesser is the nearer.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// It, or its last part, is this many wrong, missing, extra or swapped letters away.
    Slips(usize),
    /// It is further away than that, but has what was typed in it.
    Contains,
}

/// Those of `known` that `typed` may have meant, whatever the case: the nearest first, and then in
/// alphabetical order. The last part of a name is what follows a `:` or a `.`.
#[doc(hidden)]
pub fn similar_names(
    typed: &str,
    known: impl IntoIterator<Item = String>,
    most_slips: usize,
) -> Vec<(Likeness, String)> {
    let typed = typed.to_lowercase();
    let mut similar: Vec<_> = known
        .into_iter()
        .filter_map(|name| Some((likeness(&typed, &name.to_lowercase(), most_slips)?, name)))
        .collect();
    similar.sort();
    similar.dedup();
    similar
}

fn likeness(typed: &str, name: &str, most_slips: usize) -> Option<Likeness> {
    let last_part = name.rsplit([':', '.']).next().unwrap_or_default();
    let slips = slips(typed, name).min(slips(typed, last_part));
    if slips <= most_slips {
        return Some(Likeness::Slips(slips));
    }
    // One or two letters are in too many names.
    (typed.len() > 2 && name.contains(typed)).then_some(Likeness::Contains)
}

fn slips(typed: &str, name: &str) -> usize {
    // Comparing takes the product of the lengths, and what is typed can be as long as any argument.
    if typed.len() > 2 * name.len() + 8 { usize::MAX } else { strsim::osa_distance(typed, name) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slips_come_before_longer_names() {
        let known = ["unparsed_text", "sprae", "app::Parse", "main", "prase", "prase"];
        let expected = [
            (Likeness::Slips(0), "app::Parse".to_owned()),
            (Likeness::Slips(1), "prase".to_owned()),
            (Likeness::Contains, "unparsed_text".to_owned()),
        ];
        assert_eq!(similar_names("PARSE", known.map(String::from), 1), expected);
    }
}
