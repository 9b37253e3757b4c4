//! Writes counts in the shapes of `perf stat`.

mod figure;
mod shapes;

use std::io::{self, Write};
use std::time::Duration;

use perf_session::printable_text;

use self::figure::{Figure, mean_and_error};
use crate::meter::{Counts, Place};

/// Intervals of text repeat their heading this often.
const INTERVALS_IN_PAGE: u64 = 25;

/// The form of the output. No locale changes any of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// For people.
    #[default]
    Text,
    /// Fields, with this between them.
    Csv(String),
    /// An object on each line.
    Json,
}

/// Writes totals, or one interval after another.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Printer {
    /// The form.
    pub style: Style,
    /// Whether the events are the [default ones](crate::default_events), which have derived figures.
    pub is_default_set: bool,
    intervals: u64,
}

impl Printer {
    /// Writes the line with which perf starts a file.
    pub fn write_start(&self, mut out: impl Write) -> io::Result<()> {
        if self.style == Style::Json {
            return Ok(());
        }
        writeln!(
            out,
            "# started on {}\n",
            jiff::ZonedDateTime::now().strftime("%a %b %e %H:%M:%S %Y")
        )
    }

    /// Writes one run, or the mean of several. `subject` completes "Performance counter stats for".
    pub fn write_totals(
        &self,
        subject: &str,
        runs: &[Counts],
        mut out: impl Write,
    ) -> io::Result<()> {
        let mut text = String::new();
        if self.style == Style::Text {
            let count =
                if runs.len() > 1 { format!(" ({} runs)", runs.len()) } else { String::new() };
            text += &format!(
                "\n Performance counter stats for {}{count}:\n\n",
                printable_text(subject.as_bytes())
            );
        }
        let lines = self.lines(runs, None);
        text += &lines;
        if self.style == Style::Text {
            text += if lines.is_empty() { "" } else { "\n" };
            text += &times(runs);
        }
        out.write_all(text.as_bytes())
    }

    /// Writes what was counted in the interval that ended `time` after the start.
    pub fn write_interval(
        &mut self,
        time: Duration,
        counts: &Counts,
        mut out: impl Write,
    ) -> io::Result<()> {
        let mut text = String::new();
        if self.style == Style::Text && self.intervals.is_multiple_of(INTERVALS_IN_PAGE) {
            let place = match counts.lines.first().map(|line| &line.place) {
                Some(Place::Cpu(_)) => " cpu   ",
                Some(Place::Thread(..)) => "             comm-pid    ",
                _ => "",
            };
            text += &format!("#           time{place}             counts unit events\n");
        }
        self.intervals += 1;
        text += &self.lines(std::slice::from_ref(counts), Some(time));
        out.write_all(text.as_bytes())
    }

    fn lines(&self, runs: &[Counts], time: Option<Duration>) -> String {
        let time = time.map(|time| format!("{}.{:09}", time.as_secs(), time.subsec_nanos()));
        let shape = |figure: Figure<'_>| match &self.style {
            Style::Text => figure.text(time.as_deref()),
            Style::Csv(separator) => figure.csv(time.as_deref(), separator),
            Style::Json => figure.json(time.as_deref()),
        };
        Figure::all(runs, self.is_default_set)
            .into_iter()
            .map(|figure| shape(figure) + "\n")
            .collect()
    }
}

fn times(runs: &[Counts]) -> String {
    let (mean, error) = mean_and_error(runs.iter().map(|run| run.elapsed.as_secs_f64()));
    match runs {
        [Counts { cpu_time: Some([user, system]), .. }] => format!(
            "{mean:18.9} seconds time elapsed\n\n{:18.9} seconds user\n{:18.9} seconds sys\n\n\n",
            user.as_secs_f64(),
            system.as_secs_f64()
        ),
        [] | [_] => format!("{mean:18.9} seconds time elapsed\n\n"),
        _ => {
            let spread = 100.0 * error / mean.max(f64::MIN_POSITIVE);
            format!("{mean:18.9} +- {error:.9} seconds time elapsed  ( +-{spread:6.2}% )\n\n")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meter::{Line, Sum};

    /// No test machine is sure to have a PMU that multiplexes.
    fn written(style: Style, is_default_set: bool) -> String {
        let line = |event: &str, count, running| Line {
            place: Place::All,
            event: event.into(),
            cgroup: None,
            unit: String::new(),
            is_supported: true,
            sum: Sum { count, scale: 1.0, enabled: 400, running },
        };
        let lines = vec![
            line("cpu-cycles", 2000, 400),
            line("instructions", 3000, 100),
            line("a/b=1,c/", 0, 0),
        ];
        let (counts, mut out) =
            (Counts { lines, elapsed: Duration::ZERO, cpu_time: None }, Vec::new());
        let printer = Printer { style, is_default_set, ..Printer::default() };
        printer.write_totals("'x'", &[counts], &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_scaled_count_is_marked_and_a_name_stays_one_field() {
        let text = written(Style::Text, true).split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            text.contains("3000 instructions # 1.5 instructions insn_per_cycle (25.00%)"),
            "{text}"
        );
        assert_eq!(
            written(Style::Csv(",".into()), false),
            "2000,,cpu-cycles,400,100.00,,\n3000,,instructions,100,25.00,,\n<not counted>,,\"a/b=1,c/\",0,0.00,,\n"
        );
    }
}
