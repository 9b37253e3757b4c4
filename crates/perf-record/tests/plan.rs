//! Plans for made-up machines. The expected attributes are those that perf 7.3 opens.

use std::fs;

use event_spec::{Catalogue, EventList, Rate};
use perf_events::{Host, KernelFeatures};
use perf_record::{Error, Options, Plan, Target};
use perfdata_format::{Attr, AttrFlags, BranchSampleType, ReadFormat, SampleType};
use tracefs::Tracefs;

fn host() -> Host {
    let mut host = Host::default();
    host.online_cpus = "0-7".parse().unwrap();
    (host.page_size, host.max_sample_rate, host.max_stack) = (4096, 10_000, 127);
    host.features = KernelFeatures::ALL;
    host
}

/// The machine is a hybrid, with one tracepoint.
fn plan_on(host: Host, events: &str, set: impl FnOnce(&mut Options)) -> Result<Plan, Error> {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("bus/event_source/devices/cpu_core/type", "4"),
        ("bus/event_source/devices/cpu_core/cpus", "0-3"),
        ("bus/event_source/devices/cpu_atom/type", "8"),
        ("bus/event_source/devices/cpu_atom/cpus", "4-7"),
        ("events/sched/switch/id", "7"),
    ] {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut list = EventList::new(Catalogue::new(root.path(), Tracefs::at(root.path())));
    if !events.is_empty() {
        list.add(events).unwrap();
    }
    let mut options = Options::default();
    set(&mut options);
    Plan::new(list, options, host)
}

fn attrs(events: &str, set: impl FnOnce(&mut Options)) -> Vec<Attr> {
    plan_on(host(), events, set).unwrap().events().map(|event| event.attr.clone()).collect()
}

#[test]
fn a_hybrid_machine_samples_both_kinds_of_core_and_tracks_on_all() {
    let plan = plan_on(host(), "", |_| ()).unwrap();
    let tracks = |attr: &Attr| attr.flags.contains(AttrFlags::MMAP2 | AttrFlags::ENABLE_ON_EXEC);
    let events: Vec<_> =
        plan.events().map(|event| (event.name.as_str(), tracks(&event.attr))).collect();
    let expected = [("cpu_atom/cycles/P", false), ("cpu_core/cycles/P", false), ("dummy:u", true)];
    assert_eq!(events, expected);
    let text = plan.to_string();
    let cpus: Vec<_> =
        text.lines().filter_map(|line| line.strip_prefix("  cpus")).map(str::trim).collect();
    assert_eq!(cpus, ["4-7", "0-3", "0-7"]);
}

#[test]
fn chosen_cpus_can_leave_out_a_kind_of_core() {
    let on_two = |options: &mut Options| {
        (options.target, options.cpus) = (Target::System, Some("1-2".parse().unwrap()));
    };
    let plan = plan_on(host(), "cycles", on_two).unwrap();
    assert_eq!(
        plan.events().map(|event| &event.name).collect::<Vec<_>>(),
        ["cpu_core/cycles/", "dummy:u"]
    );
    let error = plan_on(host(), "cpu_atom/cycles/", on_two).unwrap_err();
    assert!(error.to_string().contains("none of the CPUs 1-2"), "{error}");
}

#[test]
fn a_term_beats_a_flag_which_beats_the_default() {
    let rates = |rate| -> Vec<_> {
        let attrs = attrs("cs,sched:switch,cs/period=9/", |options| options.rate = rate);
        attrs
            .iter()
            .map(|attr| (attr.sample_period, attr.flags.contains(AttrFlags::FREQ)))
            .collect()
    };
    assert_eq!(rates(None), [(4000, true), (1, false), (9, false)]);
    assert_eq!(rates(Some(Rate::Period(3))), [(3, false), (3, false), (9, false)]);
    assert_eq!(rates(Some(Rate::Frequency(99_999))), [(10_000, true), (10_000, true), (9, false)]);
}

#[test]
fn branch_stacks_come_from_a_filter_or_from_lbr_but_not_both() {
    let filtered = &attrs("cpu_core/r3c/", |options| options.branches = BranchSampleType::COND)[0];
    assert!(filtered.sample_type.contains(SampleType::BRANCH_STACK));
    assert_eq!(filtered.branch_sample_type, BranchSampleType::COND);

    let lbr = "cpu_core/r3c,call-graph=lbr/";
    let calls = &attrs(lbr, |_| ())[0];
    assert!(calls.sample_type.contains(SampleType::BRANCH_STACK | SampleType::CALLCHAIN));
    assert!(calls.branch_sample_type.contains(BranchSampleType::CALL_STACK));
    assert!(plan_on(host(), lbr, |options| options.branches = BranchSampleType::ANY).is_err());
}

#[test]
fn an_old_kernel_is_asked_for_nothing_that_it_lacks() {
    let mut old = host();
    old.features = KernelFeatures::default();
    let plan = plan_on(old, "cs:S", |options| options.sample_fields = SampleType::WEIGHT).unwrap();
    let attr = &plan.events().next().unwrap().attr;
    let new =
        AttrFlags::BUILD_ID | AttrFlags::KSYMBOL | AttrFlags::BPF_EVENT | AttrFlags::USE_CLOCKID;
    assert_eq!(attr.flags & (new | AttrFlags::INHERIT), AttrFlags::empty());
    assert_eq!(attr.read_format, ReadFormat::ID);
    assert!(attr.sample_type.contains(SampleType::WEIGHT));
}

#[test]
fn buffers_are_large_only_where_that_is_needed_and_allowed() {
    for (events, unlimited, pages) in
        [("cs", true, 128), ("sched:*", false, 128), ("sched:*", true, 4096)]
    {
        let mut host = host();
        host.unlimited_buffers = unlimited;
        let text = plan_on(host, events, |_| ()).unwrap().to_string();
        assert!(text.contains(&format!("buffers: {pages} pages")), "{text}");
    }
}
