//! Work that a recording lacks, as the children that did it were there before it began.

use std::time::Duration;

use perfdata_format::{FeatureId, Features};

use super::Finding;

/// A header feature of our own, far from perf's numbers. It is a line of text: the targets, their
/// microseconds, the children and theirs.
const FEATURE: FeatureId = FeatureId(250);

/// Children of the recorded processes that were not followed, and ran for longer than those.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BusyChildren {
    targets: Vec<u32>,
    targets_time: Duration,
    children: Vec<u32>,
    children_time: Duration,
}

impl BusyChildren {
    #[doc(hidden)]
    pub fn new(
        targets: Vec<u32>,
        targets_time: Duration,
        children: Vec<u32>,
        children_time: Duration,
    ) -> Self {
        Self { targets, targets_time, children, children_time }
    }

    #[doc(hidden)]
    pub fn store(&self, features: &mut Features) {
        let text = format!(
            "{} {} {} {}\n",
            list(&self.targets),
            self.targets_time.as_micros(),
            list(&self.children),
            self.children_time.as_micros()
        );
        features.other.insert(FEATURE, text.into_bytes());
    }

    pub(crate) fn stored_in(features: &Features) -> Option<Self> {
        let text = str::from_utf8(features.other.get(&FEATURE)?).ok()?;
        let words: Vec<_> = text.lines().next()?.split(' ').collect();
        let &[targets, targets_time, children, children_time] = words.first_chunk()?;
        let pids = |list: &str| list.split(',').map(|pid| pid.parse().ok()).collect::<Option<_>>();
        let time = |text: &str| text.parse().ok().map(Duration::from_micros);
        Some(Self::new(pids(targets)?, time(targets_time)?, pids(children)?, time(children_time)?))
    }

    /// The fault in words, with its remedy.
    pub fn finding(&self) -> Finding {
        let problem = format!(
            "children that were there before we attached are left out, and ran for {:.2} s against \
             the target's {:.2} s",
            self.children_time.as_secs_f64(),
            self.targets_time.as_secs_f64()
        );
        let remedy = format!("name them too: -p {},{}", list(&self.targets), list(&self.children));
        Finding::new("busy_children", self.children.len() as u64, problem, remedy)
    }
}

fn list(pids: &[u32]) -> String {
    pids.iter().map(u32::to_string).collect::<Vec<_>>().join(",")
}
