//! A sample's `brstack` and `brstacksym`.

use perf_session::Sample;

use super::memo::Memo;
use crate::place::write_symbol;

/// Pushes both keys, each with its list.
pub(super) fn write(sample: &Sample<'_>, memo: &mut Memo<'_>) {
    let Some(branches) = sample.fields.branch_stack else {
        memo.key("brstack").empty_list();
        return memo.key("brstacksym").empty_list();
    };
    let locate = |address| sample.locate(sample.frame_at(address));

    memo.key("brstack").begin();
    for branch in branches.iter() {
        memo.out.begin();
        memo.key("from").int(branch.from);
        memo.key("to").int(branch.to);
        memo.key("mispred").bool(branch.mispredicted);
        memo.key("predicted").bool(branch.predicted);
        memo.key("in_tx").bool(branch.in_transaction);
        memo.key("abort").bool(branch.abort);
        memo.key("cycles").int(branch.cycles);
        for (key, address) in [("from_dsoname", branch.from), ("to_dsoname", branch.to)] {
            memo.named(key, locate(address).map_or(b"[unknown]", |at| at.dso().name()));
        }
        memo.out.end_dict();
    }
    memo.out.end_list();

    memo.key("brstacksym").begin();
    let mut text = Vec::new();
    for branch in branches.iter() {
        memo.out.begin();
        for (key, address) in [("from", branch.from), ("to", branch.to)] {
            text.clear();
            write_symbol(locate(address), address, true, &mut text);
            memo.named(key, &text);
        }
        let letter = |is_set, letter| if is_set { letter } else { "-" };
        memo.key("pred").str(if branch.predicted { "P" } else { letter(branch.mispredicted, "M") });
        memo.key("in_tx").str(letter(branch.in_transaction, "X"));
        memo.key("abort").str(letter(branch.abort, "A"));
        memo.out.end_dict();
    }
    memo.out.end_list();
}
