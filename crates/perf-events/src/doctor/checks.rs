//! Judges the facts of a machine.

use std::fmt;

use tracefs::Access;

use super::Diagnosis;
use crate::Host;

/// A buffer that holds 60 ms of one CPU's samples with copied stacks, and its header, in KiB.
const AMPLE_BUFFER_KB: u64 = 2048 + 64;
/// Enough for one event on each CPU in a process of this many threads.
const AMPLE_THREADS: u64 = 256;

const AS_ROOT: &str = "sudo perf-cli record ...";

/// One thing that profiling needs. It displays as a line, and another for its command.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// What was looked at, such as `paranoid level`.
    pub subject: &'static str,
    /// How it stands.
    pub verdict: Verdict,
    /// What was found, and what follows from it.
    pub finding: String,
    /// The shell command that mends it, where one can.
    pub command: Option<String>,
}

/// How a [`Check`] came out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It is no obstacle.
    Ok,
    /// Some things cannot be recorded, or not as well.
    Limited,
    /// Nothing can be recorded.
    Blocked,
}

impl Check {
    fn ok(subject: &'static str, finding: impl Into<String>) -> Self {
        Self { subject, verdict: Verdict::Ok, finding: finding.into(), command: None }
    }

    fn limited(subject: &'static str, finding: impl Into<String>) -> Self {
        Self { verdict: Verdict::Limited, ..Self::ok(subject, finding) }
    }

    fn blocked(subject: &'static str, finding: impl Into<String>) -> Self {
        Self { verdict: Verdict::Blocked, ..Self::ok(subject, finding) }
    }

    fn mended_by(self, command: impl Into<String>) -> Self {
        Self { command: Some(command.into()), ..self }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Ok => "ok",
            Verdict::Limited => "limited",
            Verdict::Blocked => "BLOCKED",
        };
        write!(f, "{verdict:8} {:15} {}", self.subject, self.finding)?;
        self.command.iter().try_for_each(|command| write!(f, "\n{:24} $ {command}", ""))
    }
}

impl Diagnosis {
    /// What the facts mean, subject by subject.
    pub fn checks(&self) -> Vec<Check> {
        let Some(host) = &self.host else {
            let finding = "/proc or /sys is not mounted, or the kernel lacks CONFIG_PERF_EVENTS";
            return vec![Check::blocked("perf events", finding)];
        };
        vec![
            self.events(host),
            self.paranoid(host),
            capabilities(host),
            self.kernel_addresses(host),
            locked_memory(host),
            self.descriptors(host),
            self.pmu(),
            self.tracefs(),
            self.probes("kprobes", "CONFIG_KPROBE_EVENTS", |support| support.kprobes),
            self.probes("uprobes", "CONFIG_UPROBE_EVENTS", |support| support.uprobes),
            self.btf(),
            self.seccomp(host),
        ]
    }

    /// Levels above 2 are an addition of some distributions, and elsewhere mean the same as 2.
    fn is_barred_by_level(&self, host: &Host) -> bool {
        !self.opens_events && host.paranoid > 2 && !host.privileged
    }

    fn events(&self, host: &Host) -> Check {
        let subject = "perf events";
        if self.opens_events {
            Check::ok(subject, "your own programs can be recorded")
        } else if self.is_barred_by_level(host) || self.has_seccomp_filter {
            Check::blocked(subject, "the kernel refuses every event, for the reason below")
        } else {
            Check::blocked(subject, "a security module or a sandbox refuses every event")
        }
    }

    fn paranoid(&self, host: &Host) -> Check {
        let (subject, level) = ("paranoid level", host.paranoid);
        let set = |level| format!("sudo sysctl kernel.perf_event_paranoid={level}");
        match level {
            _ if host.privileged => {
                Check::ok(subject, format!("{level}, which capabilities waive"))
            }
            _ if self.is_barred_by_level(host) => {
                Check::blocked(subject, format!("{level}: only root may record")).mended_by(set(2))
            }
            2.. => Check::limited(subject, format!("{level}: user space only, and no -a"))
                .mended_by(set(0)),
            1 => Check::limited(subject, "1: the kernel too, but no -a").mended_by(set(0)),
            _ => Check::ok(subject, format!("{level}: the kernel and whole CPUs may be recorded")),
        }
    }

    fn kernel_addresses(&self, host: &Host) -> Check {
        let (subject, level) = ("kptr_restrict", self.kptr_restrict);
        if self.sees_kernel_addresses {
            return Check::ok(subject, format!("{level}: kernel functions have names"));
        }
        // Without CAP_SYSLOG, /proc/kallsyms shows addresses only if both settings are low.
        let settings = [
            (level > 0).then_some("kernel.kptr_restrict=0"),
            (host.paranoid > 1).then_some("kernel.perf_event_paranoid=1"),
        ];
        let settings: Vec<_> = settings.into_iter().flatten().collect();
        let check =
            Check::limited(subject, format!("{level}: /proc/kallsyms shows you no addresses"));
        if settings.is_empty() {
            check
        } else {
            check.mended_by(format!("sudo sysctl {}", settings.join(" ")))
        }
    }

    fn descriptors(&self, host: &Host) -> Check {
        let (subject, ample) = ("open files", AMPLE_THREADS * cpu_count(host));
        match self.descriptor_limit {
            Some(limit) if limit < ample => Check::limited(
                subject,
                format!("at most {limit}, too few for many threads or events"),
            )
            .mended_by(format!("sudo prlimit --pid $$ --nofile={ample}")),
            Some(limit) => Check::ok(subject, format!("up to {limit}")),
            None => Check::ok(subject, "no limit"),
        }
    }

    fn pmu(&self) -> Check {
        if self.core_pmus.is_empty() {
            Check::limited(
                "PMU",
                "none, so a clock stands in for cycles; a virtual machine's host must pass it on",
            )
        } else {
            Check::ok("PMU", self.core_pmus.join(", "))
        }
    }

    fn tracefs(&self) -> Check {
        let subject = "tracefs";
        let mount = |how| format!("sudo mount {how}mode=750,gid=$(id -g) /sys/kernel/tracing");
        match self.tracing {
            Access::Readable { .. } => Check::ok(subject, "tracepoints can be looked up"),
            Access::NotMounted => Check::limited(subject, "not mounted, so no tracepoints")
                .mended_by(format!(
                    "sudo mount -t tracefs nodev /sys/kernel/tracing && {}",
                    mount("-o remount,")
                )),
            Access::Denied => Check::limited(subject, "closed to you, so no tracepoints")
                .mended_by(mount("-o remount,")),
            _ => Check::limited(subject, "absent; boot a kernel built with CONFIG_FTRACE"),
        }
    }

    fn probes(
        &self,
        subject: &'static str,
        option: &str,
        exists: fn(&tracefs::ProbeSupport) -> bool,
    ) -> Check {
        match &self.tracing {
            Access::Readable { probes, may_add_probes: true } if exists(probes) => {
                Check::ok(subject, "can be added")
            }
            Access::Readable { probes, .. } if exists(probes) => {
                Check::limited(subject, "only root may add them").mended_by(AS_ROOT)
            }
            Access::NotMounted | Access::Denied => {
                Check::limited(subject, "need tracefs, and root").mended_by(AS_ROOT)
            }
            _ => Check::limited(subject, format!("absent; boot a kernel built with {option}")),
        }
    }

    fn btf(&self) -> Check {
        if self.has_btf {
            Check::ok("BTF", "eBPF programs can use the kernel's types")
        } else {
            Check::limited(
                "BTF",
                "absent, so no sample filters; boot a kernel built with CONFIG_DEBUG_INFO_BTF",
            )
        }
    }

    fn seccomp(&self, host: &Host) -> Check {
        let subject = "seccomp";
        if !self.has_seccomp_filter {
            Check::ok(subject, "no filter")
        } else if self.opens_events {
            Check::ok(subject, "a filter, which lets perf_event_open through")
        } else {
            let check = if self.is_barred_by_level(host) { Check::limited } else { Check::blocked };
            check(subject, "a filter, such as a container's, may be refusing perf_event_open")
                .mended_by("docker run --cap-add PERFMON ...")
        }
    }
}

fn capabilities(host: &Host) -> Check {
    let subject = "capabilities";
    if host.privileged {
        Check::ok(subject, "CAP_PERFMON or CAP_SYS_ADMIN: any process may be recorded")
    } else {
        Check::limited(subject, "no CAP_PERFMON, so no attaching to other users' processes")
            .mended_by(AS_ROOT)
    }
}

fn locked_memory(host: &Host) -> Check {
    let subject = "locked memory";
    if host.unlimited_buffers || host.buffer_allowance > u64::from(u32::MAX) {
        return Check::ok(subject, "buffers may be of any size");
    }
    let each = host.buffer_allowance / 1024;
    let finding = format!("{each} KiB of buffers for each CPU");
    if each >= AMPLE_BUFFER_KB {
        return Check::ok(subject, finding);
    }
    Check::limited(subject, finding + ", so large samples may be lost")
        .mended_by(format!("sudo sysctl kernel.perf_event_mlock_kb={AMPLE_BUFFER_KB}"))
}

fn cpu_count(host: &Host) -> u64 {
    host.online_cpus.iter().len().max(1) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdict and command for an ordinary user of a usual machine, after `change`.
    fn check(subject: &str, change: impl FnOnce(&mut Diagnosis, &mut Host)) -> (Verdict, String) {
        let mut host = Host { paranoid: 2, online_cpus: "0-7".parse().unwrap(), ..Host::default() };
        let mut diagnosis = Diagnosis { opens_events: true, ..Diagnosis::default() };
        change(&mut diagnosis, &mut host);
        diagnosis.host = Some(host);
        let check = diagnosis.checks().into_iter().find(|check| check.subject == subject).unwrap();
        (check.verdict, check.command.unwrap_or_default())
    }

    #[test]
    fn a_high_level_blocks_only_where_the_kernel_enforces_it() {
        let level = |opens| {
            check("paranoid level", |facts, host| (facts.opens_events, host.paranoid) = (opens, 4))
        };
        assert_eq!(
            level(false),
            (Verdict::Blocked, "sudo sysctl kernel.perf_event_paranoid=2".into())
        );
        assert_eq!(level(true).0, Verdict::Limited);
        assert_eq!(check("paranoid level", |_, host| host.privileged = true).0, Verdict::Ok);
    }

    #[test]
    fn a_seccomp_filter_is_blamed_only_for_a_refusal() {
        let filter = |opens| {
            check("seccomp", |facts, _| {
                (facts.has_seccomp_filter, facts.opens_events) = (true, opens)
            })
        };
        assert_eq!(filter(true).0, Verdict::Ok);
        assert_eq!(filter(false), (Verdict::Blocked, "docker run --cap-add PERFMON ...".into()));
    }

    #[test]
    fn hidden_addresses_are_mended_by_each_setting_that_hides_them() {
        let command = |restrict, paranoid| {
            check("kptr_restrict", |facts, host| {
                (facts.kptr_restrict, host.paranoid) = (restrict, paranoid)
            })
            .1
        };
        assert_eq!(command(0, 2), "sudo sysctl kernel.perf_event_paranoid=1");
        assert_eq!(command(1, 1), "sudo sysctl kernel.kptr_restrict=0");
        assert_eq!(
            command(2, 2),
            "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1"
        );
    }

    #[test]
    fn limits_are_judged_for_each_cpu() {
        let memory = |bytes| check("locked memory", |_, host| host.buffer_allowance = bytes).0;
        let enough = 1024 * AMPLE_BUFFER_KB;
        assert_eq!([memory(enough - 1), memory(enough)], [Verdict::Limited, Verdict::Ok]);
        let files = check("open files", |facts, _| facts.descriptor_limit = Some(1024));
        assert_eq!(files, (Verdict::Limited, "sudo prlimit --pid $$ --nofile=2048".into()));
    }

    #[test]
    fn a_kernel_without_events_is_said_to_be_one() {
        let checks = Diagnosis::default().checks();
        assert!(checks[0].verdict == Verdict::Blocked && checks[0].finding.contains("CONFIG_PERF"));
    }
}
