//! Medians, ratios, and the table.

use std::fmt;
use std::fs::read_to_string;

use serde::Serialize;

use super::rows::{Clock, Target};

#[derive(Serialize)]
pub(super) struct Measured {
    pub(super) id: &'static str,
    pub(super) work: &'static str,
    pub(super) clock: Option<Clock>,
    pub(super) tulip: Figure,
    pub(super) beside: Option<(&'static str, Figure)>,
    pub(super) target: Target,
    /// Where the two sides' work differs.
    pub(super) note: &'static str,
}

#[derive(Serialize)]
pub(super) struct Figure {
    unit: Unit,
    median: f64,
    /// Half the distance between the quartiles, as a share of the median.
    spread: Option<f64>,
    peak_kib: Option<u64>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unit {
    Seconds,
    Kib,
}

impl Figure {
    pub(super) fn time(seconds: &[f64], peak_kib: Option<u64>) -> Self {
        let mut sorted = seconds.to_vec();
        sorted.sort_by(f64::total_cmp);
        let quartile = |n| sorted.get(sorted.len() * n / 4).copied().unwrap_or(f64::NAN);
        let spread = Some((quartile(3) - quartile(1)) / 2.0 / quartile(2));
        Self { unit: Unit::Seconds, median: quartile(2), spread, peak_kib }
    }

    pub(super) fn single(unit: Unit, median: f64) -> Self {
        Self { unit, median, spread: None, peak_kib: None }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scale, unit) = match (self.unit, self.median) {
            (Unit::Kib, _) => (1.0 / 1024.0, "MiB"),
            (_, ..1e-6) => (1e9, "ns"),
            (_, ..1e-3) => (1e6, "µs"),
            (_, ..1.0) => (1e3, "ms"),
            _ => (1.0, "s"),
        };
        write!(f, "{} {unit}", rounded(self.median * scale))?;
        self.spread.iter().try_for_each(|spread| write!(f, " ±{:.0}%", spread * 100.0))
    }
}

fn rounded(number: f64) -> String {
    format!("{number:.0$}", if number < 1.0 { 2 } else { usize::from(number < 20.0) })
}

impl Measured {
    /// Its line of the table. `note` is the number of its note, or 0.
    pub(super) fn line(&self, note: usize) -> String {
        let Self { work, tulip, .. } = self;
        let wall = if self.clock == Some(Clock::Wall) { " (wall)" } else { "" };
        let note = if note == 0 { String::new() } else { format!(" [{note}]") };
        let comparison = match &self.beside {
            Some((name, other)) => format!("{name}: {other} | {}", self.against(other)),
            None => format!(" | {:.0} a second | ", 1.0 / tulip.median),
        };
        format!("| {work}{wall}{note} | {tulip} | {comparison} |")
    }

    /// The cells for the ratio and the target.
    fn against(&self, other: &Figure) -> String {
        let (ours, theirs) = (self.tulip.median, other.median);
        let (gain, cost) = (rounded(theirs / ours), rounded(ours / theirs));
        let met = |is_met| if is_met { "met" } else { "**missed**" };
        match self.target {
            Target::None => format!("{gain}× | "),
            Target::Better(times) => format!("{gain}× | {times}×: {}", met(theirs >= ours * times)),
            Target::Within(times) => {
                format!("costs {cost}× | within {times}×: {}", met(ours <= theirs * times))
            }
            Target::Flat(times) => {
                let peaks = self.tulip.peak_kib.zip(other.peak_kib);
                let [ours_kib, theirs_kib] = <[_; 2]>::from(peaks.unwrap_or_default());
                let [large, small] = [ours_kib, theirs_kib].map(|kib| kib.div_ceil(1024));
                let met = met(ours <= theirs * times);
                format!("costs {cost}×; peak {large} MiB beside {small} | within {times}×: {met}")
            }
            Target::Adds(seconds) => {
                let [added, limit] =
                    [ours - theirs, seconds].map(|it| Figure::single(other.unit, it));
                format!("adds {added} | {limit}: {}", met(ours - theirs <= seconds))
            }
        }
    }
}

pub(super) fn table(rows: &[Measured]) -> String {
    let mut lines =
        vec!["| Work | Tulip | Beside | Ratio | Target |\n|---|---|---|---|---|".into()];
    let mut notes = Vec::new();
    for row in rows {
        if !row.note.is_empty() && !notes.contains(&row.note) {
            notes.push(row.note);
        }
        lines.push(row.line(notes.iter().position(|it| *it == row.note).map_or(0, |at| at + 1)));
    }
    lines.push(String::new());
    lines.extend(notes.iter().zip(1..).map(|(note, number)| format!("{number}. {note}")));
    lines.join("\n")
}

pub(super) fn load() -> String {
    let load = read_to_string("/proc/loadavg").unwrap_or_default();
    load.split_whitespace().next().unwrap_or("unknown").into()
}

pub(super) fn machine(load_before: &str) -> String {
    let info = read_to_string("/proc/cpuinfo").unwrap_or_default();
    let name = info.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!(
        "Measured on {cores} cores of {} ({}), with a load average of {load_before} before and {} after.",
        name.map_or(std::env::consts::ARCH, |(_, name)| name),
        std::env::consts::OS,
        load(),
    )
}
