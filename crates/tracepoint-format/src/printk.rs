//! The kernel's `printk_formats`: constant strings that events refer to by address.

use foldhash::HashMap;

use crate::expr::unescape;

#[derive(Debug, Default)]
pub(crate) struct PrintkStrings(HashMap<u64, Box<[u8]>>);

impl PrintkStrings {
    /// Reads lines such as `0xffffffff830f0800 : "rcu_preempt"`, and passes over any others.
    pub(crate) fn parse(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text);
        let entries = text.lines().filter_map(|line| {
            let (address, quoted) = line.split_once(':')?;
            let address = u64::from_str_radix(address.trim().strip_prefix("0x")?, 16).ok()?;
            let string = quoted.trim().strip_prefix('"')?.strip_suffix('"')?;
            let string = string.strip_suffix("\\n").unwrap_or(string);
            Some((address, unescape(string.as_bytes()).into()))
        });
        Self(entries.collect())
    }

    pub(crate) fn get(&self, address: u64) -> Option<&[u8]> {
        self.0.get(&address).map(|string| &**string)
    }
}
