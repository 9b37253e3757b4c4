//! What a worker makes ready for the filters, so that their one thread has little else to do.

use dlfilter_abi::host;

use super::answers::describe;
use crate::selection::Filter;
use crate::{Criterion, Sample};

/// `PERF_RECORD_MISC_EXACT_IP`.
const MISC_EXACT_IP: u16 = 1 << 14;
/// "Not available" in each part of a `perf_mem_data_src`.
const NO_DATA_SOURCE: u64 = 0x1e_0508_0021;

#[derive(Default)]
pub(crate) struct PreparedSamples {
    pub(super) samples: host::Batch,
    /// For each item of the batch, if it is a whole sample.
    pub(super) verdicts: Vec<Option<BuiltInVerdict>>,
    /// The latest sample's arrays, aligned and in this machine's byte order.
    callchain: Vec<u64>,
    branches: Vec<[u64; 3]>,
}

/// What the built-in filters make of a sample.
#[derive(Clone, Copy)]
pub(super) struct BuiltInVerdict {
    pub(super) is_covered: bool,
    pub(super) is_selected: bool,
}

impl PreparedSamples {
    #[inline]
    pub(crate) fn push(&mut self, sample: &Sample<'_>, built_in: &Filter) {
        let recorded = sample.fields;
        let is_covered = built_in.covers(recorded.time, recorded.cpu);
        let objection = built_in.objection(sample);
        let is_selected = objection.is_none();
        if is_covered {
            built_in.note_reached(objection.unwrap_or(Criterion::Dlfilters));
        }
        self.verdicts.push(Some(BuiltInVerdict { is_covered, is_selected }));

        let mut ip = describe(sample, sample.ip());
        (ip.comm, ip.filtered) = (Some(sample.comm()), !is_selected);

        let (mut fields, weight) = (host::Sample::default(), recorded.weight.unwrap_or_default());
        fields.ip = recorded.ip.unwrap_or(0);
        (fields.pid, fields.tid) = (sample.pid, sample.tid);
        fields.time = recorded.time.unwrap_or(u64::MAX);
        fields.addr = recorded.addr.unwrap_or(0);
        fields.id = recorded.id.unwrap_or(u64::MAX);
        fields.stream_id = recorded.stream_id.unwrap_or(u64::MAX);
        fields.period = sample.period;
        (fields.weight, fields.ins_lat, fields.p_stage_cyc) =
            (weight.value, weight.var2, weight.var3);
        fields.transaction = recorded.transaction.unwrap_or(0);
        fields.cpu = recorded.cpu.map_or(-1, |cpu| cpu as i32);
        fields.data_src = recorded.data_src.unwrap_or(NO_DATA_SOURCE);
        fields.phys_addr = recorded.phys_addr.unwrap_or(0);
        fields.data_page_size = recorded.data_page_size.unwrap_or(0);
        fields.code_page_size = recorded.code_page_size.unwrap_or(0);
        fields.cgroup = recorded.cgroup.unwrap_or(0);
        fields.cpumode = recorded.cpu_mode.0;
        fields.addr_correlates_sym = recorded.addr.is_some() && sample.event.addr_is_in_program();
        fields.misc =
            u16::from(recorded.cpu_mode.0) | if recorded.exact_ip { MISC_EXACT_IP } else { 0 };
        if let Some(details) = sample.trace_details() {
            fields.flags = details.flags.bits();
            (fields.insn_cnt, fields.cyc_cnt) = (details.instructions, details.cycles);
        }
        fields.raw_data = recorded.raw.unwrap_or_default();
        fields.event = sample.event.name.as_bytes();
        if let Some(callchain) = recorded.callchain {
            self.callchain.clear();
            self.callchain.extend(callchain.iter());
            fields.raw_callchain = &self.callchain;
        }
        if let Some(stack) = &recorded.branch_stack {
            self.branches.clear();
            self.branches.extend(stack.native_entries());
            fields.brstack = &self.branches;
        }
        self.samples.push(&fields, &ip);
    }

    /// Stands for another record, or a damaged sample.
    pub(crate) fn skip(&mut self) {
        self.verdicts.push(None);
    }

    pub(crate) fn clear(&mut self) {
        self.samples.clear();
        self.verdicts.clear();
    }
}
