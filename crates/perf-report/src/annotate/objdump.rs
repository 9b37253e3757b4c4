//! Disassembles by running GNU's or LLVM's objdump.

use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use code_image::Image;
use perf_session::printable_text;

use super::disassembly::{Decoded, Syntax};
use super::{AnnotateOptions, x86};

pub(super) fn decode(
    image: &Image,
    range: Range<u64>,
    options: &AnnotateOptions,
) -> Result<Vec<Decoded>, String> {
    // The vDSO has no file, and a descriptor's path means nothing to another process.
    let copy;
    let path = match image.path().and_then(|path| path.canonicalize().ok()) {
        Some(path) => path,
        None => {
            copy =
                copy_of(image).map_err(|error| format!("cannot save it for objdump: {error}"))?;
            copy.path().to_owned()
        }
    };
    let is_intel = options.syntax == Syntax::Intel && x86::bitness(image).is_some();
    let run = |program: &Path| run(program, &path, &range, is_intel);
    if let Some(program) = &options.objdump {
        return run(program).map_err(|error| format!("{} failed: {error}", program.display()));
    }

    let target = gnu_target(image);
    let cross = target.map(|target| format!("{target}-objdump"));
    let mut failures = String::new();
    for program in cross.into_iter().chain(["objdump".into(), "llvm-objdump".into()]) {
        match run(&PathBuf::from(&program)) {
            Ok(instructions) => return Ok(instructions),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => failures.push_str(&format!(" ({program}: {error})")),
        }
    }
    let package = target.unwrap_or("multiarch");
    Err(format!(
        "no objdump here knows its architecture{failures}; install binutils-{package} or llvm, or \
         name one with --objdump"
    ))
}

fn copy_of(image: &Image) -> io::Result<tempfile::NamedTempFile> {
    let mut copy = tempfile::NamedTempFile::new()?;
    copy.write_all(image.bytes())?;
    Ok(copy)
}

/// What the names of the cross tools for a file's `e_machine` start with.
fn gnu_target(image: &Image) -> Option<&'static str> {
    let is_little_endian = image.bytes().get(5) == Some(&1);
    Some(match image.machine().0 {
        20 => "powerpc-linux-gnu",
        21 if is_little_endian => "powerpc64le-linux-gnu",
        21 => "powerpc64-linux-gnu",
        22 => "s390x-linux-gnu",
        40 => "arm-linux-gnueabihf",
        183 => "aarch64-linux-gnu",
        243 => "riscv64-linux-gnu",
        258 => "loongarch64-linux-gnu",
        _ => return None,
    })
}

fn run(
    program: &Path,
    file: &Path,
    range: &Range<u64>,
    is_intel: bool,
) -> io::Result<Vec<Decoded>> {
    let output = Command::new(program)
        .args(["-d", "-z", "--no-show-raw-insn"])
        .args(is_intel.then_some("-Mintel"))
        .arg(format!("--start-address={:#x}", range.start))
        .arg(format!("--stop-address={:#x}", range.end))
        .arg(file)
        .stdin(Stdio::null())
        .output()?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut instructions: Vec<_> = text.lines().filter_map(parse).collect();
    instructions.retain(|instruction| range.contains(&instruction.address));
    instructions.sort_by_key(|instruction| instruction.address);
    instructions.dedup_by_key(|instruction| instruction.address);
    if output.status.success() && !instructions.is_empty() {
        return Ok(instructions);
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.lines().map(str::trim).find(|line| !line.is_empty());
    Err(io::Error::other(complaint.unwrap_or("it printed no instructions")))
}

/// Reads a line such as `  7a4:\tbl\t690 <puts@plt>`.
fn parse(line: &str) -> Option<Decoded> {
    let (address, text) = line.trim_start().split_once(':')?;
    let address = u64::from_str_radix(address, 16).ok()?;
    let text = text.trim();
    let (mnemonic, operands) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let text = format!("{mnemonic:<6} {}", operands.trim_start().replace('\t', " "));
    let named_target = text.split_once(" <").and_then(|(before, _)| {
        let number = before.rsplit([' ', ',']).next()?;
        let target = u64::from_str_radix(number.trim_start_matches("0x"), 16).ok()?;
        Some((before.strip_suffix(number)?, Some(target)))
    });
    let (text, target) = named_target.unwrap_or((text.trim_end(), None));
    Some(Decoded { address, text: printable_text(text.as_bytes()), target })
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_of_both_objdumps_are_read() {
        let parse =
            |line| super::parse(line).map(|parsed| (parsed.address, parsed.text, parsed.target));
        let expect = |text: &str, target| Some((0x7a4, text.to_owned(), target));
        assert_eq!(parse(" 7a4:\tbl\t690 <a<b>::c>"), expect("bl     ", Some(0x690)));
        assert_eq!(parse(" 7a4:   \tcbz\tx0, 0x7b0 <f+0xc>"), expect("cbz    x0, ", Some(0x7b0)));
        assert_eq!(parse("7a4:\tbrasl\t%r14,6c8 <f>"), expect("brasl  %r14,", Some(0x6c8)));
        assert_eq!(parse("7a4:\tret"), expect("ret", None));
        assert_eq!(parse("00000000000007a4 <main>:"), None);
        assert_eq!(parse("/bin/abc:     file format elf64-s390"), None);
    }
}
