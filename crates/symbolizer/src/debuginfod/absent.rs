//! Stands in for the client in a build without the feature `debuginfod`.

use std::path::Path;
use std::sync::Once;

use code_image::{BuildId, Image};

use super::Debuginfod;

#[derive(Debug)]
pub(crate) struct Client {
    warning: Once,
}

impl Client {
    pub(crate) fn new(_: &Debuginfod) -> Self {
        Self { warning: Once::new() }
    }

    pub(crate) fn fetch(&self, _: BuildId, kind: &str, installed: &Path) -> Option<Image> {
        self.warning.call_once(|| {
            log::warn!(
                "cannot download the {kind} of {installed:?}: this build lacks the cargo feature \
                 `debuginfod`"
            );
        });
        None
    }
}
