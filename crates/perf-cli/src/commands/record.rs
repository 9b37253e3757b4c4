//! `perf-cli record`.

mod events;
mod flags;
mod health;
mod interrupts;

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};

pub(crate) use flags::Flags;
use interrupts::Interrupts;
use perf_events::{Host, Workload};
use perf_record::{Destination, Ending, Plan, Recorder, Summary};

use crate::arguments::GlobalFlags;
use crate::messages;

impl Flags {
    pub(crate) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.verbose, self.quiet);
        let host = Host::detect()?;
        let options = self.options(&host, global);
        let is_compressed = options.compression.is_some();
        let plan = Plan::new(self.events.resolve()?, options, host)?;
        if self.dry_run {
            write!(io::stdout(), "{plan}")?;
            return Ok(ExitCode::SUCCESS);
        }

        let destination = match &self.output {
            Some(path) if path.as_os_str() == "-" => Destination::StandardOutput,
            Some(path) => Destination::File(path.clone()),
            None => Destination::by_default(),
        };
        // The workload is forked first, so that it keeps the caller's handling of signals.
        let mut workload = self.command(&destination).map(Workload::hold).transpose()?;
        let interrupts = Interrupts::catch()?;
        let recorder = Recorder::open(plan, workload.as_mut()).map_err(with_override)?;
        let outcome = recorder.run(&destination, Some(interrupts.as_fd()));
        interrupts.stop_catching();
        if let Ok(summary) = &outcome {
            report(summary, &destination, is_compressed);
            health::note(summary, &destination, global);
        }

        let status = workload.as_mut().map(|workload| {
            workload.terminate();
            workload.wait()
        });
        Ok(match (outcome?.ending, status.transpose()?) {
            (Ending::Stopped, _) => interrupts::end_by(interrupts.caught()),
            (Ending::WorkloadEnded, Some(status)) => pass_on(status),
            _ => ExitCode::SUCCESS,
        })
    }

    fn command(&self, destination: &Destination) -> Option<Command> {
        let (program, arguments) = self.workload.split_first()?;
        let mut command = Command::new(program);
        command.args(arguments);
        if *destination == Destination::StandardOutput {
            command.stdout(io::stderr());
        }
        Some(command)
    }
}

fn pass_on(status: ExitStatus) -> ExitCode {
    match status.signal() {
        Some(signal) => interrupts::end_by(signal),
        None => ExitCode::from(status.code().unwrap_or(1) as u8),
    }
}

/// The bracketed lines are perf's, word for word, as scripts look for them.
fn report(summary: &Summary, destination: &Destination, is_compressed: bool) {
    let megabytes = |bytes| bytes as f64 / f64::from(1 << 20);
    let (read, written) = (megabytes(summary.bytes_read), megabytes(summary.bytes_written));
    let compression = match is_compressed {
        true => format!(", compressed (original {read:.3} MB, ratio is {:.3})", read / written),
        false => String::new(),
    };
    log::info!("[ perf record: Woken up {} times to write data ]", summary.rounds);
    log::info!(
        "[ perf record: Captured and wrote {written:.3} MB {destination} ({} samples){compression} ]",
        summary.samples
    );
}

/// The loader knows nothing of our flags.
fn with_override(error: perf_record::Error) -> anyhow::Error {
    match error {
        perf_record::Error::Object(bpf_loader::Error::BuildIdMismatch { .. }) => {
            anyhow::anyhow!("{error}; build it again for this kernel, or add --ignore-bpf-buildid")
        }
        error => error.into(),
    }
}
