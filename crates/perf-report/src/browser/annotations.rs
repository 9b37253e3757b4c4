//! The view of code by itself, which goes from one sampled function to the next.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use perf_session::{FunctionId, Profile, printable_text};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::Style;

use super::POLL_INTERVAL;
use super::code::Code;
use super::cursor::put;
use super::terminal::Terminal;
use crate::annotate::{Annotator, EventSet, choose};
use crate::{AnnotateError, AnnotateOptions};

const KEYS: &str = "Tab next hot line  s source  n N next or previous function  q quit";

/// Shows what [`write_annotations`](crate::write_annotations) would write, one function at a time,
/// on the terminal of standard output. It ends when the user leaves, or `should_stop` says so.
pub fn browse_annotations(
    profile: &Profile,
    name: Option<&str>,
    options: &AnnotateOptions,
    should_stop: impl Fn() -> bool,
) -> Result<(), AnnotateError> {
    let mut pages = Pages::new(profile, name, options)?;
    let Some(mut shown) = pages.open_first_of(0..pages.list.len())? else { return Ok(()) };
    let mut terminal = Terminal::take()?;
    let mut has_changed = true;
    while !should_stop() {
        if has_changed {
            terminal.draw(|frame| shown.draw(frame))?;
        }
        let event = terminal.next_event(POLL_INTERVAL)?;
        has_changed = event.is_some();
        let Some(KeyEvent { code: key, modifiers, .. }) =
            event.and_then(|it| it.as_key_press_event())
        else {
            continue;
        };
        shown.message = None;
        match key {
            KeyCode::Char('c') if modifiers.contains(KeyModifiers::CONTROL) => break,
            KeyCode::Char('q') | KeyCode::Esc => break,
            KeyCode::Char('n') | KeyCode::Right => {
                shown.turn_to(pages.open_first_of(shown.position + 1..pages.list.len()), "last");
            }
            KeyCode::Char('N') | KeyCode::Left => {
                shown.turn_to(pages.open_first_of((0..shown.position).rev()), "first");
            }
            _ => shown.code.press(key),
        }
    }
    Ok(())
}

struct Pages<'a> {
    profile: &'a Profile,
    options: &'a AnnotateOptions,
    annotator: Annotator,
    list: Vec<(FunctionId, EventSet)>,
}

struct OpenPage {
    /// In [`Pages::list`].
    position: usize,
    heading: String,
    code: Code,
    /// Shown until the next key.
    message: Option<String>,
}

impl<'a> Pages<'a> {
    fn new(
        profile: &'a Profile,
        name: Option<&str>,
        options: &'a AnnotateOptions,
    ) -> Result<Self, AnnotateError> {
        let mut list = Vec::new();
        for subject in choose(profile, name, options)? {
            list.extend(subject.event_sets.into_iter().map(|set| (subject.function, set)));
        }
        Ok(Self { profile, options, annotator: Annotator::new(options), list })
    }

    /// Passes over the functions whose code cannot be had. It fails if that is all of them.
    fn open_first_of(
        &mut self,
        positions: impl Iterator<Item = usize>,
    ) -> Result<Option<OpenPage>, AnnotateError> {
        let mut first_failure = None;
        for position in positions {
            match self.open(position) {
                Ok(mut page) => {
                    let skipped = first_failure.map(|failure| format!("Passed over: {failure}"));
                    page.message = skipped.or(page.message);
                    return Ok(Some(page));
                }
                Err(failure) => _ = first_failure.get_or_insert(failure),
            }
        }
        first_failure.map_or(Ok(None), Err)
    }

    fn open(&mut self, position: usize) -> Result<OpenPage, AnnotateError> {
        let (id, event_set) = self.list[position].clone();
        let function = &self.profile[id];
        let name = printable_text(&function.label());
        let annotation = (self.annotator.annotate(self.profile, id))
            .map_err(|reason| AnnotateError::NoCode(name.clone(), reason))?;
        let file = function.dso.as_ref().map(|dso| printable_text(dso.path())).unwrap_or_default();
        let note = annotation.notes.first().filter(|_| !self.options.no_source);
        Ok(OpenPage {
            position,
            heading: format!(
                "{} of {}  '{}'  {file}",
                position + 1,
                self.list.len(),
                event_set.name()
            ),
            message: note.map(|note| note.text.clone()),
            code: Code::new(name, annotation, event_set, self.options),
        })
    }
}

impl OpenPage {
    /// `end` says which end of the list this page is, if there is no other.
    fn turn_to(&mut self, other: Result<Option<Self>, AnnotateError>, end: &str) {
        match other {
            Ok(Some(other)) => *self = other,
            Ok(None) => self.message = Some(format!("This is the {end} function")),
            Err(failure) => self.message = Some(format!("This is the {end} with code: {failure}")),
        }
    }

    fn draw(&mut self, frame: &mut Frame<'_>) {
        let heights = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
        let [top, body, bottom] = Layout::vertical(heights).areas(frame.area());
        let buffer = frame.buffer_mut();
        put(&self.heading, Style::new().reversed(), top, buffer);
        put(self.message.as_deref().unwrap_or(KEYS), Style::new().reversed(), bottom, buffer);
        self.code.draw(body, buffer);
    }
}
