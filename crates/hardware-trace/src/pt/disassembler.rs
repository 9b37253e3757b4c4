//! Finds the branches in x86 code.

use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};

use super::instruction::{Ending, Instruction};
use crate::BranchFlags;

/// Those from `address` up to the first that is invalid.
pub(super) fn instructions(
    bytes: &[u8],
    address: u64,
    bitness: u32,
) -> impl Iterator<Item = Instruction> {
    let decoder = Decoder::try_with_ip(bitness, bytes, address, DecoderOptions::NONE);
    decoder.into_iter().flatten().take_while(|it| !it.is_invalid()).map(|it| {
        let ((ending, flags), length) = (classify(&it), it.len() as u8);
        Instruction { address: it.ip(), length, target: it.near_branch_target(), ending, flags }
    })
}

fn classify(instruction: &iced_x86::Instruction) -> (Ending, BranchFlags) {
    use BranchFlags as Flags;
    use Mnemonic::*;
    let has_target = matches!(
        instruction.op0_kind(),
        OpKind::NearBranch16 | OpKind::NearBranch32 | OpKind::NearBranch64
    );
    let (ending, flags) = match (instruction.mnemonic(), has_target) {
        (Syscall | Sysenter, _) => (Ending::Indirect, Flags::CALL | Flags::SYSTEM_CALL),
        (Sysret | Sysretq | Sysexit | Sysexitq, _) => {
            (Ending::Indirect, Flags::RETURN | Flags::SYSTEM_CALL)
        }
        (Iret | Iretd | Iretq | Uiret | Erets | Eretu, _) => {
            (Ending::Indirect, Flags::RETURN | Flags::INTERRUPT)
        }
        (Int | Int1 | Int3, _) => (Ending::Indirect, Flags::CALL | Flags::INTERRUPT),
        (Vmlaunch | Vmresume, _) => (Ending::Indirect, Flags::CALL | Flags::VM_ENTRY),
        (Ret, _) => (Ending::Return, Flags::RETURN),
        (Retf, _) => (Ending::Indirect, Flags::RETURN),
        (Call, true) => (Ending::Direct, Flags::CALL),
        (Call, _) => (Ending::Indirect, Flags::CALL),
        (Jmp, true) => (Ending::Direct, Flags::empty()),
        (Jmp, _) => (Ending::Indirect, Flags::empty()),
        (other, true) if other != Xbegin => (Ending::Conditional, Flags::CONDITIONAL),
        // Whatever else leaves the straight path does so as an exception, which the trace tells of.
        _ => return (Ending::Straight, Flags::empty()),
    };
    (ending, flags | Flags::BRANCH)
}
