//! The descriptions of the tracepoints, as tracefs would give them.

use tracepoint_format::TracingDataBuilder;

#[derive(Clone, Copy)]
pub(super) enum Tracepoint {
    Switch,
    Waking,
    Migration,
    Runtime,
}

const COMMON: [(&str, usize); 4] = [
    ("unsigned short common_type", 2),
    ("unsigned char common_flags", 1),
    ("unsigned char common_preempt_count", 1),
    ("int common_pid", 4),
];
const TASK: [(&str, usize); 3] = [("char comm[16]", 16), ("int pid", 4), ("int prio", 4)];
const SWITCH: [(&str, usize); 7] = [
    ("char prev_comm[16]", 16),
    ("int prev_pid", 4),
    ("int prev_prio", 4),
    ("long prev_state", 8),
    ("char next_comm[16]", 16),
    ("int next_pid", 4),
    ("int next_prio", 4),
];

const SWITCH_TEXT: &str = r#""prev_pid=%d prev_state=%s ==> next_pid=%d", REC->prev_pid, REC->prev_state & 0xff ? __print_flags(REC->prev_state & 0xff, "|", { 0x01, "S" }, { 0x02, "D" }) : "R", REC->next_pid"#;
const TASK_TEXT: &str = r#""comm=%s pid=%d", REC->comm, REC->pid"#;

/// perf learns the size of a `long` from `commit`.
const HEADER_PAGE: &str = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n\
    \tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n\
    \tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n\
    \tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

impl Tracepoint {
    pub(super) const ALL: [Self; 4] = [Self::Switch, Self::Waking, Self::Migration, Self::Runtime];

    pub(super) fn id(self) -> u64 {
        300 + self as u64
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Switch => "sched_switch",
            Self::Waking => "sched_waking",
            Self::Migration => "sched_migrate_task",
            Self::Runtime => "sched_stat_runtime",
        }
    }

    fn format(self) -> String {
        let (first, more, text): (&[_], &[_], _) = match self {
            Self::Switch => (&SWITCH, &[], SWITCH_TEXT),
            Self::Waking => (&TASK, &[("int target_cpu", 4)], TASK_TEXT),
            Self::Migration => (&TASK, &[("int orig_cpu", 4), ("int dest_cpu", 4)], TASK_TEXT),
            Self::Runtime => (&TASK, &[("u64 runtime", 8)], TASK_TEXT),
        };
        let mut offset = 0;
        let mut line = |&(declaration, size): &(&str, usize)| {
            let signed = u8::from(!declaration.starts_with('u'));
            let line = format!(
                "\tfield:{declaration};\toffset:{offset};\tsize:{size};\tsigned:{signed};\n"
            );
            offset += size;
            line
        };
        let common: String = COMMON.iter().map(&mut line).collect();
        let own: String = first.iter().chain(more).map(line).collect();
        let (name, id) = (self.name(), self.id());
        format!("name: {name}\nID: {id}\nformat:\n{common}\n{own}\nprint fmt: {text}\n")
    }
}

pub(super) fn tracing_data() -> Vec<u8> {
    let mut builder = TracingDataBuilder::new(4096);
    builder.header_page(HEADER_PAGE.as_bytes());
    for tracepoint in Tracepoint::ALL {
        builder.add_format("sched", tracepoint.format().as_bytes());
    }
    builder.build()
}
