//! The `perf-cli` command: flags to options, one library call, then messages and an exit status.

mod annotate_flags;
mod arguments;
mod attached_values;
mod causes;
mod commands;
mod config_files;
mod configured_flags;
mod data_set_flags;
mod dlfilters;
mod event_flags;
mod exact_flags;
mod examples;
mod features;
mod global_flags;
mod input;
mod interrupts;
mod json;
mod messages;
mod name_flags;
mod output_file;
mod page_flags;
mod passed_on;
mod pmu_names;
mod progress;
mod raw_dump;
mod reading;
mod recorded_builds;
mod recording;
mod remedies;
mod sampling_flags;
mod satisfied_flags;
mod source;
mod standard_streams;
mod switch_events;
mod switch_flags;
#[allow(unsafe_code)]
mod sys;
mod table_flags;
mod target_flags;
mod text_output;
mod unsupported;
mod vendor_tables;
mod wall_flags;

use std::io;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    messages::init();
    interrupts::stop_ignoring_children();
    // An empty container has no /tmp.
    if std::env::var_os("TMPDIR").is_none() && !Path::new("/tmp").exists() {
        tempfile::env::override_temp_dir(Path::new(".")).ok();
    }
    let arguments = arguments::parse(std::env::args_os().collect(), config_files::settings)
        .unwrap_or_else(|error| error.exit());
    match arguments.run() {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            log::error!("{}", causes::describe(&error));
            causes::exit_status(&error)
        }
    }
}

/// A reader such as `head` has seen enough, which is no fault.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
}
