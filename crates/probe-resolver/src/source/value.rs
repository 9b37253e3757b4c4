//! A typed value in a known place, and the steps from it to its members and elements.

use super::SourceError;
use super::die::Die;
use super::expression::Step;
use super::location::{Location, Term, Unavailable};
use super::types::Type;

pub(super) struct Value<'a> {
    location: Location,
    kind: Type<'a>,
    /// For a bit field, its distance from `location` and its width.
    bits: Option<(u64, u64)>,
}

pub(super) enum FetchFailure {
    Unavailable(Unavailable),
    Unsuitable(String),
    Other(SourceError),
}

impl From<Unavailable> for FetchFailure {
    fn from(reason: Unavailable) -> Self {
        Self::Unavailable(reason)
    }
}

impl Location {
    pub(super) fn into_value(self) -> Result<Term, Unavailable> {
        match self {
            Self::Memory(address) => Ok(address.load()),
            Self::Value(value) => Ok(value),
            Self::Pieces(_) => Err(Unavailable::Computed),
        }
    }

    /// The `size` bytes at `offset` of a value of `whole` bytes.
    fn part(self, offset: i64, size: Option<u64>, whole: Option<u64>) -> Result<Self, Unavailable> {
        match self {
            Self::Memory(address) => Ok(Self::Memory(address.plus(offset))),
            Self::Value(_) if offset == 0 && size == whole => Ok(self),
            Self::Value(_) => Err(Unavailable::Computed),
            Self::Pieces(pieces) => {
                let mut offset = u64::try_from(offset).or(Err(Unavailable::Computed))?;
                for (length, piece) in pieces {
                    if offset < length {
                        let fits = size.is_some_and(|size| size <= length - offset);
                        let piece = if fits { piece } else { Err(Unavailable::Computed) };
                        return piece?.part(offset as i64, size, Some(length));
                    }
                    offset -= length;
                }
                Err(Unavailable::OptimisedOut)
            }
        }
    }
}

impl<'a> Value<'a> {
    pub(super) fn new(location: Location, variable: &Die<'a>) -> Result<Self, FetchFailure> {
        Ok(Self { location, kind: known(Type::of(variable))?, bits: None })
    }

    pub(super) fn take(self, step: Step<'_>) -> Result<Self, FetchFailure> {
        let Self { location, kind, .. } = self;
        let unsuitable = |lack| FetchFailure::Unsuitable(format!("`{}` {lack}", kind.name()));
        match step {
            Step::Member(name) if kind.is_pointer() => {
                let location = Location::Memory(location.into_value()?);
                Self { location, kind: known(kind.element())?, bits: None }.member(name)
            }
            Step::Member(name) => Self { location, kind, bits: None }.member(name),
            Step::Index(index) if kind.is_pointer() || kind.is_array() => {
                let element = known(kind.element())?;
                let size = element.size().or((index == 0).then_some(0));
                let size = size.ok_or_else(|| unsuitable("has elements of unknown size"))?;
                let offset = index.wrapping_mul(size as i64);
                let location = if kind.is_pointer() {
                    Location::Memory(location.into_value()?.plus(offset))
                } else {
                    location.part(offset, Some(size), kind.size())?
                };
                Ok(Self { location, kind: element, bits: None })
            }
            Step::Index(_) => Err(unsuitable("is neither a pointer nor an array")),
        }
    }

    fn member(self, name: &str) -> Result<Self, FetchFailure> {
        if !self.kind.has_members() {
            return Err(FetchFailure::Unsuitable(format!("`{}` has no members", self.kind.name())));
        }
        let members = self.kind.members();
        // Rust's DWARF calls a tuple's fields `__0`, `__1` and so on.
        let is_it = |found: &str| found == name || found.strip_prefix("__") == Some(name);
        let exact = members.iter().find(|(found, _)| *found == name);
        let Some((_, member)) = exact.or_else(|| members.iter().find(|(found, _)| is_it(found)))
        else {
            return Err(FetchFailure::Other(SourceError::NoSuchMember {
                name: name.to_owned(),
                type_name: self.kind.name(),
                known: members.iter().map(|(name, _)| (*name).to_owned()).collect(),
            }));
        };
        let kind = member.kind.clone();
        let size = kind.size();
        // A bit field is read through the aligned word of its type that holds it.
        let unit = member.bit_width.and(size).unwrap_or(1).clamp(1, 8) * 8;
        let bits = member.bit_width.map(|width| (member.bit_offset % unit, width));
        let offset = (member.bit_offset - member.bit_offset % unit) / 8;
        let location = self.location.part(offset as i64, size, self.kind.size())?;
        Ok(Self { location, kind, bits })
    }

    /// What to fetch, and the kernel's type for it.
    pub(super) fn typed(
        self,
        cast: Option<&str>,
    ) -> Result<(Location, Option<String>), FetchFailure> {
        let Self { location, kind, bits } = self;
        let size = 8 << kind.size().unwrap_or(8).clamp(1, 8).ilog2();
        let is_text = cast.is_some_and(|cast| cast == "string" || cast == "ustring");
        let is_array = cast.is_some_and(|cast| cast.ends_with(']') && !cast.contains("string"));
        if is_text && !(kind.is_pointer() || kind.is_array()) {
            let hint = if kind.has_members() { "; name the member that is" } else { "" };
            let reason = format!("`{}` is not a pointer to text, nor an array{hint}", kind.name());
            return Err(FetchFailure::Unsuitable(reason));
        }
        // These types read memory, where the others read a value.
        let location = if (is_text || is_array) && kind.is_pointer() {
            Location::Memory(location.into_value()?)
        } else {
            location
        };
        if matches!(location, Location::Pieces(_)) && kind.has_members() {
            let names: Vec<_> = kind.members().iter().map(|(name, _)| *name).collect();
            let reason =
                format!("it is spread over registers; name a member: {}", names.join(", "));
            return Err(FetchFailure::Unsuitable(reason));
        }
        let name = match (cast, bits) {
            (None | Some("u" | "s" | "x"), Some((start, width))) => {
                Some(bit_field(start, width, size, kind.is_big_endian())?)
            }
            (Some(sign @ ("u" | "s" | "x")), _) => Some(format!("{sign}{size}")),
            (Some(cast), _) => Some(cast.to_owned()),
            (None, _) if kind.is_array() => None,
            (None, _) => Some(format!("{}{size}", if kind.is_signed() { 's' } else { 'x' })),
        };
        Ok((location, name))
    }
}

/// The kernel counts a field's place from the least significant bit of its container.
fn bit_field(
    start: u64,
    width: u64,
    size: u64,
    is_big_endian: bool,
) -> Result<String, FetchFailure> {
    let end = start.saturating_add(width);
    // A field of a packed structure may reach into the next word.
    let size = [size, size * 2].into_iter().find(|&size| end <= size && size <= 64);
    let size = size.ok_or_else(|| FetchFailure::Unsuitable("it straddles two words".to_owned()))?;
    Ok(format!("b{width}@{}/{size}", if is_big_endian { size - end } else { start }))
}

fn known(kind: Option<Type<'_>>) -> Result<Type<'_>, FetchFailure> {
    kind.ok_or_else(|| {
        FetchFailure::Unsuitable("its type is `void`, or is not described".to_owned())
    })
}
