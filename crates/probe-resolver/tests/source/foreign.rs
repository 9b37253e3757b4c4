//! Thunks and destructors in the code of other architectures.

use harness::{Need, needs};

use crate::{Program, places};

#[test]
fn only_wrappers_that_always_call_the_body_are_left_out() {
    needs!(Need::Clang, Need::Lld);
    for architecture in ["x86_64", "i386", "aarch64", "powerpc64le", "riscv64"] {
        for (flags, tiny_copies) in [("-O0", 1), ("-O2 -fno-semantic-interposition", 2)] {
            let compiler = format!(
                "clang --target={architecture}-linux-gnu -fPIC -shared -nostdlib -fuse-ld=lld \
                 -fno-exceptions {flags}{}",
                if architecture == "riscv64" { " -mno-relax" } else { "" }
            );
            let program = Program::build(&compiler, "wrappers.cpp");
            let target = program.target();
            let names = ["Both::method", "Both::clone", "Both::~Both", "Both::tiny", "Link::~Link"];
            let counts = names.map(|name| places(&target, name).len());
            assert_eq!(counts, [1, 1, 1, tiny_copies, 2], "{compiler}");
        }
    }
}
