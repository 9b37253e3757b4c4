//! Compiles eBPF programs with clang, for the tests and for `cargo xtask build-ebpf`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use code_image::BuildId;
use goblin::elf::{Elf, header};

use crate::workspace_dir;

/// The folder of the samples and of `perf_bpf.h`, from the workspace's root.
pub const SAMPLES: &str = "examples/ebpf";

/// The sources of the programs that are embedded in perf-cli, from the workspace's root.
pub const BUILT_IN: &[&str] = &[
    "crates/perf-record/src/sample_filter/program.c",
    "crates/perf-record/src/off_cpu/wakeups.c",
    "crates/perf-trace/src/syscall/ebpf/details.c",
    "crates/perf-trace/src/syscall/ebpf/sums.c",
    "crates/runtime-stacks/src/capture/program.c",
];

/// The version of every package in the workspace.
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// How to compile a program for the running kernel.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `LINUX_BUILDID_DATA`, in place of the running kernel's.
    pub build_id: Option<Vec<u8>>,
    /// More arguments for clang, such as `-DNAME=VALUE` or `-g0`.
    pub flags: Vec<String>,
}

/// Compiles `source` to an object of the same name in `folder`, and checks it. A relative `source`
/// starts at the workspace's root, as `examples/ebpf/stdout.c` does.
pub fn compile(source: impl AsRef<Path>, folder: &Path, options: &Options) -> Result<PathBuf> {
    let source = source.as_ref();
    let name = source.file_name().with_context(|| format!("{source:?} names no file"))?;
    let object = std::path::absolute(folder.join(name).with_extension("o"))?;
    let mut flags = vec![
        format!("-DLINUX_VERSION_CODE={:#x}", kernel_version_code()?),
        format!("-D__NR_CPUS__={}", cpu_count()?),
    ];
    // On a kernel that has no build ID, only the programs that ask for it fail to compile.
    if let Some(id) = options.build_id.clone().or_else(kernel_build_id) {
        let escaped: String = id.iter().map(|byte| format!("\\x{byte:02x}")).collect();
        flags.push(format!("-DLINUX_BUILDID_DATA=\"{escaped}\""));
    }
    flags.extend_from_slice(&options.flags);
    clang("bpf", source, &flags, &object)?;
    Ok(object)
}

/// Compiles one of [`BUILT_IN`] for both byte orders, beside its source. Nothing about this
/// machine but clang's version enters the objects.
pub fn compile_built_in(source: &str) -> Result<[PathBuf; 2]> {
    let flags = [format!("-DSOURCE_STAMP=\"{}\"", source_stamp(source)?), "-Werror".to_owned()];
    let objects = built_in_objects(source);
    for (target, object) in ["bpfel", "bpfeb"].into_iter().zip(&objects) {
        clang(target, Path::new(source), &flags, object)?;
    }
    Ok(objects)
}

/// The little-endian and big-endian objects of one of [`BUILT_IN`].
pub fn built_in_objects(source: &str) -> [PathBuf; 2] {
    ["el.o", "eb.o"].map(|extension| workspace_dir().join(source).with_extension(extension))
}

/// The text that an up-to-date built-in object holds: a hash of what it is made from.
pub fn source_stamp(source: &str) -> Result<String> {
    let mut hasher = crc32fast::Hasher::new();
    let source = workspace_dir().join(source);
    let own_header = Some(source.with_file_name("common.h")).filter(|header| header.exists());
    let header = workspace_dir().join(SAMPLES).join("perf_bpf.h");
    for file in [source, header].into_iter().chain(own_header) {
        let text = fs::read_to_string(&file).with_context(|| file.display().to_string())?;
        hasher.update(text.replace("\r\n", "\n").as_bytes());
    }
    hasher.update(VERSION.as_bytes());
    Ok(format!("sources {:08x}", hasher.finalize()))
}

/// The running kernel's build ID.
pub fn kernel_build_id() -> Option<Vec<u8>> {
    Some(BuildId::from_notes(&fs::read("/sys/kernel/notes").ok()?)?.as_bytes().to_vec())
}

pub(crate) fn kernel_version_code() -> Result<u32> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let mut numbers =
        release.split(|c: char| !c.is_ascii_digit()).map_while(|part| part.parse().ok());
    let mut next = || numbers.next().map_or(0, |number: u32| number.min(255));
    Ok(next() << 16 | next() << 8 | next())
}

fn cpu_count() -> Result<u32> {
    let possible = fs::read_to_string("/sys/devices/system/cpu/possible")?;
    Ok(possible.trim().rsplit([',', '-']).next().unwrap_or_default().parse::<u32>()? + 1)
}

fn clang(target: &str, source: &Path, flags: &[String], object: &Path) -> Result<()> {
    let output = Command::new("clang")
        .current_dir(workspace_dir())
        .args(["-target", target, "-O2", "-g", "-Wall", "-fno-stack-protector"])
        .args(["-fdebug-compilation-dir=.", "-I", SAMPLES])
        .arg(format!("-DPERF_VERSION=\"{VERSION}\""))
        .args(flags)
        .arg("-c")
        .arg(source)
        .arg("-o")
        .arg(object)
        .stdout(std::process::Stdio::null())
        .output()
        .context("cannot run clang; `cargo xtask setup` installs it")?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "clang cannot compile {}:\n{messages}", source.display());
    #[allow(clippy::print_stderr, reason = "clang's warnings are for whoever compiles")]
    {
        eprint!("{messages}");
    }
    check(&fs::read(object)?).with_context(|| format!("{} is unfit to load", object.display()))
}

/// Checks an object with a reader that the loader does not use.
fn check(bytes: &[u8]) -> Result<()> {
    let elf = Elf::parse(bytes)?;
    let is_bpf = elf.header.e_machine == header::EM_BPF && elf.header.e_type == header::ET_REL;
    ensure!(is_bpf, "it is not a relocatable eBPF object");
    let sections: Vec<_> = (elf.section_headers.iter())
        .filter(|section| section.sh_size > 0)
        .filter_map(|section| Some((elf.shdr_strtab.get_at(section.sh_name)?, section)))
        .collect();
    ensure!(
        sections.iter().any(|(name, section)| section.is_executable() && *name != ".text"),
        "it has no program; put SEC(\"...\") before a function"
    );
    ensure!(
        sections.iter().any(|(name, _)| *name == "license"),
        "it has no licence; add char _license[] SEC(\"license\") = \"Dual MIT/GPL\";"
    );
    Ok(())
}
