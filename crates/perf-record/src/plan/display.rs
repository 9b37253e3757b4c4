//! A plan as text.

use std::fmt;

use perfdata_format::AttrFlags;

use super::Plan;
use crate::Target;

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.options.target {
            Target::Workload => writeln!(f, "target: the workload")?,
            Target::Processes(pids) => writeln!(f, "target: processes {pids:?}")?,
            Target::Threads(tids) => writeln!(f, "target: threads {tids:?}")?,
            Target::System => writeln!(f, "target: whole CPUs")?,
        }
        let owner = if self.options.per_thread { "thread" } else { "CPU" };
        writeln!(f, "buffers: {} pages for each {owner}", self.buffer_pages)?;
        if self.has_trace() {
            let kept = if self.options.snapshots.is_some() { ", for snapshots" } else { "" };
            writeln!(f, "trace buffers: {} pages for each {owner}{kept}", self.trace_pages)?;
        }
        for object in self.placed.written.objects() {
            writeln!(f, "{}", object.name().escape_debug())?;
            for program in object.programs() {
                writeln!(
                    f,
                    "  {:<20} {}",
                    program.name.escape_debug().to_string(),
                    program.attach_point.to_string().escape_debug()
                )?;
            }
        }
        for group in &self.placed.groups {
            for (position, event) in group.events.iter().enumerate() {
                let attr = &event.attr;
                writeln!(f, "{}", event.name.escape_debug())?;
                let mut line = |name, value: &str| match value {
                    "" => Ok(()),
                    _ => writeln!(
                        f,
                        "  {name:<20} {}",
                        code_image::escape_controls(value, code_image::Escape::Fixed(' '), &[])
                    ),
                };
                line("leader", if position > 0 { &group.events[0].name } else { "" })?;
                line("cpus", &group.cpus.to_string())?;
                line("cgroup", group.cgroup.as_deref().unwrap_or_default())?;
                line("filter", event.filter.as_deref().unwrap_or_default())?;
                if let Some(filter) = &event.sample_filter {
                    line("sample_filter", &filter.to_string())?;
                }
                line("type", &attr.kind.0.to_string())?;
                line("config", &format!("{:#x}", attr.config))?;
                let by_time = attr.flags.contains(AttrFlags::FREQ);
                let rate = if by_time { "sample_freq" } else { "sample_period" };
                line(rate, &attr.sample_period.to_string())?;
                line("sample_type", &names(attr.sample_type.iter_names()))?;
                line("read_format", &names(attr.read_format.iter_names()))?;
                line("flags", &names(attr.flags.iter_names()).to_lowercase())?;
                line("branch_sample_type", &names(attr.branch_sample_type.iter_names()))?;
                let decimal = [
                    ("precise_ip", i64::from(attr.precise_ip)),
                    ("bp_type", attr.bp_type.into()),
                    ("sample_stack_user", attr.sample_stack_user.into()),
                    ("sample_max_stack", attr.sample_max_stack.into()),
                    ("aux_watermark", attr.aux_watermark.into()),
                    ("clockid", attr.clockid.into()),
                ];
                for (name, value) in decimal.into_iter().filter(|(_, value)| *value != 0) {
                    line(name, &value.to_string())?;
                }
                let hexadecimal = [
                    ("config1", attr.config1),
                    ("config2", attr.config2),
                    ("config3", attr.config3),
                    ("config4", attr.config4),
                    ("sample_regs_user", attr.sample_regs_user),
                    ("sample_regs_intr", attr.sample_regs_intr),
                ];
                for (name, value) in hexadecimal.into_iter().filter(|(_, value)| *value != 0) {
                    line(name, &format!("{value:#x}"))?;
                }
            }
        }
        Ok(())
    }
}

fn names<T>(flags: impl Iterator<Item = (&'static str, T)>) -> String {
    flags.map(|(name, _)| name).collect::<Vec<_>>().join("|")
}
