//! The functions of a target, as its architecture's policy reads its symbols.

use std::cmp::Reverse;
use std::collections::HashSet;

use code_image::{Image, LinkAddr, RawKind, RawSymbol};

use crate::go;
use crate::names::NamePattern;
use crate::names::variants::thunk_target;
use crate::policy::Policy;

/// One name of a function.
#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub(crate) symbol: RawSymbol,
    /// Where its code starts, and offsets count from.
    pub(crate) start: LinkAddr,
    /// Of a Go function, the first instruction that each call runs just once.
    after_stack_check: Option<LinkAddr>,
    /// The kernel module that it is in.
    pub(crate) module: Option<String>,
}

/// Ordered by address, with the best alias of each first.
pub(crate) struct Functions {
    policy: &'static dyn Policy,
    all: Vec<Function>,
}

impl Functions {
    pub(crate) fn new(
        symbols: impl Iterator<Item = (RawSymbol, Option<String>)>,
        image: Option<&Image>,
        policy: &'static dyn Policy,
    ) -> Self {
        // The kernel names the padding before each function.
        let is_padding = |name: &str| name.starts_with("__pfx_") || name.starts_with("__cfi_");
        let function = |(symbol, module): (RawSymbol, _)| {
            let start = policy.code_start(&symbol, image).filter(|_| !is_padding(&symbol.name))?;
            let after_stack_check = image.and_then(|image| go::after_stack_check(image, start));
            Some(Function { symbol, start, after_stack_check, module })
        };
        let mut all: Vec<_> = symbols.filter_map(function).collect();
        let is_demoted = policy.demoted_aliases();
        all.sort_by_cached_key(|function| {
            (
                function.start,
                is_demoted(function.symbol.name.as_bytes()),
                Reverse(function.symbol.rank()),
            )
        });
        Self { policy, all }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Function> {
        self.all.iter()
    }

    /// Its name without what the toolchain adds.
    pub(crate) fn name<'a>(&self, function: &'a Function) -> &'a str {
        self.policy.plain_name(&function.symbol.name)
    }

    /// Each function with a name that matches, under the best such name. A versioned name matches
    /// with its version and without.
    pub(crate) fn matching(&self, pattern: &NamePattern) -> Vec<&Function> {
        let plain = self.policy.plain_name(pattern.as_str());
        let pattern = if plain == pattern.as_str() { pattern } else { &NamePattern::new(plain) };
        let matches = |function: &&Function| {
            let (name, version) =
                (self.name(function), function.symbol.version.trim_start_matches('@'));
            if pattern.as_str().contains('@') {
                return ["@", "@@"]
                    .iter()
                    .any(|at| pattern.matches(&format!("{name}{at}{version}")));
            }
            // A glob over labels would hit the middle of assembly functions.
            pattern.matches_symbol(name)
                && !(pattern.is_glob() && function.symbol.kind == RawKind::Label)
        };
        let mut found: Vec<_> = self.all.iter().filter(matches).collect();
        // Where the kernel hides its addresses they are all zero, and only names tell functions apart.
        found.dedup_by(|next, best| {
            next.start == best.start && (best.start.0 != 0 || next.symbol.name == best.symbol.name)
        });
        found
    }

    pub(crate) fn named(&self, name: &str) -> Option<&Function> {
        self.all.iter().find(|function| function.symbol.name == name)
    }

    /// The function that holds `address`, under its best name.
    pub(crate) fn at(&self, address: LinkAddr) -> Option<&Function> {
        let start = self.all[..self.all.partition_point(|function| function.start <= address)]
            .last()?
            .start;
        let function = &self.all[self.all.partition_point(|function| function.start < start)];
        self.size(function).is_none_or(|size| address.0 - start.0 < size).then_some(function)
    }

    /// Every name of the function that starts at `start`.
    pub(crate) fn aliases(&self, start: LinkAddr) -> &[Function] {
        let first = self.all.partition_point(|function| function.start < start);
        &self.all[first..self.all.partition_point(|function| function.start <= start)]
    }

    /// The C++ thunks that stand for any of `methods`.
    pub(crate) fn thunks_of<'a>(
        &'a self,
        methods: impl Iterator<Item = &'a Function>,
    ) -> Vec<&'a Function> {
        let aliases = methods.flat_map(|method| self.aliases(method.start));
        let names: HashSet<_> = aliases.map(|alias| self.name(alias)).collect();
        let is_thunk = |function: &&Function| {
            thunk_target(self.name(function)).is_some_and(|method| names.contains(&*method))
        };
        self.all.iter().filter(is_thunk).collect()
    }

    /// As the symbol states it, or else up to the next one.
    pub(crate) fn size(&self, function: &Function) -> Option<u64> {
        let is_descriptor = function.symbol.value & !1 != function.start.0;
        if function.symbol.size > 0 && !is_descriptor {
            return Some(function.symbol.size);
        }
        let next = self.all.get(self.all.partition_point(|other| other.start <= function.start))?;
        Some(next.start.0 - function.start.0)
    }

    /// The first instruction that every call runs.
    pub(crate) fn entry(&self, function: &Function) -> LinkAddr {
        let usual = function.start.0.wrapping_add(self.policy.entry_offset(&function.symbol));
        function.after_stack_check.unwrap_or(LinkAddr(usual))
    }
}
