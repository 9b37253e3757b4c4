use crate::{Error, Loaded, Map, Message, Result};
use std::os::fd::BorrowedFd;
use std::time::Duration;
/// Whose hits count.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Scope {
    System,
    Processes(Vec<u32>),
    Threads(Vec<u32>),
    FromExec(u32),
}
/// A tracepoint whose hits a program decides on.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct TraceEvent {
    pub name: String,
    pub tracepoint: tracefs::Tracepoint,
}
/// Running programs.
#[derive(Debug)]
pub struct Attached {
    loaded: Loaded,
}
#[allow(missing_docs)]
impl Attached {
    pub(crate) fn new(_: Loaded, _: &Scope) -> Result<Self> {
        Err(unbuilt())
    }
    pub fn map(&self, name: &str) -> Option<&Map> {
        self.loaded.map(name)
    }
    pub fn attach_to_event(&self, program: &str, event: BorrowedFd<'_>) -> Result<()> {
        self.loaded.attach_to_event(program, event)
    }
    pub fn trace_events(&self) -> &[TraceEvent] {
        &[]
    }
    pub fn output_maps(&self) -> Vec<&str> {
        Vec::new()
    }
    pub fn set_output(&self, _map: &str, _cpu: u32, _event: BorrowedFd<'_>) -> Result<()> {
        Err(unbuilt())
    }
    pub fn read(&mut self, _timeout: Duration) -> Result<Vec<Message>> {
        Err(unbuilt())
    }
    pub fn lost(&self) -> u64 {
        0
    }
}
fn unbuilt() -> Error {
    Error::Unsupported("attaching by section is not built yet".into())
}
