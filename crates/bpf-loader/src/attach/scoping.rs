//! Gives an object's programs their scope, once.

use std::os::fd::AsFd;
use std::sync::{Mutex, PoisonError};

use tracefs::Tracefs;

use super::hooks::{Hooks, failed};
use super::site;
use crate::error::Outcome;
use crate::guard::Guard;
use crate::{Error, Result, Scope};

#[derive(Debug)]
pub(crate) struct Scoping {
    /// Absent if no program asks it, or the caller has declined scopes.
    pub(crate) guard: Option<Guard>,
    may_be_narrow: bool,
    /// With the programs that follow its tasks.
    settled: Mutex<Option<(Scope, Hooks)>>,
}

impl Scoping {
    pub(crate) fn new(guard: Option<Guard>, may_be_narrow: bool) -> Self {
        Self { guard, may_be_narrow, settled: Mutex::default() }
    }

    /// Calls `attach`, and has what that attached run for `wanted`. Without one, that is the scope
    /// that was set before, or else the whole system. The first programs start all at once.
    pub(crate) fn start(
        &self,
        wanted: Option<&Scope>,
        attach: impl FnOnce() -> Result<Hooks>,
    ) -> Result<Hooks> {
        let mut settled = self.settled.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = settled.as_ref().map(|(scope, _)| scope);
        let scope = wanted.or(earlier).unwrap_or(&Scope::System).clone();
        let is_narrow = scope != Scope::System;
        if earlier.is_some_and(|earlier| *earlier != scope) || is_narrow && !self.may_be_narrow {
            return Err(Error::ScopeIsSet);
        }
        let guard = self.guard.as_ref().filter(|_| earlier.is_none());
        // These go first, so that they have run when a program on the same tracepoint does.
        let followers = guard.filter(|_| is_narrow).map(follow_tasks).transpose();
        let followers = followers.map_err(|cause| failed("follow new tasks", cause))?;

        let mut hooks = attach()?;
        match guard {
            _ if !is_narrow => {
                hooks.spread_everywhere()?;
                guard.map_or(Ok(()), Guard::admit_everyone)?;
            }
            Some(guard) => scope.for_each_thread(guard.namespace, |thread| {
                hooks.spread_to(thread)?;
                guard.admit(thread, !matches!(scope, Scope::FromExec(_)))
            })?,
            None => {
                scope.threads_now().into_iter().try_for_each(|thread| hooks.spread_to(thread))?
            }
        }
        settled.get_or_insert((scope, followers.unwrap_or_default()));
        Ok(hooks)
    }

    pub(crate) fn is_narrow(&self) -> bool {
        let settled = self.settled.lock().unwrap_or_else(PoisonError::into_inner);
        settled.as_ref().is_some_and(|(scope, _)| *scope != Scope::System)
    }
}

fn follow_tasks(guard: &Guard) -> Outcome<Hooks> {
    let (tracefs, mut hooks) = (Tracefs::find()?, Hooks::default());
    let new_task = &site::tracepoints(&tracefs, "task", "task_newtask")?[0];
    let format = tracepoint_format::Format::parse("task", &tracefs.format(new_task)?)?;
    let id = format.field("pid").ok_or("task:task_newtask has no field `pid`")?;
    hooks.hold(tracefs.id(new_task)?, guard.on_new_task(id.offset().try_into()?)?.as_fd(), 0)?;
    hooks.link_raw(c"sched_process_exec", guard.on_exec()?.as_fd(), 0)?;
    hooks.link_raw(c"sched_process_exit", guard.on_exit()?.as_fd(), 0)?;
    Ok(hooks)
}
