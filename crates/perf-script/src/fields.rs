//! The argument of `-F`: which fields each kind of event prints.

bitflags::bitflags! {
    /// `-F` spells these in lower case.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Fields: u64 {
        const COMM = 1 << 0;
        const PID = 1 << 1;
        const TID = 1 << 2;
        const CPU = 1 << 3;
        const MISC = 1 << 4;
        const TIME = 1 << 5;
        const PERIOD = 1 << 6;
        const EVENT = 1 << 7;
        const FLAGS = 1 << 8;
        const TRACE = 1 << 9;
        const ADDR = 1 << 10;
        const DATA_SRC = 1 << 11;
        const WEIGHT = 1 << 12;
        const INS_LAT = 1 << 13;
        const RETIRE_LAT = 1 << 14;
        const IP = 1 << 15;
        const SYM = 1 << 16;
        const SYMOFF = 1 << 17;
        const DSO = 1 << 18;
        const DSOFF = 1 << 19;
        const IREGS = 1 << 20;
        const UREGS = 1 << 21;
        const BRSTACK = 1 << 22;
        const BRSTACKSYM = 1 << 23;
        const BRSTACKOFF = 1 << 24;
        const SRCLINE = 1 << 30;
        const BPF_OUTPUT = 1 << 31;
        const CGROUP = 1 << 28;
        const PHYS_ADDR = 1 << 25;
        const DATA_PAGE_SIZE = 1 << 26;
        const CODE_PAGE_SIZE = 1 << 27;
        const TOD = 1 << 29;
        const INSN = 1 << 32;
        const INSNLEN = 1 << 33;
        const SRCCODE = 1 << 34;
        const BRSTACKINSN = 1 << 40;
        const BRSTACKINSNLEN = 1 << 41;
        const DISASM = 1 << 42;
        const BRSTACKDISASM = 1 << 43;
        const BRCNTR = 1 << 44;
        // These are empty, as in perf, for a sample that no decoded trace or guest made.
        const CALLINDENT = 1 << 35;
        const IPC = 1 << 36;
        const SYNTH = 1 << 37;
        const MACHINE_PID = 1 << 38;
        const VCPU = 1 << 39;
    }
}

/// perf's fields that we lack.
const LACKING: &str = "metric";

impl Fields {
    pub(crate) const PATH: Self =
        Self::BRSTACKINSN.union(Self::BRSTACKINSNLEN).union(Self::BRSTACKDISASM);
    pub(crate) const INSTRUCTION: Self = Self::INSN.union(Self::INSNLEN).union(Self::DISASM);
    pub(crate) const PLACE: Self = Self::IP.union(Self::SYM).union(Self::SYMOFF).union(Self::DSO);

    /// With assembly code in place of the bytes of instructions.
    pub(crate) fn disassembled(mut self) -> Self {
        for (bytes, code) in [(Self::INSN, Self::DISASM), (Self::BRSTACKINSN, Self::BRSTACKDISASM)]
        {
            if self.contains(bytes) {
                self = (self - bytes) | code;
            }
        }
        self
    }
}

/// The kinds of event whose fields can be chosen apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Hardware,
    Software,
    Tracepoint,
    Raw,
    Breakpoint,
    /// Made by the decoder of a hardware trace.
    Synthesized,
    Other,
}

impl Class {
    const ALL: [Self; 7] = [
        Self::Hardware,
        Self::Software,
        Self::Tracepoint,
        Self::Raw,
        Self::Breakpoint,
        Self::Synthesized,
        Self::Other,
    ];

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "hw" => Self::Hardware,
            "sw" => Self::Software,
            "trace" => Self::Tracepoint,
            "raw" => Self::Raw,
            "break" => Self::Breakpoint,
            "synth" => Self::Synthesized,
            _ => return None,
        })
    }

    fn default_fields(self) -> Fields {
        let common = Fields::COMM | Fields::TID | Fields::CPU | Fields::TIME | Fields::EVENT;
        let memory =
            Fields::ADDR | Fields::DATA_SRC | Fields::WEIGHT | Fields::INS_LAT | Fields::RETIRE_LAT;
        let pages = Fields::PHYS_ADDR | Fields::DATA_PAGE_SIZE | Fields::CODE_PAGE_SIZE;
        match self {
            Self::Tracepoint => common | Fields::TRACE,
            Self::Raw => common | Fields::PERIOD | Fields::PLACE | memory | pages,
            Self::Software => common | Fields::PERIOD | Fields::PLACE | Fields::BPF_OUTPUT,
            Self::Synthesized => common | Fields::PLACE | Fields::SYNTH,
            _ => common | Fields::PERIOD | Fields::PLACE,
        }
    }
}

/// The fields to print: perf's defaults, as changed by any number of `-F` arguments.
#[derive(Clone, Debug, Default)]
pub struct FieldSelection {
    choices: [Choice; Class::ALL.len()],
}

/// What the user said of one class.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Choice {
    replaces_defaults: bool,
    pub(crate) named: Fields,
    removed: Fields,
}

/// A faulty `-F` argument.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FieldError {
    /// No field has this name.
    #[error("there is no field `{0}`; the fields are {all}", all = names(Fields::all()))]
    UnknownField(String),
    /// perf has this field, and we do not.
    #[error("`{0}` is a field of perf's that perf-cli does not support; leave it out")]
    LackingField(String),
    /// The text before the colon is no kind of event.
    #[error("there is no event type `{0}`; the types are hw, sw, trace, raw, break and synth")]
    UnknownType(String),
    /// Some fields have a sign and some do not.
    #[error(
        "give either a whole list (comm,ip) or changes to the default one (+pid,-period), not both"
    )]
    Mixed,
    /// `trace` was asked of events that are not tracepoints.
    #[error("only tracepoints have the `trace` field; write trace:FIELDS")]
    TraceOfOtherType,
    /// The list is empty.
    #[error("name at least one field, such as comm,time,ip,sym")]
    Empty,
}

impl FieldSelection {
    /// Applies one argument: `[TYPE:]FIELD,...`, where either each field or none has a sign.
    pub fn apply(&mut self, argument: &str) -> Result<(), FieldError> {
        let argument = argument.to_ascii_lowercase();
        let (class, list) = match argument.split_once(':') {
            Some((name, list)) => (
                Some(
                    Class::named(name.trim())
                        .ok_or_else(|| FieldError::UnknownType(name.into()))?,
                ),
                list,
            ),
            None => (None, argument.as_str()),
        };
        let words: Vec<_> =
            list.split([',', ' ']).map(str::trim).filter(|word| !word.is_empty()).collect();
        let signed = words.iter().filter(|word| word.starts_with(['+', '-'])).count();
        if words.is_empty() && class.is_none() {
            return Err(FieldError::Empty);
        }
        if signed != 0 && signed != words.len() {
            return Err(FieldError::Mixed);
        }

        let targets =
            Class::ALL.into_iter().filter(|&target| class.is_none_or(|class| class == target));
        for target in targets {
            let choice = &mut self.choices[target as usize];
            if signed == 0 {
                *choice = Choice { replaces_defaults: true, ..Choice::default() };
            }
            for word in &words {
                let (field, is_removed) =
                    (field_named(word.trim_start_matches(['+', '-']))?, word.starts_with('-'));
                if field == Fields::TRACE && target != Class::Tracepoint {
                    if class.is_some() && !is_removed {
                        return Err(FieldError::TraceOfOtherType);
                    }
                    continue;
                }
                choice.named.set(field, !is_removed);
                choice.removed.set(field, is_removed);
            }
        }
        Ok(())
    }

    pub(crate) fn choice(&self, class: Class) -> Choice {
        self.choices[class as usize]
    }
}

impl Choice {
    pub(crate) fn is_default(self) -> bool {
        !self.replaces_defaults && (self.named | self.removed).is_empty()
    }

    /// The fields of `class`, for which `extra` are defaults too.
    pub(crate) fn fields(self, class: Class, extra: Fields) -> Fields {
        let defaults =
            if self.replaces_defaults { Fields::empty() } else { class.default_fields() | extra };
        (defaults | self.named) - self.removed
    }
}

fn field_named(name: &str) -> Result<Fields, FieldError> {
    Fields::from_name(&name.to_ascii_uppercase().replace('-', "_")).ok_or_else(|| {
        let is_lacking = LACKING.split(' ').any(|lacking| lacking == name);
        if is_lacking {
            FieldError::LackingField(name.into())
        } else {
            FieldError::UnknownField(name.into())
        }
    })
}

fn names(fields: Fields) -> String {
    fields.iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(arguments: &[&str], class: Class) -> String {
        let mut selection = FieldSelection::default();
        arguments.iter().for_each(|argument| selection.apply(argument).unwrap());
        names(selection.choice(class).fields(class, Fields::empty()))
    }

    #[test]
    fn later_arguments_replace_or_change_earlier_ones() {
        assert_eq!(fields(&["+pid,-cpu"], Class::Tracepoint), "comm, pid, tid, time, event, trace");
        assert_eq!(fields(&["comm,trace", "+ip"], Class::Software), "comm, ip");
        assert_eq!(fields(&["trace:", "Comm, TID"], Class::Tracepoint), "comm, tid");
        assert_eq!(fields(&["comm", "trace:"], Class::Tracepoint), "");
        assert_eq!(fields(&["comm", "trace:"], Class::Hardware), "comm");
    }

    #[test]
    fn faults_are_named() {
        let fault = |argument| FieldSelection::default().apply(argument).unwrap_err();
        assert!(matches!(fault("+pid,comm"), FieldError::Mixed));
        assert!(matches!(fault("sw:trace"), FieldError::TraceOfOtherType));
        assert!(matches!(fault("cmm"), FieldError::UnknownField(name) if name == "cmm"));
        assert!(matches!(fault("+metric"), FieldError::LackingField(_)));
        assert!(matches!(fault("soft:comm"), FieldError::UnknownType(_)));
        assert!(matches!(fault(" "), FieldError::Empty));
    }
}
