//! The programs that the kernel has loaded, whoever asked it to.

#[cfg(feature = "bpf")]
mod lookup;
#[cfg(feature = "bpf")]
#[allow(unsafe_code)]
mod sys;

use std::io;

/// Lists every program in the kernel, oldest first. That needs `CAP_SYS_ADMIN`.
///
/// After the end, it goes on with the programs that have been loaded since. Without the `bpf`
/// feature it lists nothing.
///
/// ```no_run
/// for program in bpf_loader::RunningPrograms::new() {
///     let program = program?;
///     println!("{}: {:?}", program.id, program.metadata);
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct RunningPrograms {
    last_id: u32,
    is_refused: bool,
}

/// What the kernel knows of a loaded program. This does not keep the program loaded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunningProgram {
    /// The kernel's ID for it.
    pub id: u32,
    /// The hash of its instructions.
    pub tag: [u8; 8],
    /// Its main function, then those that it calls.
    pub functions: Vec<RunningFunction>,
    /// The key and value of each string `bpf_metadata_KEY` in its `.rodata`.
    pub metadata: Vec<(String, String)>,
}

/// One function of a loaded program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunningFunction {
    /// Its name in `/proc/kallsyms`: `bpf_prog_TAG_NAME`.
    pub symbol: String,
    /// Where its machine code starts, unless it is interpreted or the kernel hides addresses.
    pub address: Option<u64>,
    /// The length of that code in bytes.
    pub size: u32,
}

impl RunningProgram {
    /// Whether the kernel still has it.
    pub fn is_loaded(&self) -> bool {
        #[cfg(feature = "bpf")]
        return sys::next_program_id(self.id.saturating_sub(1)).is_ok_and(|id| id == self.id);
        #[cfg(not(feature = "bpf"))]
        false
    }
}

impl RunningPrograms {
    /// Starts before the oldest program.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Iterator for RunningPrograms {
    /// An error means that the kernel gives no list, and is the last item. A program that is
    /// unloaded while it is looked at is passed over.
    type Item = io::Result<RunningProgram>;

    fn next(&mut self) -> Option<Self::Item> {
        #[cfg(feature = "bpf")]
        while !self.is_refused {
            match sys::next_program_id(self.last_id) {
                Ok(id) => self.last_id = id,
                Err(error) if error.kind() == io::ErrorKind::NotFound => break,
                Err(error) => {
                    self.is_refused = true;
                    return Some(Err(error));
                }
            }
            match lookup::program(self.last_id) {
                Ok(program) => return Some(Ok(program)),
                Err(error) => log::debug!("cannot look up eBPF program {}: {error}", self.last_id),
            }
        }
        None
    }
}
