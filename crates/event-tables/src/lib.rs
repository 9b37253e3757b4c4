//! Reads the tables in which a processor's maker names its events and defines metrics on them.
//!
//! It takes Intel's perfmon, Arm's telemetry specifications and Linux's `pmu-events` as they are
//! published, and gives all three in perf's terms. The caller supplies the folders and the model of
//! processor. Nothing here asks the kernel or touches the network, and no table is built in.
//!
//! ```
//! use event_tables::{CpuId, Tables};
//!
//! let folder = tempfile::tempdir()?;
//! let index = "Family-model,Version,Filename,EventType\nGenuineIntel-6-8F,V1,/core.json,core\n";
//! let events = r#"{"Events": [{"EventName": "L3.MISS", "EventCode": "0xd1", "UMask": "0x20"}]}"#;
//! std::fs::write(folder.path().join("mapfile.csv"), index)?;
//! std::fs::write(folder.path().join("core.json"), events)?;
//!
//! let cpu: CpuId = "GenuineIntel-6-8F-4".parse()?;
//! let tables = Tables::find(folder.path(), &cpu)?.expect("the index has this model");
//! assert_eq!(tables.events_named("l3.miss")?[0].terms, "event=0xd1,umask=0x20");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arm;
mod builtin;
mod cpu_id;
mod download;
mod encoding;
mod error;
mod event;
mod files;
mod formula;
mod linux;
mod metric;
mod perfmon;
mod tables;

#[doc(hidden)]
pub use builtin::transaction_metrics;
pub use builtin::{CorePmu, builtin_events, builtin_metrics, usual_ratios};
pub use cpu_id::CpuId;
pub use download::Download;
pub use error::Error;
pub use event::{Counters, Event};
pub use formula::{Formula, FormulaError, Machine};
pub use metric::Metric;
pub use tables::Tables;
