//! Probes on SDT markers, with the arguments that the markers state.

mod arguments;
mod fetch;
mod operand;

use std::collections::BTreeSet;

use code_image::{Image, Marker};

use crate::error::nearest;
use crate::names::NamePattern;
use crate::site::Site;
use crate::syntax::Argument;
use crate::{Error, Target};

pub(crate) fn sites<'t>(
    target: &'t Target,
    provider: Option<&NamePattern>,
    name: &NamePattern,
    asked: &[Argument],
) -> Result<Vec<Site<'t>>, Error> {
    let markers = target.image.as_ref().map(Image::markers).unwrap_or_default();
    // DTrace writes `gc-start` for `gc__start`.
    let is_wanted = |marker: &&Marker| {
        provider.is_none_or(|provider| provider.matches(&marker.provider))
            && (name.matches(&marker.name) || name.matches(&marker.name.replace("__", "-")))
    };
    // A marker in an inlined function has many places, with the same faults.
    let mut warnings = BTreeSet::new();
    let site = |marker: &Marker| {
        Ok(Site {
            group: Some(format!("sdt_{}", marker.provider)),
            semaphore: marker.semaphore,
            arguments: arguments::fields(target, marker, asked, &mut warnings)?,
            ..Site::new(marker.address, None, marker.name.clone())
        })
    };
    let sites = markers.iter().filter(is_wanted).map(site).collect::<Result<Vec<_>, Error>>()?;
    for warning in warnings {
        log::warn!("{warning}");
    }
    if !sites.is_empty() {
        return Ok(sites);
    }
    let all = || markers.iter().map(|marker| format!("%{}:{}", marker.provider, marker.name));
    let close = nearest(name.as_str(), all());
    let nearest = if close.is_empty() { all().take(5).collect() } else { close };
    Err(Error::NoSuchMarker { name: name.to_string(), target: target.to_string(), nearest })
}
