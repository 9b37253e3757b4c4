//! `buildid-list`: the files that a recording needs, and which builds of them.

use std::io::Write;

use foldhash::HashMap;
use perf_session::{BuildId, Error, Frame, Sample, Session, Worker, printable};
use perfdata_format::{BuildIdEntry, Container, CpuMode};
use symbolizer::Origin;

/// A file's name, and its build ID if the recording has that.
type Listing = (Vec<u8>, Option<BuildId>);

/// Writes the build ID and name of each file, as `perf buildid-list` does.
///
/// The files are those of the header's table. If it has none, or with `only_hit`, they are those
/// that the samples and their stacks fall in.
pub fn write_build_ids(session: Session, only_hit: bool, mut out: impl Write) -> Result<(), Error> {
    let lines = list_build_ids(session, only_hit)?.into_iter().map(|(name, id)| {
        let id = id.map(|id| id.to_string()).unwrap_or_default();
        [format!("{id:40} ").as_bytes(), &printable(&name), b"\n"].concat()
    });
    out.write_all(&lines.collect::<Vec<_>>().concat())
        .and_then(|()| out.flush())
        .map_err(Error::Output)
}

/// The names and IDs that [`write_build_ids`] writes.
pub fn list_build_ids(mut session: Session, only_hit: bool) -> Result<Vec<Listing>, Error> {
    session.options_mut().interpreter_frames = true;
    let recording = session.recording().clone();
    let listed = |entry: &BuildIdEntry| (entry.filename.clone(), BuildId::new(&entry.build_id));
    let table = recording
        .metadata
        .features
        .build_ids
        .as_deref()
        .filter(|_| !matches!(recording.container, Container::Pipe { .. }));
    let mut files: Vec<Listing> = match table {
        Some(table)
            if !only_hit && table.iter().any(|entry| !is_kernel_only(entry, &recording)) =>
        {
            table.iter().map(listed).collect()
        }
        _ => {
            session.options_mut().follows_wakers = true;
            let (summary, workers) = session.run(Hits::default, |()| Ok(()))?;
            let late: HashMap<_, _> = summary.build_ids.iter().map(listed).collect();
            let hits = workers.into_iter().flat_map(|hits| hits.0.into_values());
            hits.map(|(name, id)| (id.or_else(|| *late.get(&name)?), name))
                .map(|(id, name)| (name, id))
                .collect()
        }
    };
    files.sort_by(|a, b| order(a).cmp(&order(b)));
    files.dedup();
    Ok(files)
}

/// Where mappings carry their build IDs, the table has only those that the kernel does not give.
fn is_kernel_only(entry: &BuildIdEntry, recording: &perf_session::Recording) -> bool {
    let mappings_have_ids = recording
        .events
        .iter()
        .any(|event| event.attr.flags.contains(perfdata_format::AttrFlags::BUILD_ID));
    mappings_have_ids && (entry.cpu_mode == CpuMode::KERNEL || entry.filename == b"[vdso]")
}

/// By name. perf names a vDSO without a build ID after a temporary copy, and sorts it as that.
fn order((name, id): &Listing) -> (&[u8], Option<&[u8]>) {
    let name =
        if name == b"[vdso]" && id.is_none() { b"/tmp/perf-vdso.so".as_slice() } else { name };
    (name, id.as_ref().map(BuildId::as_bytes))
}

#[derive(Default)]
struct Hits(HashMap<u32, Listing>);

impl Worker for Hits {
    type Output = ();

    fn sample(&mut self, sample: &Sample<'_>, _output: &mut ()) {
        // As in perf, the files that only unwinding would reach are not listed.
        let is_recorded =
            |frame: &Frame| sample.fields.stack_user.is_none() || frame.mode != CpuMode::USER;
        let frames = sample.frames().into_iter().flatten().filter(is_recorded).chain([sample.ip()]);
        self.add(sample, frames);
        sample.with_wake_up(|wake_up| self.add(wake_up.sample, wake_up.frames.iter().copied()));
    }
}

impl Hits {
    fn add(&mut self, sample: &Sample<'_>, frames: impl Iterator<Item = Frame>) {
        for dso in frames.filter_map(|frame| sample.locate(frame)).map(|location| location.dso()) {
            if matches!(dso.module().origin(), Origin::Runtime { .. }) {
                continue;
            }
            self.0.entry(dso.id()).or_insert_with(|| (dso.path().to_vec(), dso.build_id()));
        }
    }
}
