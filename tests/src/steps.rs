//! The instructions that an x86-64 program really ran, as `stepper.c` saw them.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use code_image::BuildId;
use perfdata_format::{BuildIdEntry, Comm, CpuMode, FileIdentity, Mmap};

use crate::workload;

/// The values are the kernel's `PERF_BR_*`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BranchKind {
    Conditional = 1,
    Jump = 2,
    IndirectJump = 3,
    Call = 4,
    IndirectCall = 5,
    Return = 6,
}

/// An instruction that ran, or was about to.
pub(crate) struct Step {
    pub(crate) address: u64,
    /// Its first bytes, and perhaps those of the next.
    code: [u8; 8],
    /// The word on top of the stack before it ran.
    pub(crate) stack_top: u64,
    /// It did not run, as a signal came first.
    pub(crate) is_interrupted: bool,
    /// The position of the thread that it started.
    pub(crate) spawned: Option<usize>,
}

/// A mapping of code.
pub(crate) struct Mapping {
    pub(crate) start: u64,
    pub(crate) end: u64,
    pub(crate) offset: u64,
    pub(crate) path: String,
}

/// Every instruction of one run of a program, from its entry point to its end.
pub struct SteppedRun {
    program: PathBuf,
    /// In the order in which they started.
    pub(crate) threads: Vec<Vec<Step>>,
    pub(crate) mappings: Vec<Mapping>,
}

impl SteppedRun {
    /// Runs `program`, which must handle each signal that it gets, and join its threads. It needs a
    /// C compiler and an x86-64 machine.
    #[track_caller]
    pub fn of(program: &Path, arguments: &str) -> Self {
        let mut stepper = Command::new(workload("stepper.c"));
        stepper.arg(program).args(arguments.split_whitespace());
        let output = stepper.env_clear().env("LD_BIND_NOW", "1").output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

        let (mut tids, mut mappings) = (Vec::new(), Vec::new());
        let mut steps = HashMap::<&str, Vec<Step>>::new();
        let mut being_spawned = HashMap::new();
        for line in str::from_utf8(&output.stdout).unwrap().lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [what @ ("step" | "signal"), tid, address, code, stack_top] => {
                    let step = Step {
                        address: hex(address),
                        code: hex(code).to_le_bytes(),
                        stack_top: hex(stack_top),
                        is_interrupted: what == "signal",
                        spawned: being_spawned.remove(tid),
                    };
                    let steps = steps.entry(tid).or_default();
                    if !steps.last().is_some_and(|previous| step.is_part_of(previous)) {
                        steps.push(step);
                    }
                }
                ["spawn", parent, child] => {
                    being_spawned.insert(parent, tids.len());
                    tids.push(child);
                }
                ["map", range, "r-xp", offset, ..] => {
                    let Some(path_start) = line.find(['/', '[']) else { continue };
                    let (start, end) = range.split_once('-').unwrap();
                    mappings.push(Mapping {
                        start: hex(start),
                        end: hex(end),
                        offset: hex(offset),
                        path: line[path_start..].to_owned(),
                    });
                }
                _ => {}
            }
        }
        let threads = tids.iter().map(|tid| steps.remove(tid).unwrap()).collect();
        SteppedRun { program: program.to_owned(), threads, mappings }
    }

    /// The program and its libraries.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Path> {
        let paths = self.mappings.iter().map(|mapping| Path::new(&mapping.path));
        paths.filter(|path| path.is_absolute())
    }

    pub(crate) fn exec_record(&self, pid: i32) -> Comm<'_> {
        let name = self.program.file_name().unwrap().as_bytes();
        Comm { pid, tid: pid, comm: &name[..name.len().min(15)], is_exec: true }
    }
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text, 16).unwrap()
}

impl Mapping {
    pub(crate) fn record(&self, pid: i32) -> Mmap<'_> {
        let mut mmap = Mmap::default();
        (mmap.cpu_mode, mmap.pid, mmap.tid) = (CpuMode::USER, pid, pid);
        (mmap.addr, mmap.len, mmap.pgoff) = (self.start, self.end - self.start, self.offset);
        mmap.identity = Some(FileIdentity::Inode { major: 0, minor: 0, inode: 0, generation: 0 });
        mmap.prot = (libc::PROT_READ | libc::PROT_EXEC) as u32;
        mmap.flags = libc::MAP_PRIVATE as u32;
        mmap.filename = self.path.as_bytes();
        mmap
    }

    pub(crate) fn build_id_entry(&self) -> Option<BuildIdEntry> {
        if self.path == "[vdso]" {
            return None;
        }
        let build_id = BuildId::of_file(Path::new(&self.path)).unwrap()?;
        let mut entry = BuildIdEntry::default();
        (entry.cpu_mode, entry.pid) = (CpuMode::USER, -1);
        entry.build_id = build_id.as_bytes().to_vec();
        entry.filename = self.path.clone().into_bytes();
        Some(entry)
    }
}

impl Step {
    /// A string instruction stops the stepper once for each repetition, and a signal that is
    /// delivered as a system call ends interrupts no instruction.
    fn is_part_of(&self, previous: &Step) -> bool {
        if self.is_interrupted {
            return previous.is_system_call();
        }
        self.address == previous.address && matches!(self.code[0], 0xf2 | 0xf3)
    }

    pub(crate) fn is_system_call(&self) -> bool {
        self.code.starts_with(&[0x0f, 0x05])
    }

    /// If it is a PTWRITE of the top of the stack, how many bytes it writes.
    pub(crate) fn ptwrite_size(&self) -> Option<usize> {
        match self.code {
            [0xf3, 0x0f, 0xae, 0x24, 0x24, ..] => Some(4),
            [0xf3, 0x48, 0x0f, 0xae, 0x24, 0x24, ..] => Some(8),
            _ => None,
        }
    }

    /// If it is a branch, its kind, and whether it was taken, given what ran next.
    pub(crate) fn branch(&self, next: &Step) -> Option<(BranchKind, bool)> {
        let is_prefix = |byte: &&u8| matches!(byte, 0x2e | 0x3e | 0x40..=0x4f | 0x67 | 0xf2 | 0xf3);
        let prefixes = self.code.iter().take_while(is_prefix).count();
        let conditional = |length: u64| {
            let is_taken = next.address != self.address + prefixes as u64 + length;
            Some((BranchKind::Conditional, is_taken))
        };
        let kind = match self.code[prefixes..] {
            [0x70..=0x7f | 0xe0..=0xe3, ..] => return conditional(2),
            [0x0f, 0x80..=0x8f, ..] => return conditional(6),
            [0xe9 | 0xeb, ..] => BranchKind::Jump,
            [0xe8, ..] => BranchKind::Call,
            [0xc2 | 0xc3, ..] => BranchKind::Return,
            [0xff, operand, ..] if operand >> 3 & 7 == 2 => BranchKind::IndirectCall,
            [0xff, operand, ..] if operand >> 3 & 7 == 4 => BranchKind::IndirectJump,
            _ => return None,
        };
        Some((kind, true))
    }
}
