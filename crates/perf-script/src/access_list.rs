//! `mem report -D`: a line for each sampled memory access.

use std::io::{self, Write};

use perf_session::{Error, Sample, Session, Summary, Worker, page_size_text, printable_text};

/// What [`write_accesses`] lists.
#[derive(Clone, Copy, Debug)]
pub struct AccessListOptions<'a> {
    /// What parts the fields. In a name it becomes a dot.
    pub separator: &'a str,
    /// Adds the data's physical address.
    pub physical_addresses: bool,
    /// Adds the size of its page.
    pub page_sizes: bool,
    /// Leaves out the samples that are in no known function.
    pub no_unnamed: bool,
}

/// Writes a line of titles, and then one for each sample.
pub fn write_accesses(
    session: Session,
    options: AccessListOptions<'_>,
    mut out: impl Write + Send,
) -> Result<Summary, Error> {
    let physical = if options.physical_addresses { "PHYS ADDR, " } else { "" };
    let page = if options.page_sizes { "DATA PAGE SIZE, " } else { "" };
    writeln!(out, "# PID, TID, IP, ADDR, {physical}{page}LOCAL WEIGHT, DSRC, SYMBOL")
        .map_err(Error::Output)?;
    let commit = |text: &mut Vec<u8>| out.write_all(text).map(|()| text.clear());
    let (summary, _) = session.run(|| AccessLines(options), commit)?;
    out.flush().map_err(Error::Output)?;
    Ok(summary)
}

struct AccessLines<'a>(AccessListOptions<'a>);

impl AccessLines<'_> {
    fn write_line(&self, sample: &Sample<'_>, out: &mut Vec<u8>) -> io::Result<()> {
        let AccessListOptions { separator: gap, physical_addresses, page_sizes, no_unnamed } =
            self.0;
        let (fields, location) = (sample.fields, sample.locate(sample.ip()));
        let symbol = location.and_then(|location| location.symbol());
        if no_unnamed && symbol.is_none() {
            return Ok(());
        }
        let (ip, address) = (fields.ip.unwrap_or(0), fields.addr.unwrap_or(0));
        write!(out, "{}{gap}{}{gap}{ip:#x}{gap}{address:#x}{gap}", sample.pid, sample.tid)?;
        if physical_addresses {
            write!(out, "{:#018x}{gap}", fields.phys_addr.unwrap_or(0))?;
        }
        if page_sizes {
            write!(out, "{}{gap}", page_size_text(fields.data_page_size.unwrap_or(0)))?;
        }
        let weight = fields.weight.map_or(0, |weight| weight.value);
        write!(out, "{weight}{gap}{:#x}{gap}", fields.data_src.unwrap_or(0))?;

        let file = location.map_or(&b"???"[..], |location| location.dso().name());
        let name = [file, b":", symbol.map_or(b"???", |symbol| symbol.name)].concat();
        let name = printable_text(&name);
        // It is the last field, so spaces in it part nothing.
        writeln!(out, "{}", if gap == " " { name } else { name.replace(gap, ".") })
    }
}

impl Worker for AccessLines<'_> {
    type Output = Vec<u8>;

    const TAKES_FILTERED_SAMPLES: bool = false;

    fn sample(&mut self, sample: &Sample<'_>, out: &mut Vec<u8>) {
        self.write_line(sample, out).expect("writing to memory cannot fail");
    }
}
