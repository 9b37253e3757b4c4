//! Follows a function's branches, to tell what each call of it runs.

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
            let is_own = self.is_own(address);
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
        self.jumps().any(|(_, to)| to == self.entry)
    }

    /// Where an inlined copy starts in its caller's loop, if what comes first was hoisted out of that.
    pub(crate) fn entry_in_loop(&self) -> Option<u64> {
        let is_straight = |(_, flow): &(u64, Flow)| matches!(flow, Flow::Next | Flow::Call(_));
        let (first_jump, _) = self.instructions().find(|instruction| !is_straight(instruction))?;
        let heads = self.entry.checked_add(1)?..=first_jump;
        let loops: Vec<_> = self.jumps().filter(|(_, to)| heads.contains(to)).collect();
        let head = loops.iter().map(|&(_, to)| to).min()?;
        let ends = || loops.iter().filter(|&&(_, to)| to == head).map(|&(from, _)| from);
        if ends().any(|end| self.is_own(end)) {
            return None;
        }
        let mut addresses = self.instructions().map(|(address, _)| address);
        let start = addresses.find(|&address| address >= head && self.is_own(address))?;
        (start <= ends().max()?).then_some(start)
    }

    fn is_own(&self, address: u64) -> bool {
        self.own.iter().any(|range| range.contains(&address))
    }

    /// The address and target of each jump and branch from the entry on.
    fn jumps(&self) -> impl Iterator<Item = (u64, u64)> {
        self.instructions().filter_map(|(address, flow)| match flow {
            Flow::Branch(to) | Flow::Jump(Destination::Address(to)) => Some((address, to)),
            _ => None,
        })
    }

    /// From the entry to the end of the real function.
    fn instructions(&self) -> impl Iterator<Item = (u64, Flow)> {
        let mut next = self.entry;
        std::iter::from_fn(move || {
            let address = next;
            let (length, flow) = self.instruction(address)?;
            next = address.checked_add(length)?;
            Some((address, flow))
        })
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
