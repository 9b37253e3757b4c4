//! A marker's arguments, which are operands in the syntax of the architecture's assembler.

use crate::policy::Policy;

/// `[-]SIZE[f]@OPERAND`. A negative size is that of a signed value.
#[derive(Debug, PartialEq)]
pub(super) struct Argument<'a> {
    pub(super) bits: u8,
    /// The first letter of its type in tracefs.
    pub(super) format: char,
    pub(super) operand: Operand<'a>,
}

/// Registers have tracefs's names.
#[derive(Debug, PartialEq)]
pub(super) enum Operand<'a> {
    Register(String),
    /// Bits 8 to 15 of a register, such as x86's `%ah`.
    SecondByte(String),
    Constant(SymbolPlusNumber<'a>),
    /// Memory at a sum, to which a register may be added.
    Memory(SymbolPlusNumber<'a>, Option<String>),
    /// Memory at an address that is computed from these registers.
    Indexed {
        base: Option<String>,
        index: String,
    },
}

/// A number, or the address of a symbol plus a number.
#[derive(Debug, Default, PartialEq)]
pub(super) struct SymbolPlusNumber<'a> {
    pub(super) symbol: Option<&'a str>,
    pub(super) number: i64,
}

/// The text of each argument. Operands may have spaces in them, unless they have no sizes.
pub(super) fn split(arguments: &str) -> Vec<String> {
    let mut texts: Vec<String> = Vec::new();
    for word in arguments.split_whitespace() {
        let has_size = word.split_once('@').is_some_and(|(size, _)| parse_size(size).is_some());
        match texts.last_mut() {
            Some(last) if !has_size && (last.contains('@') || last.ends_with(',')) => {
                *last += &format!(" {word}");
            }
            _ => texts.push(word.to_owned()),
        }
    }
    texts
}

pub(super) fn parse<'a>(text: &'a str, policy: &dyn Policy) -> Option<Argument<'a>> {
    let (size, operand) = text.split_once('@').unwrap_or(("8", text));
    let (bytes, is_float) = parse_size(size)?;
    let format = match bytes {
        _ if is_float => 'x',
        ..0 => 's',
        _ => 'u',
    };
    let bytes = Some(bytes.unsigned_abs()).filter(|bytes| [1, 2, 4, 8].contains(bytes))?;
    Some(Argument { bits: 8 * bytes, format, operand: Parser { policy }.operand(operand)? })
}

fn parse_size(text: &str) -> Option<(i8, bool)> {
    Some((text.trim_end_matches('f').parse().ok()?, text.ends_with('f')))
}

struct Parser<'p> {
    policy: &'p dyn Policy,
}

impl Parser<'_> {
    fn operand<'a>(&self, text: &'a str) -> Option<Operand<'a>> {
        if let Some(inside) = text.strip_prefix('[') {
            return self.bracketed(inside.strip_suffix(']')?);
        }
        if let Some((offset, registers)) =
            text.strip_suffix(')').and_then(|inner| inner.rsplit_once('('))
        {
            return self.displaced(offset, registers);
        }
        if let Some((base, index)) = text.split_once(',') {
            return self.indexed(base, index);
        }
        self.plain(text)
    }

    /// Arm's `[base]`, `[base, offset]` and `[base, index, shift]`.
    fn bracketed<'a>(&self, inside: &'a str) -> Option<Operand<'a>> {
        let mut parts = inside.split(',').map(|part| part.trim().trim_start_matches('#'));
        let (base, offset) = (parts.next()?, parts.next().unwrap_or("0"));
        if let Some(variable) = offset.strip_prefix(":lo12:") {
            return Some(Operand::Memory(sum(variable)?, None));
        }
        self.indexed(base, offset).or_else(|| self.displaced(offset, base))
    }

    /// `offset(base)` and `offset(base,index,scale)`.
    fn displaced<'a>(&self, offset: &'a str, registers: &str) -> Option<Operand<'a>> {
        let mut registers = registers.split(',').map(str::trim);
        let base = registers.next()?;
        if let Some(index) = registers.next() {
            return self.indexed(base, index);
        }
        // In these, the register only completes the variable's address.
        let is_split = ["@toc@l", "@GOTOFF"].iter().any(|suffix| offset.contains(suffix));
        let variable = (offset.strip_prefix("%lo(").and_then(|inner| inner.strip_suffix(')')))
            .or((base == "%rip" || is_split).then_some(offset));
        match variable {
            Some(variable) => {
                Some(Operand::Memory(sum(variable).filter(|sum| sum.symbol.is_some())?, None))
            }
            None => Some(Operand::Memory(sum(offset)?, Some(self.register(base)?))),
        }
    }

    fn indexed<'a>(&self, base: &str, index: &str) -> Option<Operand<'a>> {
        let base = if base.is_empty() { None } else { Some(self.register(base)?) };
        Some(Operand::Indexed { base, index: self.register(index)? })
    }

    /// A register, a constant or a variable.
    fn plain<'a>(&self, text: &'a str) -> Option<Operand<'a>> {
        if let Some(register) = self.register(text) {
            return Some(Operand::Register(register));
        }
        if let ("%ah" | "%bh" | "%ch" | "%dh", Some(letter)) = (text, text.get(1..2)) {
            return Some(Operand::SecondByte(self.register(&format!("{letter}x"))?));
        }
        if matches!(text, "xzr" | "wzr" | "zero") {
            return Some(Operand::Constant(SymbolPlusNumber::default()));
        }
        // Where a bare number is a register, a constant has `i` before it.
        let number = text.strip_prefix('i').filter(|_| self.policy.has_numeric_registers());
        let marked = number.filter(|digits| parse_number(digits).is_some());
        if let Some(constant) = marked.or_else(|| text.strip_prefix(['$', '#'])) {
            return Some(Operand::Constant(sum(constant)?));
        }
        let sum = sum(text)?;
        Some(if sum.symbol.is_some() { Operand::Memory(sum, None) } else { Operand::Constant(sum) })
    }

    fn register(&self, name: &str) -> Option<String> {
        self.policy.register(self.policy.register_number(name.trim().trim_start_matches('%'))?)
    }
}

/// `8`, `total`, `total+8` or `8+total`.
fn sum(text: &str) -> Option<SymbolPlusNumber<'_>> {
    let mut sum = SymbolPlusNumber::default();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let after_sign = &rest[first.len_utf8()..];
        let length = after_sign.find(['+', '-']).map_or(rest.len(), |at| at + first.len_utf8());
        let term = rest[..length].trim_start_matches('+');
        let term = term.trim_end_matches("@toc@l").trim_end_matches("@GOTOFF");
        rest = &rest[length..];
        let is_symbol = |character: char| character.is_alphanumeric() || "_.$".contains(character);
        match parse_number(term) {
            Some(number) => sum.number = sum.number.wrapping_add(number),
            None if sum.symbol.is_none() && term.chars().all(is_symbol) => sum.symbol = Some(term),
            None => return None,
        }
    }
    Some(sum)
}

fn parse_number(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches('-');
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => digits.parse().ok()?,
    };
    let magnitude = magnitude.cast_signed();
    Some(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
}

#[cfg(test)]
mod tests {
    use super::Operand::{Constant, Indexed, Memory, Register};
    use super::*;
    use crate::Architecture::{Arm, Arm64, Powerpc64ElfV2, Riscv64, S390x, X86, X86_64};

    #[test]
    fn each_architectures_forms_are_understood() {
        let number = |number| SymbolPlusNumber { symbol: None, number };
        let total = |number| SymbolPlusNumber { symbol: Some("total"), number };
        let register = |name: &str| Some(Register(name.into()));
        let at = |sum, base: &str| Some(Memory(sum, Some(base.into())));
        let global = |offset| Some(Memory(total(offset), None));
        let indexed = |base: &str, index: &str| {
            Some(Indexed { base: Some(base.into()), index: index.into() })
        };
        for (architecture, text, expected) in [
            (X86_64, "-4@%edi", register("di")),
            (X86_64, "1@%r9b", register("r9")),
            (X86_64, "1@%al", register("ax")),
            (X86_64, "8@-16(%rbp)", at(number(-16), "bp")),
            (X86_64, "-4@$-5", Some(Constant(number(-5)))),
            (X86_64, "8@$total", Some(Constant(total(0)))),
            (X86_64, "4@40+total(%rip)", global(40)),
            (X86_64, "4@total-8(%rip)", global(-8)),
            (X86_64, "4@total", global(0)),
            (X86_64, "1@total(%rax)", at(total(0), "ax")),
            (X86_64, "8@(%rax,%rbx,8)", indexed("ax", "bx")),
            (X86_64, "8@total(,%rbx,8)", Some(Indexed { base: None, index: "bx".into() })),
            (X86_64, "4@%fs:total@tpoff", None),
            (X86_64, "8@total@GOTPCREL(%rip)", None),
            (X86_64, "8f@%xmm0", None),
            (X86, "4@4+total@GOTOFF(%ebx)", global(4)),
            (Arm64, "-8@[sp, 16]", at(number(16), "sp")),
            (Arm64, "4@w3", register("x3")),
            (Arm64, "4@xzr", Some(Constant(number(0)))),
            (Arm64, "-4@-5", Some(Constant(number(-5)))),
            (Arm64, "8@[x0, #:lo12:total+8]", global(8)),
            (Arm64, "4@[x1, w0, sxtw 2]", indexed("x1", "x0")),
            (Arm, "4@[fp, #-8]", at(number(-8), "fp")),
            (Powerpc64ElfV2, "8@9", register("gpr9")),
            (Powerpc64ElfV2, "4@i7", Some(Constant(number(7)))),
            (Powerpc64ElfV2, "8@32(31)", at(number(32), "gpr31")),
            (Powerpc64ElfV2, "8@total+8@toc@l(9)", global(8)),
            (Powerpc64ElfV2, "8@9,10", indexed("gpr9", "gpr10")),
            (S390x, "8@160(%r15)", at(number(160), "r15")),
            (S390x, "8@0(%r1,%r2)", indexed("r1", "r2")),
            (Riscv64, "8@a0", register("a0")),
            (Riscv64, "8@%lo(total+4)(a5)", global(4)),
        ] {
            assert_eq!(split(&format!("{text} {text}")), [text; 2]);
            let operand = parse(text, architecture.policy()).map(|argument| argument.operand);
            assert_eq!(operand, expected, "{text}");
        }
    }
}
