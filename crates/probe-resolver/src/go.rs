//! What is particular to Go's functions.

use code_image::{Image, LinkAddr};

use crate::Architecture;

/// Where a function has made sure of its stack, and has not yet moved its stack pointer. The
/// instructions before that run again each time that the stack has grown, or the goroutine was paused.
pub(crate) fn after_stack_check(image: &Image, start: LinkAddr) -> Option<LinkAddr> {
    let function = image.go_table()?.function_at(start).filter(|found| found.start == start)?;
    // Assembly may branch before it moves the stack pointer, and seldom has a check.
    let frame_start = function.frame_start().filter(|_| !function.is_assembly())?;
    let prologue = image.bytes_at(start)?.get(..(frame_start.0 - start.0) as usize)?;
    let length = match (Architecture::of_image(image), prologue) {
        // sub or add $N,%rsp, with a byte or with four
        (Architecture::X86_64, [.., 0x48, 0x83, 0xec | 0xc4, _]) => 4,
        (Architecture::X86_64, [.., 0x48, 0x81, 0xec, _, _, _, _]) => 7,
        // push %rbp
        (Architecture::X86_64, [.., 0x55]) => 1,
        (Architecture::Arm64 | Architecture::Powerpc64ElfV2, [.., _, _, _, _]) => 4,
        // lay %r15,-N(%r15)
        (Architecture::S390x, [.., 0xe3, 0xf0, _, _, _, 0x71]) => 6,
        _ => return None,
    };
    Some(LinkAddr(frame_start.0 - length))
}

/// `b.(*T).M` for `example.com/a/b.(*T).M`, as the package's users write it.
pub(crate) fn without_path(name: &str) -> &str {
    let package_end = name.find(['(', '[']).unwrap_or(name.len());
    name[..package_end].rfind('/').map_or(name, |slash| &name[slash + 1..])
}
