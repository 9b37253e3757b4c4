//! What a script takes, as `perf_script_survey.py` reports it.

use std::collections::{HashMap, HashSet};
use std::io::BufRead;

use super::Error;

#[derive(Default)]
pub(super) struct Handlers {
    signatures: HashMap<String, Signature>,
    /// The functions of `perf_trace_context` that its code names.
    pub(super) context_functions: HashSet<String>,
}

pub(super) struct Signature {
    /// The positional parameters.
    pub(super) parameters: Vec<String>,
    /// Whether it has `*args`.
    pub(super) takes_more: bool,
}

impl Handlers {
    /// It is `None` if the report breaks off.
    pub(super) fn read(report: impl BufRead) -> Result<Option<Self>, Error> {
        let mut handlers = Self::default();
        for line in report.lines() {
            let line = line.map_err(Error::Connection)?;
            let words: Vec<&str> = line.split(' ').collect();
            match words[..] {
                ["handler", name, ref parameters @ ..] => {
                    let named = parameters.iter().filter(|&&parameter| parameter != "*");
                    let signature = Signature {
                        parameters: named.map(|&parameter| parameter.to_owned()).collect(),
                        takes_more: parameters.contains(&"*"),
                    };
                    handlers.signatures.insert(name.to_owned(), signature);
                }
                ["context", name] => _ = handlers.context_functions.insert(name.to_owned()),
                ["database-export"] => return Err(Error::DatabaseExport),
                ["ready"] => return Ok(Some(handlers)),
                _ => {}
            }
        }
        Ok(None)
    }

    pub(super) fn get(&self, name: &str) -> Option<&Signature> {
        self.signatures.get(name)
    }
}
