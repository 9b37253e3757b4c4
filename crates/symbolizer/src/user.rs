//! Finds the symbols of programs, libraries and the vDSO.

use std::iter;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use code_image::{BuildId, Image};

use probe_resolver::Architecture;

use crate::bundle::Place;
use crate::debug_info::DebugInfo;
use crate::loaded::{Files, Layout, Loaded, Names};
use crate::search::{Search, first_success, open_build};
use crate::unwind::Tables;
use crate::{CacheKind, Problem, host};

pub(crate) fn load_file(
    search: &Search,
    path: &Path,
    build_id: Option<BuildId>,
) -> Result<Loaded, Problem> {
    let located = search.root.locate(path);
    // Some systems install whole, unstripped copies as debug files.
    let unstripped = build_id.map(|build_id| search.root.debug_file_by_id(build_id));
    let held = search.options.held_files.as_ref().and_then(|files| files.find(build_id?));
    let held_path =
        held.iter().map(|file| PathBuf::from(format!("/proc/self/fd/{}", file.as_raw_fd())));
    let candidates = held_path
        .chain(search.bundled(&Place::elf(build_id, path)))
        .chain(search.may_use_path(build_id).then(|| located.clone()))
        .chain(search.cached(build_id, CacheKind::Elf))
        .chain(unstripped);
    let attempts = candidates.map(|candidate| {
        let image = open_build(&candidate, build_id)?;
        if image.is_debug_only() {
            return Err(Problem::Missing { path: candidate });
        }
        load_image(search, image, path, Layout::Segments)
    });
    let downloaded = iter::once_with(|| search.download(build_id, "executable", path))
        .flatten()
        .filter(|image| !image.is_debug_only())
        .map(|image| load_image(search, image, path, Layout::Segments));
    first_success(attempts.chain(downloaded), Problem::Missing { path: located })
}

pub(crate) fn load_vdso(search: &Search, build_id: Option<BuildId>) -> Result<Loaded, Problem> {
    let path = Path::new("[vdso]");
    let cached = (search.bundled(&Place::vdso(build_id)))
        .or_else(|| search.cached(build_id, CacheKind::Vdso))
        .map(|cached| open_build(&cached, build_id));
    let running = iter::once_with(|| {
        let image = host::running_vdso()
            .map_err(Into::into)
            .and_then(Image::from_bytes)
            .map_err(|error| Problem::reading(path, error))?;
        let is_recorded = match build_id.zip(image.build_id()) {
            Some((recorded, running)) => recorded.matches(&running),
            None => search.options.bundle.is_none() && host::runs_kernel(&search.system, None),
        };
        if is_recorded { Ok(image) } else { Err(Problem::OtherKernel) }
    });
    let missing = Problem::Missing { path: path.to_owned() };
    let image = first_success(cached.into_iter().chain(running), missing)?;
    load_image(search, image, path, Layout::Vdso)
}

/// Reads the symbols of `image`, which was installed as `path`, with those of its debug file.
pub(crate) fn load_image(
    search: &Search,
    image: Image,
    path: &Path,
    layout: impl FnOnce(Arc<Image>) -> Layout,
) -> Result<Loaded, Problem> {
    let debug_file = search.debug_file(&image, path);
    let read = |debug_file: Option<&Image>| {
        let source = debug_file.unwrap_or(&image).path().unwrap_or(path);
        match image.symbols(debug_file, search.style) {
            Ok(mut table) => {
                table.demote_aliases(Architecture::of_image(&image).demoted_aliases());
                Ok((table, source.to_owned()))
            }
            Err(error) => Err(Problem::reading(source, error)),
        }
    };
    let (mut table, source) = match read(debug_file.as_ref()) {
        Err(problem) if debug_file.is_some() => read(None).inspect(|_| log::warn!("{problem}"))?,
        result => result?,
    };
    if search.is_long_lived {
        table.detach();
        iter::once(&image).chain(&debug_file).for_each(Image::release_pages);
    } else {
        iter::once(&image).chain(&debug_file).for_each(Image::release_pages_if_large);
    }
    let image = Arc::new(image);
    let loaded = Loaded::new(layout(Arc::clone(&image)), Names::Own(table), &source);
    let debug_file = debug_file.map(Arc::new);
    let unwind_tables = Tables::new(&image, debug_file.as_ref());
    let described = debug_file.clone().filter(|debug_file| debug_file.has_debug_info());
    let debug_info = DebugInfo::new(described.unwrap_or_else(|| Arc::clone(&image)), path);
    Ok(Loaded {
        files: Some(Files {
            build_id: image.build_id(),
            image,
            debug_file,
            debug_info,
            unwind_tables,
            by_address: OnceLock::new(),
        }),
        ..loaded
    })
}
