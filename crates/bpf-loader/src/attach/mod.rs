//! Puts loaded programs in their places.

mod hooks;
mod marker;
mod scoping;
mod site;

pub(crate) use hooks::Hooks;
pub(crate) use marker::MarkerSpecs;
pub(crate) use scoping::Scoping;
pub(crate) use site::{Site, SiteFinder};
