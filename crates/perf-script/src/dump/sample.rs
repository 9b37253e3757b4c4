//! The fields of a sample, in perf's order.

use perfdata_format::chain_marks::{
    CONTEXT_HYPERVISOR, CONTEXT_KERNEL, CONTEXT_USER, CONTEXT_USER_DEFERRED,
};
use perfdata_format::{
    Attr, BranchSampleType, BranchStack, ByteOrder, Counters, ReadFormat, Registers, Sample,
    SampleType, Words,
};

use crate::branch_counters::CounterLayout;
use crate::digits::Line;
use crate::side_records::CHex;
use crate::{branches, memory};

/// The marks in a call chain.
const CONTEXTS: [(u64, &str); 7] = [
    (CONTEXT_HYPERVISOR, "HV"),
    (CONTEXT_KERNEL, "KERNEL"),
    (CONTEXT_USER, "USER"),
    (CONTEXT_USER_DEFERRED, "USER_DEFERRED"),
    (-2048i64 as u64, "GUEST"),
    (-2176i64 as u64, "GUEST_KERNEL"),
    (-2560i64 as u64, "GUEST_USER"),
];

pub(super) fn write(
    sample: &Sample<'_>,
    misc: u16,
    attr: &Attr,
    register_names: &[String],
    counter_layout: Option<CounterLayout>,
    line: &mut Vec<u8>,
) {
    line.format(format_args!(
        "(IP, {misc:#x}): {}/{}: {} period: {} addr: {}\n",
        sample.pid.unwrap_or(-1),
        sample.tid.unwrap_or(-1),
        CHex(sample.ip.unwrap_or(0)),
        sample.period.unwrap_or(attr.sample_period),
        CHex(sample.addr.unwrap_or(0)),
    ));
    let has_call_stack = attr.branch_sample_type.contains(BranchSampleType::CALL_STACK);
    if let Some(chain) = sample.callchain {
        if let Some(calls) = sample.branch_stack.filter(|_| has_call_stack) {
            write_joined_chain(chain, calls, line);
        }
        write_chain(chain, line);
    }
    match sample.branch_stack {
        Some(calls) if has_call_stack => write_call_stack(calls, line),
        Some(stack) => write_branches(stack, line),
        None => {}
    }
    if let Some((stack, layout)) = sample.branch_stack.zip(counter_layout)
        && attr.branch_sample_type.contains(BranchSampleType::COUNTERS)
    {
        write_branch_counters(stack, layout, line);
    }
    write_registers("user", sample.regs_user, register_names, line);
    write_registers("intr", sample.regs_intr, register_names, line);
    if let Some(stack) = sample.stack_user {
        let offset = stack_offset(sample, attr);
        line.format(format_args!("... ustack: size {}, offset {offset:#x}\n", stack.len()));
    }
    write_access(sample, attr, line);
    if let Some(counters) = sample.read {
        write_counters(counters, attr, line);
    }
}

pub(super) fn write_chain(chain: Words<'_>, line: &mut Vec<u8>) {
    line.format(format_args!("... FP chain: nr:{}\n", chain.len()));
    for (index, address) in chain.iter().enumerate() {
        line.format(format_args!("..... {index:2}: {address:016x}"));
        if let Some((_, name)) = CONTEXTS.iter().find(|(mark, _)| *mark == address) {
            line.format(format_args!(" (PERF_CONTEXT_{name})"));
        }
        line.push(b'\n');
    }
    if chain.iter().rev().nth(1) == Some(CONTEXT_USER_DEFERRED) {
        line.text(b"...... (deferred)\n");
    }
}

/// The kernel's part of the chain, and then the calls that the CPU kept.
fn write_joined_chain(chain: Words<'_>, calls: BranchStack<'_>, line: &mut Vec<u8>) {
    let user_start = chain.iter().position(|address| address == CONTEXT_USER);
    let Some(user_start) = user_start.filter(|_| calls.iter().len() > 0) else { return };
    let count = user_start + calls.iter().len() + 2;
    line.format(format_args!("... LBR call chain: nr:{count}\n"));
    write_addresses(chain.iter().take(user_start + 1).chain(call_addresses(calls)), line);
}

fn write_call_stack(calls: BranchStack<'_>, line: &mut Vec<u8>) {
    line.format(format_args!("... branch callstack: nr:{}\n", calls.iter().len() + 1));
    write_addresses(call_addresses(calls), line);
}

/// The innermost function, and then each call.
fn call_addresses(calls: BranchStack<'_>) -> impl Iterator<Item = u64> {
    let innermost = calls.iter().next().map(|call| call.to);
    innermost.into_iter().chain(calls.iter().map(|call| call.from))
}

fn write_addresses(addresses: impl Iterator<Item = u64>, line: &mut Vec<u8>) {
    for (index, address) in addresses.enumerate() {
        line.format(format_args!("..... {index:2}: {address:016x}\n"));
    }
}

fn write_branch_counters(stack: BranchStack<'_>, layout: CounterLayout, line: &mut Vec<u8>) {
    let (count, CounterLayout { width, capacity }) = (stack.iter().len(), layout);
    line.format(format_args!(
        "... branch stack counters: nr:{count} (counter width: {width} max counter nr:{capacity})\n"
    ));
    for (index, branch) in stack.iter().enumerate() {
        line.format(format_args!("..... {index:2}: {:016x}\n", branch.counters.unwrap_or(0)));
    }
}

fn write_branches(stack: BranchStack<'_>, line: &mut Vec<u8>) {
    line.format(format_args!("... branch stack: nr:{}\n", stack.iter().len()));
    for (index, branch) in stack.iter().enumerate() {
        line.format(format_args!(
            "..... {index:2}: {:016x} -> {:016x} {} cycles ",
            branch.from, branch.to, branch.cycles
        ));
        let flags = [
            (branch.mispredicted, b'M'),
            (branch.predicted, b'P'),
            (branch.abort, b'A'),
            (branch.in_transaction, b'T'),
        ];
        line.extend(flags.map(|(is_set, letter)| if is_set { letter } else { b' ' }));
        // The zero stands for the entry's reserved bits.
        line.format(format_args!(
            " 0 {} {}\n",
            branch.kind_name(),
            branches::speculation_name(&branch).unwrap_or_default()
        ));
    }
}

fn write_registers(
    level: &str,
    registers: Option<Registers<'_>>,
    names: &[String],
    line: &mut Vec<u8>,
) {
    let Some(registers) = registers.filter(|registers| registers.abi() != 0) else { return };
    let mask = registers.iter().fold(0u64, |mask, (number, _)| mask | 1 << number);
    let abi = match registers.abi() {
        1 => "32-bit",
        2 => "64-bit",
        _ => "unknown",
    };
    line.format(format_args!("... {level} regs: mask {mask:#x} ABI {abi}\n"));
    for (number, value) in registers.iter() {
        let name = names.get(number as usize).map_or("unknown", String::as_str);
        line.format(format_args!(".... {name:5} {value:#018x}\n"));
    }
}

/// Where the copy of the stack is in the record, which is the size of a record that ends before it.
fn stack_offset(sample: &Sample<'_>, attr: &Attr) -> usize {
    let earlier = SampleType::from_bits_retain(SampleType::STACK_USER.bits() - 1);
    let mut attr = attr.clone();
    attr.sample_type &= earlier | SampleType::IDENTIFIER;
    let mut record = Vec::new();
    sample.write_to(&mut record, &attr, ByteOrder::NATIVE).map_or(0, |()| record.len())
}

fn write_access(sample: &Sample<'_>, attr: &Attr, line: &mut Vec<u8>) {
    if let Some(weight) = sample.weight {
        line.format(format_args!("... weight: {}", weight.value));
        if attr.sample_type.contains(SampleType::WEIGHT_STRUCT) {
            line.format(format_args!(",{:#x},{:#x}", weight.var2, weight.var3));
        }
        line.push(b'\n');
    }
    if let Some(source) = sample.data_src {
        line.format(format_args!(" . data_src: {source:#x}\n"));
    }
    if let Some(address) = sample.phys_addr {
        line.format(format_args!(" .. phys_addr: {address:#x}\n"));
    }
    for (name, size) in [("data", sample.data_page_size), ("code", sample.code_page_size)] {
        if let Some(size) = size {
            line.format(format_args!(" .. {name} page size:"));
            memory::write_page_size(size, line);
            line.push(b'\n');
        }
    }
    if let Some(transaction) = sample.transaction {
        line.format(format_args!("... transaction: {transaction:x}\n"));
    }
}

fn write_counters(counters: Counters<'_>, attr: &Attr, line: &mut Vec<u8>) {
    line.text(b"... sample_read:\n");
    if let Some(time) = counters.time_enabled() {
        line.format(format_args!("...... time enabled {time:016x}\n"));
    }
    if let Some(time) = counters.time_running() {
        line.format(format_args!("...... time running {time:016x}\n"));
    }
    if attr.read_format.contains(ReadFormat::GROUP) {
        line.format(format_args!(".... group nr {}\n", counters.iter().len()));
    }
    for counter in counters.iter() {
        let id = counter.id.unwrap_or(0);
        line.format(format_args!("..... id {id:016x}, value {:016x}", counter.value));
        if let Some(lost) = counter.lost {
            line.format(format_args!(", lost {lost}"));
        }
        line.push(b'\n');
    }
}
