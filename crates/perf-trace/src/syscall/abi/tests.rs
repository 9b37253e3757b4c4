//! Holds the tables to the C headers of the machine that runs the tests.

use std::fmt::Write;
use std::process::Command;

use super::*;

/// The kernel's headers and the C library's cannot all be in one file.
const KERNEL_HEADERS: &str = "asm/unistd.h asm/stat.h asm/statfs.h asm/termios.h linux/eventpoll.h \
    linux/falloc.h linux/fcntl.h linux/fs.h linux/futex.h linux/memfd.h linux/mman.h \
    linux/openat2.h linux/poll.h linux/prctl.h linux/resource.h linux/sched.h linux/sem.h \
    linux/signal.h linux/stat.h linux/sysinfo.h linux/time.h linux/wait.h linux/xattr.h";
const LIBRARY_HEADERS: &str = "netinet/in.h netinet/tcp.h sys/eventfd.h sys/inotify.h sys/mount.h \
    sys/random.h sys/signalfd.h sys/socket.h sys/timerfd.h unistd.h";

fn compile(headers: &str, assertions: &str) {
    let includes: String =
        headers.split_whitespace().map(|header| format!("#include <{header}>\n")).collect();
    let source = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    std::fs::write(&source, format!("#define _GNU_SOURCE\n{includes}{assertions}")).unwrap();
    let output = Command::new("cc").arg("-fsyntax-only").arg(source.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Older headers lack some names.
fn assert_if_defined(name: &str, condition: &str, source: &mut String) {
    writeln!(source, "#ifdef {name}\n_Static_assert({condition}, \"{name}\");\n#endif").unwrap();
}

#[test]
fn numbers_and_constants_are_those_of_the_headers() {
    let abi = Abi::of(Architecture::of_this_program());
    let mut source = String::new();
    for (number, call) in abi.calls() {
        let name = format!("__NR_{call}");
        assert_if_defined(&name, &format!("{name} == {number}"), &mut source);
    }
    let sets = abi.constants.iter().filter(|(name, _)| **name != "signal_handler");
    for constant in sets.flat_map(|(_, set)| &set.entries) {
        let (name, value) = (constant.full_name(), constant.value);
        let condition = format!("(unsigned){name} == (unsigned){value}ull");
        assert_if_defined(&name, &condition, &mut source);
    }
    assert!(source.contains("__NR_openat") && source.contains("O_CLOEXEC"));
    compile(KERNEL_HEADERS, &source);
    // A 64-bit C library has no use for this flag, and makes it zero.
    compile(LIBRARY_HEADERS, &format!("#undef O_LARGEFILE\n{source}"));
}

#[test]
#[cfg(target_pointer_width = "64")]
fn members_are_where_the_headers_have_them() {
    let abi = Abi::of(Architecture::of_this_program());
    let mut source = String::from("#include <linux/utsname.h>\n");
    for (&name, structure) in &abi.structures {
        let in_c = match name {
            "file_lock" => "flock",
            "utsname" => "new_utsname",
            // Its header has the layout of an older call.
            "sigaction" => continue,
            _ => name,
        };
        for member in &structure.members {
            let (field, offset) = (member.name, member.offset);
            let mut condition = format!("__builtin_offsetof(struct {in_c}, {field}) == {offset}");
            if let Type::Number { size, .. } = member.kind {
                write!(condition, " && sizeof(((struct {in_c} *)0)->{field}) == {size}").unwrap();
            }
            writeln!(source, "_Static_assert({condition}, \"{name}\");").unwrap();
        }
    }
    compile(KERNEL_HEADERS, &source);
}

#[test]
fn every_architecture_knows_the_arguments_of_the_common_calls() {
    for (architecture, openat) in [
        (Architecture::X86_64, 257),
        (Architecture::X86, 295),
        (Architecture::Arm64, 56),
        (Architecture::Arm, 322),
        (Architecture::Powerpc64ElfV2, 286),
        (Architecture::S390x, 288),
        (Architecture::Riscv64, 56),
    ] {
        let abi = Abi::of(architecture);
        assert_eq!(abi.name_of(openat), Some("openat"));
        let arguments = |call| abi.signature(call).unwrap().arguments_for(&[0; 6], &abi);
        assert_eq!(arguments("openat").unwrap()[1].kind, Type::Path);
        assert_eq!(arguments("pread64").is_some(), abi.word_size() == 8);
    }
    let names: Vec<_> = system_calls::all_names().collect();
    for name in Abi::of(Architecture::X86_64).signatures.keys() {
        assert!(names.contains(name), "no architecture has {name}");
    }
}
