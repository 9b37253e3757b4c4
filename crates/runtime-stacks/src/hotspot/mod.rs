//! HotSpot, the JVM of OpenJDK 17 to 25.
//!
//! Its frames are on the native stack, so the sample's copy holds them. What they mean is read from
//! the process: the size of each compiled method's frame, what is inlined where, and the names.

mod blob;
mod frames;
mod heaps;
mod machine;
mod method;
mod names;
mod numbers;
mod tables;
mod unfinished;
mod unloadings;

use code_image::Image;
use perfdata_format::RuntimeTrouble;
use symbolizer::{FrameState, StackCopy, StackEnd, Unwinder};

use self::frames::Frames;
use self::machine::Machine;
use self::tables::{Exports, Tables};
use crate::memory::CachedMemory;
use crate::process::Process;
use crate::runtime::{Frame, Moment, Program, Runtime, Stack, Unreadable, code_address};

struct HotSpotProgram(Exports);

pub(crate) fn recognise(image: &Image) -> Option<Box<dyn Program>> {
    Some(Box::new(HotSpotProgram(Exports::of(image)?)))
}

impl Program for HotSpotProgram {
    fn name(&self) -> String {
        "the JVM".to_owned()
    }

    fn attach(&self, process: Process) -> Option<Box<dyn Runtime>> {
        Some(if !cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
            Box::new(Unreadable(RuntimeTrouble::UnknownVersion))
        } else if !process.memory.is_open() {
            Box::new(Unreadable(RuntimeTrouble::NoAccess))
        } else {
            let (exports, machine) = (self.0.clone(), Err(RuntimeTrouble::Missed));
            let mut runtime = HotSpot { process, exports, machine };
            runtime.catch_up();
            Box::new(runtime)
        })
    }
}

struct HotSpot {
    process: Process,
    exports: Exports,
    machine: Result<Machine, RuntimeTrouble>,
}

impl Runtime for HotSpot {
    fn caller(
        &mut self,
        frame: FrameState,
        stack: &StackCopy<'_>,
        moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        let machine =
            self.machine.as_mut().ok().filter(|machine| machine.heaps.contain(frame.address))?;
        Some(Frames { machine, process: &self.process, stack: *stack, moment }.caller(frame))
    }

    fn rewrite(
        &mut self,
        stack: &mut Stack,
        moment: &Moment<'_>,
        _: &mut Unwinder,
    ) -> Option<RuntimeTrouble> {
        let copy = moment.copy(stack)?;
        let machine = match &mut self.machine {
            Ok(machine) => machine,
            Err(trouble) => {
                let mut native = stack.frames.iter().filter_map(Frame::native);
                return native.any(|frame| moment.is_generated(frame)).then_some(*trouble);
            }
        };
        let mut frames = Frames { machine, process: &self.process, stack: copy, moment };
        let mut trouble = None;
        for frame in std::mem::take(&mut stack.frames) {
            let own =
                frame.native().filter(|&frame| frames.machine.heaps.contain(code_address(frame)));
            match own.map(|own| frames.names(own)) {
                Some(Some(named)) => stack.frames.extend(named),
                unnamed => {
                    trouble = trouble.or(unnamed.and(Some(RuntimeTrouble::Missed)));
                    stack.frames.push(frame);
                }
            }
        }
        trouble
    }

    fn catch_up(&mut self) {
        let process = &self.process;
        match &mut self.machine {
            Ok(machine) => machine.unloadings.look(process),
            Err(RuntimeTrouble::Missed) => {
                let tables =
                    Tables::read(&CachedMemory::new(&process.memory), &self.exports, process.bias);
                self.machine = Machine::read(process, &tables.unwrap_or_default());
            }
            Err(_) => {}
        }
    }
}
