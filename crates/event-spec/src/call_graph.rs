//! Ways to record how a sample's code was reached: call graphs and branch stacks.

use std::str::FromStr;

use perfdata_format::BranchSampleType as Branch;

use crate::Error;
use crate::syntax::number;

/// A record's size has 16 bits, and the copy is a multiple of eight bytes.
const LARGEST_STACK_COPY: u64 = 65_528;

/// How to record call chains. It parses from the text of `--call-graph`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallGraph {
    /// `no`: not at all.
    #[default]
    None,
    /// `fp[,N]`: the kernel follows frame pointers.
    FramePointers {
        /// The most frames to keep, in place of the kernel's limit.
        max_frames: Option<u16>,
    },
    /// `dwarf[,SIZE]`: each sample has a copy of the stack, to unwind later.
    Dwarf {
        /// Bytes to copy.
        stack_size: u32,
    },
    /// `unwind[,SIZE]`: the recorder unwinds a copy of the stack, and stores only the chain.
    Unwind {
        /// Bytes to copy.
        stack_size: u32,
    },
    /// `lbr`: the processor's record of calls.
    Lbr,
}

impl FromStr for CallGraph {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.to_ascii_lowercase();
        match lower.split(',').map(str::trim).collect::<Vec<_>>()[..] {
            ["no" | "none"] => Ok(Self::None),
            ["fp"] => Ok(Self::FramePointers { max_frames: None }),
            ["fp", "defer"] => Err(Error::Unsupported("deferred unwinding".into())),
            ["fp", frames] => match frames.parse() {
                Ok(frames @ 1..) => Ok(Self::FramePointers { max_frames: Some(frames) }),
                _ => Err(Error::syntax(text, "the number of frames must be from 1 to 65535")),
            },
            ["dwarf"] => Ok(Self::Dwarf { stack_size: 8192 }),
            ["dwarf", size] => Ok(Self::Dwarf { stack_size: stack_size(size)? }),
            ["unwind"] => Ok(Self::Unwind { stack_size: 32 << 10 }),
            ["unwind", size] => Ok(Self::Unwind { stack_size: stack_size(size)? }),
            ["lbr"] => Ok(Self::Lbr),
            _ => Err(Error::syntax(
                text,
                "a call graph is fp[,FRAMES], dwarf[,BYTES], unwind[,BYTES], lbr or no",
            )),
        }
    }
}

pub(crate) fn stack_size(text: &str) -> Result<u32, Error> {
    match number(text) {
        Some(size @ 1..=LARGEST_STACK_COPY) => Ok(size.next_multiple_of(8) as u32),
        _ => Err(Error::syntax(
            text,
            format!("a stack size is from 1 to {LARGEST_STACK_COPY} bytes"),
        )),
    }
}

const BRANCH_FILTERS: [(&str, Branch); 20] = [
    ("any", Branch::ANY),
    ("any_call", Branch::ANY_CALL),
    ("any_ret", Branch::ANY_RETURN),
    ("ind_call", Branch::IND_CALL),
    ("ind_jmp", Branch::IND_JUMP),
    ("call", Branch::CALL),
    ("cond", Branch::COND),
    ("u", Branch::USER),
    ("k", Branch::KERNEL),
    ("hv", Branch::HV),
    ("in_tx", Branch::IN_TX),
    ("no_tx", Branch::NO_TX),
    ("abort_tx", Branch::ABORT_TX),
    ("stack", Branch::CALL_STACK),
    ("no_flags", Branch::NO_FLAGS),
    ("no_cycles", Branch::NO_CYCLES),
    ("hw_index", Branch::HW_INDEX),
    ("save_type", Branch::TYPE_SAVE),
    ("priv", Branch::PRIV_SAVE),
    ("counter", Branch::COUNTERS),
];

/// Reads the text of `--branch-filter`, such as `any_call,u`. Privilege levels alone mean `any`.
pub fn parse_branch_filter(text: &str) -> Result<Branch, Error> {
    let mut branches = Branch::empty();
    for word in text.split(',').map(str::trim) {
        let Some((_, flag)) =
            BRANCH_FILTERS.iter().find(|(name, _)| name.eq_ignore_ascii_case(word))
        else {
            let known = BRANCH_FILTERS.map(|(name, _)| name).join(", ");
            return Err(Error::syntax(word, format!("the branch filters are {known}")));
        };
        branches |= *flag;
    }
    if (Branch::USER | Branch::KERNEL | Branch::HV).contains(branches) {
        branches |= Branch::ANY;
    }
    Ok(branches)
}
