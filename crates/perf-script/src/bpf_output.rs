//! The `bpf-output` field: what an eBPF program emitted, as a hex dump and perhaps as text or
//! as fields.

use perf_session::Sample;

use crate::digits::Line;

const BYTES_PER_LINE: usize = 8;

pub(crate) fn write(bytes: &[u8], line: &mut Vec<u8>) {
    line.push(b'\n');
    for (index, row) in bytes.chunks(BYTES_PER_LINE).enumerate() {
        line.right(if index == 0 { b"BPF output:" } else { b"" }, 17);
        line.format(format_args!(" {:04x}:", index * BYTES_PER_LINE));
        row.iter().for_each(|byte| line.format(format_args!(" {byte:02x}")));
        line.pad(3 * row.len(), 3 * BYTES_PER_LINE + 2);
        line.extend(row.iter().map(|&byte| if is_printable(byte) { byte } else { b'.' }));
        line.pad(row.len(), BYTES_PER_LINE);
        line.push(b'\n');
    }
    if let Some(text) = text(bytes) {
        line.right(b"BPF string:", 17);
        [b" \"", text, b"\"\n"].iter().for_each(|part| line.text(part));
    }
}

/// perf has no such line, and knows no types.
pub(crate) fn write_fields(sample: &Sample<'_>, line: &mut Vec<u8>) {
    if let Some((structure, fields)) = sample.bpf_message() {
        line.right(b"BPF fields:", 17);
        line.format(format_args!(" {} {fields}\n", structure.escape_debug()));
    }
}

/// Printable bytes and a NUL, then only padding.
fn text(bytes: &[u8]) -> Option<&[u8]> {
    let (text, rest) = bytes.split_at(bytes.iter().position(|&byte| !is_printable(byte))?);
    let padding = rest.strip_prefix(&[0])?;
    // The kernel does not clear the up to 7 bytes that it pads with, so they hold what the ring did.
    (padding.iter().all(|&byte| byte == 0) || text.len() >= 8 && padding.len() < 8).then_some(text)
}

fn is_printable(byte: u8) -> bool {
    (b' '..=b'~').contains(&byte)
}

#[cfg(test)]
mod tests {
    #[test]
    fn text_is_dumped_and_quoted() {
        let mut line = Vec::new();
        super::write(b"Raise a BPF\0", &mut line);
        let expected = "
      BPF output: 0000: 52 61 69 73 65 20 61 20  Raise a \n                  0008: 42 50 46 00              BPF.    
      BPF string: \"Raise a BPF\"\n";
        assert_eq!(String::from_utf8(line).unwrap(), expected);
    }

    #[test]
    fn stale_padding_does_not_hide_text() {
        assert_eq!(
            super::text(b"Raise a BPF event!\0\x7f"),
            Some(b"Raise a BPF event!".as_slice())
        );
        for binary in
            [b"ab\0c".as_slice(), b"abcd", b"a\x1bb\0", b"12345678\0\0\0\0\0\0\0\0\0\0\0\x01"]
        {
            assert_eq!(super::text(binary), None);
        }
    }
}
