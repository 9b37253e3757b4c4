//! The names of program sections, in perf's style and in libbpf's.

use std::fmt;
use std::path::PathBuf;

use tracefs::is_identifier;

const FORMS: &str = "write EVENT=PROBE, exec=PATH;EVENT=PROBE, SUBSYSTEM:TRACEPOINT or perf_event, \
    or start with kprobe/, kretprobe/, ksyscall/, kretsyscall/, uprobe/, uretprobe/, tracepoint/, \
    tp/, raw_tp/, tp_btf/, fentry/ or fexit/";

/// Where a program runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AttachPoint {
    /// At a kprobe or uprobe.
    Probe(ProbePoint),
    /// At a tracepoint, given its fields.
    Tracepoint {
        /// The subsystem.
        system: String,
        /// The name within it, which may be a shell pattern.
        name: String,
    },
    /// At a tracepoint, given its arguments as numbers.
    RawTracepoint(String),
    /// At a tracepoint, given its arguments with their types.
    BtfTracepoint(String),
    /// On entry to a kernel function, through a trampoline.
    FunctionEntry(String),
    /// On its return.
    FunctionExit(String),
    /// At each sample of an event that the caller supplies.
    PerfEvent,
}

/// A kprobe or uprobe, as a section states it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProbePoint {
    /// The code that it is in.
    pub target: ProbeTarget,
    /// The place and its arguments, in the syntax of perf-probe(1).
    pub probe: String,
    /// The name that a section in perf's style gives the event.
    pub event: Option<String>,
    /// Whether inlined copies of the function are probed too.
    pub inlines: bool,
}

/// The code that a probe is in.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProbeTarget {
    /// The running kernel.
    Kernel,
    /// One of its modules.
    Module(String),
    /// A program or library.
    User(PathBuf),
}

impl AttachPoint {
    pub(crate) fn parse(section: &str) -> Result<Self, String> {
        let section = section.trim();
        let (kind, place) = section.split_once('/').unwrap_or((section, ""));
        let named = || match place {
            "" => Err(format!("say where after `{kind}/`")),
            _ => Ok(place.to_owned()),
        };
        let probe = |target, place: &str| {
            let probe = format!("{place}{}", if kind.contains("ret") { "%return" } else { "" });
            // These programs read arguments from registers, which an inlined copy does not set.
            Self::Probe(ProbePoint { target, probe, event: None, inlines: false })
        };
        Ok(match kind {
            "perf_event" => Self::PerfEvent,
            "kprobe" | "kretprobe" => probe(ProbeTarget::Kernel, &named()?),
            "ksyscall" | "kretsyscall" => probe(ProbeTarget::Kernel, &format!("sys_{}", named()?)),
            "uprobe" | "uretprobe" => {
                let (path, function) = both(place, ':').ok_or(format!("write {kind}/PATH:FUNC"))?;
                probe(ProbeTarget::User(path.into()), function)
            }
            "tracepoint" | "tp" => {
                tracepoint(place, '/').ok_or(format!("write {kind}/SUBSYSTEM/TRACEPOINT"))?
            }
            "raw_tp" | "raw_tracepoint" => Self::RawTracepoint(named()?),
            "tp_btf" => Self::BtfTracepoint(named()?),
            "fentry" => Self::FunctionEntry(named()?),
            "fexit" => Self::FunctionExit(named()?),
            _ if section.contains('=') => Self::Probe(perf_probe(section)?),
            _ => tracepoint(section, ':').filter(|_| place.is_empty()).ok_or(FORMS)?,
        })
    }
}

fn both(text: &str, separator: char) -> Option<(&str, &str)> {
    let (first, second) = text.split_once(separator)?;
    Some((first.trim(), second.trim()))
        .filter(|(first, second)| !first.is_empty() && !second.is_empty())
}

fn tracepoint(text: &str, separator: char) -> Option<AttachPoint> {
    let (system, name) = both(text, separator)?;
    Some(AttachPoint::Tracepoint { system: system.to_owned(), name: name.to_owned() })
}

/// `[KEY=VALUE;]...EVENT=PROBE`. The probe may hold semicolons of its own.
fn perf_probe(mut text: &str) -> Result<ProbePoint, String> {
    let (mut target, mut inlines) = (ProbeTarget::Kernel, true);
    while let Some((setting, rest)) = text.split_once(';')
        && let Some((key, value)) = both(setting, '=')
    {
        let switch = || match value.to_ascii_lowercase().as_str() {
            "yes" | "true" | "on" | "1" => Ok(true),
            "no" | "false" | "off" | "0" => Ok(false),
            _ => Err(format!("`{key}` takes yes or no")),
        };
        match key {
            "exec" => target = ProbeTarget::User(value.into()),
            "module" => target = ProbeTarget::Module(value.to_owned()),
            "inlines" => inlines = switch()?,
            // It allows a name that is taken, as a temporary probe always does.
            "force" => drop(switch()?),
            // `EVENT=FUNC;PATTERN` has an `=` after it only in code such as `x = *`.
            _ if rest.split_once('=').is_some_and(|(event, _)| is_identifier(event)) => {
                return Err("the settings are exec, module, inlines and force".to_owned());
            }
            _ => break,
        }
        text = rest;
    }
    let (event, probe) = both(text, '=').ok_or("end it with EVENT=PROBE")?;
    if !is_identifier(event) {
        return Err("an event's name takes only letters, digits and underscores".to_owned());
    }
    Ok(ProbePoint { target, probe: probe.to_owned(), event: Some(event.to_owned()), inlines })
}

impl fmt::Display for AttachPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self {
            Self::Probe(ProbePoint { target, probe, .. }) => match target {
                ProbeTarget::Kernel => format!("kprobe {probe}"),
                ProbeTarget::Module(module) => format!("kprobe {probe} in {module}"),
                ProbeTarget::User(path) => format!("uprobe {probe} in {}", path.display()),
            },
            Self::Tracepoint { system, name } => format!("tracepoint {system}:{name}"),
            Self::RawTracepoint(name) => format!("raw tracepoint {name}"),
            Self::BtfTracepoint(name) => format!("BTF tracepoint {name}"),
            Self::FunctionEntry(name) => format!("entry of {name}"),
            Self::FunctionExit(name) => format!("exit of {name}"),
            Self::PerfEvent => "perf event".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_styles_are_understood() {
        for (section, meaning) in [
            ("probe=sys_read", "kprobe sys_read"),
            ("exec=/bin/a b; hit = serve n", "uprobe serve n in /bin/a b"),
            ("module=xfs;inlines=no;force=YES;e=f;x = *", "kprobe f;x = * in xfs"),
            ("sched:sched_switch", "tracepoint sched:sched_switch"),
            ("tp/sched/sched_switch", "tracepoint sched:sched_switch"),
            ("kretprobe/vfs_read", "kprobe vfs_read%return"),
            ("ksyscall/read", "kprobe sys_read"),
            ("uretprobe//bin/app:a::b", "uprobe a::b%return in /bin/app"),
            ("raw_tp/sys_enter", "raw tracepoint sys_enter"),
            ("fexit/vfs_read", "exit of vfs_read"),
        ] {
            assert_eq!(AttachPoint::parse(section).unwrap().to_string(), meaning);
        }
    }

    #[test]
    fn a_refusal_says_what_to_write() {
        for (section, advice) in [
            ("xdp", "SUBSYSTEM:TRACEPOINT"),
            ("usdt/a:b:c", "SUBSYSTEM:TRACEPOINT"),
            ("kprobe", "after `kprobe/`"),
            ("uprobe/app", "PATH:FUNC"),
            ("exe=app;e=f", "settings are exec"),
            ("inlines=maybe;e=f", "yes or no"),
            ("a b=f", "only letters"),
        ] {
            let reason = AttachPoint::parse(section).unwrap_err();
            assert!(reason.contains(advice), "{section}: {reason}");
        }
    }
}
