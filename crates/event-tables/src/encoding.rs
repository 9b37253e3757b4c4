//! Turns the fields that Intel's tables and Linux's share into the terms of a PMU.

use serde::Deserialize;

use crate::event::parse_scale;
use crate::{Counters, Event, files};

/// The makers' names for units that Linux calls otherwise. The rest are `uncore_` and their name.
const UNITS: [(&str, &str); 9] = [
    ("cbo", "uncore_cbox"),
    ("sbo", "uncore_sbox"),
    ("qpi ll", "uncore_qpi"),
    ("upi ll", "uncore_upi"),
    ("imph-u", "uncore_arb"),
    ("ncu", "uncore_clock"),
    ("l3pmc", "amd_l3"),
    ("dfpmc", "amd_df"),
    ("umcpmc", "amd_umc"),
];

/// Linux's code for an uncore's fixed and free-running counters.
const UNCORE_FIXED: u64 = 0xff;

/// An entry of a table, as it is written.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Entry {
    pub(crate) event_name: String,
    pub(crate) brief_description: String,
    pub(crate) public_description: String,
    pub(crate) unit: String,
    pub(crate) scale_unit: String,
    pub(crate) event_code: String,
    config_code: String,
    u_mask: String,
    u_mask_ext: String,
    ext_sel: String,
    any_thread: String,
    counter_mask: String,
    edge_detect: String,
    equal: String,
    invert: String,
    port_mask: String,
    #[serde(rename = "FCMask")]
    function_class_mask: String,
    #[serde(rename = "MSRIndex")]
    msr_index: String,
    #[serde(rename = "MSRValue")]
    msr_value: String,
    filter: String,
    #[serde(rename = "FILTER_VALUE")]
    filter_value: String,
    rd_wr_mask: String,
    slice_id: String,
    thread_mask: String,
    en_all_cores: String,
    en_all_slices: String,
    node_type: String,
    sample_after_value: String,
    counter: String,
    counter_type: String,
    deprecated: String,
    // The rest are Linux's alone.
    pub(crate) arch_std_event: String,
    pub(crate) metric_name: String,
    pub(crate) metric_expr: String,
    pub(crate) metric_group: String,
    pub(crate) metric_threshold: String,
}

impl Entry {
    /// There is no event if Linux has no way to count it.
    pub(crate) fn into_event(self, topic: &str) -> Result<Option<Event>, String> {
        let name = self.event_name.trim().to_ascii_lowercase();
        let mut pmu = pmu_of(&self.unit);
        let terms = if self.counter_type.eq_ignore_ascii_case("freerun") {
            let Some((family, umask)) = free_running(&name) else { return Ok(None) };
            pmu = Some(family);
            format!("event={UNCORE_FIXED:#x},umask={umask:#x}")
        } else {
            self.terms(&name).map_err(|problem| format!("{}: {problem}", self.event_name))?
        };
        let scale = match self.scale_unit.as_str() {
            "" => None,
            text => Some(parse_scale(text).ok_or(format!("{name}: '{text}' is no scale"))?),
        };
        Ok(Some(Event {
            name,
            pmu,
            terms,
            period: files::number(&self.sample_after_value).filter(|&period| period > 0),
            scale,
            counters: self.counters(),
            topic: topic.to_owned(),
            is_deprecated: self.deprecated.trim() == "1",
            description: self.brief_description,
            long_description: self.public_description,
        }))
    }

    fn terms(&self, name: &str) -> Result<String, String> {
        // Linux's tables leave out a code that is 0.
        let parts = [&self.event_code, &self.config_code, &self.u_mask, &self.unit, &self.counter];
        if parts.iter().all(|part| part.is_empty()) {
            return Err("it has no code".into());
        }
        let (event, umask) = self.event_and_umask(name)?;
        let mut terms = vec![match self.config_code.as_str() {
            "" => format!("event={event:#x}"),
            config => format!("config={:#x}", value(config)?),
        }];
        let filter = if self.filter == "Filter1" { value(&self.filter_value)? << 32 } else { 0 };
        let optional = [
            ("any", value(&self.any_thread)?),
            ("ch_mask", value(&self.port_mask)?),
            ("cmask", value(&self.counter_mask)?),
            ("edge", value(&self.edge_detect)?),
            ("eq", value(&self.equal)?),
            ("fc_mask", value(&self.function_class_mask)?),
            ("inv", value(&self.invert)?),
            ("umask", umask),
            ("rdwrmask", value(&self.rd_wr_mask)?),
            ("sliceid", value(&self.slice_id)?),
            ("threadmask", value(&self.thread_mask)?),
            ("enallcores", value(&self.en_all_cores)?),
            ("enallslices", value(&self.en_all_slices)?),
            ("type", value(&self.node_type)?),
            ("config1", filter),
            (msr_term(value(&self.msr_index)?), value(&self.msr_value)?),
        ];
        let set = optional.into_iter().filter(|&(_, value)| value != 0);
        terms.extend(set.map(|(term, value)| format!("{term}={value:#x}")));
        // In Linux's tables the filter is terms, and in Intel's the name of a register.
        if self.filter.contains('=') {
            terms.push(self.filter.clone());
        }
        Ok(terms.join(","))
    }

    fn event_and_umask(&self, name: &str) -> Result<(u64, u64), String> {
        let event = value(&self.event_code)? | value(&self.ext_sel)? << 8;
        // Where there are masks of ports and functions, the extension only repeats them.
        let has_masks = value(&self.port_mask)? | value(&self.function_class_mask)? != 0;
        let extension = if has_masks { 0 } else { value(&self.u_mask_ext)? };
        let is_uncore_fixed = self.counter == "FIXED" || self.counter_type == "FIXED";
        // With the general event's code, the kernel may use either kind of counter.
        Ok(match name {
            "inst_retired.any" if event == 0 => (0xc0, 0),
            "cpu_clk_unhalted.thread" | "cpu_clk_unhalted.thread_any" | "cpu_clk_unhalted.core"
                if event == 0 =>
            {
                (0x3c, 0)
            }
            "cpu_clk_unhalted.ref" if event == 0 => (0, 3),
            _ if is_uncore_fixed => (UNCORE_FIXED, 0),
            _ => (event, extension << 8 | value(&self.u_mask)?),
        })
    }

    fn counters(&self) -> Counters {
        if self.counter.to_ascii_lowercase().starts_with("fixed") {
            return Counters::Fixed;
        }
        let bit = |text: &str| 1_u64.checked_shl(text.trim().parse().ok()?);
        let mask = self.counter.split(',').try_fold(0, |mask, text| Some(mask | bit(text)?));
        mask.map_or(Counters::Any, Counters::General)
    }
}

/// Of several values, as for the two registers of off-core events, the kernel wants the first.
fn value(text: &str) -> Result<u64, String> {
    match text.split(',').next().unwrap_or(text).trim() {
        "" | "null" | "na" => Ok(0),
        first => files::number(first).ok_or_else(|| format!("'{text}' is not a number")),
    }
}

fn msr_term(index: u64) -> &'static str {
    match index {
        0x1a6 | 0x1a7 => "offcore_rsp",
        0x3f6 => "ldlat",
        0x3f7 => "frontend",
        _ => "config1",
    }
}

pub(crate) fn pmu_of(unit: &str) -> Option<String> {
    let unit = unit.trim().to_ascii_lowercase();
    if let Some((_, pmu)) = UNITS.iter().find(|(name, _)| *name == unit) {
        return Some((*pmu).to_owned());
    }
    match unit.as_str() {
        "" | "cpu" | "default_core" => None,
        _ if unit.starts_with("cpu_") || unit.starts_with("uncore_") => Some(unit),
        _ => Some(format!("uncore_{unit}")),
    }
}

/// Linux numbers free-running counters by kind and index, which Intel gives only in their names.
fn free_running(name: &str) -> Option<(String, u64)> {
    let name = name.strip_prefix("unc_")?.strip_suffix("_freerun")?;
    let (unit, counter) = name.split_once('_')?;
    let part = |prefix| counter.strip_prefix(prefix)?.parse::<u8>().ok().map(u64::from);
    let umask = match counter {
        "clockticks" | "total_reqcount" => 0x10,
        "rdcas_count" => 0x20,
        "wrcas_count" => 0x30,
        _ => (part("bandwidth_in.part").map(|part| 0x20 + part))
            .or_else(|| Some(0x30 + part("bandwidth_out.part")?))?,
    };
    let pmu = match unit {
        "iio" => "uncore_iio_free_running".to_owned(),
        "m" => "uncore_imc_free_running".to_owned(),
        _ => format!("uncore_imc_free_running_{}", unit.strip_prefix("mc")?),
    };
    Some((pmu, umask))
}
