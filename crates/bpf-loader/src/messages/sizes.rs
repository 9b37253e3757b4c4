//! Finds in a program's instructions how long the messages are that it emits.

use std::collections::HashSet;

use crate::instruction::{CALL, Decoded, Instruction, MAP, WIDE_LOAD};

/// A helper's number, and its registers for the map and for the size.
const EMITTERS: [(i32, usize, usize); 4] = [
    // bpf_perf_event_output
    (25, 2, 5),
    // bpf_ringbuf_output, bpf_ringbuf_reserve and bpf_ringbuf_reserve_dynptr
    (130, 1, 3),
    (131, 1, 2),
    (198, 1, 2),
];

/// A call that emits a message. Whatever is not set just before the call is unknown.
pub(super) struct Emission {
    /// The map's descriptor.
    pub(super) map: Option<i32>,
    pub(super) size: Option<usize>,
}

#[derive(Clone, Copy)]
enum Known {
    Nothing,
    Map(i32),
    Number(i32),
}

pub(super) fn emissions(instructions: &[Instruction]) -> Vec<Emission> {
    let decoded = || instructions.iter().map(Decoded::from);
    let jumps = decoded().enumerate().filter(|(_, jump)| is_jump(jump));
    let targets: HashSet<_> = jumps
        .filter_map(|(index, jump)| (index + 1).checked_add_signed(jump.offset.into()))
        .collect();

    let (mut registers, mut found) = ([Known::Nothing; 16], Vec::new());
    for (index, instruction) in decoded().enumerate() {
        if targets.contains(&index) {
            registers = [Known::Nothing; 16];
        }
        let (to, from) = (usize::from(instruction.to), usize::from(instruction.from));
        match instruction.code {
            CALL => {
                let emitter =
                    EMITTERS.iter().find(|emitter| from == 0 && emitter.0 == instruction.value);
                found.extend(emitter.map(|&(_, map, size)| Emission {
                    map: if let Known::Map(map) = registers[map] { Some(map) } else { None },
                    size: if let Known::Number(size) = registers[size] {
                        size.try_into().ok()
                    } else {
                        None
                    },
                }));
                registers[..6].fill(Known::Nothing);
            }
            WIDE_LOAD if instruction.from == MAP => registers[to] = Known::Map(instruction.value),
            // Moves of a constant, and of a register, in 32 or 64 bits.
            0xb4 | 0xb7 => registers[to] = Known::Number(instruction.value),
            0xbc | 0xbf => registers[to] = registers[from],
            // Stores and jumps change no register.
            code if matches!(code & 0x07, 2 | 3 | 5 | 6) => {}
            _ => registers[to] = Known::Nothing,
        }
    }
    found
}

fn is_jump(instruction: &Decoded) -> bool {
    const EXIT: u8 = 0x95;
    matches!(instruction.code & 0x07, 5 | 6) && !matches!(instruction.code, CALL | EXIT)
}
