//! What is sent of an interval, and its form while it waits on disk.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use perf_export::FleetProfile;

use crate::PushFormat;

/// Before compression: what OTLP recommends, and Pyroscope's default limit.
const LARGEST_OTLP: usize = 20 << 20;
const LARGEST_PPROF: usize = 4 << 20;
const NANOSECONDS: u64 = 1_000_000_000;

/// A line with the parameters of its URL, as `KEY=VALUE` with spaces between, and then its body in gzip.
#[derive(Clone)]
pub(crate) struct Request(pub(super) Vec<u8>);

impl Request {
    /// There is one, unless that would be too large.
    pub(crate) fn all_of(profile: &FleetProfile, format: PushFormat) -> Vec<Self> {
        let (parameters, bodies) = match format {
            PushFormat::Otlp => (String::new(), profile.to_otlp(LARGEST_OTLP)),
            PushFormat::Pyroscope => {
                let (first, last) = profile.span().unwrap_or_default();
                let (from, until) = (first / NANOSECONDS, last / NANOSECONDS + 1);
                let name = profile.pyroscope_name();
                let parameters =
                    format!("name={name} from={from} until={until} format=pprof spyName=perf-cli");
                (parameters, profile.to_pyroscope(LARGEST_PPROF))
            }
        };
        let request = |body: Vec<u8>| {
            let mut encoder =
                GzEncoder::new(format!("{parameters}\n").into_bytes(), Compression::fast());
            encoder.write_all(&body).and_then(|()| encoder.finish()).map(Self)
        };
        // Writing to memory cannot fail.
        bodies.into_iter().flat_map(request).collect()
    }

    /// Its parameters, and its body.
    pub(super) fn parts(&self) -> (impl Iterator<Item = (&str, &str)>, &[u8]) {
        let mut parts = self.0.splitn(2, |&byte| byte == b'\n');
        let line = parts.next().and_then(|line| str::from_utf8(line).ok()).unwrap_or_default();
        (line.split(' ').filter_map(|word| word.split_once('=')), parts.next().unwrap_or_default())
    }
}
