//! The value of `record -m`.

use std::str::FromStr;

use perf_record::{BufferSize, Error};

/// It parses from `SIZE`, `SIZE,SIZE` or `,SIZE`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BufferSizes {
    pub(super) records: Option<BufferSize>,
    pub(super) trace: Option<BufferSize>,
}

impl FromStr for BufferSizes {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let Some((records, trace)) = text.split_once(',') else {
            return Ok(Self { records: Some(text.parse()?), trace: None });
        };
        if trace.contains(',') {
            return Err(perf_record::InvalidOption::MalformedBufferSize.into());
        }
        let records = (!records.is_empty()).then(|| records.parse()).transpose()?;
        Ok(Self { records, trace: Some(trace.parse()?) })
    }
}
