//! Which of several names for one address is shown.

use std::cmp::Reverse;

use crate::table::{Binding, Entry, Kind};

/// Chooses among entries, each with its name as displayed. Of equals the first wins.
pub(crate) fn best<'a, Name: AsRef<[u8]>>(
    aliases: impl Iterator<Item = (&'a Entry, Name)>,
) -> Option<(&'a Entry, Name)> {
    aliases.min_by_key(|(entry, name)| Reverse(rank(entry, name.as_ref())))
}

/// Greater is better; earlier tests outweigh later ones.
fn rank(entry: &Entry, name: &[u8]) -> impl Ord + use<> {
    let leading_underscores = name.iter().take_while(|&&byte| byte == b'_').count();
    let is_syscall_alias = name.starts_with(b"SyS") || name.starts_with(b"compat_SyS");
    (
        entry.size > 0,
        entry.kind != Kind::Label,
        entry.binding != Binding::Weak,
        entry.binding == Binding::Global,
        Reverse(leading_underscores),
        name.len(),
        !is_syscall_alias,
    )
}
