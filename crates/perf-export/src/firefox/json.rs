//! Writes a JSON object whose values may be too large to hold.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

pub(super) struct Object<'o, W> {
    out: &'o mut W,
    is_empty: bool,
}

impl<'o, W: Write> Object<'o, W> {
    pub(super) fn open(out: &'o mut W) -> io::Result<Self> {
        out.write_all(b"{")?;
        Ok(Self { out, is_empty: true })
    }

    /// Starts a member, whose value the caller writes.
    pub(super) fn key(&mut self, key: &str) -> io::Result<&mut W> {
        self.out.write_all(if std::mem::take(&mut self.is_empty) { b"" } else { b"," })?;
        serde_json::to_writer(&mut *self.out, key)?;
        self.out.write_all(b":")?;
        Ok(self.out)
    }

    pub(super) fn value(&mut self, key: &str, value: &impl Serialize) -> io::Result<()> {
        Ok(serde_json::to_writer(self.key(key)?, value)?)
    }

    /// Adds the members of another object.
    pub(super) fn values(&mut self, other: &Value) -> io::Result<()> {
        other.as_object().into_iter().flatten().try_for_each(|(key, value)| self.value(key, value))
    }

    pub(super) fn array<T: Serialize>(
        &mut self,
        key: &str,
        items: impl IntoIterator<Item = T>,
    ) -> io::Result<()> {
        self.array_from(key, |array| items.into_iter().try_for_each(|item| array.push(item)))
    }

    /// Adds an array of all that `fill` pushes.
    pub(super) fn array_from(
        &mut self,
        key: &str,
        fill: impl FnOnce(&mut Array<'_, W>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.key(key)?.write_all(b"[")?;
        fill(&mut Array { out: self.out, is_empty: true })?;
        self.out.write_all(b"]")
    }

    pub(super) fn close(self) -> io::Result<()> {
        self.out.write_all(b"}")
    }
}

pub(super) struct Array<'o, W> {
    out: &'o mut W,
    is_empty: bool,
}

impl<W: Write> Array<'_, W> {
    #[inline]
    pub(super) fn push(&mut self, item: impl Serialize) -> io::Result<()> {
        if !std::mem::take(&mut self.is_empty) {
            self.out.write_all(b",")?;
        }
        Ok(serde_json::to_writer(&mut *self.out, &item)?)
    }
}
