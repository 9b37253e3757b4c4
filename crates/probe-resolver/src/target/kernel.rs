//! Finds the files that describe the running kernel and its modules.

use std::fs;
use std::path::{Path, PathBuf};

use code_image::{BuildId, Image, Root};

pub(super) const KALLSYMS: &str = "/proc/kallsyms";

pub(super) fn running_build_id(module: Option<&str>) -> Option<BuildId> {
    module.map_or_else(BuildId::of_running_kernel, BuildId::of_loaded_module)
}

/// The installed vmlinux of the running kernel, or the file of one of its modules. It is looked for
/// under `other_root` first.
pub(super) fn installed_image(module: Option<&str>, other_root: Option<&Root>) -> Option<Image> {
    let build_id = running_build_id(module)?;
    let release = nix::sys::utsname::uname().ok()?.release().to_string_lossy().into_owned();
    let modules = Path::new("/lib/modules").join(&release);
    let paths: Vec<PathBuf> = match module {
        None => vec![
            format!("/usr/lib/debug/boot/vmlinux-{release}").into(),
            format!("/usr/lib/debug/lib/modules/{release}/vmlinux").into(),
            format!("/boot/vmlinux-{release}").into(),
            modules.join("build/vmlinux"),
            "vmlinux".into(),
        ],
        Some(name) => {
            let dependencies = fs::read_to_string(modules.join("modules.dep")).unwrap_or_default();
            let files =
                dependencies.lines().filter_map(|line| Some(modules.join(line.split(':').next()?)));
            files.filter(|file| module_name(file) == name).collect()
        }
    };
    let candidates = other_root.into_iter().chain([&Root::Host]).flat_map(|root| {
        let by_name = paths.iter().map(|path| root.locate(path));
        [root.debug_file_by_id(build_id)].into_iter().chain(by_name)
    });
    candidates
        .filter_map(|path| Image::open(&path).ok())
        .find(|image| image.build_id() == Some(build_id))
}

/// `snd_hda` for `snd-hda` and `/lib/modules/.../snd-hda.ko.xz`.
pub(super) fn module_name(path: &Path) -> String {
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    file.split(".ko").next().unwrap_or_default().replace('-', "_")
}
