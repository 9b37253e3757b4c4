//! The changes that a caller makes to a recording while it is copied.

use std::io::{self, Write};

use crate::{Features, RawRecord, Writer};

/// Changes a recording on its way through [`rewrite`](crate::rewrite).
pub trait Edit {
    /// Changes the input's features into the copy's. It is called at the start and at the end.
    fn features(&self, features: &mut Features);

    /// Writes any new records that belong before `record`, and says whether to keep that.
    fn record(&mut self, record: RawRecord<'_>, out: &mut Writer<impl Write>) -> io::Result<bool>;
}

/// Changes nothing.
impl Edit for () {
    fn features(&self, _features: &mut Features) {}

    fn record(&mut self, _: RawRecord<'_>, _: &mut Writer<impl Write>) -> io::Result<bool> {
        Ok(true)
    }
}
