use std::sync::Arc;

use crate::abi::Abi;
use crate::expr::Record;
use crate::printf::Template;
use crate::printk::PrintkStrings;
use crate::{Field, Format, KernelSymbols, fallback};

/// A tracepoint's compiled `print fmt`, from [`TracingData::printer`](crate::TracingData::printer).
#[derive(Debug, Clone)]
pub struct Printer {
    template: Option<Template>,
    fields: Vec<Field>,
    strings: Arc<PrintkStrings>,
    abi: Abi,
}

impl Printer {
    pub(crate) fn new(format: &Format, strings: Arc<PrintkStrings>) -> Self {
        let template = Template::compile(format).inspect_err(|reason| {
            log::info!("{}:{} is printed field by field: {reason}", format.system(), format.name());
        });
        Self { template: template.ok(), fields: format.fields().to_vec(), strings, abi: format.abi }
    }

    /// Appends the text of one sample, whose `PERF_SAMPLE_RAW` bytes are `raw`. Adds no newline.
    ///
    /// Where the `print fmt` needs the kernel's code, the text is `[FAILED TO PARSE]` and each field
    /// as `name=value`. A sample too short for its format gives `[TRUNCATED]` and the fields it has.
    pub fn print(&self, raw: &[u8], symbols: &dyn KernelSymbols, out: &mut Vec<u8>) {
        let label: &[u8] = match &self.template {
            Some(template) if template.fits(raw) => {
                let record = Record { raw, abi: self.abi, strings: &self.strings };
                return template.write(&record, symbols, out);
            }
            Some(_) => b"[TRUNCATED]",
            None => b"[FAILED TO PARSE]",
        };
        out.extend_from_slice(label);
        fallback::write_fields(&self.fields, raw, out);
    }
}
