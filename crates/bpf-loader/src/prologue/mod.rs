//! Fetches a probe's arguments for a program `f(ctx, err, a, b, c)`, from tracefs's syntax.

mod registers;

use probe_resolver::{ProbeDefinition, ProbeKind, ProbePlace};

use crate::Error;
use crate::instruction::{Address, Assembler, CONTEXT, Helper, Operation, Register, Width};
pub(crate) use registers::Registers;

/// Registers 3 to 5 take the arguments, which wait in these.
const HELD: [Register; 3] = [7, 8, 9];
const BUFFER: Address = Address::slot(0);
const FAILED: Address = Address::slot(1);
/// The kernel allows fewer steps than this.
const MOST_READS: usize = 16;

/// Sets `err` to 1 if memory cannot be read, and that argument to 0. A string is its address.
pub(crate) fn fetch_arguments(
    code: &mut Assembler,
    probe: &ProbeDefinition,
    registers: Option<&Registers>,
) -> Result<(), Error> {
    if probe.arguments.is_empty() {
        return Ok(());
    }
    if probe.arguments.len() > HELD.len() {
        return Err(Error::TooManyArguments { count: probe.arguments.len(), limit: HELD.len() });
    }
    let registers = registers.ok_or_else(|| {
        Error::Unsupported("arguments cannot be fetched on this architecture".to_owned())
    })?;
    code.store_constant(Width::Double, FAILED, 0);
    for (argument, value) in probe.arguments.iter().zip(HELD) {
        Fetch { code, probe, registers, value }
            .argument(argument)
            .ok_or_else(|| Error::UnsuitableArgument { argument: argument.clone() })?;
    }
    code.load(Width::Double, 2, FAILED);
    for (to, from) in (3..).zip(&HELD[..probe.arguments.len()]) {
        code.copy(to, *from);
    }
    Ok(())
}

struct Fetch<'a> {
    code: &'a mut Assembler,
    probe: &'a ProbeDefinition,
    registers: &'a Registers,
    /// The register that takes the result.
    value: Register,
}

impl Fetch<'_> {
    /// `[NAME=]FETCH[:TYPE]`.
    fn argument(&mut self, text: &str) -> Option<()> {
        let text = text.split_once('=').map_or(text, |(_name, rest)| rest);
        let (fetch, kind) = text.rsplit_once(':').unwrap_or((text, "x64"));
        if fetch.matches('(').count() > MOST_READS {
            return None;
        }
        let (bits, shift, container) = match kind.split_at_checked(1)? {
            _ if kind.ends_with("string") => return self.fetch(fetch, None),
            _ if kind == "char" => ("8", "0", "8"),
            ("u" | "s" | "x", bits) => (bits, "0", bits),
            ("b", field) => {
                let (bits, rest) = field.split_once('@')?;
                rest.split_once('/').map(|(shift, container)| (bits, shift, container))?
            }
            _ => return None,
        };
        let (bits, shift): (u8, u8) = (bits.parse().ok()?, shift.parse().ok()?);
        let width = match container {
            "8" => Width::Byte,
            "16" => Width::Half,
            "32" => Width::Word,
            "64" => Width::Double,
            _ => return None,
        };
        let above = 64_u8.checked_sub(bits)?.checked_sub(shift).filter(|_| bits > 0)?;
        self.fetch(fetch, Some(width))?;
        let is_signed = kind.starts_with('s');
        let down = if is_signed { Operation::ShiftRightSigned } else { Operation::ShiftRight };
        self.code.apply(Operation::ShiftLeft, self.value, above.into());
        self.code.apply(down, self.value, (above + shift).into());
        Some(())
    }

    /// Without a width, the last read from memory is left out.
    fn fetch(&mut self, text: &str, width: Option<Width>) -> Option<()> {
        let Registers { instruction, stack, result, .. } = *self.registers;
        let mut in_user_memory = matches!(self.probe.place, ProbePlace::User { .. });
        let offset = if let Some((offset, inner)) = text.split_once('(') {
            self.fetch(inner.strip_suffix(')')?, Some(Width::Double))?;
            in_user_memory |= offset.contains('u');
            number(&offset.replacen('u', "", 1))?
        } else if let Some(offset) = text.strip_prefix("@+") {
            // A variable is as far from the probe in memory as this says it is in the file.
            let (ProbePlace::User { offset: here, .. }, ProbeKind::Instruction) =
                (&self.probe.place, self.probe.kind)
            else {
                return None;
            };
            self.register(self.registers.offset(instruction))?;
            number(offset)?.wrapping_sub(*here)
        } else if let Some(address) = text.strip_prefix('@') {
            self.code.constant(self.value, 0);
            number(address)?
        } else if let Some(index) = text.strip_prefix("$stack").and_then(number) {
            self.register(self.registers.offset(stack))?;
            index.wrapping_mul(8)
        } else if let Some(constant) = text.strip_prefix('\\') {
            // A constant string stands for one that cannot be had, and has no address.
            let constant = if constant.starts_with('"') { 0 } else { number(constant)? };
            self.code.constant(self.value, constant);
            return Some(());
        } else {
            return self.register(match (text, text.strip_prefix("$arg")) {
                ("$retval", _) => self.registers.offset(result),
                ("$stack", _) => self.registers.offset(stack),
                (_, Some(_)) if self.probe.kind == ProbeKind::Return => None,
                (_, Some(number)) => self.registers.argument(number.parse().ok()?),
                _ => self.registers.offset(text.strip_prefix('%')?),
            });
        };
        self.code.constant(1, offset);
        self.code.add(self.value, 1);
        if let Some(width) = width {
            self.read(width, if in_user_memory { Helper::ReadUser } else { Helper::ReadKernel });
        }
        Some(())
    }

    fn register(&mut self, offset: Option<i16>) -> Option<()> {
        self.code.load(Width::Double, self.value, Address(CONTEXT, offset?));
        Some(())
    }

    /// The helper zeroes the buffer when it fails.
    fn read(&mut self, width: Width, helper: Helper) {
        self.code.store_constant(Width::Double, BUFFER, 0);
        self.code.address(1, BUFFER);
        self.code.apply(Operation::Set, 2, width as i32);
        self.code.copy(3, self.value);
        self.code.call(helper);
        let succeeded = self.code.jump_if_zero(0);
        self.code.store_constant(Width::Double, FAILED, 1);
        self.code.land([succeeded]);
        self.code.load(width, self.value, BUFFER);
    }
}

/// Decimal or hexadecimal, in two's complement.
pub(crate) fn number(text: &str) -> Option<u64> {
    let digits = text.trim_start_matches(['+', '-']);
    let size = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?,
        None => digits.parse().ok()?,
    };
    Some(if text.starts_with('-') { size.wrapping_neg() } else { size })
}
