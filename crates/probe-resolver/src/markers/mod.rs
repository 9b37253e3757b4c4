//! Probes on SDT markers, with the arguments that the markers state.

use code_image::{Image, Marker};

use crate::error::nearest;
use crate::names::NamePattern;
use crate::policy::Policy;
use crate::site::Site;
use crate::{Error, Target};

pub(crate) fn sites<'t>(
    target: &'t Target,
    provider: Option<&NamePattern>,
    name: &NamePattern,
) -> Result<Vec<Site<'t>>, Error> {
    let markers = target.image.as_ref().map(Image::markers).unwrap_or_default();
    // DTrace writes `gc-start` for `gc__start`.
    let is_wanted = |marker: &&Marker| {
        provider.is_none_or(|provider| provider.matches(&marker.provider))
            && (name.matches(&marker.name) || name.matches(&marker.name.replace("__", "-")))
    };
    let site = |marker: &Marker| Site {
        group: Some(format!("sdt_{}", marker.provider)),
        semaphore: marker.semaphore,
        arguments: arguments(marker, target.architecture.policy()),
        ..Site::new(marker.address, None, marker.name.clone())
    };
    let sites: Vec<_> = markers.iter().filter(is_wanted).map(site).collect();
    if !sites.is_empty() {
        return Ok(sites);
    }
    let all = || markers.iter().map(|marker| format!("%{}:{}", marker.provider, marker.name));
    let close = nearest(name.as_str(), all());
    let nearest = if close.is_empty() { all().take(5).collect() } else { close };
    Err(Error::NoSuchMarker { name: name.to_string(), target: target.to_string(), nearest })
}

fn arguments(marker: &Marker, policy: &dyn Policy) -> Vec<String> {
    // Arm's operands have a space after the comma.
    let operands = marker.arguments.replace(", ", ",");
    let argument = |(number, operand): (u32, &str)| {
        let fetch = fetch(operand, policy);
        if fetch.is_none() {
            log::warn!(
                "argument {number} of %{}:{} is left out: a probe cannot read `{operand}`",
                marker.provider,
                marker.name
            );
        }
        Some(format!("arg{number}={}", fetch?))
    };
    (1..).zip(operands.split_whitespace()).filter_map(argument).collect()
}

/// `[-]SIZE@OPERAND` in the kernel's syntax. A negative size is that of a signed value.
fn fetch(argument: &str, policy: &dyn Policy) -> Option<String> {
    let (size, operand) = argument.split_once('@').unwrap_or(("8", argument));
    let size: i8 =
        size.parse().ok().filter(|size: &i8| [1, 2, 4, 8].contains(&size.unsigned_abs()))?;
    let register =
        |name: &str| policy.register(policy.register_number(name.trim_start_matches('%'))?);
    let memory = |base: &str, offset: &str| {
        let offset: i64 =
            if offset.is_empty() { 0 } else { offset.trim_start_matches('#').parse().ok()? };
        Some(format!("{offset:+}(%{})", register(base)?))
    };
    let value = if let Some(inner) = operand.strip_prefix('[') {
        let inner = inner.strip_suffix(']')?;
        let (base, offset) = inner.split_once(',').unwrap_or((inner, ""));
        memory(base, offset)?
    } else if let Some((offset, base)) = operand.split_once('(') {
        memory(base.strip_suffix(')')?, offset)?
    } else {
        // Where a bare number is a register, a constant has `i` before it.
        let digits = if policy.has_numeric_registers() {
            operand.strip_prefix('i')
        } else {
            Some(operand.trim_start_matches(['$', '#']))
        };
        match digits.and_then(|digits| digits.parse::<i64>().ok()) {
            Some(constant) => format!("\\{constant}"),
            None => format!("%{}", register(operand)?),
        }
    };
    Some(format!("{value}:{}{}", if size < 0 { 's' } else { 'u' }, 8 * size.unsigned_abs()))
}

#[cfg(test)]
mod tests {
    use crate::Architecture::{Arm64, Powerpc64ElfV2, Riscv64, S390x, X86_64};

    #[test]
    fn operands_become_fetches() {
        for (architecture, operand, expected) in [
            (X86_64, "-4@%edi", Some("%di:s32")),
            (X86_64, "1@%r9b", Some("%r9:u8")),
            (X86_64, "1@%al", Some("%ax:u8")),
            (X86_64, "8@-16(%rbp)", Some("-16(%bp):u64")),
            (X86_64, "-4@$-5", Some("\\-5:s32")),
            (X86_64, "8@(%rax,%rbx,8)", None),
            (X86_64, "4@count(%rip)", None),
            (Arm64, "-8@[sp,16]", Some("+16(%sp):s64")),
            (Arm64, "4@w3", Some("%x3:u32")),
            (Powerpc64ElfV2, "8@9", Some("%gpr9:u64")),
            (Powerpc64ElfV2, "8@32(31)", Some("+32(%gpr31):u64")),
            (S390x, "8@160(%r15)", Some("+160(%r15):u64")),
            (Riscv64, "8@a0", Some("%a0:u64")),
        ] {
            assert_eq!(
                super::fetch(operand, architecture.policy()).as_deref(),
                expected,
                "{operand}"
            );
        }
    }
}
