//! Finds the symbols of the kernel and its modules.

use std::iter;
use std::path::{Path, PathBuf};

use code_image::{BuildId, RuntimeAddr};

use crate::bundle::Place;
use crate::loaded::{Layout, Loaded, Names};
use crate::search::{Search, check_build, first_success, open_build};
use crate::user::load_image;
use crate::{CacheKind, Problem, host};

pub(crate) fn load_kernel(
    search: &Search,
    anchor: Option<&(String, RuntimeAddr)>,
    build_id: Option<BuildId>,
) -> Result<Loaded, Problem> {
    let build_id = build_id.or(search.system.kernel_build_id);
    let from_kallsyms = |path: &Path| {
        let names = Names::Kernel(search.kallsyms(path)?);
        relocate(Loaded::new(Layout::Shifted(0), names, path), anchor)
    };
    let from_vmlinux = |path: &Path| {
        let image = open_build(path, build_id)?;
        relocate(load_image(search, image, path, |_| Layout::Shifted(0))?, anchor)
    };
    if let Some(path) = &search.options.kallsyms {
        return from_kallsyms(path);
    }
    if let Some(path) = &search.options.vmlinux {
        // As in perf, the path is below `symfs`; but one that is right as typed is taken too.
        let located = search.root.locate(path);
        return from_vmlinux(if located.exists() { &located } else { path });
    }

    if let Some(path) = search.bundled(&Place::vmlinux(build_id)) {
        return from_vmlinux(&path);
    }
    if let Some(path) = search.bundled(&Place::kallsyms(build_id)) {
        return from_kallsyms(&path);
    }

    // These paths are guesses, so another kernel's file there is no cause for a warning.
    let wanted = build_id.filter(|_| !search.options.no_installed_vmlinux);
    let installed = wanted.map(|build_id| vmlinux_paths(search, build_id)).unwrap_or_default();
    let installed = installed.iter().filter_map(|path| from_vmlinux(path).ok()).map(Ok);
    // The cached copy comes first because the kernel is slow to write out /proc/kallsyms.
    let cached = search.cached(build_id, CacheKind::Kallsyms);
    let running = iter::once_with(|| from_kallsyms(running_kallsyms(search, build_id)?));
    let attempts = installed.chain(cached.iter().map(|path| from_kallsyms(path))).chain(running);
    first_success(attempts, Problem::OtherKernel)
}

pub(crate) fn load_module(
    search: &Search,
    name: &str,
    path: Option<&Path>,
    build_id: Option<BuildId>,
) -> Result<Loaded, Problem> {
    let missing = || missing_module(name, path);
    let from_kallsyms = |source: &Path, may_have_moved: bool| {
        let kallsyms = search.kallsyms(source)?;
        let first_function = kallsyms.module_code_start(name).ok_or_else(missing)?;
        let base = (source == Path::new(host::KALLSYMS)).then(|| host::module_base(name)).flatten();
        let layout = if may_have_moved {
            Layout::Module { first_function, base }
        } else {
            Layout::Shifted(0)
        };
        Ok(Loaded::new(layout, Names::KernelModule(kallsyms, name.to_owned()), source))
    };
    let listed = iter::once_with(|| {
        if let Some(given) = &search.options.kallsyms {
            return from_kallsyms(given, false);
        }
        if let Some(bundled) = search.bundled(&Place::module_kallsyms()) {
            return from_kallsyms(&bundled, true);
        }
        let running = running_kallsyms(search, None)?;
        if let Some(loaded) = BuildId::of_loaded_module(name) {
            check_build(&Path::new("/sys/module").join(name), build_id, Some(loaded))?;
        }
        from_kallsyms(running, true)
    });

    let file = iter::once_with(|| load_module_file(search, name, path, build_id));
    first_success(listed.chain(file), missing())
}

pub(crate) fn load_module_file(
    search: &Search,
    name: &str,
    path: Option<&Path>,
    build_id: Option<BuildId>,
) -> Result<Loaded, Problem> {
    let missing = || missing_module(name, path);
    let files = (search.bundled(&Place::elf(build_id, name.as_ref())).into_iter())
        .chain(path.filter(|_| search.may_use_path(build_id)).map(|path| search.root.locate(path)))
        .chain(search.cached(build_id, CacheKind::Elf))
        .chain(build_id.map(|build_id| search.root.debug_file_by_id(build_id)))
        .map(|file| {
            let image = open_build(&file, build_id)?;
            if !image.is_relocatable() {
                return Err(missing());
            }
            load_image(search, image, path.unwrap_or(&file), |_| Layout::FromStart)
        });
    first_success(files, missing())
}

fn missing_module(name: &str, path: Option<&Path>) -> Problem {
    Problem::Missing { path: path.unwrap_or(name.as_ref()).to_owned() }
}

/// The running kernel's symbols, if they apply.
fn running_kallsyms(search: &Search, build_id: Option<BuildId>) -> Result<&'static Path, Problem> {
    let applies = search.is_on_recorded_system() && host::runs_kernel(&search.system, build_id);
    if applies { Ok(Path::new(host::KALLSYMS)) } else { Err(Problem::OtherKernel) }
}

/// Allows for the kernel having been at another address when it was recorded.
fn relocate(mut loaded: Loaded, anchor: Option<&(String, RuntimeAddr)>) -> Result<Loaded, Problem> {
    if let Names::Lacking(problem) = loaded.names {
        return Err(problem);
    }
    // A recorder that may not see kernel addresses writes zero.
    if let Some((name, recorded)) = anchor.filter(|(_, address)| address.0 != 0) {
        let Some(listed) = loaded.names.table().and_then(|table| table.address_of(name.as_bytes()))
        else {
            let path = loaded.source.unwrap_or_default();
            return Err(Problem::NoAnchor { path, anchor: name.clone() });
        };
        loaded.layout = Layout::Shifted(listed.0.wrapping_sub(recorded.0));
    }
    Ok(loaded)
}

/// Where kernel builds and distributions leave an uncompressed kernel.
fn vmlinux_paths(search: &Search, build_id: BuildId) -> Vec<PathBuf> {
    let mut paths = vec!["vmlinux".to_owned(), "/boot/vmlinux".to_owned()];
    if let Some(release) = &search.system.os_release {
        paths.extend([
            format!("/boot/vmlinux-{release}"),
            format!("/usr/lib/debug/boot/vmlinux-{release}"),
            format!("/lib/modules/{release}/build/vmlinux"),
            format!("/usr/lib/debug/lib/modules/{release}/vmlinux"),
        ]);
    }
    (search.cached(Some(build_id), CacheKind::Elf).into_iter())
        .chain(paths.iter().map(|path| search.root.locate(path.as_ref())))
        .chain([search.root.debug_file_by_id(build_id)])
        .collect()
}
