//! A claim's tokens: which must be checked, which name its subject, and the words around each.

use std::ops::Range;

use super::anchor::Anchor;
use super::lookup;
use crate::EvidenceIndex;
use crate::answer::Piece;
use crate::index::Term;
use crate::text::words::{self, IDENTITY, STOP, VOCABULARY, WordSet};
use crate::text::{self, Token, Value};

/// Things that are known by a number.
pub(super) static NUMBERED: WordSet = WordSet::new(
    "id port pid process order invoice ticket issue account customer user employee transaction \
     build job task case incident room line row node shard version",
);
/// Words that start a new clause.
pub(super) static CONJUNCTIONS: WordSet =
    WordSet::new("and or but while whereas than versus vs compared then after before");
/// How far from a value, in tokens, the words that bear on it are sought.
pub(super) const REACH: usize = 48;

pub(super) struct Reading<'i> {
    pub text: String,
    pub tokens: Vec<Token>,
    /// The clause that each token is in.
    clauses: Vec<Range<usize>>,
    /// The tokens that must occur in the evidence.
    pub values: Vec<usize>,
    /// The identifiers among them that do not.
    pub unknown: Vec<usize>,
    /// What it names that the evidence also names, in order.
    pub anchors: Vec<Anchor<'i>>,
}

impl<'i> Reading<'i> {
    pub(super) fn new(piece: &Piece, index: &'i EvidenceIndex) -> Self {
        let text = text::plain(&piece.text).into_owned();
        let mut tokens = text::tokens(&text);
        tokens.retain(|token| Some(token.span.start) != piece.ordinal);
        let (clauses, values, unknown, anchors) = Default::default();
        let mut reading = Self { text, tokens, clauses, values, unknown, anchors };
        reading.clauses = reading.find_clauses();
        let mut named_until = 0;
        for at in 0..reading.tokens.len() {
            if reading.must_occur(at, index) {
                reading.values.push(at);
                let is_known = || {
                    let found = lookup::occurrences(&reading, at, index);
                    found.iter().any(|found| found.entries.iter().any(|e| index.is_evidence(e)))
                };
                if reading.is_identifier(at) && !is_known() {
                    reading.unknown.push(at);
                    continue;
                }
                reading.anchors.extend(Anchor::of_value(&reading, at, index));
            } else if at >= named_until
                && let Some((anchor, length)) = Anchor::of_words(&reading, at, index)
            {
                named_until = at + length;
                reading.anchors.push(anchor);
            }
        }
        reading
    }

    /// Commas and conjunctions end a clause, unless they only join a list of like values.
    fn find_clauses(&self) -> Vec<Range<usize>> {
        let kind = |at: usize| {
            let token = self.tokens.get(at).filter(|token| token.value != Value::Word)?;
            let style = if token.value == Value::Name {
                text::name::style(&token.text)
            } else {
                String::new()
            };
            Some((std::mem::discriminant(&token.value), style))
        };
        let mut clauses = Vec::with_capacity(self.tokens.len());
        for at in 1..=self.tokens.len() {
            let joins = CONJUNCTIONS.has(self.word(at));
            let next = at + usize::from(joins);
            let is_list = || {
                let is_end = |at: usize| {
                    self.gap(at + 1).contains([',', '.'])
                        || ["", "and", "or"].contains(&self.word(at + 1))
                };
                let is_short = (clauses.len()..at - 1).rev().take(3).count() < 3;
                kind(at - 1).is_some()
                    && kind(at - 1) == kind(next)
                    && (is_short
                        || is_end(next)
                        || !self.gap(at).contains(',')
                        || kind(at.wrapping_sub(2)) == kind(next))
            };
            let ends =
                self.gap(at).contains(';') || ((joins || self.gap(at).contains(',')) && !is_list());
            if ends || at == self.tokens.len() {
                let clause = clauses.len()..at;
                clauses.resize(at, clause);
            }
        }
        clauses
    }

    fn must_occur(&self, at: usize, index: &EvidenceIndex) -> bool {
        let Some(token) = self.tokens.get(at) else { return false };
        let written = self.quote(at);
        let is_code = self.gap(at).ends_with('`') && self.gap(at + 1).starts_with('`');
        match token.value {
            Value::Name => !VOCABULARY.has(&token.text),
            Value::Compound => {
                let is_kin = |word| !index.terms.find(Term::Family(word)).is_empty();
                is_code || token.words().any(is_kin)
            }
            // A code of letters alone, such as a booking's, is known by what introduces it.
            Value::Word => {
                let before = self.word(at.wrapping_sub(1));
                let introduced = || {
                    let key = [before.to_owned(), "id".to_owned()];
                    IDENTITY.has(before)
                        || !index.terms.find(Term::Field(index.field_label(&key, None))).is_empty()
                };
                is_code
                    || (written.len() >= 5
                        && written.bytes().all(|b| b.is_ascii_uppercase())
                        && introduced())
            }
            // The 10 of "9.8 out of 10" is only a scale.
            Value::Number(number) => {
                let back = |steps| at.wrapping_sub(steps);
                let is_figure =
                    |at: usize| self.tokens.get(at).is_some_and(|t| t.number().is_some());
                let is_divisor = (self.gap(at) == "/" && is_figure(back(1)))
                    || ([self.word(back(2)), self.word(back(1))] == ["out", "of"]
                        && is_figure(back(3)));
                let is_scale = is_divisor
                    && [5.0, 10.0, 100.0].contains(&number.value)
                    && self.after(at).is_empty();
                // "The two teams" and "the first three" only point at things.
                let points = match self.word(back(1)) {
                    "the" | "these" | "those" => number.value == 2.0,
                    word => word == "first",
                };
                !(is_scale || (number.spelt && points))
            }
            Value::Date(_) | Value::Time(_) => true,
        }
    }

    /// Whether a value names something, and does not measure or date it.
    pub(super) fn is_identifier(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is_word() || token.value == Value::Name)
    }

    /// A token in lower case, or nothing if there is none there.
    pub(super) fn word(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| text::clip(&token.text))
    }

    /// A token as it was written.
    pub(super) fn quote(&self, at: usize) -> &str {
        self.tokens.get(at).map_or("", |token| text::clip(&self.text[token.span.clone()]))
    }

    /// The punctuation and space before a token.
    pub(super) fn gap(&self, at: usize) -> &str {
        let start = self.tokens.get(at.wrapping_sub(1)).map_or(0, |token| token.span.end);
        let end = self.tokens.get(at).map_or(self.text.len(), |token| token.span.start);
        if at > self.tokens.len() { "" } else { &self.text[start..end] }
    }

    /// The tokens within [`REACH`] of one.
    pub(super) fn around(&self, at: usize) -> Range<usize> {
        at.saturating_sub(REACH)..(at + REACH).min(self.tokens.len())
    }

    pub(super) fn clause(&self, at: usize) -> Range<usize> {
        let (clause, around) = (self.clauses.get(at).cloned().unwrap_or(0..0), self.around(at));
        clause.start.max(around.start)..clause.end.min(around.end)
    }

    /// Whether any of these tokens is in the set.
    pub(super) fn has(&self, mut tokens: Range<usize>, set: &WordSet) -> bool {
        tokens.any(|at| set.has(self.word(at)))
    }

    /// The words among these tokens that carry meaning.
    pub(super) fn content(&self, tokens: Range<usize>) -> Vec<&str> {
        let tokens = self.tokens.get(tokens).unwrap_or_default().iter();
        let tokens = tokens.filter(|token| text::clip(&token.text) == token.text);
        let tokens = tokens.filter(|token| !token.text.contains(char::is_numeric));
        tokens.flat_map(Token::words).filter(|word| !STOP.has(word)).collect()
    }

    /// The anchors among these tokens.
    pub(super) fn anchors_in(&self, tokens: Range<usize>) -> &[Anchor<'i>] {
        let first = |at| self.anchors.partition_point(|anchor| anchor.at < at);
        self.anchors.get(first(tokens.start)..first(tokens.end)).unwrap_or_default()
    }

    /// The words straight after a figure, which say what it counts or measures.
    pub(super) fn after(&self, at: usize) -> Vec<&str> {
        let follows = |&next: &usize| {
            self.gap(next).chars().all(|c| " %-".contains(c))
                && self.tokens.get(next).is_some_and(|t| t.is_word() && !STOP.has(&t.text))
        };
        (at + 1..at + 4).take_while(follows).map(|next| self.word(next)).collect()
    }

    /// The words that lead up to a value, as in "the arrival time is" or "Economy price:".
    pub(super) fn label(&self, at: usize) -> Vec<&str> {
        static LINKING: WordSet = WordSet::new("is are was were of at on for the a an s now");
        let mut label = Vec::new();
        for before in (self.clause(at).start..at).rev().take(8) {
            let Some(token) = self.tokens.get(before) else { break };
            if self.gap(before + 1).contains(['|', ')']) {
                break;
            } else if token.number().is_some() {
                // What follows the figure before belongs to that figure.
                label.retain(|word| {
                    !self.after(before).contains(word) || self.gap(at).contains(':')
                });
                break;
            } else if token.is_word() && !STOP.has(&token.text) {
                label.extend(token.words());
            } else if token.text == "in" && self.is_identifier(at) {
                continue;
            } else if !LINKING.has(&token.text) && token.value != Value::Name {
                break;
            }
        }
        label
    }

    /// A figure and the words that say what it is, as a sentence.
    pub(super) fn restate(&self, at: usize) -> String {
        let sign = self.gap(at).trim_start_matches(|c| !"$€£".contains(c));
        let percent = if self.gap(at + 1).starts_with('%') { "%" } else { "" };
        let figure = format!("{sign}{}{percent}", self.quote(at));
        let mut label = self.label(at);
        label.reverse();
        match self.after(at).first() {
            Some(&unit @ ("days" | "weeks" | "months" | "years")) => {
                format!("There are {figure} {unit} between two of the dates.")
            }
            Some(things) if self.is_count(at) => format!("There are {figure} {things}."),
            _ if label.is_empty() => format!("The total is {figure}."),
            _ => format!("The {} is {figure}.", label.join(" ")),
        }
    }

    /// Whether a figure is presented as a number of things.
    pub(super) fn is_count(&self, at: usize) -> bool {
        let number = self.tokens.get(at).and_then(Token::number);
        let is_numbered = NUMBERED.has(self.word(at.wrapping_sub(1))) && self.gap(at) == " ";
        number.is_some_and(|number| !number.money && !number.percent && number.step == 1.0)
            && !(is_numbered || self.gap(at).ends_with('#'))
            && self
                .after(at)
                .iter()
                .any(|word| words::is_plural(word) || number.is_some_and(|n| n.value == 1.0))
    }
}
