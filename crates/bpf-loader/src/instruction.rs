//! eBPF instructions, and enough of an assembler for the code that this crate generates.

use std::os::fd::{AsFd, AsRawFd};

use crate::Map;

pub(crate) const INSTRUCTION_SIZE: usize = 8;

/// One instruction, as the kernel reads it.
pub(crate) type Instruction = [u8; INSTRUCTION_SIZE];

/// A register's number.
pub(crate) type Register = u8;

pub(crate) fn encode(
    code: u8,
    to: Register,
    from: Register,
    offset: i16,
    value: i32,
) -> Instruction {
    let registers = if cfg!(target_endian = "little") { from << 4 | to } else { to << 4 | from };
    let ([a, b], [c, d, e, f]) = (offset.to_ne_bytes(), value.to_ne_bytes());
    [code, registers, a, b, c, d, e, f]
}

/// Loads 64 bits, and so takes two instructions' room.
pub(crate) const WIDE_LOAD: u8 = 0x18;
pub(crate) const CALL: u8 = 0x85;

// What a wide load's source register says that its value is.
pub(crate) const MAP: Register = 1;
pub(crate) const MAP_VALUE: Register = 2;
pub(crate) const KERNEL_SYMBOL: Register = 3;
// What a call's source register says that it calls. Zero is a helper.
const LOCAL_CALL: Register = 1;
pub(crate) const KERNEL_CALL: Register = 2;

/// An instruction's fields.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Decoded {
    pub(crate) code: u8,
    pub(crate) to: Register,
    pub(crate) from: Register,
    pub(crate) offset: i16,
    pub(crate) value: i32,
}

impl From<&Instruction> for Decoded {
    fn from(&[code, registers, a, b, c, d, e, f]: &Instruction) -> Self {
        let (low, high) = (registers & 0xf, registers >> 4);
        let (to, from) = if cfg!(target_endian = "little") { (low, high) } else { (high, low) };
        let (offset, value) = (i16::from_ne_bytes([a, b]), i32::from_ne_bytes([c, d, e, f]));
        Self { code, to, from, offset, value }
    }
}

impl Decoded {
    pub(crate) fn encode(self) -> Instruction {
        encode(self.code, self.to, self.from, self.offset, self.value)
    }

    pub(crate) fn is_local_call(&self) -> bool {
        (self.code, self.to, self.from, self.offset) == (CALL, 0, LOCAL_CALL, 0)
    }
}

/// The two halves of a wide load.
pub(crate) fn wide_load(to: Register, meaning: Register, value: u64) -> [Instruction; 2] {
    [encode(WIDE_LOAD, to, meaning, 0, value as i32), encode(0, 0, 0, 0, (value >> 32) as i32)]
}

/// The frame pointer.
const FRAME: Register = 10;
/// Where generated code keeps the program's context, which calls leave alone.
pub(crate) const CONTEXT: Register = 6;

/// The kernel's functions, by number.
#[derive(Clone, Copy)]
pub(crate) enum Helper {
    MapLookup = 1,
    MapDelete = 3,
    CurrentIds = 14,
    ReadUser = 112,
    ReadKernel = 113,
    CurrentIdsInNamespace = 120,
}

/// Arithmetic on 64 bits, with a constant.
#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Add = 0x07,
    And = 0x57,
    ShiftLeft = 0x67,
    ShiftRight = 0x77,
    Set = 0xb7,
    ShiftRightSigned = 0xc7,
}

/// How many bytes a load or store moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Width {
    Byte = 1,
    Half = 2,
    Word = 4,
    Double = 8,
}

impl Width {
    fn code(self) -> u8 {
        match self {
            Self::Word => 0x00,
            Self::Half => 0x08,
            Self::Byte => 0x10,
            Self::Double => 0x18,
        }
    }
}

/// A place in memory.
#[derive(Clone, Copy)]
pub(crate) struct Address(pub(crate) Register, pub(crate) i16);

impl Address {
    /// One of the stack's eight-byte slots.
    pub(crate) const fn slot(index: i16) -> Self {
        Self(FRAME, -8 * (index + 1))
    }
}

/// A jump forward, whose end [`Assembler::land`] sets.
#[must_use]
pub(crate) struct Jump(usize);

#[derive(Default)]
pub(crate) struct Assembler {
    pub(crate) instructions: Vec<Instruction>,
}

impl Assembler {
    fn push(&mut self, code: u8, to: Register, from: Register, offset: i16, value: i32) {
        self.instructions.push(encode(code, to, from, offset, value));
    }

    pub(crate) fn apply(&mut self, operation: Operation, to: Register, value: i32) {
        self.push(operation as u8, to, 0, 0, value);
    }

    pub(crate) fn copy(&mut self, to: Register, from: Register) {
        self.push(0xbf, to, from, 0, 0);
    }

    pub(crate) fn copy_low_half(&mut self, to: Register, from: Register) {
        self.push(0xbc, to, from, 0, 0);
    }

    pub(crate) fn add(&mut self, to: Register, from: Register) {
        self.push(0x0f, to, from, 0, 0);
    }

    pub(crate) fn constant(&mut self, to: Register, value: u64) {
        self.wide(to, 0, value);
    }

    pub(crate) fn map(&mut self, to: Register, map: &Map) {
        self.wide(to, MAP, map.as_fd().as_raw_fd() as u64);
    }

    /// The address of the only value of an array.
    pub(crate) fn map_value(&mut self, to: Register, map: &Map) {
        self.wide(to, MAP_VALUE, map.as_fd().as_raw_fd() as u64);
    }

    fn wide(&mut self, to: Register, meaning: u8, value: u64) {
        self.instructions.extend(wide_load(to, meaning, value));
    }

    pub(crate) fn address(&mut self, to: Register, Address(base, offset): Address) {
        self.copy(to, base);
        self.apply(Operation::Add, to, offset.into());
    }

    pub(crate) fn load(&mut self, width: Width, to: Register, Address(base, offset): Address) {
        self.push(0x61 | width.code(), to, base, offset, 0);
    }

    pub(crate) fn store(&mut self, width: Width, Address(base, offset): Address, from: Register) {
        self.push(0x63 | width.code(), base, from, offset, 0);
    }

    pub(crate) fn store_constant(
        &mut self,
        width: Width,
        Address(base, offset): Address,
        value: i32,
    ) {
        self.push(0x62 | width.code(), base, 0, offset, value);
    }

    /// Takes registers 1 to 5 and spoils them. The result is in register 0.
    pub(crate) fn call(&mut self, helper: Helper) {
        self.push(CALL, 0, 0, 0, helper as i32);
    }

    pub(crate) fn exit(&mut self, result: i32) {
        self.apply(Operation::Set, 0, result);
        self.push(0x95, 0, 0, 0, 0);
    }

    pub(crate) fn jump_if_zero(&mut self, register: Register) -> Jump {
        self.push(0x15, register, 0, 0, 0);
        Jump(self.instructions.len() - 1)
    }

    pub(crate) fn jump_unless_zero(&mut self, register: Register) -> Jump {
        self.push(0x55, register, 0, 0, 0);
        Jump(self.instructions.len() - 1)
    }

    /// Makes jumps end at the next instruction.
    pub(crate) fn land(&mut self, jumps: impl IntoIterator<Item = Jump>) {
        for Jump(from) in jumps {
            let distance = (self.instructions.len() - from - 1) as i16;
            self.instructions[from][2..4].copy_from_slice(&distance.to_ne_bytes());
        }
    }
}
