//! Writes the evidence's values as a claim writes them, since the model cannot tell that two
//! spellings are one value, or which of two figures is the greater.

use std::cmp::Ordering;

use super::field::Field;
use super::query::Query;
use crate::exact;
use crate::text::words::{WordSet, stem};
use crate::text::{self, Date, Token, Value};

const PARTS_OF_DAY: [&str; 4] = ["night", "morning", "afternoon", "evening"];

impl Query {
    /// A value of the evidence, with each figure, date and time spelt as the claim spells it, and
    /// whether any was.
    pub(super) fn respell(&self, value: &str) -> (String, bool) {
        let value = text::plain(value);
        let (mut respelt, mut from, mut is_shared) = (String::new(), 0, false);
        for theirs in text::tokens(&value) {
            let ours = |same: &dyn Fn(Value) -> bool| {
                self.tokens.iter().find(|token| same(token.value)).map(|token| self.quote(token))
            };
            let spelling = match theirs.value {
                Value::Number(n) if theirs.span.len() == value.len() => self.figure(n.value),
                Value::Date(date) => ours(&|ours| {
                    ours == Value::Date(date) || ours == Value::Date(Date { year: None, ..date })
                }),
                Value::Time(time) => ours(&|ours| {
                    matches!(ours, Value::Time(ours) if ours.minute_of_day == time.minute_of_day
                        && ours.second.is_none_or(|_| ours.second == time.second))
                }),
                Value::Word if theirs.span.len() == value.len() => self.gloss(&value),
                Value::Name => {
                    self.tokens.iter().find(|t| t.text == theirs.text).map(|t| self.quote(t))
                }
                _ => None,
            };
            let written = &value[theirs.span.clone()];
            is_shared |= spelling.is_some();
            respelt.push_str(&value[from..theirs.span.start]);
            respelt.push_str(spelling.unwrap_or(written));
            if matches!(theirs.value, Value::Date(_)) && written.ends_with('T') {
                respelt.truncate(respelt.trim_end_matches('T').len());
                respelt.push_str(" at ");
            }
            if let Value::Time(time) = theirs.value
                && PARTS_OF_DAY.iter().any(|part| self.has_word(part))
                && let Some(part) = PARTS_OF_DAY.get(time.minute_of_day as usize / 360)
            {
                respelt.push_str(&format!(" ({part})"));
            }
            from = theirs.span.end;
        }
        respelt.push_str(&value[from..]);
        (respelt, is_shared)
    }

    /// How it writes a figure, if it does, to the digits that it shows and with its unit.
    pub(super) fn figure(&self, figure: f64) -> Option<&str> {
        let fits = |token: &&Token| {
            token.number().is_some_and(|n| {
                n.value == figure
                    || (!n.money && !n.spelt && (n.value - figure).abs() <= n.step / 2.0)
            })
        };
        self.with_unit(self.tokens.iter().find(fits)?)
    }

    /// How it writes a field's figure in another unit, if it does: "1.9 s" for a `p99_ms` of 1900.
    pub(super) fn converted(&self, field: &Field<'_>) -> Option<&str> {
        let figure = field.figure.filter(|figure| *figure != 0.0)?;
        let fits = |token: &&Token| {
            token.number().is_some_and(|n| {
                exact::scales(n, self.unit(token).trim()).any(|(factor, marks)| {
                    let is_marked =
                        marks.split(' ').any(|mark| field.label.iter().any(|it| it == mark));
                    (is_marked || (marks.is_empty() && field.is_named_by(self)))
                        && (n.value - figure / factor).abs() <= n.step / 2.0
                })
            })
        };
        self.with_unit(self.tokens.iter().find(fits)?)
    }

    fn with_unit(&self, token: &Token) -> Option<&str> {
        let start = text::span(&self.text, self.quote(token)).start;
        let length = self.quote(token).len() + self.unit(token).len();
        self.text.get(start..start + length)
    }

    /// The name that it gives for a code, as in "Boston (BOS)", with the code. The code's letters
    /// must be in the name, in order.
    pub(super) fn gloss(&self, code: &str) -> Option<&str> {
        let end = self.text.find(&format!(" ({code})")).filter(|_| code.len() > 1)?;
        let before = self.tokens.iter().rev().skip_while(|token| token.span.end > end);
        let name = before.take_while(|token| self.quote(token).starts_with(char::is_uppercase));
        let start = name.take(6).last()?.span.start;
        let mut letters = self.text[start..end].chars().map(|c| c.to_ascii_uppercase());
        code.chars()
            .all(|c| letters.any(|it| it == c))
            .then(|| &self.text[start..end + code.len() + 3])
    }

    /// Words of the evidence, with any that is short for one of the claim's spelt out: "temperatures"
    /// for `temp`. An inflection is never changed, as `refund` does not say "refunded".
    pub(super) fn reword(&self, words: &[String]) -> String {
        let spells_out = |ours: &str, word: &str| {
            word.len() > 3
                && ours.starts_with(word)
                && ours.len() > word.len() + 4
                && stem(ours) != stem(word)
        };
        let ours = |word: &String| self.words.iter().find(|ours| spells_out(ours, word)).cloned();
        let words: Vec<_> =
            words.iter().map(|word| ours(word).unwrap_or_else(|| word.clone())).collect();
        words.join(" ")
    }

    /// How the first figure or year in a value compares with a bound that the claim sets.
    pub(super) fn bound(&self, value: &str) -> String {
        let figure = |token: &Token| match token.value {
            Value::Number(number) => Some(number.value),
            Value::Date(date) => date.year.map(f64::from),
            _ => None,
        };
        let tokens = text::tokens(&text::plain(value));
        tokens.iter().find_map(figure).and_then(|figure| self.compare(figure)).unwrap_or_default()
    }

    /// How a figure compares with a bound that it sets, such as "over 2,000".
    fn compare(&self, figure: f64) -> Option<String> {
        static BOUND: WordSet =
            WordSet::new("over above under below than least exceeds exceeded before after");
        let is_year = |n: f64| (1000.0..2200.0).contains(&n) && n.fract() == 0.0;
        self.tokens.iter().enumerate().find_map(|(at, token)| {
            let bound = token.number().filter(|_| self.follows(at, 1, &BOUND))?;
            let is_date = is_year(bound.value)
                && bound.bare
                && self.tokens.get(at - 1).is_some_and(|t| ["before", "after"].contains(&&*t.text));
            let relation = match (is_date, figure.total_cmp(&bound.value)) {
                _ if is_date != is_year(figure) && (is_date || !is_year(bound.value)) => {
                    return None;
                }
                (true, Ordering::Less) => "before",
                (true, Ordering::Greater) => "after",
                (false, Ordering::Less) => "less than",
                (false, Ordering::Greater) => "more than",
                (_, Ordering::Equal) => return None,
            };
            Some(format!(" ({relation} {})", self.quote(token)))
        })
    }
}
