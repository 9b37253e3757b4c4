//! Tells the characters of a probe that are syntax from those that are part of a name.
//!
//! perf has the user escape each special character. Names as people write them need more:
//! `ns::f(int, char*)`, `operator+=`, `<T as Read>::read`, `a/b.(*T).M`. So nothing is special
//! inside brackets or quotes, or just after `operator`.

/// One character, without its escape or quotes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Token {
    pub(crate) character: char,
    pub(crate) is_literal: bool,
}

impl Token {
    pub(crate) fn is(self, character: char) -> bool {
        !self.is_literal && self.character == character
    }
}

/// Scans the place at the start of `text`, and gives what follows it.
pub(crate) fn place(text: &str) -> (Vec<Token>, &str) {
    let (mut tokens, mut plain) = (Vec::new(), String::new());
    let (mut depth, mut is_quoted, mut in_operator, mut in_pattern) = (0u32, false, false, false);
    let mut characters = text.char_indices();
    while let Some((position, mut character)) = characters.next() {
        let rest = &text[position..];
        in_operator = (in_operator || plain.ends_with("operator"))
            && "+-*/%^&|~!=<>,[]".contains(character)
            && !rest.starts_with("%return")
            && !(rest.starts_with('+')
                && rest[1..].starts_with(|next: char| next.is_ascii_digit()));
        let mut is_literal = is_quoted || in_operator || depth > 0;
        match character {
            '\\' => {
                (character, is_literal) =
                    (characters.next().map_or('\\', |(_, escaped)| escaped), true)
            }
            '"' => {
                is_quoted = !is_quoted;
                continue;
            }
            _ if is_quoted || in_operator => {}
            ';' if depth == 0 => in_pattern = true,
            '(' | '<' if !in_pattern => depth += 1,
            '>' if plain.ends_with('-') => {}
            ')' | '>' => depth = depth.saturating_sub(1),
            _ if character.is_whitespace() && depth == 0 => {
                let next_word = rest
                    .trim_start()
                    .split(|letter: char| !letter.is_alphanumeric() && letter != '_')
                    .next();
                if !(plain.ends_with("operator")
                    || plain.ends_with(')') && next_word == Some("const"))
                {
                    return (tokens, rest);
                }
            }
            _ => {}
        }
        tokens.push(Token { character, is_literal });
        plain.push(character);
    }
    (tokens, "")
}

pub(crate) fn text(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.character).collect()
}
