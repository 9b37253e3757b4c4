//! The SDT markers of programs, under the names of their events.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::Context;
use code_image::Image;
use perf_session::printable_text;
use symbolizer::{BuildIdCache, CacheKind};

/// How much of a build ID tells builds apart, as in perf.
const SHOWN_DIGITS: usize = 12;

pub(super) fn of_program(path: &Path) -> anyhow::Result<BTreeSet<String>> {
    let image = Image::open(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(event_names(&image))
}

/// A marker that several builds have is listed for each, as `NAME@PATH(BUILD_ID)`.
pub(super) fn of_cache(cache: &BuildIdCache) -> anyhow::Result<BTreeSet<String>> {
    let entries = cache.entries().with_context(|| format!("cannot read {}", cache.dir().display()));
    let mut builds = BTreeMap::<String, Vec<String>>::new();
    for entry in entries? {
        let copy = cache.find(entry.build_id, CacheKind::Elf);
        let Some(image) = copy.and_then(|copy| Image::open(&copy).ok()) else { continue };
        let path = printable_text(entry.name.as_os_str().as_bytes());
        let build = format!("{path}({:.SHOWN_DIGITS$})", entry.build_id.to_string());
        for name in event_names(&image) {
            builds.entry(name).or_default().push(build.clone());
        }
    }
    let names = builds.into_iter().flat_map(|(name, builds)| match builds.len() {
        1 => vec![name],
        _ => builds.iter().map(|build| format!("{name}@{build}")).collect(),
    });
    Ok(names.collect())
}

fn event_names(image: &Image) -> BTreeSet<String> {
    let markers = image.markers().into_iter();
    let names = markers.map(|marker| format!("sdt_{}:{}", marker.provider, marker.name));
    names.map(|name| printable_text(name.as_bytes())).collect()
}
