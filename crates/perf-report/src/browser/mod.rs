//! The terminal browser: rows with call trees, a flame view and annotated code.

mod annotations;
mod code;
mod cursor;
mod flame;
mod help;
mod rows;
mod scope;
mod state;
mod terminal;

use std::io;
use std::time::{Duration, Instant};

use perf_session::Profile;

pub use self::annotations::browse_annotations;
use self::state::State;
use self::terminal::Terminal;
use crate::{AnnotateOptions, Options, Report, Top};

/// How often it looks for a request to stop, and for the end of a live session.
const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// A live view is refreshed this often until it has something to show.
const FIRST_DELAY: Duration = Duration::from_millis(500);

/// Shows a profile on the terminal of standard output. It should have been collected
/// [`for_browser`](Options::for_browser).
pub struct Browser<'t> {
    state: State,
    live: Option<Live<'t>>,
}

struct Live<'t> {
    top: &'t Top,
    delay: Duration,
    last_refresh: Instant,
    has_ended: bool,
}

impl<'t> Browser<'t> {
    /// For a recording.
    pub fn new(report: Report, annotate: &AnnotateOptions) -> Self {
        Self::of(report.profile, report.options, annotate, None)
    }

    /// For a running session, which is shown afresh after each `delay`.
    pub fn live(top: &'t Top, delay: Duration, annotate: &AnnotateOptions) -> Self {
        let live = Live { top, delay, last_refresh: Instant::now(), has_ended: false };
        let mut browser = Self::of(top.take_snapshot(), top.options.clone(), annotate, Some(live));
        browser.state.live_status = Some("live".into());
        browser
    }

    /// Takes over the terminal until the user leaves, or `should_stop` says so.
    pub fn run(mut self, should_stop: impl Fn() -> bool) -> io::Result<()> {
        let mut terminal = Terminal::take()?;
        let mut has_changed = true;
        while !self.state.is_done && !should_stop() {
            if has_changed | self.refresh() {
                terminal.draw(|frame| self.state.draw(frame))?;
            }
            let event = terminal.next_event(POLL_INTERVAL)?;
            has_changed = event.is_some();
            if let Some(key) = event.and_then(|event| event.as_key_press_event()) {
                self.state.press(key);
            }
        }
        Ok(())
    }

    fn of(
        profile: Profile,
        options: Options,
        annotate: &AnnotateOptions,
        live: Option<Live<'t>>,
    ) -> Self {
        Self { state: State::new(profile, options, annotate), live }
    }

    /// Says whether there was something new.
    fn refresh(&mut self) -> bool {
        let state = &mut self.state;
        let Some(live) = self.live.as_mut().filter(|live| !live.has_ended && !state.is_paused)
        else {
            return false;
        };
        let delay = if state.is_empty() { live.delay.min(FIRST_DELAY) } else { live.delay };
        live.has_ended = live.top.has_ended();
        if live.last_refresh.elapsed() < delay && !live.has_ended {
            return false;
        }
        let profile = live.top.take_snapshot();
        if !live.has_ended || !profile.entries.is_empty() {
            state.replace_profile(profile);
        }
        let status = if live.has_ended { "ended" } else { "live" };
        state.live_status = Some(match live.top.lost() {
            0 => status.to_owned(),
            lost => format!("{status}, {lost} lost"),
        });
        live.last_refresh = Instant::now();
        true
    }
}

impl std::fmt::Debug for Browser<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Browser").finish_non_exhaustive()
    }
}
