//! Keeps the samples whose stack holds a given function. Record with `-g`, and then:
//!
//! ```text
//! cargo build --release -p stack-has
//! perf-cli script --dlfilter target/release/libstack_has.so --dlarg FUNCTION
//! ```

#![forbid(unsafe_code)]

use std::ffi::{CStr, CString, OsString};
use std::io::Write;

use dlfilter_abi::Verdict;
use dlfilter_abi::plugin::{Filter, Location, Result, Sample, Stdout};

struct StackHas {
    function: CString,
    seen: u64,
    kept: u64,
}

impl Filter for StackHas {
    const DESCRIPTION: Option<&CStr> = Some(c"Keep the samples whose stack holds a function");
    const LONG_DESCRIPTION: Option<&CStr> = Some(c"Name the function with --dlarg.");

    fn start(arguments: &[OsString]) -> Result<Self> {
        let [function] = arguments else { return Err("name one function with --dlarg".into()) };
        Ok(Self { function: CString::new(function.as_encoded_bytes())?, seen: 0, kept: 0 })
    }

    fn filter(&mut self, sample: &Sample<'_>) -> Result<Verdict> {
        let is_wanted = |location: Location| location.symbol() == Some(&self.function);
        let found = sample.resolve_ip().is_some_and(is_wanted)
            || sample.frames().filter_map(|frame| sample.resolve_address(frame)).any(is_wanted);
        self.seen += 1;
        self.kept += u64::from(found);
        Ok(Verdict::keep_if(found))
    }

    fn stop(self) -> Result<()> {
        Ok(writeln!(Stdout, "# kept {} of {} samples", self.kept, self.seen)?)
    }
}

dlfilter_abi::export_filter!(StackHas);
