//! Which model of processor the machine has.

use std::env;
use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::KernelFiles;

/// What /proc/cpuinfo says of the first CPU.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Processor {
    files: KernelFiles,
    paragraph: Vec<String>,
}

#[doc(hidden)]
impl Processor {
    pub fn read(files: &KernelFiles) -> Self {
        let file = File::open(files.path("/proc/cpuinfo")).map(BufReader::new);
        let lines = file.into_iter().flat_map(BufRead::lines).map_while(Result::ok);
        // The kernel takes its time over each further paragraph.
        let paragraph = lines.take_while(|line| !line.is_empty()).collect();
        Self { files: files.clone(), paragraph }
    }

    pub fn description(&self) -> Option<&str> {
        self.field("model name")
    }

    /// The model as a recording's header has it: `GenuineIntel,6,143,4`, or Arm's MIDR.
    pub fn recorded_id(&self) -> Option<String> {
        self.x86_fields().map(|fields| fields.join(",")).or_else(|| self.midr(0))
    }

    /// The model of a CPU as tables of events name it: `GenuineIntel-6-8F-4`, or Arm's MIDR. As in
    /// perf, `PERF_CPUID` overrides it.
    pub fn table_id(&self, cpu: u32) -> Option<String> {
        let chosen = env::var("PERF_CPUID").ok().filter(|id| !id.trim().is_empty());
        let of_x86 = || {
            let [vendor, family, model, stepping] = self.x86_fields()?;
            let (model, stepping) = (model.parse::<u32>().ok()?, stepping.parse::<u32>().ok()?);
            Some(format!("{vendor}-{family}-{model:X}-{stepping:X}"))
        };
        chosen.or_else(|| self.midr(cpu)).or_else(of_x86)
    }

    /// The ticks of x86's time-stamp counter in a second. Linux derives its BogoMIPS from those.
    pub fn tsc_frequency(&self) -> Option<f64> {
        self.x86_fields()?;
        Some(self.field("bogomips")?.parse::<f64>().ok()? / 2.0 * 1e6)
    }

    fn midr(&self, cpu: u32) -> Option<String> {
        self.files.of_cpu(cpu, "regs/identification/midr_el1")
    }

    fn x86_fields(&self) -> Option<[&str; 4]> {
        let [vendor, family, model, stepping] =
            ["vendor_id", "cpu family", "model", "stepping"].map(|name| self.field(name));
        Some([vendor?, family?, model?, stepping?])
    }

    fn field(&self, wanted: &str) -> Option<&str> {
        let mut fields = self.paragraph.iter().filter_map(|line| line.split_once(':'));
        fields.find(|(name, _)| name.trim() == wanted).map(|(_, value)| value.trim())
    }
}
