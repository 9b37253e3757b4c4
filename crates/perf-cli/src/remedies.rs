//! The words for an error, with the flags that mend it. Libraries know no flag's name.

use std::error::Error as StdError;

use event_spec::SampleField;
use perf_record::{Error, InvalidOption, OffCpuObstacle};
use perf_stat::LatencyError;

/// What to do about an eBPF object whose `buildid` section names another kernel.
pub(crate) const FOR_ANOTHER_KERNEL: &str =
    "build it again for this kernel, or add --ignore-bpf-buildid";

/// The whole message, causes included, if the error is one that a flag mends.
pub(crate) fn words_for(error: &(dyn StdError + 'static)) -> Option<String> {
    match error.downcast_ref() {
        Some(LatencyError::Plan(error)) => with_remedy(error),
        _ => with_remedy(error.downcast_ref()?),
    }
}

fn with_remedy(error: &Error) -> Option<String> {
    use event_targets::InvalidOption::{CgroupWithoutSystem, NoEventOnCpus};
    Some(match error {
        Error::Invalid(invalid) => for_option(invalid)?,
        Error::Target(CgroupWithoutSystem) => format!("{error}; add -a, without -p or -t"),
        Error::Target(NoEventOnCpus { .. }) => format!("{error}; choose others with -C"),
        Error::CpusForbidden { .. } => format!(
            "{error}; name a program (`perf-cli record -- PROGRAM`) or one of your processes \
             (`-p PID`), or use sudo"
        ),
        Error::Object(bpf_loader::Error::BuildIdMismatch { .. }) => {
            format!("{error}; {FOR_ANOTHER_KERNEL}")
        }
        Error::Object(bpf_loader::Error::UnsizedMap { .. }) => {
            format!(
                "{error}; declare it in the source, or use `perf-cli bpf run`, which can set it"
            )
        }
        Error::ControlPipe { path, source, .. } => {
            format!("cannot use {} for --control: {source}", path.display())
        }
        Error::Buffer { .. } => format!(
            "{error}; ask for fewer with -m, or raise `ulimit -l` or kernel.perf_event_mlock_kb"
        ),
        Error::DestinationInUse { .. } => format!("{error}; choose another name with -o"),
        Error::Write { source, .. } => {
            let invalid = source.get_ref().and_then(|inner| inner.downcast_ref());
            let cause = invalid.and_then(for_option).unwrap_or_else(|| source.to_string());
            format!("{error} (-o chooses another place): {cause}")
        }
        Error::DiskFull { .. } => format!(
            "{error}. What was written is kept: perf-cli reads it, and `perf-cli repair` makes a \
             copy that perf reads. To record for longer, free some space, compress with -z, or \
             choose another place with -o"
        ),
        _ => return None,
    })
}

fn for_option(invalid: &InvalidOption) -> Option<String> {
    let adding = |remedy: &str| format!("{invalid}; {remedy}");
    Some(match invalid {
        InvalidOption::BranchStackTaken => adding("leave out -b and -j"),
        InvalidOption::BufferTooLarge => adding("ask for less with -m"),
        InvalidOption::BufferTooSmall { .. } => adding("ask for more with -m"),
        InvalidOption::PerThreadWithCpus => {
            "--per-thread follows threads on any CPU; leave it out to record whole CPUs".into()
        }
        InvalidOption::PerThreadWithCpuTerm => {
            "--per-thread follows threads on any CPU; leave out it or the term cpu=".into()
        }
        InvalidOption::PerThreadWithChildren => {
            "--per-thread cannot follow children; leave out it or --inherit".into()
        }
        InvalidOption::PerThreadWithObjects => adding("leave out --per-thread"),
        InvalidOption::OverwriteBySize => {
            "with --overwrite no file grows; switch by signal or by time, and set the size with -m"
                .into()
        }
        InvalidOption::OnlyOneFile => adding("add --switch-output"),
        InvalidOption::SeriesWithoutFiles => "it is a pipe or a device, and --switch-output, \
                                              --overwrite and --timestamp-filename need files"
            .into(),
        InvalidOption::NoSampleFilters => adding("leave out --filter"),
        InvalidOption::FilterFieldMissing { field, .. } => adding(way_to_sample(*field)),
        InvalidOption::OffCpu(OffCpuObstacle::SomeCpus) => adding("leave out -C and --per-thread"),
        InvalidOption::OffCpu(OffCpuObstacle::Pauses) => {
            adding("leave out --control and ranges of -D")
        }
        InvalidOption::OffCpu(OffCpuObstacle::NoTimes) => adding("leave out -n and time=0"),
        _ => return None,
    })
}

fn way_to_sample(field: SampleField) -> &'static str {
    match field {
        SampleField::Id => "add --sample-identifier",
        SampleField::Cpu => "add --sample-cpu",
        SampleField::Time => "leave out time=0",
        SampleField::Addr | SampleField::DataSource => "add -d",
        SampleField::Period => "add -P",
        SampleField::Transaction => "add --transaction",
        SampleField::Weight | SampleField::WeightParts => "add -W",
        SampleField::PhysAddr => "add --phys-data",
        SampleField::CodePageSize => "add --code-page-size",
        SampleField::DataPageSize => "add --data-page-size",
        SampleField::Cgroup => "add --all-cgroups",
        _ => "leave it out",
    }
}
