//! `perf-cli lock contention`.

use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;

use anyhow::ensure;
use event_spec::CallGraph;
use perf_events::{Host, Workload};
use perf_record::Target;
use perf_trace::lock::{Contention, ContentionOptions, LockScope};

use super::flags::ContentionFlags;
use super::scopes::{how_to_record, keep_up_with_busy_locks, with_remedy};
use crate::global_flags::GlobalFlags;
use crate::input::InputFlags;
use crate::interrupts::Interrupts;
use crate::messages::{self, HealthNotes};
use crate::name_flags::NameFlags;
use crate::output_file::{ReadableBy, write_file};
use crate::recording::{self, Outcome};
use crate::source::program_of;

impl ContentionFlags {
    pub(super) fn run(self, global: &GlobalFlags) -> anyhow::Result<ExitCode> {
        messages::set_verbosity(self.common.verbose.saturating_sub(1), self.common.quiet);
        let (options, text_options) = (self.options()?, self.text_options()?);
        let (input, target) = (self.input(), self.live.target());
        self.check_source(target.is_some())?;
        let common = &self.common;
        let names = NameFlags {
            symfs: common.symfs.clone(),
            kallsyms: common.kallsyms.clone(),
            vmlinux: common.vmlinux.clone(),
        };
        let mut session_options = perf_session::Options::default();
        session_options.symbols = names.options(global)?;
        let source =
            if target.is_some() { program_of(&self.live.workload) } else { Some(input.file()) };
        let inputs = Vec::from_iter(names.files().chain(source));

        let show = |out: &mut dyn Write| {
            let (contention, status) = match target {
                Some(target) => self.measure(target, &options, session_options)?,
                None => (read(&input, &options, session_options)?, ExitCode::SUCCESS),
            };
            if self.json {
                contention.write_json(BufWriter::new(out))?;
            } else {
                contention.write_text(&text_options, BufWriter::new(out))?;
                self.advise(&contention, &options);
            }
            Ok(status)
        };
        match self.output() {
            Some(path) => write_file(path, ReadableBy::Anyone, &inputs, |mut file| show(&mut file)),
            None => show(&mut io::stderr()),
        }
    }

    fn input(&self) -> InputFlags {
        let path = self.common.input.as_deref();
        let mut input = InputFlags::new(path.unwrap_or("".as_ref()), self.common.force);
        input.input = path.map(Path::to_owned);
        input
    }

    /// Without one, the table goes where perf's does: to standard error.
    fn output(&self) -> Option<&Path> {
        self.common.output.as_deref().or((self.user || self.json).then_some("-".as_ref()))
    }

    fn check_source(&self, is_live: bool) -> anyhow::Result<()> {
        ensure!(
            !is_live || (self.common.input.is_none() && !self.common.force),
            "-i and -f are for a recording, and a command, -p, --tid, -a or -b for a live run; \
             give one or the other"
        );
        ensure!(
            is_live || (self.live.call_graph.is_none() && self.live.mmap_pages.is_none()),
            "--call-graph and -m say how to record; give them to `perf-cli lock record`, or add a \
             command, -p or -a"
        );
        Ok(())
    }

    fn measure(
        &self,
        target: Target,
        options: &ContentionOptions,
        session_options: perf_session::Options,
    ) -> anyhow::Result<(Contention, ExitCode)> {
        let failed = |error| with_remedy(error, options.scope);
        let mut recording_options = perf_record::Options::default();
        recording_options.target = target.clone();
        recording_options.buffer_size = self.live.mmap_pages;
        // To copy a stack takes longer than many a spinlock does.
        let kernel_stacks = CallGraph::FramePointers { max_frames: None };
        let usual = if self.needs_user_stacks() { LockScope::WHOLE_STACKS } else { kernel_stacks };
        recording_options.call_graph = self.live.call_graph.unwrap_or(usual);
        let mut plan =
            options.scope.plan_live(recording_options, Host::detect()?).map_err(failed)?;

        let we_use_stdout = self.json && self.output() == Some("-".as_ref());
        let mut command = recording::command(&self.live.workload, we_use_stdout);
        command.iter_mut().for_each(|command| plan.prepare_workload(command));
        let mut workload = command.map(Workload::hold).transpose()?;
        let interrupts = Interrupts::catch()?;
        keep_up_with_busy_locks();
        let live = recording::open(plan, workload.as_mut())?.start_live()?;
        if self.live.workload.is_empty() {
            log::info!("Watching for waits; press Ctrl-C to stop");
        }
        let stop = Some(interrupts.as_fd());
        let measured = Contention::measure(live, &target, session_options, options, stop);
        interrupts.stop_catching();
        let status = recording::end(workload);
        let (contention, ending) = measured.map_err(failed)?;
        if contention.lost_records() > 0 {
            log::warn!(
                "{} records were lost. Enlarge the buffers with -m, or copy less of each stack with \
                 --call-graph unwind,4096",
                contention.lost_records()
            );
        }
        Ok((contention, Outcome::new(ending, status?, &interrupts).status_of_view()))
    }

    fn advise(&self, contention: &Contention, options: &ContentionOptions) {
        let doubtful = contention.doubtful_types();
        if !doubtful.is_empty() && options.types.is_empty() {
            log::info!("-Y {} shows the waits that may be contention", doubtful.join(","));
        }
    }
}

fn read(
    input: &InputFlags,
    options: &ContentionOptions,
    session_options: perf_session::Options,
) -> anyhow::Result<Contention> {
    // The usual advice would make a recording without the events.
    let is_missing = input.path().is_some_and(|path| path.try_exists().is_ok_and(|exists| !exists));
    ensure!(!is_missing, "there is no {}. {}", input.name(), how_to_record(options.scope));
    input.with_session(session_options, HealthNotes::OnlyLosses, |session| {
        Contention::collect(session, options).map_err(|error| with_remedy(error, options.scope))
    })
}
