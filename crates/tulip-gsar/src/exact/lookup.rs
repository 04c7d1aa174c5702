//! Where a claim's value occurs in the evidence, in any spelling.

use std::borrow::Cow;
use std::ops::Range;

use super::reading::Reading;
use crate::EvidenceIndex;
use crate::index::{Entry, Postings, Term};
use crate::text::words::{WordSet, akin, stem};
use crate::text::{Date, Number, Value};

/// Occurrences of one spelling of a value.
pub(super) struct Found<'i> {
    /// Sorted by node.
    pub entries: Cow<'i, [Entry]>,
    /// Whether they are figures that stand alone, so could be there for any reason.
    pub is_figure: bool,
}

/// The most occurrences that are examined one by one for a loose spelling.
const MAX_LOOSE: usize = 4096;

static ABOUT: WordSet = WordSet::new("about approximately approx around roughly nearly almost");
pub(super) static ABOVE: WordSet = WordSet::new("over above exceeds exceeded exceeding least more");
static FALLING: WordSet = WordSet::new(
    "minus negative below down fell fall dropped drop declined decline decreased decrease lost loss \
     lower less fewer reduced shrank paid spent debit debited refund refunded",
);
pub(super) static BELOW: WordSet = WordSet::new("under below less fewer");

/// A claim's unit, a word that marks the evidence's smaller one, and how many of those make one.
const UNITS: [(&str, &str, f64); 15] = [
    ("ms milliseconds", "", 1e-3),
    ("s sec second seconds", "ms millis", 1e3),
    ("min minute minutes", "s sec seconds", 60.0),
    ("h hr hour hours", "s sec seconds", 3600.0),
    ("h hr hour hours", "min minutes", 60.0),
    ("day days", "s sec seconds", 86400.0),
    ("day days", "h hours", 24.0),
    ("kb", "bytes size", 1e3),
    ("mb", "bytes size", 1e6),
    ("gb", "bytes size", 1e9),
    ("tb", "bytes size", 1e12),
    ("kb kib", "bytes size", 1024.0),
    ("mb mib", "bytes size", 1_048_576.0),
    ("gb gib", "bytes size", 1_073_741_824.0),
    ("gb gib", "mb mib mi", 1024.0),
];

/// Whether a word is a unit of time or of size.
pub(super) fn is_scaled(word: &str) -> bool {
    !word.is_empty()
        && UNITS
            .iter()
            .any(|(from, to, _)| from.split(' ').chain(to.split(' ')).any(|unit| unit == word))
}

pub(super) fn occurrences<'i>(
    reading: &Reading<'_>,
    at: usize,
    index: &'i EvidenceIndex,
) -> Vec<Found<'i>> {
    let Some(token) = reading.tokens.get(at) else { return Vec::new() };
    let text = token.text.as_str();
    let term = |term| Found { entries: index.terms.find(term).into(), is_figure: false };
    // A part of a longer value, which the claim says is only a part.
    let part = |term| {
        let holds = |entry: &&Entry| index.text(entry.node).to_lowercase().contains(text);
        let entries =
            index.terms.find(term).iter().take(MAX_LOOSE).filter(holds).copied().collect();
        Found { entries, is_figure: false }
    };
    let before =
        |words: &[&str]| (1..=3).any(|back| words.contains(&reading.word(at.wrapping_sub(back))));
    let mut found = Vec::new();
    match token.value {
        Value::Word => found.push(term(Term::Word(stem(text)))),
        Value::Compound => {
            found.extend([term(Term::Name(text)), term(Term::Name(&text.replace('-', "_")))])
        }
        Value::Name => {
            found.push(term(Term::Name(text)));
            // "AS64500" for the figure in a field called `asn`, and "FY2023" for the year.
            let (letters, digits) =
                text.split_at(text.trim_end_matches(|c: char| c.is_ascii_digit()).len());
            if let (2.., 4..=15, Ok(figure)) = (letters.len(), digits.len(), digits.parse()) {
                let is_ours = |entry: &&Entry| {
                    letters == "fy" || index.key(entry.node).to_lowercase().starts_with(letters)
                };
                let entries = index.numbers.between(figure, figure).iter().take(MAX_LOOSE);
                found.push(Found {
                    entries: entries.filter(is_ours).copied().collect(),
                    is_figure: false,
                });
            }
            let is_cut =
                reading.gap(at + 1).starts_with('…') || reading.gap(at + 1).starts_with("...");
            // Seven and twelve characters are how commits and containers are usually shortened.
            if is_cut
                || [7, 12].contains(&text.len())
                || before(&["commit", "starting", "beginning", "prefix"])
            {
                found.extend(text.get(..6).map(|head| part(Term::Head(head))));
            }
        }
        Value::Time(time) => found.push(term(Term::Time(time))),
        Value::Date(date) => {
            for date in date.readings() {
                found.extend([
                    term(Term::Date(date)),
                    term(Term::Yearless(Date { year: None, ..date })),
                ]);
            }
        }
        Value::Number(number) => {
            found = figures(reading, at, number, &index.numbers, index);
            found.push(beyond_bound(reading, at, number, index));
            for year in era(reading, at, number) {
                let entries = index.numbers.between(year.into(), year.into()).into();
                let dated = index.terms.find(Term::Name(&year.to_string())).into();
                found.extend([entries, dated].map(|entries| Found { entries, is_figure: false }));
            }
            if !number.money && !number.percent && !reading.is_count(at) {
                found.push(term(Term::Name(text)));
                // The second day of "May 24 to 26".
                let joins =
                    ["and", "to", "through", "or"].contains(&reading.word(at.wrapping_sub(1)));
                let first = reading.tokens.get(at.wrapping_sub(1 + usize::from(joins)));
                if let Some(Value::Date(date)) = first.map(|token| token.value) {
                    found.push(term(Term::Date(Date {
                        day: text.parse().ok().or(Some(0)),
                        ..date
                    })));
                }
                // "Order 4821" for `ORD-4821`.
                let previous = reading.word(at.wrapping_sub(1));
                let mut digits = part(Term::Digits(text));
                digits.entries.to_mut().retain(|entry| {
                    let words = crate::text::words::of_key(index.text(entry.node));
                    let mut words = words.into_iter().chain(index.path_words(entry.node));
                    reading.gap(at).ends_with('#') || words.any(|word| akin(&word, previous))
                });
                found.push(digits);
            }
        }
    }
    if before(&["ending", "ends", "last"]) || reading.gap(at).ends_with(['*', '•', '…']) {
        let tail = text.len().checked_sub(4).and_then(|start| text.get(start..));
        found.extend(
            tail.into_iter().flat_map(|tail| [part(Term::Tail(tail)), part(Term::Digits(text))]),
        );
    }
    found.retain(|found| !found.entries.is_empty());
    found
}

/// The figures that bear out a bound such as "above 80%", in fields that its clause names.
fn beyond_bound<'i>(
    reading: &Reading<'_>,
    at: usize,
    number: Number,
    index: &'i EvidenceIndex,
) -> Found<'i> {
    static GREATER: WordSet = WordSet::new("greater higher larger longer");
    let leading = at.saturating_sub(2)..at;
    let beyond = if reading.has(leading.clone(), &ABOVE) || reading.has(leading.clone(), &GREATER) {
        index.numbers.between(number.value, f64::MAX)
    } else if reading.has(leading, &BELOW) {
        index.numbers.between(f64::MIN, number.value)
    } else {
        &[]
    };
    let words = if beyond.is_empty() { Vec::new() } else { reading.content(reading.clause(at)) };
    let is_named = |entry: &&Entry| {
        let key = crate::text::words::of_key(index.key(entry.node));
        key.iter().any(|key| words.iter().any(|word| akin(key, word)))
    };
    let sample = beyond.iter().step_by(beyond.len() / MAX_LOOSE + 1);
    let mut entries: Vec<Entry> = sample.filter(is_named).copied().collect();
    entries.sort_unstable_by_key(|entry| entry.node);
    Found { entries: entries.into(), is_figure: true }
}

/// The years of "the 1990s", "the 90s" or "the 20th century".
fn era(reading: &Reading<'_>, at: usize, number: Number) -> Range<u32> {
    let figure = number.value as u32;
    let is_introduced = ["the", "early", "mid", "late"].contains(&reading.word(at.wrapping_sub(1)));
    match (figure, reading.word(at + 1), reading.word(at + 2)) {
        (11..=21, _, "century") => figure * 100 - 100..figure * 100,
        (1000..=2100, "s", _) if is_introduced && figure.is_multiple_of(10) => figure..figure + 10,
        (30..=90, "s", _) if is_introduced && figure.is_multiple_of(10) => {
            figure + 1900..figure + 1910
        }
        _ => 0..0,
    }
}

/// The figures that a claim's figure stands for, from the lowest to the highest.
///
/// An amount of money is exact unless the claim says otherwise. A measurement may be rounded to the
/// digits that it shows.
pub(super) fn tolerance(reading: &Reading<'_>, at: usize, number: Number) -> (f64, f64) {
    let Number { value, step, .. } = number;
    let leading = at.saturating_sub(2)..at;
    let roundness = (0..15).map(|power| step * 10f64.powi(power));
    let round = roundness.take_while(|unit| (value / unit).fract() == 0.0).last().unwrap_or(step);
    let slack = round.min(value.abs() / 5.0).max(step);
    let is_measured = number.percent
        || step > 1.0
        || (!number.money && step < 1.0)
        || reading.gap(at + 1).contains('°')
        || reading.word(at + 1) == "degrees"
        || is_scaled(reading.word(at + 1));
    if reading.has(leading.clone(), &ABOUT) || reading.gap(at).contains(['~', '≈']) {
        (value - slack / 2.0, value + slack / 2.0)
    } else if reading.has(leading.clone(), &ABOVE) {
        (value, value + slack)
    } else if reading.has(leading, &BELOW) {
        (value - slack, value)
    } else if is_measured {
        (value - step / 2.0, value + step / 2.0)
    } else {
        (value, value)
    }
}

/// What a figure in this unit may have been multiplied by, each with the words that must mark it.
pub(crate) fn scales(number: Number, unit: &str) -> impl Iterator<Item = (f64, &'static str)> {
    let converts = UNITS.iter().filter(move |(from, ..)| from.split(' ').any(|from| from == unit));
    (number.percent.then_some((0.01, "")).into_iter())
        .chain(number.money.then_some((100.0, "cents minor")))
        .chain(converts.map(|&(_, marks, factor)| (factor, marks)))
}

/// The occurrences of a figure among `postings`: as written, rounded, or in a smaller unit.
pub(super) fn figures<'i>(
    reading: &Reading<'_>,
    at: usize,
    number: Number,
    postings: &'i Postings,
    index: &EvidenceIndex,
) -> Vec<Found<'i>> {
    let (low, high) = tolerance(reading, at, number);
    let mut scales = vec![(1.0, "")];
    // Payments and falls are spoken of without their sign.
    if number.value > 0.0 && (number.money || reading.has(reading.clause(at), &FALLING)) {
        scales.push((-1.0, ""));
    }
    scales.extend(self::scales(number, reading.word(at + 1)));

    let mut found = vec![postings.between(number.value, number.value).into()];
    for (factor, marks) in scales {
        let is_marked = |entry: &&Entry| {
            marks.is_empty() || {
                let mut words = index.path_words(entry.node);
                let text = index.text(entry.node).replace(char::is_numeric, " ");
                words.extend(crate::text::words::of_key(&text));
                marks.split(' ').any(|mark| words.iter().any(|word| word == mark))
            }
        };
        // Sums of floats are a little off.
        let (a, b) = (low * factor, high * factor);
        let error = if number.bare { 0.0 } else { a.abs() * 1e-13 };
        let near = postings.between(a.min(b) - error, a.max(b) + error);
        if factor != 1.0 || near.len() != postings.between(number.value, number.value).len() {
            let mut near: Vec<Entry> =
                near.iter().take(MAX_LOOSE * 16).filter(is_marked).copied().collect();
            near.sort_unstable_by_key(|entry| entry.node);
            found.push(Cow::Owned(near));
        }
    }
    found.into_iter().map(|entries| Found { entries, is_figure: true }).collect()
}
