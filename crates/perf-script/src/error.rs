//! Why nothing, or not everything, was printed.

/// A failure of [`write_samples`](crate::write_samples).
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A field was asked for that no event recorded.
    #[error(
        "its samples have no `{field}` field; record again with {flag}, or leave the field out of -F{}",
        for_bolt(field)
    )]
    NotRecorded {
        /// The field's name.
        field: &'static str,
        /// The flag of `record` that adds it.
        flag: &'static str,
    },
    /// A field needs the instructions of a recording that is not of x86.
    #[error("the `{field}` field is only for recordings of x86 code; leave it out of -F")]
    OnlyOfX86 {
        /// The field's name.
        field: &'static str,
    },
    /// The fields leave no event anything to print.
    #[error("-F leaves no field to print")]
    NoFields,
    /// The recording could not be read, or the text could not be written.
    #[error(transparent)]
    Session(#[from] perf_session::Error),
}

/// BOLT asks every recording for addresses, and goes on without them only if it finds these words.
fn for_bolt(field: &str) -> &'static str {
    match field {
        "addr" => {
            "\n(Samples for 'any' event do not have ADDR attribute set. Cannot print 'addr' field.)"
        }
        _ => "",
    }
}
