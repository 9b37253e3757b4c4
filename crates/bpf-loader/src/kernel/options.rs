//! The values of `__kconfig` variables: the kernel's configuration, and the facts that libbpf adds.

use std::cell::LazyCell;
use std::fs::{self, File};
use std::io;

use bpf_metadata::types::{Layout, Shape};

use crate::elf::Extern;
use crate::map::MapPlan;
use crate::{Error, Result, with_aya};

/// Gives each of `options` its value in `map`. A weak one that the kernel lacks stays zero.
pub(crate) fn define_options<'a>(
    object: &str,
    options: impl Iterator<Item = &'a Extern>,
    map: &mut MapPlan,
) -> Result<()> {
    let configuration = LazyCell::new(read_configuration);
    for option in options {
        let Some((place, layout)) = map.variable(&option.name) else { continue };
        let refused = |problem| Error::KernelOption {
            object: object.to_owned(),
            option: option.name.clone(),
            problem,
        };
        let text = match (libbpf_fact(&option.name), option.name.starts_with("CONFIG_")) {
            (Some(fact), _) => Some(fact.to_string()),
            (None, false) => None,
            // Zero would claim that the option is off.
            (None, true) => match configuration.as_ref() {
                Some(text) => setting(text, &option.name).map(str::to_owned),
                None => return Err(refused(NO_CONFIGURATION)),
            },
        };
        match text {
            Some(text) => {
                let bytes = encode(&text, layout).ok_or_else(|| refused(UNSUITABLE))?;
                map.data[place].copy_from_slice(&bytes);
            }
            None if option.is_weak => {}
            None => return Err(refused(UNSET)),
        }
    }
    Ok(())
}

const NO_CONFIGURATION: &str = "neither /boot/config-$(uname -r) nor /proc/config.gz can be read; \
    set the variable as a global";
const UNSET: &str = "this kernel does not set it; declare it __weak to make it zero";
const UNSUITABLE: &str = "its value does not fit its type; declare y or m as enum libbpf_tristate, \
    and text as an array of char that is long enough";

fn libbpf_fact(name: &str) -> Option<u32> {
    match name {
        "LINUX_KERNEL_VERSION" => with_aya::kernel_version(),
        "LINUX_HAS_BPF_COOKIE" => Some(with_aya::has_cookies().into()),
        "LINUX_HAS_SYSCALL_WRAPPER" => Some(has_system_call_wrappers().into()),
        _ => None,
    }
}

fn has_system_call_wrappers() -> bool {
    cfg!(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "s390x"))
        || read_configuration()
            .is_some_and(|text| setting(&text, "CONFIG_ARCH_HAS_SYSCALL_WRAPPER").is_some())
}

fn read_configuration() -> Option<String> {
    let installed = || {
        let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
        fs::read_to_string(format!("/boot/config-{}", release.trim()))
    };
    let built_in =
        || io::read_to_string(flate2::read::GzDecoder::new(File::open("/proc/config.gz")?));
    installed().or_else(|_| built_in()).ok()
}

fn setting<'a>(configuration: &'a str, name: &str) -> Option<&'a str> {
    configuration.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).map(str::trim)
}

/// Exactly as many bytes as the layout has.
fn encode(text: &str, layout: &Layout) -> Option<Vec<u8>> {
    match (&layout.shape, text) {
        (Shape::Characters, _) => {
            let text = text.strip_prefix('"')?.strip_suffix('"')?;
            // As in libbpf, a long text is cut.
            layout.parse(&text[..text.floor_char_boundary(layout.size - 1)])
        }
        // `enum libbpf_tristate`.
        (Shape::Enum { .. }, "n" | "y" | "m") => layout.parse(&"nym".find(text)?.to_string()),
        (Shape::Integer { .. }, "y" | "m" | "n") if layout.size == 1 => Some(text.into()),
        // An address, such as `0xdead000000000000`, may be declared as signed.
        (Shape::Integer { .. }, _) if layout.size == 8 => Layout::bytes(8).parse(text),
        _ => layout.parse(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_fits_its_type_or_is_refused() {
        let of = |size, shape| Layout { size, shape };
        let integer = |size, is_signed| of(size, Shape::Integer { is_signed });
        let tristate = of(4, Shape::Enum { is_signed: false, enumerators: Vec::new() });
        for (text, layout, expected) in [
            ("y", of(1, Shape::Boolean), Some(&[1][..])),
            ("m", of(1, Shape::Boolean), None),
            ("m", tristate, Some(&2_u32.to_ne_bytes())),
            ("m", integer(1, true), Some(b"m")),
            ("y", integer(4, true), None),
            ("-2", integer(2, true), Some(&(-2_i16).to_ne_bytes())),
            ("-2", integer(2, false), None),
            ("1000", integer(1, false), None),
            ("0xdead000000000000", integer(8, false), Some(&(0xdead_u64 << 48).to_ne_bytes())),
            ("\"cubic\"", of(4, Shape::Characters), Some(b"cub\0")),
            ("\"cubic\"", integer(8, false), None),
        ] {
            assert_eq!(encode(text, &layout).as_deref(), expected, "{text} as {layout:?}");
        }
    }
}
