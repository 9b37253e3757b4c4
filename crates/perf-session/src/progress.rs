//! Tells a caller how far a pass has come.

/// How much of a recording has been read: see [`Session::on_progress`](crate::Session::on_progress).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The samples so far, selected or not.
    pub samples: u64,
    /// The part of the input so far, from 0 to 1, if its size is known.
    pub share: Option<f64>,
}

pub(crate) type Observer = Box<dyn FnMut(Progress) + Send>;
