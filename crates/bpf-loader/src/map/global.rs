//! A global variable of a loaded object.

use std::io;
use std::marker::PhantomData;
use std::os::fd::AsFd;
use std::sync::OnceLock;

use super::Map;
use super::plan::variable_in;
use crate::plain::{self, bytes_of};
use crate::sys::SharedValue;
use crate::{Error, Plain, Result};

/// A global variable, from [`Loaded::global`](crate::Loaded::global).
#[derive(Debug)]
pub struct Global<T> {
    name: String,
    section: Map,
    offset: usize,
    /// To write through the map would undo what programs do to the section's other variables.
    memory: OnceLock<SharedValue>,
    of_type: PhantomData<fn(T) -> T>,
}

impl<T: Plain> Global<T> {
    pub(crate) fn find(maps: &[Map], name: &str) -> Result<Self> {
        let mut sections = maps.iter().filter(|map| map.description.holds_globals);
        let found =
            sections.find_map(|map| Some((map, variable_in(&map.description.value, name)?)));
        let (section, (place, layout)) = found.ok_or_else(|| Error::no_global(name))?;
        plain::check::<T>(|| format!("the global variable {name:?}"), layout)?;
        Ok(Self {
            name: name.to_owned(),
            section: section.clone(),
            offset: place.start,
            memory: OnceLock::new(),
            of_type: PhantomData,
        })
    }

    /// Its value now.
    pub fn get(&self) -> Result<T> {
        let section = self.section.get(&[0; 4])?.unwrap_or_default();
        let value = section.get(self.offset..).and_then(T::read_from);
        value.ok_or_else(|| Error::no_global(&self.name))
    }

    /// Changes it, also while programs run, and leaves the other variables alone. A constant can
    /// only be [set before loading](crate::Object::set_global).
    pub fn set(&self, value: &T) -> Result<()> {
        let memory = match self.memory.get() {
            Some(memory) => memory,
            None => self.map().map(|mapped| self.memory.get_or_init(|| mapped))?,
        };
        memory.write(self.offset, &bytes_of(value)).map_err(|cause| self.failed(cause))
    }

    fn map(&self) -> Result<SharedValue> {
        let size = self.section.info().value_size as usize;
        SharedValue::map(self.section.as_fd(), size).map_err(|cause| self.failed(cause))
    }

    fn failed(&self, cause: io::Error) -> Error {
        if self.section.description.is_constant || cause.kind() == io::ErrorKind::InvalidInput {
            return Error::FixedGlobal { name: self.name.clone() };
        }
        self.section.failed("write to", cause)
    }
}
