//! The fields of a probe on a marker: `arg1`, `arg2` and so on, and what the user makes of them.

use std::collections::BTreeSet;

use code_image::Marker;

use super::fetch::{Fetch, Fetcher, Unreadable};
use super::operand;
use crate::syntax::Argument;
use crate::{Error, SourceError, Target};

/// Every argument that can be read, unless one that was `asked` for takes its name, and then the
/// rest of those asked for that use one. Each of the others adds to `warnings`.
pub(super) fn fields(
    target: &Target,
    marker: &Marker,
    asked: &[Argument],
    warnings: &mut BTreeSet<String>,
) -> Result<Vec<String>, Error> {
    let fetcher = Fetcher { target, marker };
    let texts = operand::split(&marker.arguments);
    let fetches: Vec<_> = texts.iter().map(|text| fetcher.fetch(text)).collect();
    let derived = asked.iter().filter_map(|argument| derive(argument, &fetches).transpose());
    let mut derived = derived.collect::<Result<Vec<_>, _>>()?;

    let mut fields = Vec::new();
    for (number, fetch) in (1..).zip(&fetches) {
        let name = format!("arg{number}");
        if let Some(position) = derived.iter().position(|(taken, _)| *taken == name) {
            fields.push(derived.remove(position));
            continue;
        }
        match fetch {
            _ if asked.iter().any(|argument| argument.name.as_ref() == Some(&name)) => {}
            Ok(Fetch { value, kind, .. }) => fields.push((name, format!("{value}:{kind}"))),
            Err(unreadable) => {
                let stand_ins = stand_ins(&name, unreadable);
                let place = format!("%{}:{}", marker.provider, marker.name);
                let (fate, reason) = (fate(&stand_ins), &unreadable.reason);
                warnings.insert(format!("{name} of {place} is {fate}: {reason}"));
                fields.extend(stand_ins);
            }
        }
    }
    fields.append(&mut derived);
    Ok(fields.iter().map(|(name, fetch)| format!("{name}={fetch}")).collect())
}

/// What can be recorded in the place of an argument.
fn stand_ins(name: &str, unreadable: &Unreadable) -> Vec<(String, String)> {
    let field = |(part, register): &(_, _)| (format!("{name}_{part}"), format!("%{register}:x64"));
    unreadable.parts.iter().map(field).collect()
}

fn fate(stand_ins: &[(String, String)]) -> String {
    let names: Vec<_> = stand_ins.iter().map(|(name, _)| name.as_str()).collect();
    if names.is_empty() {
        "left out".into()
    } else {
        format!("replaced by {}", names.join(" and "))
    }
}

/// The name and `FETCH:TYPE` for a value such as `arg1:string` or `+8(arg2):u32`.
fn derive(
    argument: &Argument,
    fetches: &[Result<Fetch, Unreadable>],
) -> Result<Option<(String, String)>, SourceError> {
    let Some((written, number)) = argument.marker_argument() else { return Ok(None) };
    let cannot = |reason| SourceError::CannotFetch { expression: argument.value.clone(), reason };
    let fetch = number.checked_sub(1).and_then(|index| fetches.get(index));
    let fetch = fetch.ok_or_else(|| {
        cannot(format!("the marker's arguments count from 1, and it has {}", fetches.len()))
    })?;
    let fetch = fetch.as_ref().map_err(|unreadable| cannot(unreadable.reason.clone()))?;

    let value = argument.value.replacen(written, &fetch.value, 1);
    let is_whole = argument.value == written;
    let bits_of = |cast: &str| cast.get(1..)?.parse::<u8>().ok();
    let typed = match argument.cast.as_deref() {
        None if is_whole => format!("{value}:{}", fetch.kind),
        None => value,
        // The argument is the address of a string or an array.
        Some(cast) if is_whole && (cast.ends_with("string") || cast.ends_with(']')) => {
            format!("+0({value}):{cast}")
        }
        Some(cast) if is_whole && bits_of(cast).is_some_and(|bits| bits > fetch.bits) => {
            return Err(cannot(format!("it has only {} bits", fetch.bits)));
        }
        Some(cast) if is_whole && fetch.kind.starts_with('b') => {
            return Err(cannot(format!("it is in part of a register, and cannot be a {cast}")));
        }
        Some(cast) => format!("{value}:{cast}"),
    };
    let name = argument.name.clone().unwrap_or_else(|| format!("arg{number}"));
    Ok(Some((name, typed)))
}
