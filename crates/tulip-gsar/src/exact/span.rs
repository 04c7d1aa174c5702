//! Lengths of time that lie between two checked times of day, or between two dates of a record.

use tulip_core::Timestamp;

use super::anchor::Relation;
use super::derive::{Figure, pairs};
use super::placement::Place;
use crate::index::Term;
use crate::text::{self, Date, Value};

/// Among more dates than this, almost any span occurs by chance.
const MAX_DATES: usize = 5;

impl Figure<'_> {
    /// Whether it is the time between two checked times of day, or one part of "2 hours 30 minutes".
    pub(super) fn is_duration(&self, times: Vec<f64>) -> bool {
        let Place { reading, at, .. } = self.place;
        let seconds_in = |at: usize| match reading.word(at) {
            "h" | "hr" | "hrs" | "hour" | "hours" => Some(3600.0),
            "m" | "min" | "minute" | "minutes" => Some(60.0),
            "s" | "sec" | "second" | "seconds" => Some(1.0),
            _ => None,
        };
        let Some(unit) = seconds_in(at + 1) else { return false };
        let larger = (at.saturating_sub(2)..at).find_map(seconds_in).unwrap_or(f64::INFINITY);
        let has_smaller = (at + 3..at + 5).any(|at| seconds_in(at).is_some());
        let spans = pairs(&times).flat_map(|(a, b)| [(a - b).abs(), 86400.0 - (a - b).abs()]);
        spans
            .map(|span| span % larger / unit)
            .any(|n| self.equals(if has_smaller { n.floor() } else { n }))
    }

    /// Whether it is the whole days, weeks, months or years between two dates of its subject.
    pub(super) fn is_between_dates(&self) -> bool {
        let Place { reading, at, index, subject, .. } = &self.place;
        let length: fn(Day, Day) -> f64 = match reading.word(at + 1) {
            "day" | "days" => |a, b| b.number - a.number,
            "week" | "weeks" => |a, b| (b.number - a.number) / 7.0,
            "month" | "months" => |a, b| b.month - a.month,
            "year" | "years" => |a, b| (b.month - a.month) / 12.0,
            _ => return false,
        };
        let wanted =
            if subject.groups.is_empty() { Relation::Unrelated } else { Relation::Together };
        let entries = self.place.worth_trying(index.terms.find(Term::Series("date"))).into_iter();
        let entries = entries.filter(|it| index.is_evidence(it)).take(256);
        let mut days = Vec::new();
        for entry in entries.filter(|it| subject.relation(it.node, index) >= wanted) {
            let tokens = text::tokens(&text::plain(text::clip(index.text(entry.node))));
            days.extend(tokens.iter().filter_map(|token| match token.value {
                Value::Date(date) => Day::of(date),
                _ => None,
            }));
        }
        days.sort_by(|a, b| a.number.total_cmp(&b.number));
        days.dedup_by_key(|day| day.number);
        days.len() <= MAX_DATES && pairs(&days).any(|(a, b)| self.equals(length(a, b).floor()))
    }
}

/// A date as a count of days, and as a count of months with a fraction.
#[derive(Clone, Copy)]
struct Day {
    number: f64,
    month: f64,
}

impl Day {
    fn of(date: Date) -> Option<Self> {
        let (year, month, day) = (date.year.filter(|_| !date.ambiguous)?, date.month, date.day?);
        let start: Timestamp = format!("{year:04}-{month:02}-{day:02}T00:00Z").parse().ok()?;
        let month = f64::from(year * 12 + month) + f64::from(day) / 32.0;
        Some(Self { number: start.as_second() as f64 / 86400.0, month })
    }
}
