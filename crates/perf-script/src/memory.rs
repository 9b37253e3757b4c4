//! The fields that describe a memory access: `data_src` and the page sizes.

use perfdata_format::DataSource;

use crate::digits::Line;

pub(crate) fn write_data_source(source: u64, line: &mut Vec<u8>) {
    line.hex(source, 16);
    line.push(b' ');
    write_meaning(source, line);
}

/// `|OP LOAD|LVL L1 hit|` and so on.
pub(crate) fn write_meaning(source: u64, line: &mut Vec<u8>) {
    let source = DataSource(source);
    line.text(b"|OP ");
    source.write_operation(line);
    line.text(b"|LVL ");
    source.write_level(line);
    line.text(b"|SNP ");
    source.write_snoop(line);
    line.text(b"|TLB ");
    source.write_tlb(line);
    line.text(b"|LCK ");
    source.write_lock(line);
    line.text(b"|BLK ");
    source.write_blockers(line);
}

/// ` 4K`, ` 2M` and so on.
pub(crate) fn write_page_size(size: u64, line: &mut Vec<u8>) {
    line.push(b' ');
    line.text(perf_session::page_size_text(size).as_bytes());
}
