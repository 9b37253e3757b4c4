//! The tables that give each instruction of a code object its line. CPython has had three forms.

/// From which byte of the instructions on which line holds. Zero is no line.
#[derive(Default)]
pub(super) struct Lines(Vec<(u32, u32)>);

impl Lines {
    /// A table that is damaged gives the lines before the damage.
    pub(super) fn parse(minor: u8, table: &[u8], first_line: u32) -> Self {
        let mut lines = Self(Vec::new());
        match minor {
            ..=9 => lines.read_starts(table, first_line),
            10 => lines.read_ranges(table, first_line),
            11.. => _ = lines.read_locations(table, first_line),
        }
        lines
    }

    pub(super) fn at(&self, offset: u32) -> u32 {
        let after = self.0.partition_point(|&(start, _)| start <= offset);
        self.0[..after].last().map_or(0, |&(_, line)| line)
    }

    fn push(&mut self, offset: u32, line: u32) {
        if self.0.last().is_none_or(|&(_, last)| last != line) {
            self.0.push((offset, line));
        }
    }

    /// `co_lnotab`: pairs of steps, to the next offset and to its line.
    fn read_starts(&mut self, table: &[u8], mut line: u32) {
        let mut offset = 0;
        self.push(offset, line);
        for &[bytes, change] in table.as_chunks().0 {
            offset += u32::from(bytes);
            line = line.wrapping_add_signed(change.cast_signed().into());
            self.push(offset, line);
        }
    }

    /// Pairs of a length, and the step to the line that so many bytes have.
    fn read_ranges(&mut self, table: &[u8], mut line: u32) {
        const NO_LINE: i8 = -128;
        let mut offset = 0;
        for &[bytes, change] in table.as_chunks().0 {
            match change.cast_signed() {
                NO_LINE => self.push(offset, 0),
                change => {
                    line = line.wrapping_add_signed(change.into());
                    self.push(offset, line);
                }
            }
            offset += u32::from(bytes);
        }
    }

    /// Entries whose first byte alone has its top bit set. That has their form, and how many
    /// instructions they cover. What follows is mostly columns.
    fn read_locations(&mut self, table: &[u8], mut line: u32) -> Option<()> {
        const NO_LINE: u8 = 15;
        let mut offset = 0;
        for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
            let form = entry[0] >> 3 & 15;
            let change = match form {
                10..=12 => i32::from(form) - 10,
                13 | 14 => signed_number(&entry[1..])?,
                _ => 0,
            };
            line = line.wrapping_add_signed(change);
            self.push(offset, if form == NO_LINE { 0 } else { line });
            offset += 2 * (u32::from(entry[0] & 7) + 1);
        }
        Some(())
    }
}

/// Six bits in each byte, the lowest first, and the sign in the lowest of all.
fn signed_number(bytes: &[u8]) -> Option<i32> {
    let length = bytes.iter().take(5).position(|byte| byte & 0x40 == 0)? + 1;
    let number =
        bytes[..length].iter().rfold(0, |number, byte| number << 6 | i32::from(byte & 0x3f));
    Some(if number & 1 == 0 { number >> 1 } else { -(number >> 1) })
}
