//! The arguments and results of the calls, from `signatures.txt`.

use std::collections::BTreeMap;

use super::{Abi, NumberFormat, Type, lines_of};

const TABLE: &str = include_str!("signatures.txt");

#[derive(Clone, Debug)]
pub(in crate::syscall) struct Signature {
    /// `None` if a 64-bit one is split over two registers, in ways that the tables do not describe.
    arguments: Option<Vec<Argument>>,
    special_cases: Vec<SpecialCase>,
    pub(in crate::syscall) result: Type,
    /// The groups of its heading, with spaces between.
    listed_groups: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::syscall) struct Argument {
    pub(in crate::syscall) name: &'static str,
    pub(in crate::syscall) kind: Type,
    /// Set if it points to an array of its type.
    pub(in crate::syscall) count: Option<Count>,
    /// Whether the kernel reads its memory, and whether it writes that. `>` and `<>` in the table.
    pub(in crate::syscall) is_input: bool,
    pub(in crate::syscall) is_output: bool,
}

/// What gives an array's length. The table has it in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::syscall) enum Count {
    Fixed(u8),
    Argument(usize),
    /// The `int` that an argument points to.
    PointedAt(usize),
    /// The result, but no more than an argument.
    Result {
        room: Option<usize>,
    },
}

/// Arguments whose types depend on the constants in another.
#[derive(Clone, Debug)]
struct SpecialCase {
    deciding_argument: usize,
    constants: Vec<&'static str>,
    replacements: Vec<(usize, Argument)>,
}

impl Signature {
    /// The arguments of a call with these values, if they are known.
    pub(in crate::syscall) fn arguments_for(
        &self,
        values: &[u64; 6],
        abi: &Abi,
    ) -> Option<Vec<Argument>> {
        let mut arguments = self.arguments.clone()?;
        for case in &self.special_cases {
            let deciding = arguments[case.deciding_argument].kind;
            let Type::Number { format: NumberFormat::Constants(set), .. } = deciding else {
                continue;
            };
            let value = values[case.deciding_argument] & u64::from(u32::MAX);
            let (present, _) = abi.constants(set).split(value);
            if present.iter().any(|constant| case.constants.contains(&constant.name)) {
                for &(position, replacement) in &case.replacements {
                    arguments[position] = replacement;
                }
            }
        }
        Some(arguments)
    }

    /// Each type that an argument can have, with its position.
    pub(in crate::syscall) fn possible_arguments(&self) -> impl Iterator<Item = (usize, Argument)> {
        let usual = self.arguments.iter().flatten().copied().enumerate();
        usual.chain(self.special_cases.iter().flat_map(|case| case.replacements.iter().copied()))
    }

    pub(in crate::syscall) fn is_in_group(&self, group: &str) -> bool {
        use NumberFormat::{Descriptor, Directory};
        let mut kinds = self.possible_arguments().map(|(_, argument)| argument.kind);
        match group {
            "file" => kinds.any(|kind| kind == Type::Path),
            "string" => kinds.any(|kind| matches!(kind, Type::Path | Type::String)),
            "desc" => kinds.chain([self.result]).any(|kind| {
                matches!(kind, Type::Number { format: Descriptor | Directory, .. })
                    || matches!(kind, Type::DescriptorSet | Type::Structure("pollfd"))
            }),
            _ => self.listed_groups.split(' ').any(|listed| listed == group),
        }
    }
}

impl Count {
    pub(in crate::syscall) fn at_most(self) -> usize {
        match self {
            Self::Fixed(count) => count.into(),
            _ => usize::MAX,
        }
    }
}

impl Argument {
    pub(in crate::syscall) fn is_in_memory(&self) -> bool {
        self.count.is_some() || !matches!(self.kind, Type::Unused | Type::Number { .. })
    }
}

pub(super) fn parse(abi: &Abi) -> BTreeMap<&'static str, Signature> {
    let mut signatures = BTreeMap::new();
    let (mut listed_groups, mut lines) = ("", lines_of(TABLE).peekable());
    while let Some(line) = lines.next() {
        if let Some(heading) = line.strip_prefix('[') {
            listed_groups = heading.trim_end_matches(']');
            continue;
        }
        let (line, result) = line.split_once(" -> ").unwrap_or((line, "long"));
        let (name, mut own_arguments) = line.split_once(' ').unwrap_or((line, ""));
        let names = names_in(own_arguments);
        let usual = arguments(own_arguments, &names, abi);
        let mut signature = Signature {
            arguments: None,
            special_cases: Vec::new(),
            result: Type::parse(result, abi),
            listed_groups,
        };
        let mut aliases = "";
        while let Some(addition) = lines.next_if(|line| line.starts_with(' ')) {
            let (keyword, rest) = addition.trim().split_once(' ').expect("a keyword has more");
            match (keyword, rest.split_once(": ")) {
                ("when", Some((condition, replacements))) => {
                    signature.special_cases.push(special_case(condition, replacements, &names, abi))
                }
                ("on", Some((architectures, replacements))) => {
                    if architectures.split(' ').any(|listed| listed == abi.name) {
                        own_arguments = replacements;
                    }
                }
                ("as", None) => aliases = rest,
                _ => panic!("the line {addition:?} has no known form"),
            }
        }
        for alias in aliases.split_whitespace() {
            signatures.insert(alias, Signature { arguments: usual.clone(), ..signature.clone() });
        }
        signature.arguments = arguments(own_arguments, &names_in(own_arguments), abi);
        signatures.insert(name, signature);
    }
    signatures
}

fn names_in(arguments: &str) -> Vec<&str> {
    arguments.split_whitespace().filter_map(|text| text.split(':').next()).collect()
}

fn arguments(list: &'static str, names: &[&str], abi: &Abi) -> Option<Vec<Argument>> {
    let all: Vec<_> = list.split_whitespace().map(|text| argument(text, names, abi)).collect();
    let is_split = |argument: &Argument| {
        let is_wide = matches!(argument.kind, Type::Number { size, .. } if size > abi.word_size());
        is_wide && !argument.is_in_memory()
    };
    (!all.iter().any(is_split)).then_some(all)
}

fn special_case(
    condition: &'static str,
    replacements: &'static str,
    names: &[&str],
    abi: &Abi,
) -> SpecialCase {
    let (deciding, constants) = condition.split_once(' ').expect("a condition has constants");
    let replacements = replacements.split(' ').map(|text| argument(text, names, abi));
    SpecialCase {
        deciding_argument: position(deciding, names),
        constants: constants.split(' ').collect(),
        replacements: replacements.map(|new| (position(new.name, names), new)).collect(),
    }
}

fn argument(text: &'static str, names: &[&str], abi: &Abi) -> Argument {
    let (name, declared) = text.split_once(':').expect("an argument has a type");
    let (is_input, is_output) = (!declared.starts_with('>'), declared.contains('>'));
    let declared = declared.trim_start_matches(['<', '>']).trim_end_matches(']');
    let (kind, count) = declared.split_once('[').unzip();
    let mut kind = Type::parse(kind.unwrap_or(declared), abi);
    let mut count = count.map(|count| match (count.parse(), count.strip_prefix('*')) {
        (Ok(fixed), _) => Count::Fixed(fixed),
        (_, Some(pointer)) => Count::PointedAt(position(pointer, names)),
        _ if count.starts_with("result") => {
            Count::Result { room: count.split_once('<').map(|(_, room)| position(room, names)) }
        }
        _ => Count::Argument(position(count, names)),
    });
    if abi.word_size() == 4 && kind.depends_on_word_size() {
        (kind, count) = (Type::parse("hex", abi), None);
    }
    Argument { name, kind, count, is_input, is_output }
}

fn position(name: &str, names: &[&str]) -> usize {
    let found = names.iter().position(|known| *known == name);
    found.unwrap_or_else(|| panic!("there is no argument {name:?} among {names:?}"))
}
