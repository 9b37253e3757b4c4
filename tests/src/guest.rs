//! The architectures that `in-guest` can boot.

use std::fmt;
use std::str::FromStr;

use crate::workspace::cache_dir;

/// Debian 12, with Linux 6.1.
pub(crate) const USUAL_SUITE: &str = "bookworm";
/// Debian 13, with Linux 6.12.
pub const NEWER_SUITE: &str = "trixie";

/// The architecture of a guest, by its Debian name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arch {
    /// x86-64.
    Amd64,
    /// 64-bit Arm.
    Arm64,
    /// Little-endian 64-bit PowerPC.
    Ppc64el,
    /// IBM Z, which is big-endian.
    S390x,
}

impl Arch {
    const ALL: [Arch; 4] = [Arch::Amd64, Arch::Arm64, Arch::Ppc64el, Arch::S390x];

    /// The Debian package that has its emulator.
    pub fn qemu_package(self) -> &'static str {
        match self {
            Arch::Amd64 => "qemu-system-x86",
            Arch::Arm64 => "qemu-system-arm",
            Arch::Ppc64el => "qemu-system-ppc",
            Arch::S390x => "qemu-system-s390x",
        }
    }

    pub(crate) fn is_host(self) -> bool {
        let in_rust = match self {
            Arch::Amd64 => "x86_64",
            Arch::Arm64 => "aarch64",
            Arch::Ppc64el => "powerpc64",
            Arch::S390x => "s390x",
        };
        in_rust == std::env::consts::ARCH
    }

    pub(crate) fn qemu(self) -> &'static str {
        match self {
            Arch::Amd64 => "qemu-system-x86_64",
            Arch::Arm64 => "qemu-system-aarch64",
            Arch::Ppc64el => "qemu-system-ppc64",
            Arch::S390x => "qemu-system-s390x",
        }
    }

    /// Whether `in-guest` has fetched its kernel, so that a test needs no network.
    pub(crate) fn has_kernel(self, suite: &str) -> bool {
        cache_dir().join(format!("in-guest/{suite}-{self}/kernel")).is_dir()
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = Arch::ALL.map(|arch| arch.to_string());
        match names.iter().position(|known| known.eq_ignore_ascii_case(name)) {
            Some(index) => Ok(Arch::ALL[index]),
            None => Err(format!("choose one of {}", names.join(", "))),
        }
    }
}
