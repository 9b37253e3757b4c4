//! The syntax of `*job->parts[2].name`.

/// A variable, and the way from it to a value.
#[derive(Debug, PartialEq)]
pub(super) struct Expression<'t> {
    pub(super) variable: &'t str,
    pub(super) steps: Vec<Step<'t>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Step<'t> {
    /// `.name` or `->name`. The type says which is meant, so Rust and Go read as they are written.
    Member(&'t str),
    /// `[n]`, or a leading `*` for `[0]`.
    Index(i64),
}

/// The kernel follows fewer pointers than this.
const MAX_STEPS: usize = 32;

impl<'t> Expression<'t> {
    pub(super) fn parse(text: &'t str) -> Result<Self, &'static str> {
        let bare = text.trim_start_matches('*');
        let (variable, mut rest) = split_name(bare)?;
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let step;
            if let Some(member) = rest.strip_prefix("->").or_else(|| rest.strip_prefix('.')) {
                (step, rest) = split_name(member).map(|(name, rest)| (Step::Member(name), rest))?;
            } else {
                let (index, after) =
                    (rest.strip_prefix('[').and_then(|inside| inside.split_once(']')))
                        .ok_or("only `->member`, `.member` and `[index]` may follow a variable")?;
                let index = match index.strip_prefix("0x") {
                    Some(digits) => i64::from_str_radix(digits, 16),
                    None => index.parse(),
                };
                (step, rest) = (Step::Index(index.or(Err("an index must be a number"))?), after);
            }
            steps.push(step);
        }
        steps.extend(std::iter::repeat_n(Step::Index(0), text.len() - bare.len()));
        if steps.len() > MAX_STEPS {
            return Err("it has more steps than the kernel follows");
        }
        Ok(Self { variable, steps })
    }

    pub(super) fn last_member(&self) -> Option<&'t str> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::Member(name) => Some(*name),
            Step::Index(_) => None,
        })
    }
}

fn split_name(text: &str) -> Result<(&str, &str), &'static str> {
    match text.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(text.len())
    {
        0 => Err("a name is missing"),
        end => Ok(text.split_at(end)),
    }
}
