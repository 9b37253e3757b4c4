//! What each packet means for a walk.

use super::{Bound, Stop, Walker};
use crate::pt::packet::{BadPacket, CompressedIp, Packet, Packets};
use crate::pt::step::StepKind;
use crate::{BranchFlags, ErrorCode, SynthesizedEvent};

const INTERRUPT: BranchFlags =
    BranchFlags::CALL.union(BranchFlags::ASYNC).union(BranchFlags::INTERRUPT);
/// The types of a `CFE` packet whose `FUP` is followed by no `TIP`: `IRET`, `RSM`, VM entry and `UIRET`.
const SYNCHRONOUS_EVENTS: [u8; 4] = [2, 4, 7, 13];

impl Walker<'_> {
    pub(in crate::pt) fn run(mut self) {
        if let Err(error) = self.take_status().and_then(|()| self.take_packets()) {
            // A buffer can end anywhere.
            if error == BadPacket::Unknown || !self.segment.following.is_empty() {
                self.follow_thread();
                self.fail(Stop { code: ErrorCode::BadPacket, ip: self.ip.unwrap_or(0) });
            }
        }
        let next_ip = first_address(self.segment.following);
        if let Some((ip, next_ip)) = self.ip.zip(next_ip).filter(|_| self.interrupted.is_none())
            && let Err(stop) = self.walk_to(ip, next_ip)
        {
            self.fail(stop);
        }
        // Where time stands for cycles, those since the last `MTC` would otherwise be lost.
        if let Some(ticks) = first_ticks(self.segment.following).filter(|_| next_ip.is_some()) {
            self.timing.tsc(ticks);
        }
        self.cycles = self.cycles.saturating_add(self.timing.cycles);
        if let Some(ip) = self.ip {
            self.push_flow(StepKind::Progress, (ip, 0), ip, BranchFlags::empty());
        }
    }

    /// The packets from `PSB` to `PSBEND`, which say how things stand.
    fn take_status(&mut self) -> Result<(), BadPacket> {
        let (mut ip, mut core_ratio, mut has_overflowed) = (None, None, false);
        // The cycles that it counts come before the address which shows that they were traced.
        self.timing.is_tracing = first_address(self.segment.bytes).is_some();
        loop {
            match self.packets.next().ok_or(BadPacket::CutShort)?? {
                Packet::PsbEnd => break,
                Packet::Overflow => {
                    (ip, has_overflowed) = (None, true);
                    break;
                }
                Packet::Fup(compressed) => ip = self.address(compressed),
                Packet::ModeTsx { in_transaction, .. } => self.in_transaction = in_transaction,
                Packet::Cbr(ratio) => {
                    self.timing.cbr(ratio);
                    core_ratio = Some(ratio);
                }
                Packet::Psb => {}
                packet if self.take_passive(packet) => {}
                _ => return Err(BadPacket::Unknown),
            }
        }
        self.bound = Bound::default();
        if let Some(clock) = &self.settings.clock {
            self.time = clock.nanoseconds(self.timing.ticks);
        }
        let (run, follows_gap) = self.segment.run;
        self.follow_thread();
        self.push(StepKind::Restart, follows_gap.into(), run);
        self.look_ahead();
        self.event(SynthesizedEvent::Synchronisation, ip, self.segment.offset);
        core_ratio
            .into_iter()
            .for_each(|ratio| self.event(SynthesizedEvent::CoreBusRatio, ip, ratio.into()));
        if has_overflowed {
            self.fail(Stop { code: ErrorCode::Overflow, ip: 0 });
        }
        self.resume(ip, StepKind::Position);
        Ok(())
    }

    fn take_packets(&mut self) -> Result<(), BadPacket> {
        while let Some(packet) = self.packets.next() {
            let packet = packet?;
            if self.take_passive(packet) {
                continue;
            }
            self.look_ahead();
            if let Err(stop) = self.take(packet)? {
                self.fail(stop);
                self.recover(packet);
            }
            self.follows_cycles = false;
        }
        Ok(())
    }

    /// Takes a packet that needs no walk and makes no step, and says whether it is one.
    #[inline]
    fn take_passive(&mut self, packet: Packet) -> bool {
        match packet {
            Packet::Cyc(cycles) => {
                self.timing.cyc(cycles);
                self.follows_cycles = true;
            }
            Packet::Mtc(payload) => {
                self.timing.mtc(payload);
            }
            Packet::Tsc(ticks) => {
                self.timing.tsc(ticks);
                self.follows_cycles = false;
            }
            Packet::Tma { crystal, fast_counter } => self.timing.tma(crystal, fast_counter),
            Packet::ModeExec(bits) => {
                self.next_bitness = [16, 64, 32, 64][usize::from(bits & 0b11)];
                // Before a `FUP` of its own, it tells of a change of the interrupt flag.
                if self.bound == Bound::Interrupt {
                    self.bound = Bound::Other;
                }
            }
            Packet::Pad
            | Packet::Pip(_)
            | Packet::Vmcs(_)
            | Packet::Maintenance(_)
            | Packet::BlockBegin { .. }
            | Packet::BlockItem { .. }
            | Packet::EventData { .. } => {}
            _ => return false,
        }
        true
    }

    /// The outer error is of the packets, and the inner one of the code.
    #[inline]
    fn take(&mut self, packet: Packet) -> Result<Result<(), Stop>, BadPacket> {
        let bound = std::mem::take(&mut self.bound);
        match packet {
            Packet::Tnt { bits, count } => return self.take_bits(bits, count),
            Packet::Tip(compressed) => {
                let target = self.address(compressed);
                return Ok(self.take_tip(target));
            }
            Packet::TipPgd(compressed) => {
                let target = self.address(compressed);
                return Ok(self.take_disabling(target));
            }
            Packet::Fup(compressed) => {
                let place = self.address(compressed);
                return Ok(place.map_or(Ok(()), |place| self.take_place(place, bound)));
            }
            Packet::TipPge(compressed) => {
                let start = self.address(compressed);
                self.flush();
                self.resume(start, StepKind::Branch);
                self.estimate_time_of_start();
            }
            Packet::Overflow => {
                self.fail(Stop { code: ErrorCode::Overflow, ip: self.ip.unwrap_or(0) });
                // A `FUP` says where tracing goes on, if it does.
                (self.bound, self.timing.is_tracing) = (Bound::Other, false);
            }
            Packet::TraceStop => self.resume(None, StepKind::Position),
            Packet::ModeTsx { in_transaction, is_abort } => {
                if self.timing.is_tracing {
                    self.bound = if is_abort {
                        Bound::Abort
                    } else {
                        Bound::Transaction { begins: in_transaction }
                    };
                } else {
                    self.in_transaction = in_transaction;
                }
            }
            Packet::Cbr(ratio) => {
                self.timing.cbr(ratio);
                self.bound = bound;
                self.event_here(SynthesizedEvent::CoreBusRatio, ratio.into());
            }
            Packet::Ptwrite { payload, has_ip: true, .. } => self.bound = Bound::Ptwrite(payload),
            Packet::Ptwrite { payload, .. } => self.event_here(SynthesizedEvent::Ptwrite, payload),
            Packet::Mwait(payload) => self.power_events.push((SynthesizedEvent::Mwait, payload)),
            Packet::PowerEntry(payload) => {
                self.power_events.push((SynthesizedEvent::PowerEntry, payload.into()))
            }
            Packet::ExecutionStop { has_ip: true } => self.bound = Bound::ExecutionStop,
            Packet::ExecutionStop { .. } => self.stop_execution(false),
            Packet::PowerExit(payload) => {
                self.release_power_events();
                self.event_here(SynthesizedEvent::PowerExit, payload);
            }
            Packet::BlockEnd { has_ip: true } => self.bound = Bound::Other,
            Packet::ControlFlowEvent { kind, has_ip: true, .. }
                if SYNCHRONOUS_EVENTS.contains(&kind) =>
            {
                self.bound = Bound::Other;
            }
            Packet::BlockEnd { .. } | Packet::ControlFlowEvent { .. } => self.bound = bound,
            _ => return Err(BadPacket::Unknown),
        }
        Ok(Ok(()))
    }

    #[inline]
    fn take_bits(&mut self, bits: u64, mut count: u8) -> Result<Result<(), Stop>, BadPacket> {
        while let Some(ip) = self.ip.filter(|_| count > 0) {
            match self.take_bit(ip, bits >> (count - 1) & 1 != 0) {
                Ok(None) => count -= 1,
                Ok(Some(indirect)) => {
                    let target = self.take_deferred_target()?;
                    self.branch(&indirect, target);
                }
                Err(stop) => return Ok(Err(stop)),
            }
        }
        Ok(Ok(()))
    }

    /// Whether a `TIP` is the next packet that matters.
    pub(super) fn has_deferred_target(&self) -> bool {
        let mut packets = self.packets.clone();
        let is_passive = |packet: &Packet| {
            use Packet::*;
            matches!(
                packet,
                Pad | Cyc(_) | Mtc(_) | Tsc(_) | Tma { .. } | ModeExec(_) | Pip(_) | Vmcs(_)
            )
        };
        let mut rest = std::iter::from_fn(|| packets.next()?.ok());
        matches!(rest.find(|packet| !is_passive(packet)), Some(Packet::Tip(ip)) if ip.form != 0)
    }

    fn take_deferred_target(&mut self) -> Result<u64, BadPacket> {
        loop {
            match self.packets.next().ok_or(BadPacket::CutShort)?? {
                Packet::Tip(compressed) => {
                    self.bound = Bound::default();
                    self.look_ahead();
                    return self.address(compressed).ok_or(BadPacket::Unknown);
                }
                packet => _ = self.take_passive(packet),
            }
        }
    }

    fn take_tip(&mut self, target: Option<u64>) -> Result<(), Stop> {
        match (self.ip, target, self.interrupted.take()) {
            (Some(ip), Some(target), None) => return self.take_target(ip, target),
            (Some(ip), Some(target), Some(flags)) => self.interrupt(ip, target, flags),
            _ => self.resume(target, StepKind::Branch),
        }
        Ok(())
    }

    fn take_disabling(&mut self, target: Option<u64>) -> Result<(), Stop> {
        match (self.ip, self.interrupted.take()) {
            (Some(ip), None) => self.take_end(ip, target)?,
            (Some(ip), Some(flags)) => {
                let flags =
                    if target.is_none() && flags == INTERRUPT { BranchFlags::ASYNC } else { flags };
                self.interrupt(ip, target.unwrap_or(0), flags | BranchFlags::TRACE_END);
            }
            (None, _) => {}
        }
        (self.ip, self.timing.is_tracing) = (None, false);
        Ok(())
    }

    fn interrupt(&mut self, ip: u64, target: u64, flags: BranchFlags) {
        self.arrive();
        self.push_flow(StepKind::Branch, (ip, 0), target, flags | BranchFlags::BRANCH);
        (self.ip, self.runner.bitness) = (Some(target), self.next_bitness);
        self.follow_thread();
    }

    /// Takes a `FUP`. What it is for still happened there, even if the way to it is not known.
    fn take_place(&mut self, place: u64, bound: Bound) -> Result<(), Stop> {
        if let Some(ip) = self.ip
            && let Err(stop) = self.walk_to(ip, place)
        {
            self.fail(stop);
        }
        if self.ip.is_none() {
            self.resume(Some(place), StepKind::Branch);
        }
        match bound {
            Bound::Interrupt => self.interrupted = Some(INTERRUPT),
            Bound::Abort => {
                (self.interrupted, self.in_transaction) = (Some(BranchFlags::ABORT), false)
            }
            Bound::Transaction { begins } => {
                self.flush();
                self.arrive();
                self.in_transaction = begins;
                self.push(StepKind::Transaction, place, 0);
            }
            Bound::Ptwrite(payload) => {
                self.flush();
                self.arrive();
                self.push(
                    StepKind::Event { event: SynthesizedEvent::Ptwrite, has_ip: true },
                    place,
                    payload,
                );
            }
            Bound::ExecutionStop => self.stop_execution(true),
            Bound::Other => {}
        }
        Ok(())
    }

    /// The packet that a walk has failed to reach still says where the code went.
    #[cold]
    fn recover(&mut self, packet: Packet) {
        match packet {
            Packet::Tip(compressed) if compressed.form != 0 => {
                self.resume(Some(self.last_ip), StepKind::Branch)
            }
            Packet::TipPgd(_) => self.timing.is_tracing = false,
            _ => {}
        }
    }

    /// The code is at `ip`, and nothing says how it came there.
    fn resume(&mut self, ip: Option<u64>, kind: StepKind) {
        self.arrive();
        self.has_exact_cycles |= !self.settings.has_cycles;
        self.follow_thread();
        self.timing.is_tracing = ip.is_some();
        (self.ip, self.interrupted, self.runner.bitness) =
            (ip.filter(|_| self.settings.has_branches), None, self.next_bitness);
        if self.ip.is_some() || kind == StepKind::Position {
            self.push_flow(
                kind,
                (0, 0),
                self.ip.unwrap_or(0),
                BranchFlags::BRANCH | BranchFlags::TRACE_BEGIN,
            );
        }
    }

    /// If no packet has told the time since tracing stopped, each instruction is taken to need a tick.
    fn estimate_time_of_start(&mut self) {
        if let Some(clock) = self.settings.clock.as_ref().filter(|_| self.ip.is_some())
            && let Some(start) = self.out.steps.last_mut()
        {
            start.time = clock.nanoseconds(self.ticks.saturating_add(self.untimed_instructions));
        }
    }

    fn stop_execution(&mut self, has_ip: bool) {
        self.release_power_events();
        self.push(
            StepKind::Event { event: SynthesizedEvent::ExecutionStop, has_ip },
            self.ip.unwrap_or(0),
            0,
        );
    }

    fn release_power_events(&mut self) {
        self.flush();
        self.arrive();
        for (event, payload) in std::mem::take(&mut self.power_events) {
            self.event(event, self.ip, payload);
        }
    }

    fn event_here(&mut self, event: SynthesizedEvent, payload: u64) {
        self.flush();
        self.arrive();
        self.follow_thread();
        self.event(event, self.ip, payload);
    }

    fn event(&mut self, event: SynthesizedEvent, ip: Option<u64>, payload: u64) {
        self.push(StepKind::Event { event, has_ip: false }, ip.unwrap_or(0), payload);
    }

    #[inline]
    fn address(&mut self, compressed: CompressedIp) -> Option<u64> {
        compressed.after(self.last_ip).inspect(|&address| self.last_ip = address)
    }
}

/// Where the code was at the `PSB` that `bytes` start with, if it was being traced.
fn first_address(bytes: &[u8]) -> Option<u64> {
    status(bytes).find_map(|packet| if let Packet::Fup(ip) = packet { ip.after(0) } else { None })
}

/// The time-stamp counter at that `PSB`.
fn first_ticks(bytes: &[u8]) -> Option<u64> {
    status(bytes)
        .find_map(|packet| if let Packet::Tsc(ticks) = packet { Some(ticks) } else { None })
}

fn status(bytes: &[u8]) -> impl Iterator<Item = Packet> {
    let mut packets = Packets::new(bytes);
    std::iter::from_fn(move || packets.next()?.ok())
        .take_while(|packet| !matches!(packet, Packet::PsbEnd | Packet::Overflow))
}
