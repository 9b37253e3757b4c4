//! Finds the files that a recording's samples need, and packs them with it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::HashSet;

use perfdata_format::CpuMode;
use symbolizer::{Module, Problem};

use super::{ArchiveContents, MARKER, RECORDING, VERSION};
use crate::session::open_reader;
use crate::{Error, Frame, FrameKey, Options, Sample, Session, Worker};

pub(super) fn pack(
    path: &Path,
    mut options: Options,
    out: impl Write,
) -> Result<ArchiveContents, Error> {
    let (reader, recording) = open_reader(path, &mut options)?;
    if !recording.is_file() && !recording.is_dir() {
        return Err(Error::NotAFile);
    }
    (options.interpreter_frames, options.follows_wakers) = (true, true);
    // The options outlive the session, as they keep an archive that is packed again unpacked.
    let (summary, workers) =
        Session::new(reader, options.clone())?.run(Needs::default, |()| Ok(()))?;
    let modules = workers.into_iter().flat_map(|needs| needs.modules).collect();
    let contents = write_members(&recording, &modules, out).map_err(Error::Output)?;
    Ok(ArchiveContents { health: summary.health, ..contents })
}

/// Each module by the ID of its [`Dso`](crate::Dso), with that one's name.
type Modules = BTreeMap<u32, (Vec<u8>, Arc<Module>)>;

fn write_members(
    recording: &Path,
    modules: &Modules,
    out: impl Write,
) -> io::Result<ArchiveContents> {
    let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    let mut archive = tar::Builder::new(encoder);
    append(&mut archive, MARKER.as_ref(), VERSION.len() as u64, VERSION)?;
    append_recording(&mut archive, recording)?;

    let mut contents = ArchiveContents::default();
    let mut written = HashSet::default();
    for (name, module) in modules.values() {
        module.bundle_files(&mut |place, bytes| {
            if written.insert(place.to_owned()) {
                append(&mut archive, place, bytes.len() as u64, bytes)?;
            }
            Ok(())
        })?;
        let problem = module.problem().filter(|problem| !matches!(problem, Problem::Nameless));
        contents.unnamed.extend(problem.map(|problem| (name.clone(), problem.to_string())));
    }
    contents.files = written.len();
    archive.into_inner()?.finish()?.flush()?;
    Ok(contents)
}

fn append_recording(archive: &mut tar::Builder<impl Write>, path: &Path) -> io::Result<()> {
    let mut append_file = |place: &Path, path: &Path| {
        let file = File::open(path)?;
        append(archive, place, file.metadata()?.len(), file)
    };
    if !path.is_dir() {
        return append_file(RECORDING.as_ref(), path);
    }
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        if entry.path().is_file() {
            append_file(&Path::new(RECORDING).join(entry.file_name()), &entry.path())?;
        }
    }
    Ok(())
}

fn append(
    archive: &mut tar::Builder<impl Write>,
    place: &Path,
    size: u64,
    contents: impl Read,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_path(place)?;
    header.set_size(size);
    header.set_mode(0o600);
    header.set_mtime(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()));
    header.set_cksum();
    // A recording that is still being made has grown since it was measured.
    let mut contents = contents.take(size);
    archive.append(&header, &mut contents)?;
    if contents.limit() > 0 {
        return Err(io::Error::other("the recording shrank while it was read"));
    }
    Ok(())
}

/// Asks all that any view could ask, so that the modules load every file that one would need.
#[derive(Default)]
struct Needs {
    modules: Modules,
    seen: HashSet<FrameKey>,
}

impl Worker for Needs {
    type Output = ();

    fn sample(&mut self, sample: &Sample<'_>, _output: &mut ()) {
        let branches = sample.fields.branch_stack.into_iter().flat_map(|stack| stack.iter());
        let data = sample.fields.addr.filter(|_| sample.event.addr_is_in_program());
        let addresses = branches.flat_map(|branch| [branch.from, branch.to]).chain(data);
        let others = addresses.map(|address| sample.frame_at(address));
        let others = others.chain(addresses_in_trace(sample));
        for frame in sample.frames().into_iter().flatten().chain([sample.ip()]).chain(others) {
            self.note(sample, frame);
        }
        sample.with_wake_up(|wake_up| {
            wake_up.frames.iter().for_each(|&frame| self.note(wake_up.sample, frame));
        });
    }
}

impl Needs {
    fn note(&mut self, sample: &Sample<'_>, frame: Frame) {
        if self.seen.insert(sample.key(frame))
            && let Some(location) = sample.locate(frame)
        {
            location.source_frames();
            let dso = location.dso();
            let entry = self.modules.entry(dso.id());
            entry.or_insert_with(|| (dso.name().into(), Arc::clone(&dso.module)));
        }
    }
}

/// The kernel addresses that a tracepoint's text shows by name.
fn addresses_in_trace(sample: &Sample<'_>) -> Vec<Frame> {
    struct Asked(RefCell<Vec<Frame>>);

    impl tracepoint_format::KernelSymbols for Asked {
        fn write_name(&self, address: u64, _out: &mut Vec<u8>) -> Option<u64> {
            self.0.borrow_mut().push(Frame { address, mode: CpuMode::KERNEL, is_return: false });
            None
        }
    }

    let asked = Asked(RefCell::default());
    if let Some((printer, raw)) = sample.event.printer.as_ref().zip(sample.fields.raw) {
        printer.print(raw, &asked, &mut Vec::new());
    }
    asked.0.into_inner()
}
