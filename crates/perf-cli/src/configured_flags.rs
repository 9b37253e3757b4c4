//! Turns the settings of configuration files into the flags that they stand for.

use perf_config::Setting;
use perf_report::CallGraph;
use perf_session::Recording;
use perfdata_format::SampleType;

use self::Meaning::{Is, Value, When};

/// A flag to add to the command line.
pub(crate) struct ConfiguredFlag {
    /// Its setting's name, for messages.
    pub(crate) setting: String,
    pub(crate) word: String,
}

enum Meaning {
    /// The flag takes the setting's value.
    Value,
    /// The flag is added if the setting is this boolean.
    When(bool),
    /// The flag is added if the setting is this word.
    Is(&'static str),
}

const ANNOTATING: &[&str] = &["annotate", "report", "top"];

/// The setting, the subcommands that heed it, its meaning, its flag, and the flags that win over that.
type Rule = (&'static str, &'static [&'static str], Meaning, &'static str, &'static [&'static str]);

const RULES: &[Rule] = &[
    ("report.sort_order", &["report"], Value, "sort", &[]),
    ("report.sort-order", &["report"], Value, "sort", &[]),
    ("report.percent-limit", &["report"], Value, "percent-limit", &[]),
    ("report.children", &["report"], When(false), "no-children", &["children"]),
    ("report.group", &["report"], When(false), "no-group", &["group"]),
    ("top.children", &["top"], When(false), "no-children", &["children"]),
    ("tui.report", &["report"], When(false), "stdio", &["tui"]),
    ("tui.top", &["top"], When(false), "stdio", &["tui"]),
    ("annotate.objdump", ANNOTATING, Value, "objdump", &[]),
    ("annotate.disassembler_style", ANNOTATING, Value, "disassembler-style", &[]),
    ("annotate.hide_src_code", ANNOTATING, When(true), "no-source", &["source"]),
    ("annotate.show_nr_samples", &["annotate"], When(true), "show-nr-samples", &[]),
    ("annotate.show_total_period", &["annotate"], When(true), "show-total-period", &[]),
    ("annotate.demangle", &["annotate"], When(false), "no-demangle", &["demangle"]),
    ("record.build-id", &["record"], Is("no-cache"), "no-buildid-cache", &[]),
    ("record.build-id", &["record"], Is("skip"), "no-buildid-cache", &[]),
    ("record.build-id", &["record"], Is("skip"), "no-buildid", &["buildid-mmap", "buildid-all"]),
    ("record.aio", &["record"], Value, "aio", &[]),
    ("diff.compute", &["diff"], Value, "compute", &[]),
    ("diff.order", &["diff"], Value, "order", &[]),
    ("stat.big-num", &["stat"], When(true), "big-num", &["no-big-num"]),
    ("trace.no_inherit", &["trace"], When(true), "no-inherit", &["input", "all-cpus", "cpu"]),
];

/// The flags to add to a subcommand's `typed` ones.
pub(crate) fn for_subcommand(
    name: &str,
    typed: &[String],
    settings: &[Setting],
) -> Vec<ConfiguredFlag> {
    let settings = Settings(settings);
    let is_typed = |flag: &str| typed.iter().any(|typed| typed.trim_start_matches('-') == flag);
    let mut flags = Vec::new();
    for (key, subcommands, meaning, flag, winners) in RULES {
        let is_overruled = is_typed(flag) || winners.iter().copied().any(is_typed);
        let applies = subcommands.contains(&name) && !is_overruled;
        let Some(setting) = settings.get(key).filter(|_| applies) else { continue };
        let word = match meaning {
            Value => format!("--{flag}={}", with_home(&setting.value)),
            When(wanted) if boolean(setting) == Some(*wanted) => format!("--{flag}"),
            Is(word) if setting.value.eq_ignore_ascii_case(word) => format!("--{flag}"),
            When(_) | Is(_) => continue,
        };
        flags.push(ConfiguredFlag { setting: (*key).to_owned(), word });
    }
    let pager = format!("pager.{name}");
    if settings.get(&pager).and_then(Setting::as_bool) == Some(false) {
        flags.push(ConfiguredFlag { setting: pager, word: "--no-pager".into() });
    }
    if ["record", "top"].contains(&name) && is_typed("g") && !is_typed("call-graph") {
        flags.extend(settings.recorded_call_graph(name));
    }
    flags
}

/// `buildid.dir`, which comes before the subcommand.
pub(crate) fn build_id_dir(settings: &[Setting]) -> Option<String> {
    Some(with_home(&Settings(settings).get("buildid.dir")?.value)).filter(|dir| !dir.is_empty())
}

/// The default of `report -g`. It cannot be a flag, which would complain of a recording without stacks.
pub(crate) fn shown_call_graph(settings: &[Setting], recording: &Recording) -> Option<CallGraph> {
    let mut events = recording.events.iter();
    events.find(|event| event.attr.sample_type.contains(SampleType::CALLCHAIN))?;
    let value = |key| Settings(settings).value(&format!("call-graph.{key}"));
    let limit = value("print-limit");
    // The limit is the second number, so it needs a first.
    let threshold = value("threshold").or(limit.and(Some("0.5")));
    let words = [value("print-type"), threshold, limit, value("order"), value("sort-key")];
    let words: Vec<_> = words.into_iter().flatten().collect();
    let graph = (!words.is_empty()).then(|| words.join(",").parse())?;
    graph.inspect_err(|error| log::warn!("the call-graph settings are not used: {error}")).ok()
}

#[derive(Clone, Copy)]
struct Settings<'a>(&'a [Setting]);

impl<'a> Settings<'a> {
    fn get(self, name: &str) -> Option<&'a Setting> {
        self.0.iter().find(|setting| setting.name.to_string() == name)
    }

    fn value(self, name: &str) -> Option<&'a str> {
        self.get(name).map(|setting| setting.value.as_str())
    }

    /// What `-g` means.
    fn recorded_call_graph(self, subcommand: &str) -> Option<ConfiguredFlag> {
        let own = self.get(&format!("{subcommand}.call-graph"));
        let method = own.or(self.get("call-graph.record-mode"))?;
        let mut word = format!("--call-graph={}", method.value.to_ascii_lowercase());
        if let Some(size) = self.value("call-graph.dump-size")
            && (word.ends_with("=dwarf") || word.ends_with("=unwind"))
        {
            word = format!("{word},{size}");
        }
        Some(ConfiguredFlag { setting: method.name.to_string(), word })
    }
}

fn boolean(setting: &Setting) -> Option<bool> {
    let value = setting.as_bool();
    if value.is_none() {
        log::warn!("the setting {} is not used; set it to true or false", setting.name);
    }
    value
}

/// No shell has seen a path in a file.
fn with_home(value: &str) -> String {
    match (value.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest).to_string_lossy().into_owned(),
        _ => value.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::arguments::Arguments;

    #[test]
    fn every_rule_names_a_flag_of_its_subcommands() {
        let parser = Arguments::command();
        for (key, subcommands, _, flag, _) in RULES {
            for name in *subcommands {
                let mut flags = parser.find_subcommand(name).unwrap().get_arguments();
                assert!(flags.any(|known| known.get_long() == Some(flag)), "{key} in {name}");
            }
        }
    }
}
