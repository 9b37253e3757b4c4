//! `perf-cli report`.

mod flags;
mod view_flags;

use std::io::{BufWriter, Write};

use anyhow::ensure;
use perf_report::{Browser, Options, Report};
use perf_session::{Recording, Session};

pub(crate) use self::flags::Flags;
use self::flags::Subject;
use crate::configured_flags::shown_call_graph;
use crate::global_flags::GlobalFlags;
use crate::interrupts::Interrupts;
use crate::messages::{self, HealthNotes};
use crate::text_output::TextOutput;

const HEADER_HINT: &str =
    "# To display the perf.data header info, please use --header/--header-only options.\n#";

impl Flags {
    pub(crate) fn run(mut self, global: &GlobalFlags) -> anyhow::Result<()> {
        let mut options = self.options()?;
        self.exact.apply(&mut self.reading)?;
        self.input.data_sets = Some(self.data_sets.clone());
        self.check_stored()?;
        if options.for_browser {
            self.reading.split_unnamed_by_default();
        }
        let mut session_options = self.reading.options(global, self.quiet)?;
        session_options.file_order = self.disable_order;
        if matches!(self.subject(), Subject::Dump | Subject::Statistics { .. }) {
            crate::raw_dump::make_no_trace_samples(&mut session_options);
        }
        let mut out = BufWriter::with_capacity(64 << 10, TextOutput::paged(global)?);
        let is_health = matches!(self.subject(), Subject::Health(_));
        let notes = if is_health { HealthNotes::OnlyLosses } else { HealthNotes::All };
        self.input.with_session(session_options, notes, |mut session| {
            let recording = session.recording().clone();
            if !self.header.write(&recording, &mut out)? {
                return Ok(out.flush()?);
            }
            self.reading.check(&recording)?;
            if let Some(socket) = self.socket_filter {
                session.options_mut().selection.cpus = cpus_of_socket(&recording, socket)?;
            }
            if options.call_graph.is_none() && !self.json {
                options.call_graph = shown_call_graph(&global.settings, &recording);
            }
            options.check(&recording)?;
            options.event_switch = self.switch.switch(&recording)?;
            self.write(session, &options, out)
        })
    }

    fn write(
        &self,
        session: Session,
        options: &Options,
        mut out: impl Write + Send,
    ) -> anyhow::Result<()> {
        let recording = session.recording().clone();
        let is_text = !self.json && !options.for_browser;
        let has_hint = matches!(self.subject(), Subject::Table | Subject::Dump)
            && is_text
            && !(self.header.header || self.quiet || recording.stored.is_some());
        if has_hint {
            writeln!(out, "{HEADER_HINT}")?;
        }
        // What native filters print goes straight to standard output.
        out.flush()?;
        match self.subject() {
            Subject::Table => self.show(session, options, out)?,
            Subject::Statistics { lists_zeros: true } => {
                perf_report::write_statistics_with_zeros(session, out)?;
            }
            Subject::Statistics { lists_zeros: false } => {
                perf_report::write_statistics(session, out)?
            }
            Subject::Tasks(detail) => perf_report::write_tasks(session, detail, out)?,
            Subject::Health(format) => _ = perf_report::write_health(session, format, out)?,
            Subject::Dump => {
                let summary =
                    perf_script::write_raw_dump(session, &self.input.file(), None, &mut out)?;
                perf_report::write_counts(&recording, &summary, &mut out)?;
                out.flush()?;
            }
        }
        Ok(())
    }

    fn show(&self, session: Session, options: &Options, out: impl Write) -> anyhow::Result<()> {
        let recording = session.recording().clone();
        let (report, summary) = Report::collect(session, options)?;
        if self.json {
            report.write_json(out)?;
        } else if !options.for_browser {
            report.write_text(out)?;
        } else if !report.is_empty() {
            let (interrupts, _messages) = (Interrupts::catch()?, messages::hold());
            Browser::new(report, &self.annotate.options()).run(|| interrupts.caught() != 0)?;
        }
        self.reading.warn_of_omissions(&recording, &summary);
        Ok(())
    }
}

fn cpus_of_socket(recording: &Recording, socket: i32) -> anyhow::Result<Vec<u32>> {
    let mut events = recording.events.iter().filter(|event| !event.is_dummy());
    ensure!(
        events.all(|event| event.attr.sample_type.contains(perfdata_format::SampleType::CPU)),
        "its samples do not say which CPU they are from, which --socket-filter needs; record again \
         with --sample-cpu"
    );
    let topology = recording.metadata.features.cpu_topology.iter();
    let sockets = topology.flat_map(|topology| &topology.core_and_socket_ids).map(|ids| ids.1);
    let cpus: Vec<_> =
        (0..).zip(sockets).filter(|&(_, id)| id == socket).map(|(cpu, _)| cpu).collect();
    ensure!(
        !cpus.is_empty(),
        "its header lists no CPU of socket {socket}; `perf-cli report --header-only -I` shows what it has"
    );
    Ok(cpus)
}
