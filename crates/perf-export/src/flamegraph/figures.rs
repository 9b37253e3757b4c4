//! Each function's self and total weight, as `report` has them. They are exact whatever is folded.

use perf_session::Weight;

use super::stacks::Stacks;
use crate::frame_kind::FrameKind;

/// Of one event.
pub(super) struct Figures {
    pub(super) side: usize,
    pub(super) event: usize,
    pub(super) all: Weight,
    /// By label.
    pub(super) own: Vec<u64>,
    pub(super) total: Vec<u64>,
}

impl Figures {
    /// Those of each event that is shown.
    pub(super) fn of_all(stacks: &Stacks<'_>) -> Vec<Self> {
        let sides = stacks.sides.iter().enumerate();
        let events = sides.flat_map(|(side, it)| it.events.iter().map(move |&event| (side, event)));
        events.map(|(side, event)| Self::of(stacks, side, event)).collect()
    }

    /// The self weight of all frames of this kind.
    pub(super) fn weight_of(&self, stacks: &Stacks<'_>, kind: FrameKind) -> u64 {
        let own = stacks.labels.iter().zip(&self.own).filter(|(label, _)| label.kind == kind);
        own.map(|(_, &weight)| weight).fold(0, u64::saturating_add)
    }

    fn of(stacks: &Stacks<'_>, side: usize, event: usize) -> Self {
        let none = vec![0; stacks.labels.len()];
        let mut figures =
            Self { side, event, all: Weight::default(), own: none.clone(), total: none };
        // A function that is in a stack twice counts once.
        let mut latest_stacks = vec![usize::MAX; stacks.labels.len()];
        for (position, stack) in stacks.all.iter().enumerate().filter(|it| it.1.is_of(side, event))
        {
            let add = |sum: &mut u64| *sum = sum.saturating_add(stack.entry.weight.period);
            figures.all += stack.entry.weight;
            add(&mut figures.own[stacks.sides[side].label_of(stack.entry.sampled) as usize]);
            for label in (0..).map_while(|depth| stacks.label_at(stack, depth)) {
                if std::mem::replace(&mut latest_stacks[label as usize], position) != position {
                    add(&mut figures.total[label as usize]);
                }
            }
        }
        figures
    }
}
