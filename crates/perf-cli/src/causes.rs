//! An error and its causes as one line, and as an exit status.

use std::process::ExitCode;

use code_image::{Escape, escape_controls};
use perf_report::Unanswerable;

use crate::remedies;

/// Each cause after a colon, down to an error whose message has its own cause in it. Those that end
/// with a remedy do, and the cause is not told twice.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    let mut messages: Vec<String> = Vec::new();
    for cause in error.chain() {
        if let Some(words) = remedies::words_for(cause) {
            messages.push(words);
            break;
        }
        let cause = cause.to_string();
        if messages.last().is_some_and(|outer| tells(outer, &cause)) {
            break;
        }
        messages.push(cause);
    }
    messages.join(": ")
}

/// Scripts go on after perf's `report` finds no branches or accesses, since it exits with 0 then.
pub(crate) fn exit_status(error: &anyhow::Error) -> ExitCode {
    const BAD_USAGE: u8 = 2;
    match error.chain().find_map(|cause| cause.downcast_ref()) {
        Some(Unanswerable::NoBranches | Unanswerable::NoAccesses) => ExitCode::SUCCESS,
        Some(Unanswerable::NoLatency) => ExitCode::from(u8::MAX),
        Some(_) => ExitCode::from(BAD_USAGE),
        None => ExitCode::FAILURE,
    }
}

fn tells(message: &str, cause: &str) -> bool {
    // The message may have blanked the cause's control characters.
    let blanked = |text| escape_controls(text, Escape::Fixed(' '), &[]);
    blanked(message).contains(&format!(": {}", blanked(cause)))
}

#[cfg(test)]
mod tests {
    use std::io;

    use super::describe;

    #[test]
    fn each_cause_is_told_once() {
        let cause = || io::Error::other("no room");
        let silent = tracefs::Error::Read { path: "a".into(), source: cause() };
        let telling = bpf_loader::Error::Read { path: "a".into(), cause: cause() };
        for error in [anyhow::Error::from(silent), telling.into()] {
            assert_eq!(error.chain().count(), 2);
            assert_eq!(describe(&error.context("outer")), "outer: cannot read a: no room");
        }
    }

    #[test]
    fn a_cause_that_was_told_with_blanks_is_not_told_again() {
        let error = bpf_loader::Error::Attach { program: "p".into(), cause: "a\nb".into() };
        assert_eq!(describe(&error.into()), "cannot attach the program \"p\": a b");
    }
}
