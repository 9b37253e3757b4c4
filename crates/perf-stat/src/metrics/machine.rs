//! What formulas may ask about the running machine, as one kind of its cores sees it.

use std::cell::OnceCell;

use event_spec::{Core, Error, Event, EventList};
use event_tables::Machine;
use perf_events::{CpuList, KernelFiles, Processor, Topology};

pub(super) struct CoreView<'a> {
    events: &'a EventList,
    core: &'a Core,
    is_for_cpus: bool,
    files: KernelFiles,
    /// Few formulas ask, and it takes several files for each CPU.
    topology: OnceCell<Topology>,
}

impl<'a> CoreView<'a> {
    pub(super) fn new(events: &'a EventList, core: &'a Core, is_for_cpus: bool) -> Self {
        let (files, topology) = (KernelFiles::of_this_machine(), OnceCell::new());
        Self { events, core, is_for_cpus, files, topology }
    }

    /// Its PMU, if the machine has others.
    pub(super) fn hybrid_pmu(&self) -> Option<&'a str> {
        let pmu = self.core.pmu.as_ref().filter(|_| self.events.catalogue().is_hybrid())?;
        Some(&pmu.name)
    }

    /// What a formula's name stands for, without the other kinds of core.
    pub(super) fn look_up(&self, name: &str) -> Result<Vec<Event>, Error> {
        let mut events = self.events.look_up(name)?;
        let is_of_core = |event: &Event| event.pmu().is_some_and(|pmu| pmu.is_core);
        if let Some(own) = self.hybrid_pmu() {
            events.retain(|event| {
                !is_of_core(event) || event.pmu().is_some_and(|pmu| pmu.name == own)
            });
        }
        for event in events.iter_mut().filter(|event| is_of_core(event)) {
            event.origin.text.clone_from(&event.name);
        }
        Ok(events)
    }

    /// How to write an event of this core's after `-e`, if it has one of that name or those terms.
    pub(super) fn spell(&self, event: &str) -> Option<String> {
        let pmu = self.core.pmu.as_ref()?;
        let text = if event.contains('=') || self.hybrid_pmu().is_some() {
            format!("{}/{event}/P", pmu.name)
        } else {
            format!("{event}:P")
        };
        self.events.look_up(&text).is_ok().then_some(text)
    }

    pub(super) fn has_watchdog(&self) -> bool {
        self.files.read("/proc/sys/kernel/nmi_watchdog").is_some_and(|setting| setting != "0")
    }

    fn cpus(&self, which: &str) -> Option<CpuList> {
        self.files.read(&format!("/sys/devices/system/cpu/{which}"))?.parse().ok()
    }

    fn topology(&self) -> &Topology {
        let read = || Topology::read(&self.files, &self.cpus("online").unwrap_or_default());
        self.topology.get_or_init(read)
    }
}

impl Machine for CoreView<'_> {
    fn constant(&self, name: &str) -> Option<f64> {
        let cores = || self.topology().count(|cpu| (cpu.socket, cpu.die, cpu.core));
        let count = match name {
            "target_cpu" => self.is_for_cpus.into(),
            "smt_on" => (cores() < self.topology().cpus.len()).into(),
            "core_wide" => (self.is_for_cpus || cores() == self.topology().cpus.len()).into(),
            "num_cpus" => self.cpus("present")?.iter().len(),
            "num_cpus_online" => self.topology().cpus.len(),
            "num_cores" => cores(),
            "num_dies" => self.topology().count(|cpu| (cpu.socket, cpu.die)),
            "num_packages" => self.topology().count(|cpu| cpu.socket),
            "has_pmem" => self.files.path("/sys/firmware/acpi/tables/NFIT").exists().into(),
            "system_tsc_freq" => return Processor::read(&self.files).tsc_frequency(),
            "slots" => self.core.slots().filter(|&slots| slots > 0)? as usize,
            _ => return None,
        };
        Some(count as f64)
    }

    fn sources(&self, event: &str) -> usize {
        self.look_up(event).map_or(0, |events| events.len())
    }

    fn is_cpu(&self, pattern: &str) -> bool {
        self.core.cpu.as_ref().is_some_and(|cpu| cpu.matches(pattern))
    }
}
