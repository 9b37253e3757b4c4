//! A file's text together with its settings, and edits of it.

use crate::name::Name;
use crate::syntax::{self, Setting, Statements};

/// The text of one configuration file.
#[derive(Debug, Default)]
pub struct ConfigFile {
    text: Vec<u8>,
    statements: Statements,
}

impl ConfigFile {
    /// Reads what it can. The rest is among the [`bad_lines`](Self::bad_lines).
    pub fn parse(text: Vec<u8>) -> Self {
        Self { statements: syntax::parse(&text), text }
    }

    /// The text, with any edits.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The settings, in order. Of those with one name, the last counts.
    pub fn settings(&self) -> &[Setting] {
        &self.statements.settings
    }

    /// The numbers of the lines that make no sense, counted from 1.
    pub fn bad_lines(&self) -> &[usize] {
        &self.statements.bad_lines
    }

    /// Changes the value of a setting, or adds it to its section.
    pub fn set(&mut self, name: &Name, value: &str) {
        let assignment = format!(" = {}", quoted_if_needed(value));
        let latest_first = || self.settings().iter().rev();
        let (place, new_text) = match latest_first().find(|setting| setting.name == *name) {
            Some(setting) => (setting.assignment.clone(), assignment),
            None => {
                let sibling = latest_first().find(|setting| setting.name.section == name.section);
                let position = sibling.map_or(self.text.len(), |sibling| sibling.end);
                let mut lines = String::new();
                if self.text[..position].last().is_some_and(|&last| last != b'\n') {
                    lines.push('\n');
                }
                if sibling.is_none() {
                    lines += &format!("[{}]\n", name.section);
                }
                lines += &format!("\t{}{assignment}\n", name.key);
                (position..position, lines.replace('\n', self.line_end()))
            }
        };
        self.text.splice(place, new_text.bytes());
        self.statements = syntax::parse(&self.text);
    }

    fn line_end(&self) -> &'static str {
        if self.text.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" }
    }
}

fn quoted_if_needed(value: &str) -> String {
    let is_special = |character: char| character.is_control() || "#;\"\\".contains(character);
    if !value.contains(is_special) && value.split(' ').all(|word| !word.is_empty()) {
        return value.to_owned();
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
    format!("\"{escaped}\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(file: &ConfigFile) -> Vec<String> {
        file.settings()
            .iter()
            .map(|setting| format!("{}={}", setting.name, setting.value))
            .collect()
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        for text in [
            "[report]\n\tsort_order = sym,dso\n\tchildren = true\n",
            "\u{feff}[Report] ; mine\r\n\r\nSORT_ORDER=\"sym,dso\" # why\r\n  Children\r\n",
            "[ report ] sort_order = sym,\\\r\ndso\n#children = no\nchildren = true",
        ] {
            let file = ConfigFile::parse(text.into());
            assert_eq!(listed(&file), ["report.sort_order=sym,dso", "report.children=true"]);
            assert_eq!(file.bad_lines(), [0usize; 0], "{text}");
        }
    }

    #[test]
    fn a_bad_line_spoils_only_itself_or_its_section() {
        let file =
            ConfigFile::parse(b"x = 1\n[a]\nb = \"open\nc = 2\n[d\ne = 3\n[f]\ng h\n".into());
        assert_eq!(listed(&file), ["a.c=2"]);
        assert_eq!(file.bad_lines(), [1, 3, 5, 6, 8]);
    }

    #[test]
    fn an_edit_keeps_all_else() {
        let mut file = ConfigFile::parse(b"# caf\xe9\r\n[A]\r\n b=1 ; why\r\n?\r\n[c]\r\nd".into());
        for (name, value) in [("a.b", "2"), ("a.new", "3"), ("c.d", "no"), ("e.f", "4")] {
            file.set(&name.parse().unwrap(), value);
        }
        let expected =
            b"# caf\xe9\r\n[A]\r\n b = 2 ; why\r\n\tnew = 3\r\n?\r\n[c]\r\nd = no\r\n[e]\r\n\tf = 4\r\n";
        assert_eq!(file.text(), expected);
    }

    #[test]
    fn any_value_comes_back() {
        for value in ["a # b", " two  blanks ", "c:\\x", "say \"hi\"", "one\ntwo\t", "a=b", "é", ""]
        {
            let mut file = ConfigFile::default();
            file.set(&"a.b.c".parse().unwrap(), value);
            assert_eq!(listed(&file), [format!("a.b.c={value}")]);
        }
    }
}
