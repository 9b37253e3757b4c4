//! `--dlfilter`, `--dlarg` and `--list-dlfilters`.

use std::ffi::OsString;
use std::io::{self, Write};

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, value_parser};
use perf_session::{Dlfilter, printable};

/// A static program's `dlopen` needs the very C library that it was built with, and may crash otherwise.
const IS_STATIC: bool = cfg!(target_feature = "crt-static");
const NO_FILTERS: &str = "this static build cannot load native filters. Use perf-cli from its Debian \
                          package or its tarball, or from `cargo install`";

/// The filters with their arguments, which the order of the flags pairs up.
#[derive(Debug)]
pub(crate) struct DlfilterFlags {
    pub(crate) filters: Vec<Dlfilter>,
}

impl Args for DlfilterFlags {
    fn augment_args(command: Command) -> Command {
        let flag = |name| {
            Arg::new(name)
                .long(name)
                .action(ArgAction::Append)
                .value_parser(value_parser!(OsString))
                .help_heading("Filters")
        };
        let filter = flag("dlfilter")
            .value_name("FILE")
            .help("Only the samples that this shared object keeps; may be repeated");
        let argument = flag("dlarg")
            .value_name("ARG")
            .help("An argument for the --dlfilter before it; may be repeated");
        command.arg(filter).arg(argument.allow_hyphen_values(true).requires("dlfilter"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for DlfilterFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let placed = |name| {
            matches
                .indices_of(name)
                .into_iter()
                .flatten()
                .zip(matches.get_many::<OsString>(name).into_iter().flatten())
        };
        let (places, mut filters): (Vec<_>, Vec<_>) =
            placed("dlfilter").map(|(place, file)| (place, Dlfilter::new(file))).unzip();
        if IS_STATIC && !filters.is_empty() {
            return Err(clap::Error::raw(clap::error::ErrorKind::InvalidValue, NO_FILTERS));
        }
        for (place, argument) in placed("dlarg") {
            // perf has one filter, and takes its arguments before it too.
            let owner = places.partition_point(|&filter| filter < place).saturating_sub(1);
            if let Some(filter) = filters.get_mut(owner) {
                filter.arguments.push(argument.clone());
            }
        }
        Ok(Self { filters })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

pub(crate) fn write_list(with_long: bool, mut out: impl Write) -> io::Result<()> {
    if IS_STATIC {
        return Err(io::Error::other(NO_FILTERS));
    }
    writeln!(out, "List of available dlfilters:")?;
    for filter in dlfilter_abi::host::list() {
        let first = format!("  {:36} {}", filter.name, filter.short.as_deref().unwrap_or_default());
        let long = filter.long.as_deref().filter(|_| with_long).unwrap_or_default();
        for line in [first].into_iter().chain(long.lines().map(|line| format!("{:39}{line}", ""))) {
            out.write_all(&[&*printable(line.as_bytes()), b"\n"].concat())?;
        }
    }
    Ok(())
}
