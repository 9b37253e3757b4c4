//! The terms of `intel_pt//`: which are on unless they are written, and which this processor takes.

use perf_events::Pmu;
use perfdata_format::Attr;

use crate::Error;

/// Each term that a processor may lack, with the capability that says whether it has it.
const OPTIONAL_TERMS: [(&str, &str); 10] = [
    ("cyc", "psb_cyc"),
    ("cyc_thresh", "psb_cyc"),
    ("psb_period", "psb_cyc"),
    ("mtc", "mtc"),
    ("mtc_period", "mtc"),
    ("ptw", "ptwrite"),
    ("fup_on_ptw", "ptwrite"),
    ("pwr_evt", "power_event_trace"),
    ("event", "event_trace"),
    ("notnt", "tnt_disable"),
];
/// Each term that takes only some values, with the capability that has a bit for each.
const LIMITED_TERMS: [(&str, &str); 3] = [
    ("psb_period", "psb_periods"),
    ("mtc_period", "mtc_periods"),
    ("cyc_thresh", "cycle_thresholds"),
];
/// A synchronisation point in every 16 KB, and a timestamp in every eight ticks of the crystal.
const USUAL_PERIOD: u64 = 3;

pub(crate) fn set_defaults(pmu: &Pmu, attr: &mut Attr) {
    let mut set = |term, value| pmu.term(term).iter().for_each(|format| format.store(attr, value));
    let usual = |capability| {
        let values = valid_values(pmu, capability).into_iter();
        values.filter(|&value| value <= USUAL_PERIOD).max().unwrap_or(0)
    };
    for term in ["tsc", "pt", "branch"] {
        set(term, 1);
    }
    // Without MTC packets only the synchronisation points have times, so they stay frequent.
    if capability(pmu, "mtc") != 0 {
        set("mtc", 1);
        set("mtc_period", usual("mtc_periods"));
        if capability(pmu, "psb_cyc") != 0 {
            set("psb_period", usual("psb_periods"));
        }
    }
}

/// The kernel would refuse these too, but not say why. `text` is the event as it was written.
pub(crate) fn check(pmu: &Pmu, attr: &Attr, text: &str) -> Result<(), Error> {
    let value_of = |term| pmu.term(term).map_or(0, |format| format.load(attr));
    for (term, needed) in OPTIONAL_TERMS {
        if value_of(term) != 0 && capability(pmu, needed) == 0 {
            return Err(Error::syntax(text, format!("this processor lacks the term '{term}'")));
        }
    }
    for (term, limits) in LIMITED_TERMS {
        let valid = valid_values(pmu, limits);
        if value_of(term) != 0 && !valid.contains(&value_of(term)) {
            let list = Vec::from_iter(valid.iter().map(u64::to_string)).join(", ");
            let problem = format!("on this processor the term '{term}' needs one of {list}");
            return Err(Error::syntax(text, problem));
        }
    }
    Ok(())
}

fn valid_values(pmu: &Pmu, name: &str) -> Vec<u64> {
    let bits = capability(pmu, name);
    (0..64).filter(|&value| value == 0 || bits >> value & 1 == 1).collect()
}

fn capability(pmu: &Pmu, name: &str) -> u64 {
    pmu.capability(name).and_then(|text| u64::from_str_radix(&text, 16).ok()).unwrap_or(0)
}
