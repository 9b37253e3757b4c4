//! The runtimes that list their generated code in a file when they are asked to: Node.js and .NET.
//!
//! We read the list as it grows, and put its names into the recording. Then the file can go.

mod code_list;
mod dotnet;
mod node;
mod request;
mod tail;

use code_image::Image;
use perfdata_format::RuntimeTrouble;
use symbolizer::{FrameState, StackCopy, StackEnd, Unwinder};

use self::code_list::CodeList;
use self::dotnet::DotNet;
use self::node::Node;
pub use self::request::Announcements;
use crate::functions::FunctionId;
use crate::process::Process;
use crate::runtime::{Frame, Moment, Program, Runtime, Stack, code_address};

/// What differs between the two.
trait Announcer: Send {
    fn read_news(&mut self, process: &Process, list: &mut CodeList);

    fn function(&self, process: &Process, announced: &str) -> FunctionId;

    /// What stands for a frame whose code is not in the list, if that is to be expected.
    fn unannounced(&self, _process: &Process, _frame: FrameState) -> Option<FunctionId> {
        None
    }

    /// As [`Runtime::caller`].
    fn caller(
        &self,
        process: &Process,
        list: &mut CodeList,
        frame: (FrameState, &StackCopy<'_>),
        moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>>;
}

enum AnnouncingProgram {
    Node,
    DotNet,
}

pub(crate) fn recognise(image: &Image) -> Option<Box<dyn Program>> {
    let node = image.exported("node_module_register").map(|_| AnnouncingProgram::Node);
    // The second is that of a program with .NET linked in.
    let mut marks = ["coreclr_initialize", "DotNetRuntimeInfo"].into_iter();
    let dotnet = || marks.find_map(|name| image.exported(name)).map(|_| AnnouncingProgram::DotNet);
    Some(Box::new(node.or_else(dotnet)?))
}

impl Program for AnnouncingProgram {
    fn name(&self) -> String {
        if let Self::Node = self { "Node.js" } else { ".NET" }.to_owned()
    }

    fn attach(&self, process: Process) -> Option<Box<dyn Runtime>> {
        let list = CodeList::default();
        Some(match self {
            Self::Node => Box::new(Announced { announcer: Node::new(&process)?, process, list }),
            Self::DotNet => {
                Box::new(Announced { announcer: DotNet::new(&process)?, process, list })
            }
        })
    }
}

struct Announced<A> {
    announcer: A,
    process: Process,
    list: CodeList,
}

impl<A: Announcer> Runtime for Announced<A> {
    fn caller(
        &mut self,
        frame: FrameState,
        stack: &StackCopy<'_>,
        moment: &Moment<'_>,
    ) -> Option<Result<FrameState, StackEnd>> {
        self.announcer.caller(&self.process, &mut self.list, (frame, stack), moment)
    }

    fn rewrite(
        &mut self,
        stack: &mut Stack,
        moment: &Moment<'_>,
        _: &mut Unwinder,
    ) -> Option<RuntimeTrouble> {
        for frame in &mut stack.frames {
            // V8 also lists the builtins that are in its own file, whose symbols name them.
            let Some(native) = frame.native().filter(|&native| !moment.is_in_elf_file(native))
            else {
                continue;
            };
            if let Some(code) = self.list.at(code_address(native), moment.time()) {
                let name = || self.announcer.function(&self.process, &code.name);
                *frame = Frame::Function(*code.function.get_or_insert_with(name), 0);
            } else if let Some(stub) = self.announcer.unannounced(&self.process, native) {
                *frame = Frame::Function(stub, 0);
            }
        }
        None
    }

    fn catch_up(&mut self) {
        self.announcer.read_news(&self.process, &mut self.list);
    }

    fn forget_before(&mut self, time: u64) {
        self.list.advance_to(time);
    }
}
