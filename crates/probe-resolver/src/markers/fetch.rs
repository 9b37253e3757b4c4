//! Turns a marker's operands into the kernel's ways of fetching them.

use code_image::{LinkAddr, Marker};

use super::operand::{self, Operand, SymbolPlusNumber};
use crate::Target;

/// Has `<sys/sdt.h>` put each argument in a register.
const REMEDY: &str = "build with -DSTAP_SDT_ARG_CONSTRAINT=nr to have it in a register";

/// One argument, as a probe reads it.
pub(super) struct Fetch {
    /// Without a type.
    pub(super) value: String,
    pub(super) kind: String,
    pub(super) bits: u8,
}

/// An argument that a probe cannot read.
pub(super) struct Unreadable {
    pub(super) reason: String,
    /// The name and register of each thing that its address is made from.
    pub(super) parts: Vec<(&'static str, String)>,
}

impl From<String> for Unreadable {
    fn from(reason: String) -> Self {
        Self { reason, parts: Vec::new() }
    }
}

pub(super) struct Fetcher<'a> {
    pub(super) target: &'a Target,
    pub(super) marker: &'a Marker,
}

impl Fetcher<'_> {
    pub(super) fn fetch(&self, text: &str) -> Result<Fetch, Unreadable> {
        let argument = operand::parse(text, self.target.architecture.policy());
        let argument = argument.ok_or_else(|| format!("a probe cannot read `{text}`"))?;
        let mut kind = format!("{}{}", argument.format, argument.bits);
        let value = match argument.operand {
            Operand::Register(register) => format!("%{register}"),
            Operand::SecondByte(register) if argument.format == 'u' => {
                kind = "b8@8/16".to_owned();
                format!("%{register}")
            }
            Operand::SecondByte(_) => return Err(format!("a probe cannot read `{text}`").into()),
            // Only code that is loaded where it was linked has a symbol in these two.
            Operand::Constant(sum) => format!("\\{}", self.evaluate(&sum)?),
            Operand::Memory(sum, Some(base)) => format!("{:+}(%{base})", self.evaluate(&sum)?),
            Operand::Memory(sum, None) => self.variable_at(self.evaluate(&sum)?.cast_unsigned())?,
            Operand::Indexed { base, index } => {
                let reason = format!("the kernel's probes cannot compute `{text}`; {REMEDY}");
                let parts = base.map(|base| ("base", base)).into_iter().chain([("index", index)]);
                return Err(Unreadable { reason, parts: parts.collect() });
            }
        };
        Ok(Fetch { value, kind, bits: argument.bits })
    }

    /// The kernel adds the offset to where the probe's file would start, were it mapped whole.
    fn variable_at(&self, address: u64) -> Result<String, String> {
        let place = self.marker.address;
        let offset = self.target.image.as_ref().and_then(|image| image.file_offset(place));
        let offset = offset.ok_or("the marker is outside the file's code")?;
        Ok(format!("@+{:#x}", address.wrapping_sub(place.0).wrapping_add(offset.0)))
    }

    fn evaluate(&self, sum: &SymbolPlusNumber<'_>) -> Result<i64, String> {
        let address = sum.symbol.map(|name| self.address_of(name)).transpose()?;
        Ok(sum.number.wrapping_add_unsigned(address.unwrap_or_default().0))
    }

    fn address_of(&self, name: &str) -> Result<LinkAddr, String> {
        let mut addresses = Vec::new();
        for file in self.target.image.iter().chain(&self.target.debug_file) {
            addresses.extend(file.variables_named(name).map_err(|error| error.to_string())?);
        }
        addresses.sort_unstable();
        addresses.dedup();
        let is_stripped = self.target.is_stripped() && !name.starts_with(".L");
        match addresses[..] {
            [address] => Ok(address),
            [] if is_stripped => {
                Err(format!("`{name}` was stripped from the file; install its debug package"))
            }
            [] => Err(format!("the file has no variable `{name}`; {REMEDY}")),
            _ => Err(format!(
                "`{name}` is ambiguous, as {} variables have that name; {REMEDY}",
                addresses.len()
            )),
        }
    }
}
