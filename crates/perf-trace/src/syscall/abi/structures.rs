//! The structures that arguments point to, from `structures.txt`.

use super::{Abi, Type, lines_of};

const TABLE: &str = include_str!("structures.txt");

#[derive(Debug)]
pub(in crate::syscall) struct Structure {
    /// Up to the last member that is shown, or all of it if it comes in arrays.
    pub(in crate::syscall) size: usize,
    pub(in crate::syscall) members: Vec<Member>,
}

#[derive(Debug)]
pub(in crate::syscall) struct Member {
    pub(in crate::syscall) name: &'static str,
    pub(in crate::syscall) kind: Type,
    pub(in crate::syscall) offset: usize,
}

/// A structure can hold those before it.
pub(super) fn add_to(abi: &mut Abi) {
    for line in lines_of(TABLE) {
        let (heading, members) = line.split_once(": ").expect("a structure has members");
        let words: Vec<_> = heading.split(' ').collect();
        let [name, size, ref architectures @ ..] = words[..] else {
            panic!("the structure {heading} has no size");
        };
        if architectures.is_empty() || architectures.contains(&abi.name) {
            let members = members.split(' ').map(|text| member(text, abi)).collect();
            let size = size.parse().expect("a size is a number");
            abi.structures.insert(name, Structure { size, members });
        }
    }
}

fn member(text: &'static str, abi: &Abi) -> Member {
    let (name, rest) = text.split_once(':').expect("a member has a type");
    let (kind, offset) = rest.split_once('@').expect("a member has an offset");
    let offset = offset.parse().expect("an offset is a number");
    Member { name, kind: Type::parse(kind, abi), offset }
}
