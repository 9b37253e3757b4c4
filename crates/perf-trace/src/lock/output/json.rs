//! Contention as one JSON object.

use std::io::{self, Write};

use serde_json::{Value, json};

use crate::lock::contention::{Row, Subject};
use crate::lock::stacks::StackTimes;
use crate::lock::{Contention, Figure, LockScope};

const FIGURES: [(&str, Figure); 5] = [
    ("contended", Figure::Contended),
    ("total_wait_ns", Figure::Total),
    ("max_wait_ns", Figure::Longest),
    ("min_wait_ns", Figure::Shortest),
    ("avg_wait_ns", Figure::Mean),
];

impl Contention {
    /// Writes one object, which `docs/lock.md` describes.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        let rows = self.rows.iter().chain(&self.unfinished_rows).map(|row| self.row_object(row));
        let left_out = self.left_out.iter().map(|left_out| {
            json!({
                "type": left_out.wait_type,
                "idle": left_out.is_idle,
                "waits": left_out.waits.count,
                "wait_ns": left_out.waits.total,
            })
        });
        let all = json!({
            "rows": Vec::from_iter(rows),
            "left_out": Vec::from_iter(left_out),
            "ends_without_beginning": self.unpaired.ends_without_beginning,
            "beginnings_without_end": self.unpaired.beginnings_without_end,
            "lost_events": self.unpaired.lost,
            "discarded_events": self.unpaired.discarded,
        });
        writeln!(out, "{all:#}")?;
        out.flush()
    }

    fn row_object(&self, Row { subject, tally }: &Row) -> Value {
        let mut object = subject_object(subject);
        for (key, figure) in FIGURES {
            object[key] = tally.finished.figure(figure).into();
        }
        object["unfinished"] = tally.unfinished.count.into();
        object["unfinished_wait_ns"] = tally.unfinished.total.into();
        object["waiters"] = self.stack_objects(&tally.waiters);
        if self.scope == LockScope::User {
            object["releasers"] = self.stack_objects(&tally.releasers);
            object["unreleased_wait_ns"] = tally.unreleased().into();
        }
        object
    }

    fn stack_objects(&self, stacks: &StackTimes) -> Value {
        let objects = stacks.ranked(&self.depths).into_iter().map(|(frames, share)| {
            json!({
                "waits": share.waits,
                "wait_ns": share.time,
                "comms": share.thread_names(),
                "stack": Vec::from_iter(frames.iter().map(|frame| &frame.name)),
                "lines": Vec::from_iter(frames.iter().map(|frame| &frame.line)),
            })
        });
        objects.collect()
    }
}

fn subject_object(subject: &Subject) -> Value {
    // JavaScript's numbers cannot hold an address.
    let text = |address: u64| format!("{address:#x}");
    match subject {
        Subject::Caller { lock_type, caller } => json!({ "type": lock_type, "caller": caller }),
        Subject::Thread { tid, pid, comm } => json!({ "pid": pid, "tid": tid, "comm": comm }),
        Subject::KernelLock { lock_type, address, name } => {
            json!({ "type": lock_type, "name": name, "address": text(*address) })
        }
        Subject::UserLock(lock) => json!({
            "type": lock.lock_type,
            "name": lock.variable,
            "caller": lock.caller,
            "address": lock.address.map(text),
            "memory": lock.memory,
            "pid": lock.pid,
            "shared": lock.is_shared,
        }),
    }
}
