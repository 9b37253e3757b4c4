//! Follows a function's branches, to tell whether it always calls another.

use std::collections::HashSet;
use std::ops::Range;

use code_image::{Image, LinkAddr};

use crate::functions::Function;
use crate::instruction::{Code, Decoder, Destination, Flow};
use crate::{Target, source};

/// A function, or a copy that was inlined in one.
pub(crate) struct Body<'a> {
    image: &'a Image,
    decode: Decoder,
    entry: u64,
    /// The code of the real function.
    function: Range<u64>,
    /// Which of that is its own.
    own: Vec<Range<u64>>,
}

impl Target {
    /// `None` if its instructions cannot be had, or cannot be decoded.
    pub(crate) fn body_of(&self, function: &Function) -> Option<Body<'_>> {
        let code =
            function.start.0..function.start.0.checked_add(self.functions.size(function)?)?;
        Some(Body {
            image: self.image.as_ref()?,
            decode: self.architecture.policy().decoder()?,
            entry: self.functions.entry(function).0,
            own: Vec::from([code.clone()]),
            function: code,
        })
    }

    pub(crate) fn body_of_inlined(&self, copy: &source::Site<'_>) -> Option<Body<'_>> {
        let entry = copy.entry()?;
        let holder = self.body_of(self.functions.at(LinkAddr(entry))?)?;
        Some(Body { entry, own: copy.ranges(), ..holder })
    }
}

impl Body<'_> {
    /// Whether it cannot end without a call or a jump that `is_wanted`. A recursive function can.
    pub(crate) fn always_calls(&self, is_wanted: impl Fn(Destination) -> bool) -> bool {
        let (mut pending, mut seen) = (vec![self.entry], HashSet::new());
        let mut has_called = false;
        while let Some(address) = pending.pop() {
            if !seen.insert(address) {
                continue;
            }
            let Some((length, flow)) = self.instruction(address) else { return false };
            // Code ends like this only after a call that never returns.
            let next = address.checked_add(length).filter(|next| self.function.contains(next));
            let is_own = self.own.iter().any(|range| range.contains(&address));
            match flow {
                Flow::Call(to) | Flow::Jump(to) if is_own && is_wanted(to) => has_called = true,
                Flow::Next | Flow::Call(_) => pending.extend(next),
                Flow::Jump(Destination::Address(to)) => pending.push(to),
                Flow::Branch(to) if is_own => pending.extend(next.into_iter().chain([to])),
                Flow::Branch(_) | Flow::Jump(_) | Flow::Leave => return false,
            }
        }
        has_called
    }

    /// Whether it jumps back to its first instruction.
    pub(crate) fn loops_to_entry(&self) -> bool {
        let mut address = self.entry;
        while let Some((length, flow)) = self.instruction(address) {
            if let Flow::Branch(to) | Flow::Jump(Destination::Address(to)) = flow
                && to == self.entry
            {
                return true;
            }
            address = address.saturating_add(length);
        }
        false
    }

    fn instruction(&self, address: u64) -> Option<(u64, Flow)> {
        const EI_DATA: usize = 5;
        const ELFDATA2MSB: u8 = 2;
        let bytes = self.image.bytes_at(LinkAddr(address));
        let bytes = bytes.filter(|_| self.function.contains(&address))?;
        let is_big_endian = self.image.bytes().get(EI_DATA) == Some(&ELFDATA2MSB);
        (self.decode)(Code { bytes, address, is_big_endian })
    }
}
