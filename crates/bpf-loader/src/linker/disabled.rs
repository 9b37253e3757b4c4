//! Stands in for the linker in a build without the feature `bpf`.

use std::collections::HashMap;
use std::os::fd::RawFd;

use crate::elf::Elf;
use crate::map::MapPlan;
use crate::program::Code;
use crate::{Error, Result};

pub(crate) const IS_ENABLED: bool = false;

pub(crate) enum Linker {}

impl Linker {
    pub(crate) fn new(_: &str, _: &Elf) -> Result<Self> {
        Err(Error::Disabled)
    }

    pub(crate) fn maps(&self) -> Vec<MapPlan> {
        match *self {}
    }

    pub(crate) fn btf(&mut self) -> Result<Option<Vec<u8>>> {
        match *self {}
    }

    pub(crate) fn kernel_type(&mut self, _: &str, _: bool) -> Result<Option<u32>> {
        match *self {}
    }

    pub(crate) fn relocate_types(&mut self) -> Result<()> {
        match *self {}
    }

    pub(crate) fn link(&mut self, _: &HashMap<&str, RawFd>) -> Result<HashMap<String, Code>> {
        match *self {}
    }
}
