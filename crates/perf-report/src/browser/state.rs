//! Which view is shown, and the keys that all views share.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use perf_session::{FunctionId, Profile, Weight, printable_text};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Style;

use super::code::Code;
use super::cursor::put;
use super::flame::Flame;
use super::help;
use super::rows::Rows;
use super::scope::Scope;
use crate::annotate::{Annotator, EventSet};
use crate::model::{Walk, abbreviated, sum_of_field};
use crate::{AnnotateOptions, Options};

pub(super) struct State {
    profile: Profile,
    options: Options,
    scope: Scope,
    /// Each view, where it is open, hides those before it.
    rows: Rows,
    flame: Option<Flame>,
    code: Option<Code>,
    shows_help: bool,
    annotator: Annotator,
    annotate_options: AnnotateOptions,
    is_typing: bool,
    /// Shown until the next key.
    message: Option<String>,
    pub(super) live_status: Option<String>,
    pub(super) is_paused: bool,
    pub(super) is_done: bool,
}

impl State {
    pub(super) fn new(profile: Profile, options: Options, annotate: &AnnotateOptions) -> Self {
        let mut rows = Rows::default();
        rows.shows_callers = options.walk() == Walk::Callers;
        let mut state = Self {
            profile,
            options,
            scope: Scope::default(),
            rows,
            flame: None,
            code: None,
            shows_help: false,
            annotator: Annotator::new(annotate),
            annotate_options: annotate.clone(),
            is_typing: false,
            message: None,
            live_status: None,
            is_paused: false,
            is_done: false,
        };
        state.recount(None);
        state
    }

    pub(super) fn is_empty(&self) -> bool {
        self.profile.entries.is_empty()
    }

    pub(super) fn replace_profile(&mut self, profile: Profile) {
        let old = std::mem::replace(&mut self.profile, profile);
        self.recount(Some(&old));
    }

    pub(super) fn press(&mut self, KeyEvent { code: key, modifiers, .. }: KeyEvent) {
        self.message = None;
        if modifiers.contains(KeyModifiers::CONTROL) {
            self.is_done = key == KeyCode::Char('c');
        } else if self.is_typing {
            self.type_search(key);
        } else if std::mem::take(&mut self.shows_help) {
        } else if matches!(key, KeyCode::Char('?') | KeyCode::F(1)) {
            self.shows_help = true;
        } else if let Some(code) = &mut self.code {
            match key {
                KeyCode::Esc | KeyCode::Left | KeyCode::Char('q') => self.code = None,
                _ => code.press(key),
            }
        } else {
            self.press_in_profile(key);
        }
    }

    pub(super) fn draw(&mut self, frame: &mut Frame<'_>) {
        let heights = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
        let [top, body, bottom] = Layout::vertical(heights).areas(frame.area());
        let (buffer, colour) = (frame.buffer_mut(), self.options.colour);
        put(&self.heading(), Style::new().reversed(), top, buffer);
        put(&self.footing(), Style::new().reversed(), bottom, buffer);
        if self.shows_help {
            body.rows()
                .zip(help::KEYS.lines())
                .for_each(|(row, it)| put(it, Style::new(), row, buffer));
        } else if let Some(code) = &mut self.code {
            code.draw(body, buffer);
        } else if let Some(flame) = &self.flame {
            flame.draw(&self.profile, colour, body, buffer);
        } else {
            self.rows.draw(&self.profile, colour, body, buffer);
        }
    }

    fn press_in_profile(&mut self, key: KeyCode) {
        match key {
            KeyCode::Char('q' | 'f') if self.flame.is_some() => self.close_flame(),
            KeyCode::Char('q') => self.is_done = true,
            KeyCode::Char('f') => self.open_flame(),
            KeyCode::Char('a') => self.annotate(),
            KeyCode::Char('p') => self.is_paused ^= true,
            KeyCode::Char('/') => {
                self.is_typing = true;
                self.type_search(KeyCode::Delete);
            }
            KeyCode::Esc if self.flame.as_mut().is_some_and(Flame::unzoom) => {}
            KeyCode::Esc if self.scope.widen() => self.recount(None),
            KeyCode::Esc => self.close_flame(),
            KeyCode::Tab | KeyCode::Char('t' | 'd' | 's') => {
                self.change_scope(key);
                self.recount(None);
            }
            _ => match &mut self.flame {
                Some(flame) => flame.press(key),
                None => self.rows.press(key, &self.profile, &self.options, &self.scope),
            },
        }
    }

    /// Opens it on the selected line's function, or else on what the search finds.
    fn open_flame(&mut self) {
        let Some(mut flame) = self.new_flame() else { return };
        match self.rows.selected_function(&self.options) {
            Some(function) if flame.show_function(&self.profile, function) => {}
            Some(function) => {
                self.message = Some(format!("No stack here has {}", self.name_of(function)));
            }
            None => flame.show_search(&self.profile, &self.scope),
        }
        self.flame = Some(flame);
    }

    /// Goes back to the table, at the selected box's function.
    fn close_flame(&mut self) {
        let Some(function) = self.flame.take().and_then(|flame| flame.selected()) else { return };
        if !self.rows.select_function(function, &self.options) {
            self.message = Some(format!("No row here for {}", self.name_of(function)));
        }
    }

    fn change_scope(&mut self, key: KeyCode) {
        let thread = self.rows.selected().map(|(_, thread)| self.profile[thread].clone());
        let dso = self.selected().and_then(|function| self.profile[function].dso.clone());
        let scope = &mut self.scope;
        match key {
            KeyCode::Char('t') => scope.thread = thread.filter(|_| scope.thread.is_none()),
            KeyCode::Char('d') => scope.dso = dso.filter(|_| scope.dso.is_none()),
            KeyCode::Char('s') => {
                self.options.no_children ^= true;
                self.rows.select_first();
            }
            _ => {
                scope.next_event(&self.profile, &self.options);
                self.rows.select_first();
            }
        }
    }

    fn type_search(&mut self, key: KeyCode) {
        let text = &mut self.scope.search.0;
        match key {
            KeyCode::Char(character) => text.push(character),
            KeyCode::Backspace => drop(text.pop()),
            KeyCode::Esc | KeyCode::Delete => text.clear(),
            _ => {}
        }
        self.is_typing = !matches!(key, KeyCode::Enter | KeyCode::Esc);
        self.rows.select_first();
        self.rows.relist(&self.profile, &self.options, &self.scope);
        if let Some(flame) = &mut self.flame {
            flame.show_search(&self.profile, &self.scope);
        }
    }

    fn annotate(&mut self) {
        let (Some(function), Some(event)) = (self.selected(), self.event()) else { return };
        let (profile, name) = (&self.profile, self.name_of(function));
        let has_samples =
            profile.entries.iter().any(|entry| profile[entry.sampled].function == function);
        if !has_samples && !profile[function].is_inlined {
            self.message = Some(format!("No sample fell in {name} itself"));
            return;
        }
        match self.annotator.annotate(profile, function) {
            Ok(annotation) => {
                self.message = annotation.notes.first().map(|note| note.text.clone());
                let event_set = EventSet::of_one(&profile.recording.events[event]);
                self.code = Some(Code::new(name, annotation, event_set, &self.annotate_options));
            }
            Err(reason) => self.message = Some(format!("Cannot annotate: {reason}")),
        }
    }

    fn recount(&mut self, old_profile: Option<&Profile>) {
        self.rows.recount(&self.profile, &self.options, &self.scope);
        self.rows.relist(&self.profile, &self.options, &self.scope);
        if let Some(old) = self.flame.take() {
            self.flame = self.new_flame();
            if let Some(flame) = &mut self.flame {
                flame.take_place_of(&old, old_profile.unwrap_or(&self.profile), &self.profile);
            }
        }
    }

    fn new_flame(&self) -> Option<Flame> {
        Some(Flame::new(&self.profile, self.event()?, &self.scope))
    }

    fn event(&self) -> Option<usize> {
        Some(self.scope.events(&self.profile, &self.options)?[0].index)
    }

    fn selected(&self) -> Option<FunctionId> {
        match &self.flame {
            Some(flame) => flame.selected(),
            None => self.rows.selected().map(|(function, _)| function),
        }
    }

    fn name_of(&self, function: FunctionId) -> String {
        printable_text(&self.profile[function].label())
    }

    fn heading(&self) -> String {
        let events = self.scope.events(&self.profile, &self.options).unwrap_or_default();
        let total: Weight = events.iter().map(|event| self.profile.totals[event.index]).sum();
        let names: Vec<_> =
            events.iter().map(|event| printable_text(event.name.as_bytes())).collect();
        let status = self
            .live_status
            .as_deref()
            .map(|status| if self.is_paused { "paused" } else { status });
        let mut parts: Vec<_> = status.map(|status| format!("[{status}]")).into_iter().collect();
        parts.push(match events {
            [] => "No samples yet".to_owned(),
            _ => {
                format!("Samples: {} of '{}'", abbreviated(total.samples).trim(), names.join(", "))
            }
        });
        let matched_share =
            self.flame.as_ref().map_or(self.rows.matched_share, Flame::matched_share);
        parts.extend(self.scope.describe(matched_share));
        let sum = sum_of_field(events).unwrap_or_else(|| "Event count".into());
        parts.push(format!("{sum}: {}", total.period));
        parts.join("  ")
    }

    fn footing(&self) -> String {
        let trees = if self.rows.shows_callers { "callers" } else { "callees" };
        match (&self.message, &self.code, &self.flame) {
            _ if self.is_typing => format!("/{}", self.scope.search.0),
            _ if self.shows_help => "Press any key".to_owned(),
            (Some(message), ..) => message.clone(),
            (_, Some(_), _) => "? keys  Tab next hot line  s source  q back".to_owned(),
            (_, _, Some(_)) => {
                "? keys  arrows move  Enter zoom  / search  n next  a annotate  q back".to_owned()
            }
            _ if self.rows.selected().is_none() && !self.is_empty() => {
                "No row is left. Esc undoes a search or a zoom".to_owned()
            }
            _ => {
                format!("? keys  Enter expand  c [{trees}]  / search  f flame  a annotate  q quit")
            }
        }
    }
}
