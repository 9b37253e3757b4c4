//! Which of several names for one address is shown.

use std::cmp::Reverse;

use crate::table::{Binding, Entry, Kind};

/// Chooses among entries, each with its name as displayed. Of equals the first wins.
pub(crate) fn best<'a, Name: AsRef<[u8]>>(
    aliases: impl Iterator<Item = (&'a Entry, Name)>,
    is_demoted: fn(&[u8]) -> bool,
) -> Option<(&'a Entry, Name)> {
    aliases.min_by_key(|(entry, name)| {
        let name = name.as_ref();
        (
            is_demoted(name),
            Reverse(rank(entry.size, entry.kind == Kind::Label, entry.binding, name)),
        )
    })
}

/// Greater is better; earlier tests outweigh later ones.
pub(crate) fn rank(size: u64, is_label: bool, binding: Binding, name: &[u8]) -> impl Ord + use<> {
    let leading_underscores = name.iter().take_while(|&&byte| byte == b'_').count();
    let is_syscall_alias = name.starts_with(b"SyS") || name.starts_with(b"compat_SyS");
    (
        size > 0,
        !is_label,
        binding != Binding::Weak,
        binding == Binding::Global,
        Reverse(leading_underscores),
        name.len(),
        !is_syscall_alias,
    )
}
