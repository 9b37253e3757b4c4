//! What a CPU that traces only user code has to say about each instruction.

use std::collections::VecDeque;

use super::clock::{CORE_RATIOS, Moment};
use super::packet::{AddressPacket, Packet, TransactionState};
use super::stream::PacketStream;
use super::truth::{UNTRACED, Witness};
use super::{Loss, TraceRecording};
use crate::steps::{BranchKind, Step};

const REMEMBERED_CALLS: usize = 64;
const CYCLES_IN_KERNEL: u64 = 2500;
/// These count instructions.
const LOSS_PERIOD: u64 = 1700;
const LOSS_LENGTH: u64 = 150;
const SLEEP_PERIOD: u64 = 1300;
const TRANSACTION_PERIOD: u64 = 500;
const TRANSACTION_LENGTH: u64 = 40;

pub(super) struct Tracer {
    options: TraceRecording,
    pub(super) stream: PacketStream,
    /// Set when the buffer fills, for the kernel to report.
    pub(super) is_truncated: bool,
    is_in_user_code: bool,
    /// Newest last.
    return_addresses: VecDeque<u64>,
    instructions: u64,
    /// When the last loss started, in instructions.
    loss_start: u64,
    transaction_start: Option<u64>,
    transactions: u64,
}

impl Tracer {
    pub(super) fn new(options: TraceRecording) -> Self {
        Tracer {
            options,
            stream: PacketStream::new(options),
            is_truncated: false,
            is_in_user_code: false,
            return_addresses: VecDeque::new(),
            instructions: 0,
            loss_start: 0,
            transaction_start: None,
            transactions: 0,
        }
    }

    /// The kernel switches tracing on, which starts with a synchronisation point.
    pub(super) fn switch_on(&mut self, now: Moment) {
        self.stream.restart_at(now);
        self.synchronise(None);
        self.stream.pass_cycles(CYCLES_IN_KERNEL);
    }

    /// Runs `step`, after which came `next`.
    pub(super) fn run(&mut self, step: &Step, next: Option<&Step>, witness: &mut Witness<'_>) {
        self.prepare_for(step, witness);
        if step.is_interrupted {
            self.interrupt(step.address, witness);
            return;
        }
        self.instructions += 1;
        // By the place in its page, so that the timing is the same wherever the program is loaded.
        self.stream.pass_cycles(1 + step.address % 4096 % 3);
        witness.instruction(&self.stream, step.address);

        if step.is_system_call() {
            self.enter_kernel(step.address, witness);
            if self.options.has_power_events {
                self.sleep(None);
            }
        } else if let Some(size) = step.ptwrite_size() {
            let has_fup = self.options.locates_ptwrites;
            self.stream.send_timed(Packet::Ptw { payload: step.stack_top, size, has_fup });
            if has_fup {
                self.stream.send_address(AddressPacket::Fup, step.address);
            }
        } else if let Some(next) = next
            && let Some((kind, is_taken)) = step.branch(next)
        {
            if is_taken {
                witness.branch(&self.stream, step.address, next.address);
            }
            self.branch(kind, is_taken, next);
        }
    }

    /// An interrupt or a fault comes before the instruction at `address`.
    pub(super) fn interrupt(&mut self, address: u64, witness: &mut Witness<'_>) {
        if self.is_in_user_code {
            self.end_transaction(address, witness);
            self.stream.send_address(AddressPacket::Fup, address);
            self.enter_kernel(address, witness);
        }
    }

    /// Sends whatever comes between two instructions.
    fn prepare_for(&mut self, step: &Step, witness: &mut Witness<'_>) {
        if self.stream.is_losing && self.instructions >= self.loss_start + LOSS_LENGTH {
            self.end_loss(step.address, witness);
        }
        if self.stream.bytes_since_psb >= self.options.psb_period && !self.stream.is_losing {
            self.synchronise(self.is_in_user_code.then_some(step.address));
        }
        if !self.is_in_user_code {
            self.is_in_user_code = true;
            self.stream.send_timed(Packet::ModeExec64);
            self.stream.send_address(AddressPacket::TipPge, step.address);
            witness.branch(&self.stream, UNTRACED, step.address);
        } else if let Some(start) = self.transaction_start {
            if self.instructions >= start + TRANSACTION_LENGTH || step.is_system_call() {
                self.end_transaction(step.address, witness);
            }
        } else if self.options.has_transactions
            && self.instructions.is_multiple_of(TRANSACTION_PERIOD)
            && !step.is_system_call()
        {
            self.transaction_start = Some(self.instructions);
            self.stream.send_timed(Packet::ModeTsx(TransactionState::Inside));
            self.stream.send_address(AddressPacket::Fup, step.address);
        } else if self.options.has_power_events && self.instructions.is_multiple_of(SLEEP_PERIOD) {
            self.sleep(Some(step.address));
        }
    }

    fn branch(&mut self, kind: BranchKind, is_taken: bool, next: &Step) {
        let target = next.address;
        match kind {
            BranchKind::Jump => return,
            BranchKind::Call => {
                // Code calls the next instruction only to learn its own address.
                if target != next.stack_top {
                    self.remember_call(next.stack_top);
                }
                return;
            }
            BranchKind::Conditional => self.stream.send_outcome(is_taken),
            BranchKind::IndirectJump => self.stream.send_deferrable_tip(target),
            BranchKind::IndirectCall => {
                self.remember_call(next.stack_top);
                self.stream.send_deferrable_tip(target);
            }
            BranchKind::Return => {
                let is_expected = self.return_addresses.pop_back() == Some(target);
                if is_expected && self.options.compresses_returns {
                    self.stream.send_outcome(true);
                } else {
                    self.stream.send_address(AddressPacket::Tip, target);
                }
            }
        }
        // A loss starts only after a branch that has a packet, so that what is left is exact.
        if self.options.loss.is_some() && self.instructions >= self.loss_start + LOSS_PERIOD {
            self.stream.flush();
            self.stream.is_losing = true;
            self.loss_start = self.instructions;
            self.is_truncated = self.options.loss == Some(Loss::FullBuffer);
        }
    }

    fn remember_call(&mut self, return_address: u64) {
        if self.return_addresses.len() == REMEMBERED_CALLS {
            self.return_addresses.pop_front();
        }
        self.return_addresses.push_back(return_address);
    }

    fn enter_kernel(&mut self, address: u64, witness: &mut Witness<'_>) {
        witness.branch(&self.stream, address, UNTRACED);
        self.stream.send_timed(Packet::TipPgd);
        self.is_in_user_code = false;
        if self.stream.is_losing {
            self.end_loss(address, witness);
        }
        self.stream.pass_cycles(CYCLES_IN_KERNEL);
    }

    /// `address` is that of the next instruction, if user code is running.
    fn synchronise(&mut self, address: Option<u64>) {
        self.return_addresses.clear();
        self.stream.send_psb();
        if let Some(address) = address {
            self.stream.send(Packet::ModeTsx(match self.transaction_start {
                Some(_) => TransactionState::Inside,
                None => TransactionState::Outside,
            }));
            self.stream.send(Packet::ModeExec64);
            self.stream.send_address(AddressPacket::Fup, address);
        }
        self.stream.send(Packet::PsbEnd);
        self.stream.bytes_since_psb = 0;
    }

    fn end_loss(&mut self, address: u64, witness: &mut Witness<'_>) {
        self.stream.flush();
        self.stream.is_losing = false;
        self.return_addresses.clear();
        witness.loss();
        match self.options.loss {
            Some(Loss::FullBuffer) => {
                // Only the kernel can switch tracing on again.
                self.is_in_user_code = false;
                self.switch_on(self.stream.now);
            }
            Some(Loss::Damage) => {
                self.stream.send(Packet::Undefined);
                // A decoder that goes on from here finds branches that were never taken.
                self.stream.send(Packet::Tnt(&[true, false, false, true, true, false]));
                self.synchronise(self.is_in_user_code.then_some(address));
            }
            Some(Loss::Overflow) | None => {
                self.stream.send_ovf();
                if self.is_in_user_code {
                    self.stream.send_address(AddressPacket::Fup, address);
                }
            }
        }
        if self.is_in_user_code {
            witness.branch(&self.stream, UNTRACED, address);
        }
    }

    fn end_transaction(&mut self, address: u64, witness: &mut Witness<'_>) {
        if self.transaction_start.take().is_none() {
            return;
        }
        self.transactions += 1;
        let aborts = self.transactions.is_multiple_of(3);
        let state = if aborts { TransactionState::Aborted } else { TransactionState::Outside };
        self.stream.send_timed(Packet::ModeTsx(state));
        self.stream.send_address(AddressPacket::Fup, address);
        if aborts {
            // The program really went on from here, so this is where its fallback code is.
            self.stream.send_address(AddressPacket::Tip, address);
            witness.branch(&self.stream, address, address);
        }
    }

    /// The CPU sleeps in C6 until an interrupt, and wakes at its other speed. MWAIT and the address
    /// are sent only from code that is traced.
    fn sleep(&mut self, address: Option<u64>) {
        let stream = &mut self.stream;
        if address.is_some() {
            stream.send(Packet::Mwait { hints: 0x20, extensions: 1 });
        }
        stream.send(Packet::Pwre { state: 5, sub_state: 1 });
        stream.send_timed(Packet::Exstop { has_fup: address.is_some() });
        if let Some(address) = address {
            stream.send_address(AddressPacket::Fup, address);
        }
        stream.send(Packet::Pwrx { last_state: 5, deepest_state: 5, wake_reason: 1 });
        let ratio = CORE_RATIOS[usize::from(stream.core_ratio == CORE_RATIOS[0])];
        stream.send_timed(Packet::Cbr(ratio));
        stream.core_ratio = ratio;
        stream.pass_cycles(CYCLES_IN_KERNEL);
    }
}
