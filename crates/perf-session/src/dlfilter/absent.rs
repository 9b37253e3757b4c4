//! Stands in for native filters in a build without the feature `dlfilter`.

use std::convert::Infallible;
use std::marker::PhantomData;

use crate::batch::InputBatch;
use crate::selection::Filter;
use crate::{Dlfilter, Error, Recording, Sample};

/// There is never one, as none can be started.
pub(crate) struct FilterChain<'s>(Infallible, PhantomData<&'s Recording>);

impl<'s> FilterChain<'s> {
    pub(crate) fn start(_: &[Dlfilter], _: bool, _: &'s Recording) -> Result<Self, Error> {
        Err(Error::NotBuilt { feature: "dlfilter" })
    }

    pub(crate) fn screen(&mut self, _: &mut InputBatch) -> bool {
        match self.0 {}
    }

    pub(crate) fn stop(self) -> Result<(), Error> {
        match self.0 {}
    }
}

/// With no filter, there is nothing to prepare.
#[derive(Default)]
pub(crate) struct PreparedSamples {}

impl PreparedSamples {
    pub(crate) fn push(&mut self, _: &Sample<'_>, _: &Filter) {}

    pub(crate) fn skip(&mut self) {}

    pub(crate) fn clear(&mut self) {}
}

impl crate::Location<'_> {
    /// Finds nothing, as the decoder comes with the feature.
    #[doc(hidden)]
    pub fn x86_instruction<'c>(&self, _code: &'c mut [u8]) -> Option<&'c [u8]> {
        None
    }

    #[doc(hidden)]
    pub fn x86_always_branches(&self, _instruction: &[u8]) -> bool {
        false
    }
}
