//! Warns where a probe's hits cannot be exactly the calls of its function.

use std::collections::HashSet;

use crate::Target;
use crate::copies::Place;
use crate::functions::Function;
use crate::names::{NamePattern, short_name, variants};
use crate::repeats::Instance;
use crate::source::Dwarf;

impl Target {
    pub(crate) fn warn_of_inexact_counts(
        &self,
        name: &NamePattern,
        instances: &[Instance<'_>],
        has_debug_info: bool,
    ) {
        let functions: Vec<_> = instances.iter().filter_map(|instance| instance.symbol).collect();
        if let Some(twin) = functions.iter().find_map(|function| self.twin_of(function, name)) {
            log::warn!(
                "`{name}` shares its code with `{}`, whose calls are counted too; build without \
                 optimisation to tell them apart",
                self.shown(twin)
            );
        }
        if !has_debug_info && let Some(part) = self.split_part_of(&functions) {
            log::warn!(
                "callers that inlined the start of `{name}` go straight to `{}`, and are missed; \
                 compile it with -g, or install its debug package",
                self.shown(part)
            );
        }
        let loops = |function: &&&Function| {
            self.body_of(function).is_some_and(|body| body.loops_to_entry())
        };
        if let Some(function) = functions.iter().find(loops) {
            log::warn!(
                "`{}` jumps back to its first instruction, so a probe there fires for each round \
                 of that loop; build without optimisation to count calls",
                self.shown(&function.symbol.name)
            );
        }
        if name.is_for_any_rust_type()
            && functions.iter().any(|function| function.symbol.name.starts_with("_R"))
        {
            log::warn!(
                "v0 symbols do not say which implementations are generic, so `{name}` is that \
                 method of every type; name a type to choose one"
            );
        }
    }

    /// GCC describes neither the lines of a thunk nor what it inlines there.
    pub(crate) fn warn_of_undescribed_copies<'a>(
        &'a self,
        dwarf: &'a Dwarf<'a>,
        places: &[Place<'a>],
    ) {
        let described = places.iter().filter(|place| place.source.is_some());
        let methods: Vec<_> = described.filter_map(|place| place.site.function).collect();
        let is_probed = |thunk: &Function| {
            places.iter().any(|place| place.site.address == self.functions.entry(thunk))
        };
        if let Some(thunk) =
            self.undescribed_thunks(dwarf, &methods).find(|thunk| !is_probed(thunk))
        {
            log::warn!(
                "calls through `{}` are missed, as it has a copy of the code with no debug \
                 information; build with -fno-inline to catch them",
                self.shown(&thunk.symbol.name)
            );
        }
    }

    /// A different C++ or Rust function that was merged with it. C's aliases are meant to be one.
    fn twin_of(&self, function: &Function, name: &NamePattern) -> Option<&str> {
        let is_mangled = |symbol: &str| code_image::demangle(symbol.as_bytes()).is_some();
        let own = self.functions.name(function);
        let aliases = self.functions.aliases(function.start).iter();
        let mut aliases = aliases.map(|alias| self.functions.name(alias));
        aliases.find(|&alias| {
            alias != own
                && is_mangled(own)
                && is_mangled(alias)
                && !alias.ends_with(".localalias")
                && !name.matches_symbol(alias)
                && (short_name(alias) != short_name(own) || name.as_str().contains(['<', '(']))
        })
    }

    /// The rest of one of `functions`, which GCC split off so that it could inline the start.
    fn split_part_of(&self, functions: &[&Function]) -> Option<&str> {
        let names =
            functions.iter().map(|function| variants::original(self.functions.name(function)));
        let names: HashSet<_> = names.collect();
        let mut all = self.functions.iter().map(|function| self.functions.name(function));
        all.find(|symbol| {
            symbol.contains(".part.")
                && variants::whole_of_fragment(symbol).is_some_and(|whole| names.contains(whole))
        })
    }
}
