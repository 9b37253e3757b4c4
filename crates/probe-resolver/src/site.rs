//! A place that has been found, on its way to being a definition.

use code_image::LinkAddr;

use crate::functions::Function;

#[derive(Clone, Debug)]
pub(crate) struct Site<'t> {
    pub(crate) address: LinkAddr,
    /// The symbol whose code it is in, if there is one.
    pub(crate) function: Option<&'t Function>,
    /// What its event is named after, unless the user named it.
    pub(crate) name: String,
    /// Its group, unless the user named one or it is the target's.
    pub(crate) group: Option<String>,
    pub(crate) semaphore: Option<LinkAddr>,
    /// In the kernel's syntax.
    pub(crate) arguments: Vec<String>,
}

impl<'t> Site<'t> {
    pub(crate) fn new(address: LinkAddr, function: Option<&'t Function>, name: String) -> Self {
        Self { address, function, name, group: None, semaphore: None, arguments: Vec::new() }
    }
}
