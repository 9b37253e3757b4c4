//! CO-RE: fits offsets, sizes and constants to this kernel's types. The relocations are those of
//! the kernel's `Documentation/bpf/llvm_reloc.rst`.
//!
//! aya-obj has no type matches and no modules, and fails an object for a program that is left out.

mod compare;
mod field;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use bpf_metadata::Btf;
use bpf_metadata::types::{Kind, Type};

use crate::Result;
use crate::elf::TypeRelocation;
use crate::instruction::{Decoded, INSTRUCTION_SIZE, WIDE_LOAD};
use crate::kernel::KernelTypes;
use crate::patches::Patches;
pub(crate) use compare::{are_compatible, without_flavor};
use field::{Access, FieldQuestion};

/// What a relocation asks.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Question {
    Field(FieldQuestion),
    OwnTypeId,
    KernelTypeId,
    TypeExists,
    TypeSize,
    EnumeratorExists,
    EnumeratorValue,
    TypeMatches,
}

/// By `enum bpf_core_relo_kind`.
const QUESTIONS: [Question; 13] = [
    Question::Field(FieldQuestion::Offset),
    Question::Field(FieldQuestion::Size),
    Question::Field(FieldQuestion::Exists),
    Question::Field(FieldQuestion::IsSigned),
    Question::Field(FieldQuestion::LeftShift),
    Question::Field(FieldQuestion::RightShift),
    Question::OwnTypeId,
    Question::KernelTypeId,
    Question::TypeExists,
    Question::TypeSize,
    Question::EnumeratorExists,
    Question::EnumeratorValue,
    Question::TypeMatches,
];

#[derive(Clone, Copy, PartialEq, Eq)]
struct Answer {
    value: u64,
    width: Width,
}

/// What becomes of the width of a load or store at a field's offset.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Width {
    Same,
    /// An unsigned integer has another size.
    Changed {
        ours: u32,
        kernels: u32,
    },
    /// Anything else has, which no load can make up for.
    Unsuitable,
}

impl From<u64> for Answer {
    fn from(value: u64) -> Self {
        Self { value, width: Width::Same }
    }
}

/// What has no answer in this kernel becomes a trap.
pub(crate) fn relocate(
    relocations: &[TypeRelocation],
    btf: &Btf<'_>,
    kernel: &KernelTypes,
    patches: &mut Patches,
) -> Result<()> {
    let mut namesakes: HashMap<u32, Vec<Type<'_>>> = HashMap::new();
    for relocation in relocations {
        let Some(asked) = Asked::read(relocation, btf) else {
            patches.trap(relocation.code.start, "a CO-RE relocation is damaged".to_owned());
            continue;
        };
        let candidates = match namesakes.entry(relocation.type_id) {
            _ if asked.question == Question::OwnTypeId => &[][..],
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(namesakes_of(asked.root, kernel)?),
        };
        let fitted = asked.answer(candidates).and_then(|answer| apply(relocation, answer, patches));
        if let Err(problem) = fitted {
            patches.trap(relocation.code.start, format!("{} {problem}", asked.subject()));
        }
    }
    Ok(())
}

/// A type stands for the kernel's of the same name, apart from any `___flavor`.
fn namesakes_of<'k>(ours: Type<'_>, kernel: &'k KernelTypes) -> Result<Vec<Type<'k>>> {
    let name = without_flavor(ours.name());
    let found = kernel.find(|theirs| {
        compare::are_of_one_kind(ours, theirs)
            && theirs.name_starts_with(name)
            && without_flavor(theirs.name()) == name
            && !name.is_empty()
    })?;
    Ok(found.into_iter().map(|found| found.described).collect())
}

/// A relocation, in terms of the object's own types.
struct Asked<'a> {
    question: Question,
    root: Type<'a>,
    part: Part<'a>,
}

enum Part<'a> {
    Whole,
    Field(Access<'a>),
    Enumerator(&'a str),
}

impl<'a> Asked<'a> {
    fn read(relocation: &TypeRelocation, btf: &'a Btf<'a>) -> Option<Self> {
        let question = *QUESTIONS.get(relocation.kind as usize)?;
        let root = btf.get(relocation.type_id)?;
        let part = match question {
            Question::Field(_) => Part::Field(Access::read(root, &relocation.access)?),
            Question::EnumeratorExists | Question::EnumeratorValue => {
                let index = relocation.access.parse().ok()?;
                Part::Enumerator(root.unqualified()?.enumerators().nth(index)?.0)
            }
            _ => Part::Whole,
        };
        Some(Self { question, root, part })
    }

    fn answer(&self, candidates: &[Type<'_>]) -> Result<Answer, &'static str> {
        let mut answers = candidates.iter().filter_map(|&candidate| self.answer_from(candidate));
        match (answers.next(), self.question) {
            (Some(first), _) if answers.all(|other| other == first) => Ok(first),
            (Some(_), _) => Err("differs between this kernel's types of that name"),
            (None, Question::OwnTypeId) => Ok(u64::from(self.root.id()).into()),
            (None, Question::Field(FieldQuestion::Exists)) => Ok(0.into()),
            (None, Question::Field(_) | Question::EnumeratorValue) => Err("is not in this kernel"),
            (None, _) => Ok(0.into()),
        }
    }

    /// Nothing if the candidate lacks what is asked about.
    fn answer_from(&self, candidate: Type<'_>) -> Option<Answer> {
        let value = match (&self.part, self.question) {
            (Part::Field(access), Question::Field(question)) => {
                return access.answer(question, candidate);
            }
            (Part::Enumerator(ours), question) => {
                let mut theirs = candidate.unqualified()?.enumerators();
                let found =
                    theirs.find(|(name, _)| without_flavor(name) == without_flavor(ours))?;
                if question == Question::EnumeratorValue { found.1 } else { 1 }
            }
            (_, Question::TypeMatches) => compare::matches(self.root, candidate).then_some(1)?,
            _ if !are_compatible(self.root, candidate) => return None,
            (_, Question::KernelTypeId) => candidate.id().into(),
            (_, Question::TypeSize) => candidate.size()?.into(),
            _ => 1,
        };
        Some(value.into())
    }

    /// As C would write it.
    fn subject(&self) -> String {
        let keyword = match self.root.kind() {
            Kind::Struct => "struct ",
            Kind::Union => "union ",
            Kind::Enum | Kind::Enum64 => "enum ",
            _ => "",
        };
        let root = format!("`{keyword}{}`", self.root.name());
        match &self.part {
            Part::Whole => root,
            Part::Field(access) => format!("the field `{access}` of {root}"),
            Part::Enumerator(name) => format!("`{name}` of {root}"),
        }
    }
}

fn apply(
    relocation: &TypeRelocation,
    answer: Answer,
    patches: &mut Patches,
) -> Result<(), &'static str> {
    const CLASS: u8 = 0x07;
    const FROM_REGISTER: u8 = 0x08;
    const SIZE: u8 = 0x18;
    let size_code = |bytes| match bytes {
        1 => Some(0x10),
        2 => Some(0x08),
        4 => Some(0x00),
        8 => Some(0x18),
        _ => None,
    };

    let position = relocation.code.start;
    let mut instruction: Decoded = patches.get(position);
    match instruction.code & CLASS {
        _ if instruction.code == WIDE_LOAD && relocation.code.len() >= 2 * INSTRUCTION_SIZE => {
            patches.set_wide(position, 0, answer.value);
            return Ok(());
        }
        // Arithmetic, on 32 or 64 bits.
        4 | 7 if instruction.code & FROM_REGISTER == 0 => instruction.value = answer.value as i32,
        // Loads and stores.
        1..=3 => {
            instruction.offset =
                i16::try_from(answer.value).map_err(|_| "is too far in for a direct load")?;
            let size = match answer.width {
                Width::Same => Some(instruction.code & SIZE),
                Width::Changed { ours, kernels } => {
                    size_code(kernels).filter(|_| size_code(ours) == Some(instruction.code & SIZE))
                }
                Width::Unsuitable => None,
            };
            instruction.code =
                instruction.code & !SIZE | size.ok_or("has another size in this kernel")?;
        }
        _ => return Err("has a relocation that does not suit its instruction"),
    }
    patches.set(position, &[instruction.encode()]);
    Ok(())
}
