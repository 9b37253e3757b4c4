//! `-e`, `--filter` and `-G`, whose order matters: the last two apply to the events before them.

use clap::{ArgMatches, Args, Command, FromArgMatches};
use event_spec::{Catalogue, Error, EventList};

use crate::vendor_tables;

#[derive(Debug, Args)]
#[command(next_help_heading = "Events")]
struct UnorderedEventFlags {
    /// The events, such as cycles:u, 'sched:*' or '{cycles,instructions}'
    #[arg(short, long)]
    event: Vec<String>,
    /// Keep only those samples of the events before it that match, as in 'fd == 1' or 'ip > 0'
    #[arg(long)]
    filter: Vec<String>,
}

/// The ID of `--exclude-perf`, which a command that has it declares itself.
pub(crate) const EXCLUDE_PERF: &str = "exclude_perf";

#[derive(Debug, Args)]
#[command(next_help_heading = "Events")]
struct CgroupFlag {
    /// Confine the events before it to these cgroups
    #[arg(short = 'G', long, value_name = "NAME,...")]
    cgroup: Vec<String>,
}

type ApplyFlag = fn(&mut EventList, &str) -> Result<(), Error>;

#[derive(Debug)]
struct FlagUse {
    /// Where it is on the command line.
    position: usize,
    apply: ApplyFlag,
    is_event: bool,
    text: String,
}

#[derive(Debug)]
pub(crate) struct EventFlags<const TAKES_CGROUPS: bool = true> {
    /// Each use of the flags, in the order in which they were typed.
    uses: Vec<FlagUse>,
    pub(crate) has_events: bool,
    has_filters: bool,
}

impl<const TAKES_CGROUPS: bool> EventFlags<TAKES_CGROUPS> {
    /// Gives each `-e` another list, or drops it if that is empty.
    pub(crate) fn rewrite_lists(
        &mut self,
        mut rewrite: impl FnMut(&str) -> anyhow::Result<String>,
    ) -> anyhow::Result<()> {
        for flag_use in self.uses.iter_mut().filter(|flag_use| flag_use.is_event) {
            flag_use.text = rewrite(&flag_use.text)?;
        }
        let is_emptied = |flag_use: &FlagUse| flag_use.is_event && flag_use.text.is_empty();
        let is_filtered = |pair: &[FlagUse]| is_emptied(&pair[0]) && !pair[1].is_event;
        anyhow::ensure!(
            !self.uses.windows(2).any(is_filtered),
            "--filter is for tracepoints; to filter a system call, name its own, as in \
             `-e syscalls:sys_enter_read --filter 'fd == 3'`"
        );
        self.uses.retain(|flag_use| !is_emptied(flag_use));
        Ok(())
    }

    /// `default` is the text of the events to take if `-e` was not given.
    pub(crate) fn resolve(&self, default: &str) -> anyhow::Result<EventList> {
        let mut events = EventList::new(Catalogue::of_this_machine());
        if !self.has_events && !default.is_empty() {
            if self.has_filters {
                return Err(Error::FilterWithoutEvent.into());
            }
            events.add_by_default(default)?;
        }
        for FlagUse { apply, text, .. } in &self.uses {
            apply(&mut events, text)
                .map_err(|error| vendor_tables::explain(error, events.catalogue()))?;
        }
        Ok(events)
    }
}

fn exclude_ourselves(events: &mut EventList, _: &str) -> Result<(), Error> {
    if perf_record::NestedNamespace::of("self").is_some() {
        log::warn!(
            "--exclude-perf has no effect inside a PID namespace, as filters go by the host's numbers"
        );
        return Ok(());
    }
    events.exclude_process(std::process::id())
}

impl<const TAKES_CGROUPS: bool> FromArgMatches for EventFlags<TAKES_CGROUPS> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let UnorderedEventFlags { event, filter } = UnorderedEventFlags::from_arg_matches(matches)?;
        let cgroup =
            if TAKES_CGROUPS { CgroupFlag::from_arg_matches(matches)?.cgroup } else { Vec::new() };
        let (has_events, has_filters) = (!event.is_empty(), !filter.is_empty());
        let exclusions = matches.try_get_many::<String>(EXCLUDE_PERF).ok().flatten();
        let flags: [(_, ApplyFlag, _); 4] = [
            (EXCLUDE_PERF, exclude_ourselves, exclusions.into_iter().flatten().cloned().collect()),
            ("event", EventList::add, event),
            ("filter", EventList::filter, filter),
            ("cgroup", EventList::confine_to_cgroups, cgroup),
        ];
        let mut uses = Vec::new();
        for (id, apply, texts) in flags.into_iter().filter(|(.., texts)| !texts.is_empty()) {
            let positions = matches.indices_of(id).into_iter().flatten();
            uses.extend(positions.zip(texts).map(|(position, text)| FlagUse {
                position,
                apply,
                is_event: id == "event",
                text,
            }));
        }
        uses.sort_by_key(|flag_use| flag_use.position);
        Ok(Self { uses, has_events, has_filters })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl<const TAKES_CGROUPS: bool> Args for EventFlags<TAKES_CGROUPS> {
    fn augment_args(command: Command) -> Command {
        let command = UnorderedEventFlags::augment_args(command);
        if TAKES_CGROUPS { CgroupFlag::augment_args(command) } else { command }
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}
