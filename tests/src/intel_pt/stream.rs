//! The packets of one buffer: when each is sent, how it is shortened, and what tells its time.

use std::mem;

use super::clock::{CORE_RATIOS, MTC_BIT, Moment, TSC_PER_CTC};
use super::packet::{AddressForm, AddressPacket, LONG_TNT_BRANCHES, Packet, SHORT_TNT_BRANCHES};
use super::{Timing, TraceRecording};

#[derive(Default)]
pub(super) struct PacketStream {
    options: TraceRecording,
    /// What the recorder has not taken yet.
    pub(super) bytes: Vec<u8>,
    pub(super) bytes_since_psb: u64,
    /// While this is set, packets are dropped.
    pub(super) is_losing: bool,
    pub(super) now: Moment,
    pub(super) core_ratio: u8,
    /// How far the CYC packets have counted.
    counted_until: Moment,
    last_address: u64,
    addresses_sent: usize,
    /// The TNT packet that is being filled, which has the time of its first branch.
    outcomes: Vec<bool>,
    first_outcome_at: Moment,
    deferred_tips: Vec<(Moment, u64)>,
}

impl PacketStream {
    pub(super) fn new(options: TraceRecording) -> Self {
        PacketStream { options, core_ratio: CORE_RATIOS[0], ..Self::default() }
    }

    /// No clock runs while tracing is switched off.
    pub(super) fn restart_at(&mut self, now: Moment) {
        (self.now, self.counted_until) = (now, now);
    }

    pub(super) fn pass_cycles(&mut self, cycles: u64) {
        let end = self.now.after_cycles(cycles, self.core_ratio);
        while self.options.timing >= Timing::Mtc && self.now.next_mtc() <= end {
            self.now = self.now.next_mtc();
            self.send_timed(Packet::Mtc((self.now.ctc() >> MTC_BIT) as u8));
        }
        self.now = end;
    }

    /// Starts a synchronisation point, which the caller ends.
    pub(super) fn send_psb(&mut self) {
        self.send(Packet::Psb);
        self.last_address = 0;
        if self.options.timing >= Timing::Tsc {
            self.send_timed(Packet::Tsc(self.now.tsc()));
        }
        if self.options.timing >= Timing::Mtc {
            let fast_counter = (self.now.tsc() % TSC_PER_CTC) as u16;
            self.send(Packet::Tma { ctc: self.now.ctc() as u16, fast_counter });
        }
        self.send(Packet::Cbr(self.core_ratio));
    }

    pub(super) fn send_ovf(&mut self) {
        self.counted_until = self.now;
        self.send(Packet::Ovf);
        self.last_address = 0;
    }

    /// Adds a branch to the TNT packet.
    pub(super) fn send_outcome(&mut self, is_taken: bool) {
        if self.outcomes.is_empty() {
            self.first_outcome_at = self.now;
        }
        self.outcomes.push(is_taken);
        let room = if self.options.has_long_tnt { LONG_TNT_BRANCHES } else { SHORT_TNT_BRANCHES };
        if self.outcomes.len() == room {
            self.flush();
        }
    }

    /// Sends the target of an indirect call or jump.
    pub(super) fn send_deferrable_tip(&mut self, target: u64) {
        if self.options.defers_tips && !self.outcomes.is_empty() {
            self.deferred_tips.push((self.now, target));
        } else {
            self.send_address(AddressPacket::Tip, target);
        }
    }

    pub(super) fn send_address(&mut self, packet: AddressPacket, address: u64) {
        self.flush();
        if !matches!(packet, AddressPacket::Fup) {
            self.count_cycles_until(self.now);
        }
        self.put_address(packet, address);
    }

    /// Sends a packet that a CYC packet may come before.
    pub(super) fn send_timed(&mut self, packet: Packet<'_>) {
        self.flush();
        self.count_cycles_until(self.now);
        self.put(packet);
    }

    pub(super) fn send(&mut self, packet: Packet<'_>) {
        self.flush();
        self.put(packet);
    }

    /// Sends the TNT packet, full or not, and then the TIP packets that waited for it.
    pub(super) fn flush(&mut self) {
        if self.outcomes.is_empty() {
            return;
        }
        self.count_cycles_until(self.first_outcome_at);
        let outcomes = mem::take(&mut self.outcomes);
        self.put(Packet::Tnt(&outcomes));
        for (moment, target) in mem::take(&mut self.deferred_tips) {
            self.count_cycles_until(moment);
            self.put_address(AddressPacket::Tip, target);
        }
    }

    fn count_cycles_until(&mut self, moment: Moment) {
        let cycles = moment.cycles_since(self.counted_until, self.core_ratio);
        if self.options.timing == Timing::Cyc && cycles > 0 {
            self.counted_until = self.counted_until.after_cycles(cycles, self.core_ratio);
            self.put(Packet::Cyc(cycles));
        }
    }

    fn put_address(&mut self, packet: AddressPacket, address: u64) {
        let last_address = mem::replace(&mut self.last_address, address);
        self.addresses_sent += 1;
        let passed_over = if self.options.varies_addresses { self.addresses_sent % 5 } else { 0 };
        let mut forms = AddressForm::ALL.into_iter().skip(passed_over);
        let form = forms.find(|form| form.can_hold(address, last_address)).unwrap();
        self.put(Packet::Address(packet, form, address));
    }

    fn put(&mut self, packet: Packet<'_>) {
        if !self.is_losing {
            let length_before = self.bytes.len();
            packet.encode(&mut self.bytes);
            self.bytes_since_psb += (self.bytes.len() - length_before) as u64;
        }
    }
}
