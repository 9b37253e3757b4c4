//! A model of processor, and the patterns that tables choose models by.

use std::fmt;
use std::str::FromStr;

use regex_lite::RegexBuilder;

use crate::{Error, files};

/// Of Arm's MIDR, all but the variant and the revision.
const MIDR_MODEL: u64 = 0xff0f_fff0;

/// A model of processor. It parses from what perf's `PERF_CPUID` takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CpuId(pub(crate) Model);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Model {
    X86 { vendor: String, family: u32, model: u32, stepping: Option<u32> },
    Arm { midr: u64 },
}

impl FromStr for CpuId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let hexadecimal = |text| u32::from_str_radix(text, 16).ok();
        let parse = || match text.trim().split('-').collect::<Vec<_>>()[..] {
            [midr] => Some(Model::Arm { midr: files::number(midr)? }),
            [vendor, family, model, ref stepping @ ..] if stepping.len() <= 1 => Some(Model::X86 {
                vendor: Some(vendor).filter(|name| name.chars().all(char::is_alphanumeric))?.into(),
                family: family.parse().ok()?,
                model: hexadecimal(model)?,
                stepping: match stepping.first() {
                    Some(stepping) => Some(hexadecimal(stepping)?),
                    None => None,
                },
            }),
            _ => None,
        };
        parse().map(Self).ok_or_else(|| Error::UnknownCpuId(text.to_owned()))
    }
}

impl fmt::Display for CpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Model::X86 { vendor, family, model, stepping } => {
                write!(f, "{vendor}-{family}-{model:X}")?;
                stepping.iter().try_for_each(|stepping| write!(f, "-{stepping:X}"))
            }
            Model::Arm { midr } => write!(f, "{midr:#018x}"),
        }
    }
}

impl CpuId {
    /// Whether a table's pattern takes in this processor. For x86 that is a regular expression,
    /// with or without the stepping. For Arm it is the MIDR of this or an earlier revision.
    pub fn matches(&self, pattern: &str) -> bool {
        let (vendor, family, model) = match &self.0 {
            Model::X86 { vendor, family, model, .. } => (vendor, family, model),
            &Model::Arm { midr } => {
                return files::number(pattern).is_some_and(|first| {
                    first & MIDR_MODEL == midr & MIDR_MODEL && revision(first) <= revision(midr)
                });
            }
        };
        // Intel's own index pads the model to two digits.
        let spellings = [
            self.to_string(),
            format!("{vendor}-{family}-{model:X}"),
            format!("{vendor}-{family}-{model:02X}"),
        ];
        // Most patterns are plain, and compiling them all would take longer than the table does.
        if !pattern.contains(['[', '(', '.', '*', '|']) {
            return spellings.iter().any(|spelling| spelling.eq_ignore_ascii_case(pattern));
        }
        let whole = RegexBuilder::new(&format!("^(?:{pattern})$")).case_insensitive(true).build();
        whole.is_ok_and(|whole| spellings.iter().any(|spelling| whole.is_match(spelling)))
    }

    pub(crate) fn is_made_by(&self, wanted: &str) -> bool {
        matches!(&self.0, Model::X86 { vendor, .. } if vendor.eq_ignore_ascii_case(wanted))
    }

    pub(crate) fn arm_part(&self) -> Option<ArmPart> {
        let Model::Arm { midr } = self.0 else { return None };
        let (implementer, number) = (midr >> 24 & 0xff, midr >> 4 & 0xfff);
        Some(ArmPart { implementer, number, revision: revision(midr) })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ArmPart {
    pub(crate) implementer: u64,
    pub(crate) number: u64,
    /// The two numbers of `r1p2`.
    pub(crate) revision: (u64, u64),
}

fn revision(midr: u64) -> (u64, u64) {
    (midr >> 20 & 0xf, midr & 0xf)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_whole_models_and_steppings() {
        let matches = |cpu: &str, pattern| cpu.parse::<CpuId>().unwrap().matches(pattern);
        assert!(matches(" genuineintel-6-8f-4\n", "GenuineIntel-6-8F"));
        assert!(matches("GenuineIntel-6-55-7", "GenuineIntel-6-55-[56789ABCDEF]"));
        assert!(!matches("GenuineIntel-6-55-4", "GenuineIntel-6-55-[56789ABCDEF]"));
        assert!(matches("AuthenticAMD-25-11-1", "AuthenticAMD-25-[[:xdigit:]]+"));
        assert!(!matches(
            "AuthenticAMD-25-11-1",
            "AuthenticAMD-25-([245][[:xdigit:]]|[[:xdigit:]])"
        ));
        assert!(matches("0x00000000411fd4f1", "0x00000000410fd4f0"));
        assert!(!matches("0x410fd490", "0x410fd493"));
        assert!("../x-6-8F".parse::<CpuId>().is_err());
    }
}
