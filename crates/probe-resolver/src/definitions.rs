//! Turns places into definitions, and definitions back into words.

use std::collections::HashMap;

use code_image::{FileOffset, LinkAddr};
use tracefs::{ProbeDefinition, ProbeKind, ProbePlace};

use crate::site::Site;
use crate::syntax::MAX_NAME_LENGTH;
use crate::target::Kind;
use crate::{Error, Probe, Target};

const RETURN_SUFFIX: &str = "__return";

impl Target {
    pub(crate) fn definitions(
        &self,
        probe: &Probe,
        sites: Vec<Site<'_>>,
    ) -> Result<Vec<ProbeDefinition>, Error> {
        let (kind, suffix) = if probe.is_return {
            (ProbeKind::Return, RETURN_SUFFIX)
        } else {
            (ProbeKind::Instruction, "")
        };
        let mut definitions: Vec<ProbeDefinition> = Vec::new();
        // By event, the function that it is for.
        let mut owners = HashMap::new();
        for site in sites {
            let group = probe
                .group
                .clone()
                .or_else(|| site.group.as_deref().map(identifier))
                .unwrap_or_else(|| self.group());
            let stem = probe.event.clone().unwrap_or_else(|| identifier(&site.name));
            // The places of one event must record the same fields.
            let fits = |event: &String| {
                let mut others = definitions
                    .iter()
                    .filter(|other| other.group == group && other.event == *event);
                // `Job::Job` and `Job::~Job` give one identifier, but are not one function.
                let is_its_own = owners.get(event).is_none_or(|owner| *owner == site.name);
                (is_its_own || probe.event.is_some())
                    && others.all(|other| {
                        tracefs::argument_fields(&other.arguments)
                            .eq(tracefs::argument_fields(&site.arguments))
                    })
            };
            let numbered = (0..).map(|number| {
                let ending =
                    if number == 0 { suffix.to_owned() } else { format!("{suffix}_{number}") };
                format!("{}{ending}", &stem[..stem.len().min(MAX_NAME_LENGTH - ending.len())])
            });
            let event = numbered.into_iter().find(fits).unwrap_or_default();
            owners.insert(event.clone(), site.name.clone());
            let mut definition = ProbeDefinition::new(kind, group, event, self.place(&site, kind)?);
            definition.arguments = site.arguments;
            if !definitions.contains(&definition) {
                definitions.push(definition);
            }
        }
        Ok(definitions)
    }

    /// Where a definition is, as `perf probe` says it after "on": `parse+16 in /bin/app with n`,
    /// or with debug information `parse:3@/src/app.c in /bin/app with n`.
    pub fn describe(&self, definition: &ProbeDefinition) -> Option<String> {
        let address = self.address_of(&definition.place)?;
        let function = self.functions.at(address)?;
        let mut text = self.shown(self.functions.name(function));
        let (dwarf, is_entry) = (self.dwarf(), self.is_entry(address));
        let site = dwarf.as_ref().and_then(|dwarf| dwarf.site_at(address.0));
        let source = site.as_ref().and_then(|site| site.describe(is_entry));
        match &source {
            _ if is_entry => {}
            Some((line, _)) => text.clone_from(line),
            None => text += &format!("+{}", address.0 - function.start.0),
        }
        if definition.kind == ProbeKind::Return {
            text += "%return";
        }
        if let Some((_, file)) = source {
            text += &format!("@{}", file.display());
        }
        match (&definition.place, &function.module) {
            (ProbePlace::User { path, .. }, _) => text += &format!(" in {}", path.display()),
            (_, Some(module)) => text += &format!(" in {module}"),
            _ => {}
        }
        if !definition.arguments.is_empty() {
            let names = definition
                .arguments
                .iter()
                .map(|argument| argument.split('=').next().unwrap_or_default());
            text += &format!(" with {}", names.collect::<Vec<_>>().join(" "));
        }
        Some(text)
    }

    fn group(&self) -> String {
        let Kind::User { path, name } = &self.kind else { return "probe".to_owned() };
        let file = name.file_name().or(path.file_name()).unwrap_or_default().to_string_lossy();
        let stem = file
            .split(|character: char| !character.is_ascii_alphanumeric() && character != '_')
            .next();
        identifier(&format!("probe_{}", stem.unwrap_or_default()))
    }

    fn place(&self, site: &Site<'_>, kind: ProbeKind) -> Result<ProbePlace, Error> {
        let Kind::User { path, .. } = &self.kind else {
            return Ok(ProbePlace::Kernel(self.kernel_place(site, kind)));
        };
        let offset = |address: LinkAddr| {
            let offset = self.image.as_ref().and_then(|image| image.file_offset(address));
            offset.map(|offset| offset.0).ok_or_else(|| Error::NothingAtAddress {
                address: address.0,
                target: self.to_string(),
            })
        };
        Ok(ProbePlace::User {
            path: path.clone(),
            offset: offset(site.address)?,
            semaphore: site.semaphore.map(offset).transpose()?,
        })
    }

    /// A distance from the start of the code holds wherever the kernel is loaded, and tells apart
    /// static functions of one name.
    fn kernel_place(&self, site: &Site<'_>, kind: ProbeKind) -> String {
        let Some(function) = site.function else { return format!("{:#x}", site.address.0) };
        let module =
            function.module.as_ref().map(|module| format!("{module}:")).unwrap_or_default();
        if kind == ProbeKind::Return && !self.options.return_offsets {
            return format!("{module}{}", function.symbol.name);
        }
        let anchor = ["_text", "_stext"].into_iter().find_map(|name| self.functions.named(name));
        let is_usable = |anchor: &&crate::functions::Function| {
            module.is_empty() && anchor.start.0 != 0 && anchor.start <= site.address
        };
        let base = anchor.filter(is_usable).unwrap_or(function);
        format!("{module}{}+{}", base.symbol.name, site.address.0.wrapping_sub(base.start.0))
    }

    pub(crate) fn address_of(&self, place: &ProbePlace) -> Option<LinkAddr> {
        let place = match place {
            ProbePlace::User { offset, .. } => {
                return self.image.as_ref()?.link_address(FileOffset(*offset));
            }
            ProbePlace::Kernel(place) => place,
        };
        if let Some(digits) = place.strip_prefix("0x") {
            return u64::from_str_radix(digits, 16).ok().map(LinkAddr);
        }
        let (module, place) = place
            .split_once(':')
            .map_or((None, place.as_str()), |(module, rest)| (Some(module), rest));
        let (name, offset) = place.split_once('+').unwrap_or((place, "0"));
        let mut candidates = self
            .functions
            .iter()
            .filter(|function| module.is_none() || function.module.as_deref() == module);
        let start = candidates.find(|function| function.symbol.name == name)?.start;
        (start.0 != 0 || self.image.is_some())
            .then_some(LinkAddr(start.0.checked_add(offset.parse().ok()?)?))
    }
}

/// `app_parse` for `app::parse`: the kernel takes only C identifiers.
pub(crate) fn identifier(name: &str) -> String {
    let words =
        name.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    let mut name = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if !name.starts_with(|first: char| !first.is_ascii_digit()) {
        name.insert(0, '_');
    }
    name.truncate(MAX_NAME_LENGTH);
    name
}
