//! Many objects, taken through the steps together.

use std::path::Path;
use std::time::Duration;

use crate::{Attached, LoadOptions, Loaded, Message, Object, Result, Scope};

/// Holds any number of objects. A step that fails releases the objects that it was working on.
///
/// ```no_run
/// use bpf_loader::{LoadOptions, Loader, Scope};
///
/// let mut loader = Loader::new();
/// loader.open("reads.o")?;
/// loader.open("writes.o")?;
/// loader.load(&LoadOptions::default())?;
/// loader.attach(Scope::System)?;
/// let messages = loader.read(std::time::Duration::from_secs(1))?;
/// loader.clear();
/// # Ok::<(), bpf_loader::Error>(())
/// ```
#[derive(Debug, Default)]
pub struct Loader {
    opened: Vec<Object>,
    loaded: Vec<Loaded>,
    attached: Vec<Attached>,
}

impl Loader {
    /// A loader that holds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens a file and holds it.
    pub fn open(&mut self, path: impl AsRef<Path>) -> Result<&Object> {
        Ok(self.add(Object::open(path)?))
    }

    /// Holds an object that is already open.
    pub fn add(&mut self, object: Object) -> &Object {
        self.opened.push(object);
        &self.opened[self.opened.len() - 1]
    }

    /// Loads every object that has only been opened.
    pub fn load(&mut self, options: &LoadOptions) -> Result<()> {
        let loaded = self.opened.drain(..).map(|object| object.load(options));
        self.loaded.extend(loaded.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// Attaches every object that has only been loaded.
    pub fn attach(&mut self, scope: Scope) -> Result<()> {
        let attached = self.loaded.drain(..).map(|loaded| loaded.attach(scope.clone()));
        self.attached.extend(attached.collect::<Result<Vec<_>>>()?);
        Ok(())
    }

    /// The objects that are loaded and not yet attached, in the order of opening.
    pub fn loaded(&self) -> &[Loaded] {
        &self.loaded
    }

    /// The objects that are attached, in the order of opening.
    pub fn attached(&self) -> &[Attached] {
        &self.attached
    }

    /// As [`Attached::read`], for all of them.
    pub fn read(&mut self, timeout: Duration) -> Result<Vec<Message>> {
        let readers = self.attached.iter_mut().map(Attached::reader);
        crate::messages::read_owned(&mut readers.collect::<Result<Vec<_>>>()?, timeout)
    }

    /// Drops every object, and so releases all that they made in the kernel.
    pub fn clear(&mut self) {
        *self = Self::default();
    }
}
