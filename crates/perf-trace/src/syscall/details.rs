//! The messages in which `ebpf/details.c` tells what a call's arguments point to.

use perfdata_format::ByteOrder;

/// The name of the event whose samples are such messages.
pub(super) const EVENT: &str = "syscall_details";

const HEADER_SIZE: usize = 16;
const PIECE_HEADER_SIZE: usize = 4;
const AT_EXIT: u64 = 2;
const IS_CUT: u8 = 1;
const IS_UNREADABLE: u8 = 2;

/// What was copied at a call's entry, or at its exit.
#[derive(Clone, Debug)]
pub(super) struct Details {
    pub(super) is_of_exit: bool,
    pub(super) number: i64,
    /// On `CLOCK_MONOTONIC`, just before the time of the entry's sample.
    pub(super) entry_time: u64,
    pieces: Vec<u8>,
    order: ByteOrder,
}

/// Some bytes that were copied for an argument.
#[derive(Clone, Copy, Debug)]
pub(super) struct Piece<'d> {
    /// `None` if the memory could not be read.
    pub(super) bytes: Option<&'d [u8]>,
    pub(super) is_cut: bool,
}

impl Details {
    pub(super) fn parse(raw: &[u8], order: ByteOrder) -> Option<Self> {
        let length = integer(raw, 2, 2, order)? as usize;
        Some(Self {
            is_of_exit: integer(raw, 0, 2, order)? == AT_EXIT,
            number: integer(raw, 4, 4, order)?.cast_signed(),
            entry_time: integer(raw, 8, 8, order)?,
            pieces: raw.get(HEADER_SIZE..HEADER_SIZE + length)?.to_vec(),
            order,
        })
    }

    /// The pieces of the argument at `position`, in order.
    pub(super) fn pieces(&self, position: usize) -> Vec<Piece<'_>> {
        let (mut found, mut rest) = (Vec::new(), self.pieces.as_slice());
        while let Some(length) = integer(rest, 2, 2, self.order)
            && let Some((piece, after)) = rest.split_at_checked(PIECE_HEADER_SIZE + length as usize)
        {
            let (argument, flags) = (piece[0], piece[1]);
            if usize::from(argument) == position {
                let bytes = (flags & IS_UNREADABLE == 0).then(|| &piece[PIECE_HEADER_SIZE..]);
                found.push(Piece { bytes, is_cut: flags & IS_CUT != 0 });
            }
            rest = after;
        }
        found
    }
}

/// The unsigned integer of `size` bytes at `offset`.
pub(super) fn integer(bytes: &[u8], offset: usize, size: usize, order: ByteOrder) -> Option<u64> {
    let bytes = bytes.get(offset..)?.get(..size)?.iter();
    let append = |number: u64, &byte| number << 8 | u64::from(byte);
    Some(match order {
        ByteOrder::Big => bytes.fold(0, append),
        ByteOrder::Little => bytes.rfold(0, append),
    })
}

pub(super) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|&byte| byte == 0).next().unwrap_or_default()
}
