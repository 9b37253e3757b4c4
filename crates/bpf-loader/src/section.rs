//! The names of program sections, in perf's style and in libbpf's.

use std::fmt;
use std::path::PathBuf;

use tracefs::is_identifier;

use crate::verifier::{ProgramKind, attach_type, program_type};

const FORMS: &str = "write EVENT=PROBE, exec=PATH;EVENT=PROBE, SUBSYSTEM:TRACEPOINT or perf_event, \
    or start with kprobe/, kretprobe/, ksyscall/, kretsyscall/, uprobe/, uretprobe/, usdt/, \
    kprobe.multi/, uprobe.multi/, tracepoint/, tp/, raw_tp/, tp_btf/, fentry/, fexit/, fmod_ret/, \
    lsm/ or iter/";

/// libbpf's kinds of section for networking, up to any dot or slash.
const NETWORKING: &str = "action cgroup cgroup_skb classifier flow_dissector lwt_in lwt_out \
    lwt_seg6local lwt_xmit netfilter netkit sk_lookup sk_msg sk_reuseport sk_skb socket sockops tc \
    tcx xdp";
/// And those for other things than tracing.
const OTHERS: &str = "freplace lirc_mode2 lsm_cgroup struct_ops syscall";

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
    /// At a USDT marker, whose probe is `%PROVIDER:NAME`.
    Marker(ProbePoint),
    /// At every function that fits the probe's pattern, through one link.
    Functions(ProbePoint),
    /// Before a kernel function, whose result it may replace.
    FunctionOverride(String),
    /// At a hook for security modules.
    SecurityHook(String),
    /// For each of the kernel's objects of a kind, such as `task`, when the caller asks.
    Iterator(String),
    /// Where the caller will say. Its section tells only what kind of program it is.
    Unplaced,
}

impl AttachPoint {
    /// Whether it is an iterator that must be given a map.
    #[doc(hidden)]
    pub fn is_over_a_map(&self) -> bool {
        const KINDS: [&str; 3] = ["bpf_map_elem", "bpf_sk_storage_map", "sockmap"];
        matches!(self, Self::Iterator(kind) if KINDS.contains(&kind.as_str()))
    }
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

/// What a program is loaded as. It can be attached to any place that takes the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hook {
    Probe,
    KernelFunctions,
    UserFunctions,
    Tracepoint,
    RawTracepoint,
    BtfTracepoint,
    FunctionEntry,
    FunctionExit,
    FunctionOverride,
    Security,
    Iterator,
    PerfEvent,
}

impl Hook {
    pub(crate) fn kind(self) -> ProgramKind {
        use program_type::{PERF_EVENT, PROBE, RAW_TRACEPOINT, SECURITY, TRACEPOINT, TRACING};
        let (program_type, attach_type) = match self {
            Self::Probe => (PROBE, 0),
            Self::KernelFunctions => (PROBE, attach_type::KERNEL_FUNCTIONS),
            Self::UserFunctions => (PROBE, attach_type::USER_FUNCTIONS),
            Self::Tracepoint => (TRACEPOINT, 0),
            Self::RawTracepoint => (RAW_TRACEPOINT, 0),
            Self::BtfTracepoint => (TRACING, attach_type::BTF_TRACEPOINT),
            Self::FunctionEntry => (TRACING, attach_type::ENTRY),
            Self::FunctionExit => (TRACING, attach_type::EXIT),
            Self::FunctionOverride => (TRACING, attach_type::MODIFY_RETURN),
            Self::Security => (SECURITY, attach_type::SECURITY),
            Self::Iterator => (TRACING, attach_type::ITERATOR),
            Self::PerfEvent => (PERF_EVENT, 0),
        };
        ProgramKind { program_type, attach_type, ..ProgramKind::default() }
    }

    /// Whether the verifier must be told the place.
    pub(crate) fn is_typed(self) -> bool {
        matches!(self.kind().program_type, program_type::TRACING | program_type::SECURITY)
    }

    /// What a program returns for a task outside the scope, so that other tracers see the hit and
    /// the kernel goes on as usual. Events and iterators choose their own tasks.
    pub(crate) fn neutral_result(self) -> Option<i32> {
        match self {
            Self::Probe | Self::Tracepoint => Some(1),
            Self::PerfEvent | Self::Iterator => None,
            _ => Some(0),
        }
    }
}

/// What a section's name says.
pub(crate) struct Section {
    pub(crate) hook: Hook,
    pub(crate) attach_point: AttachPoint,
    pub(crate) is_sleepable: bool,
    /// It starts with `?`, so its programs are loaded only if the caller asks.
    pub(crate) is_optional: bool,
}

impl Section {
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        let is_optional = name.trim().starts_with('?');
        let name = name.trim().trim_start_matches('?');
        let (kind, place) = name.split_once('/').unwrap_or((name, ""));
        let (kind, is_sleepable) =
            kind.strip_suffix(".s").map_or((kind, false), |kind| (kind, true));
        let family = kind.split('.').next().unwrap_or(kind);
        let is_in = |list: &str| list.split(' ').any(|listed| listed == family);
        let (hook, attach_point) = match libbpf_style(kind, place)? {
            Some((hook, _)) if place.is_empty() && hook != Hook::PerfEvent => {
                (hook, AttachPoint::Unplaced)
            }
            Some(found) => found,
            None if name.contains('=') => {
                let (hook, attach_point) = (Hook::Probe, AttachPoint::Probe(perf_probe(name)?));
                return Ok(Self { hook, attach_point, is_sleepable: false, is_optional });
            }
            None if is_in(NETWORKING) => {
                return Err(format!("`{family}` programs are for networking; load them with aya"));
            }
            None if is_in(OTHERS) || kind.ends_with(".session") || kind.ends_with(".w") => {
                return Err(format!("`{kind}` programs are not supported; load them with libbpf"));
            }
            None => {
                (Hook::Tracepoint, tracepoint(name, ':').filter(|_| place.is_empty()).ok_or(FORMS)?)
            }
        };
        Ok(Self { hook, attach_point, is_sleepable, is_optional })
    }
}

/// As in libbpf, a uprobe or marker whose place is incomplete waits for the caller.
fn libbpf_style(kind: &str, place: &str) -> Result<Option<(Hook, AttachPoint)>, String> {
    let point = |target, place: &str| {
        let probe = format!("{place}{}", if kind.contains("ret") { "%return" } else { "" });
        // These programs read arguments from registers, which an inlined copy does not set.
        ProbePoint { target, probe, event: None, inlines: false }
    };
    let in_kernel = || match both(place, ':') {
        Some((module, function)) if is_identifier(module) && !starts_with_digit(function) => {
            point(ProbeTarget::Module(module.to_owned()), function)
        }
        _ => point(ProbeTarget::Kernel, place),
    };
    let in_file = |mark: &str, placed: fn(ProbePoint) -> AttachPoint| {
        both(place, ':').map_or(AttachPoint::Unplaced, |(path, rest)| {
            placed(point(ProbeTarget::User(path.into()), &format!("{mark}{rest}")))
        })
    };
    let name = place.to_owned();
    Ok(Some(match kind {
        "perf_event" => (Hook::PerfEvent, AttachPoint::PerfEvent),
        "kprobe" | "kretprobe" => (Hook::Probe, AttachPoint::Probe(in_kernel())),
        "ksyscall" | "kretsyscall" => {
            (Hook::Probe, AttachPoint::Probe(point(ProbeTarget::Kernel, &format!("sys_{place}"))))
        }
        "uprobe" | "uretprobe" => (Hook::Probe, in_file("", AttachPoint::Probe)),
        "usdt" => (Hook::Probe, in_file("%", AttachPoint::Marker)),
        "kprobe.multi" | "kretprobe.multi" => {
            (Hook::KernelFunctions, AttachPoint::Functions(point(ProbeTarget::Kernel, place)))
        }
        "uprobe.multi" | "uretprobe.multi" => {
            (Hook::UserFunctions, in_file("", AttachPoint::Functions))
        }
        "tracepoint" | "tp" if place.is_empty() => (Hook::Tracepoint, AttachPoint::Unplaced),
        "tracepoint" | "tp" => {
            let found =
                tracepoint(place, '/').ok_or(format!("write {kind}/SUBSYSTEM/TRACEPOINT"))?;
            (Hook::Tracepoint, found)
        }
        "raw_tp" | "raw_tracepoint" => (Hook::RawTracepoint, AttachPoint::RawTracepoint(name)),
        "tp_btf" => (Hook::BtfTracepoint, AttachPoint::BtfTracepoint(name)),
        "fentry" => (Hook::FunctionEntry, AttachPoint::FunctionEntry(name)),
        "fexit" => (Hook::FunctionExit, AttachPoint::FunctionExit(name)),
        "fmod_ret" => (Hook::FunctionOverride, AttachPoint::FunctionOverride(name)),
        "lsm" => (Hook::Security, AttachPoint::SecurityHook(name)),
        "iter" => (Hook::Iterator, AttachPoint::Iterator(name)),
        _ => return Ok(None),
    }))
}

/// `FUNCTION:3` is a line of a function, and not a function of a module.
fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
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
            Self::Marker(point) => format!("marker of {}", Self::Probe(point.clone())),
            Self::Functions(point) => format!("every {}", Self::Probe(point.clone())),
            Self::FunctionOverride(name) => format!("override of {name}"),
            Self::SecurityHook(name) => format!("security hook {name}"),
            Self::Iterator(name) => format!("iterator over {name}"),
            Self::Unplaced => "no place yet".to_owned(),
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
            ("?fentry.s/xfs:xfs_file_open", "entry of xfs:xfs_file_open"),
            ("kprobe/xfs:xfs_file_open", "kprobe xfs_file_open in xfs"),
            ("kprobe/vfs_read:3", "kprobe vfs_read:3"),
            ("kretprobe.multi/vfs_*", "every kprobe vfs_*%return"),
            ("usdt/libc.so.6:libc:setjmp", "marker of uprobe %libc:setjmp in libc.so.6"),
            ("cgroup:cgroup_mkdir", "tracepoint cgroup:cgroup_mkdir"),
            ("iter/task", "iterator over task"),
            ("kprobe", "no place yet"),
            ("uretprobe/readline", "no place yet"),
            ("tp", "no place yet"),
        ] {
            assert_eq!(Section::parse(section).unwrap().attach_point.to_string(), meaning);
        }
    }

    #[test]
    fn a_refusal_says_what_to_write() {
        for (section, advice) in [
            ("probe", "SUBSYSTEM:TRACEPOINT"),
            ("xdp.frags/devmap", "`xdp` programs are for networking; load them with aya"),
            ("cgroup/connect4", "with aya"),
            ("struct_ops/init", "`struct_ops` programs are not supported"),
            ("raw_tp.w/nbd_send_request", "`raw_tp.w` programs are not supported"),
            ("tp/sched_switch", "tp/SUBSYSTEM/TRACEPOINT"),
            ("exe=app;e=f", "settings are exec"),
            ("inlines=maybe;e=f", "yes or no"),
            ("a b=f", "only letters"),
        ] {
            let reason = Section::parse(section).err().unwrap();
            assert!(reason.contains(advice), "{section}: {reason}");
        }
    }
}
