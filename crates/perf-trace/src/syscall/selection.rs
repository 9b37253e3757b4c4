//! Which system calls to trace.

use event_spec::system_calls;
use perf_session::Architecture;

use super::Error;
use super::abi::Abi;

const GROUPS: [&str; 8] =
    ["desc", "file", "ipc", "memory", "network", "process", "signal", "string"];

/// Which system calls to trace. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct CallSelection {
    wanted: Vec<Pattern>,
    unwanted: Vec<Pattern>,
}

#[derive(Clone, Debug)]
enum Pattern {
    Group(&'static str),
    Names(Vec<&'static str>),
}

impl CallSelection {
    /// Takes the calls, globs and groups from a list such as `open*,network,sched:sched_switch`, and
    /// gives back its other events. After a `!`, the calls in the list are left out instead.
    ///
    /// `is_event` is asked about a plain word that names no call.
    pub fn add<'t>(
        &mut self,
        list: &'t str,
        is_event: impl Fn(&str) -> bool,
    ) -> Result<Vec<&'t str>, Error> {
        let list = list.trim();
        let list = list.strip_prefix("trace=").unwrap_or(list);
        let (mut is_negated, mut events) = (false, Vec::new());
        for item in items(list) {
            // Shells leave the backslash that hides a `!` from their history.
            let after_negation = item.trim_start_matches('\\').strip_prefix('!');
            is_negated |= after_negation.is_some();
            let item = after_negation.unwrap_or(item).trim();
            let is_plain = !item.contains([':', '/', '{', '.']);
            match Pattern::parse(item) {
                Some(pattern) if is_negated => self.unwanted.push(pattern),
                Some(pattern) => self.wanted.push(pattern),
                None if is_plain && (item.is_empty() || !is_event(item)) => {
                    let known = system_calls::all_names().chain(GROUPS).map(str::to_owned);
                    let similar = event_spec::nearest(item.trim_start_matches('%'), known);
                    return Err(Error::UnknownCall { name: item.to_owned(), similar });
                }
                None if is_negated => return Err(Error::NegatedEvent(item.to_owned())),
                None => events.push(item),
            }
        }
        Ok(events)
    }

    /// Whether nothing has been said of calls.
    pub fn is_default(&self) -> bool {
        self.wanted.is_empty() && self.unwanted.is_empty()
    }

    /// `name` is `None` for a number that the tables lack.
    pub(super) fn has(&self, name: Option<&str>, abi: &Abi) -> bool {
        let matches = |pattern: &Pattern| name.is_some_and(|name| pattern.matches(name, abi));
        (self.wanted.is_empty() || self.wanted.iter().any(matches))
            && !self.unwanted.iter().any(matches)
    }

    /// Fails if the architecture has none of the calls, as with `open` on arm64.
    pub(super) fn check(&self, abi: &Abi, architecture: Architecture) -> Result<(), Error> {
        let has_some = abi.calls().any(|(_, name)| self.has(Some(name), abi));
        if self.is_default() || has_some { Ok(()) } else { Err(Error::NoSuchCalls(architecture)) }
    }
}

impl Pattern {
    fn parse(item: &str) -> Option<Self> {
        let item = item.to_ascii_lowercase();
        // `ipc` and `signal` are old calls too, which the group has the successors of.
        let group = match item.trim_start_matches('%') {
            "net" => "network",
            group => group,
        };
        if let Some(group) = GROUPS.into_iter().find(|known| *known == group) {
            return Some(Self::Group(group));
        }
        let glob = if item == "all" { "*" } else { &item };
        let names = Vec::from_iter(
            system_calls::all_names().filter(|name| system_calls::matches(glob, name)),
        );
        (!names.is_empty()).then_some(Self::Names(names))
    }

    fn matches(&self, name: &str, abi: &Abi) -> bool {
        match self {
            Self::Group(group) => abi.signature(name).is_some_and(|known| known.is_in_group(group)),
            Self::Names(names) => names.contains(&name),
        }
    }
}

/// Splits at the commas that are not within an event's slashes or a group's braces.
fn items(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut is_in_terms) = (0_usize, false);
    let ends_item = move |character| {
        match character {
            '{' | '(' => depth += 1,
            '}' | ')' => depth = depth.saturating_sub(1),
            '/' => is_in_terms = !is_in_terms,
            _ => {}
        }
        character == ',' && depth == 0 && !is_in_terms
    };
    list.split(ends_item).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::syscall::abi;

    #[test]
    fn lists_choose_calls_and_leave_other_events() {
        let abis = abi::Abis::of(Architecture::X86_64);
        let abi = abis.get(abi::Width::Native);
        let tried = ["openat", "read", "connect", "mmap", "getpid"];
        for (list, calls, events) in [
            ("read", "read", ""),
            (" Read , OPEN* ", "openat read", ""),
            ("trace=%file,%net", "openat connect", ""),
            ("desc", "openat read connect mmap", ""),
            ("!read,memory", "openat connect getpid", ""),
            ("\\!desc", "getpid", ""),
            ("desc,!read", "openat connect mmap", ""),
            (
                "faults,getpid,cpu/a=1,b=2/,{c,d},sched:*",
                "getpid",
                "faults cpu/a=1,b=2/ {c,d} sched:*",
            ),
        ] {
            let mut selection = CallSelection::default();
            let others = selection.add(list, |word| word == "faults").unwrap();
            let chosen = tried.into_iter().filter(|name| selection.has(Some(name), abi));
            assert_eq!(Vec::from_iter(chosen).join(" "), calls, "{list}");
            assert_eq!(others.join(" "), events, "{list}");
        }
        let error = CallSelection::default().add("opnat", |_| false).unwrap_err();
        assert!(matches!(error, Error::UnknownCall { similar, .. } if similar == ["openat"]));
    }
}
