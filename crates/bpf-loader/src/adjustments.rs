//! What can be changed between opening an object and loading it.

use bpf_metadata::types::Layout;

use crate::map::MapPlan;
use crate::plain::{self, bytes_of};
use crate::program::place_for;
use crate::{Error, Map, Object, Plain, ProgramInfo, Result};

/// Adjustments, between opening and loading.
impl Object {
    /// Leaves a program out, or has one in a `?` section loaded.
    pub fn set_autoload(&mut self, program: &str, autoload: bool) -> Result<&mut Self> {
        self.program_mut(program)?.autoload = autoload;
        Ok(self)
    }

    /// Gives a program another place, written as a section's name is: `fentry/ext4_file_open`. The
    /// place must take the same kind of program, as for [`Program::attach_at`].
    ///
    /// [`Program::attach_at`]: crate::Program::attach_at
    pub fn set_attach_point(&mut self, program: &str, place: &str) -> Result<&mut Self> {
        let program = self.program_mut(program)?;
        let section = place_for(program, place)?;
        (program.hook, program.attach_point) = (section.hook, section.attach_point);
        program.is_sleepable |= section.is_sleepable;
        Ok(self)
    }

    /// Resizes a map. A ring buffer's entries are bytes, which are rounded up to a power of two.
    pub fn set_max_entries(&mut self, map: &str, max_entries: u32) -> Result<&mut Self> {
        self.resize(map, |plan| plan.info.max_entries = max_entries)
    }

    /// Sets the bytes in a map's values, such as eight for each frame of a `stack_trace` map.
    pub fn set_value_size(&mut self, map: &str, value_size: u32) -> Result<&mut Self> {
        self.resize(map, |plan| {
            if plan.info.value_size != value_size {
                (plan.info.value_size, plan.types) = (value_size, (0, 0));
            }
        })
    }

    /// Has its programs use `existing`, such as another object's map, in the place of a new one. The
    /// two must agree in their kinds and in the sizes of their keys and values.
    pub fn share_map(&mut self, map: &str, existing: &Map) -> Result<&mut Self> {
        let found = self.plans.iter_mut().find(|plan| plan.name() == map);
        found.ok_or_else(|| Error::NotFound { kind: "map", name: map.into() })?.shared =
            Some(existing.clone());
        Ok(self)
    }

    /// Gives a global variable its first value, whose type is checked as for [`Map::typed`]. A
    /// `const volatile` one keeps it, and the verifier leaves out the code that it rules out. A
    /// `__kconfig` one takes it in the place of the kernel's.
    pub fn set_global<T: Plain>(&mut self, name: &str, value: T) -> Result<&mut Self> {
        let layout = self.global_layout(name).ok_or_else(|| Error::no_global(name))?;
        plain::check::<T>(|| format!("the global variable {name:?}"), layout)?;
        self.globals.push((name.to_owned(), bytes_of(&value)));
        Ok(self)
    }

    /// The type of a global variable.
    #[doc(hidden)]
    pub fn global_layout(&self, name: &str) -> Option<&Layout> {
        self.plans.iter().find_map(|plan| Some(plan.variable(name)?.1))
    }

    fn program_mut(&mut self, name: &str) -> Result<&mut ProgramInfo> {
        let found = self.programs.iter_mut().find(|program| program.name == name);
        found.ok_or_else(|| Error::NotFound { kind: "program", name: name.to_owned() })
    }

    /// A section of variables has the size of those.
    fn resize(&mut self, map: &str, change: impl FnOnce(&mut MapPlan)) -> Result<&mut Self> {
        let index = self.plans.iter().position(|plan| plan.name() == map && !plan.holds_globals());
        let index =
            index.ok_or_else(|| Error::NotFound { kind: "map to resize", name: map.into() })?;
        change(&mut self.plans[index]);
        self.maps[index] = self.plans[index].info.clone();
        Ok(self)
    }
}
