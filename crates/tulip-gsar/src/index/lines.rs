//! Finds the records in text: logs, `key: value` blocks, reports and prose.

use std::collections::HashSet;
use std::ops::Range;

use super::build::Kept;
use super::{EvidenceIndex, Layout, NodeId, outline};
use crate::text::words::{self, STOP};
use crate::text::{self, Token, Value, name};

/// A longer stretch with no line break or full stop is cut into records of about this size.
const MAX_RECORD: usize = 2000;

impl EvidenceIndex {
    /// Adds any text, as one child of `parent`.
    pub(super) fn add_text(
        &mut self,
        parent: NodeId,
        key: Range<usize>,
        kept: Kept<'_>,
        text: &str,
        depth: usize,
    ) {
        let text = text.trim();
        if self.add_json(parent, key.clone(), kept, text, depth) {
            return;
        }
        if let Some(json) = outline::as_json(text).filter(|_| depth <= 1) {
            let kept = self.keep(&json);
            if self.add_json(parent, key.clone(), kept, &json, depth + 2) {
                return;
            }
        }
        let node = self.open(Some(parent), key, kept.span(text));
        // Markup on one line is read as if each tag had a line of its own.
        let breaks = ["\n", "\r", "><"].into_iter().find(|&breaks| text.contains(breaks));
        let Some(breaks) = breaks else {
            self.fill_line(node, kept, text, depth);
            return;
        };
        let key = self.key(node).to_owned();
        self.add_key(node, &key);

        let lines: Vec<&str> = text.split(breaks).map(str::trim).collect();
        for lines in lines.split(|line| line.is_empty()) {
            self.add_paragraph(node, kept, lines, depth);
        }
        self.close(node, Layout::Report);
    }

    pub(super) fn open_lines(
        &mut self,
        parent: NodeId,
        kept: Kept<'_>,
        lines: &[&str],
    ) -> Option<NodeId> {
        let text = kept.span(lines.first()?).start..kept.span(lines.last()?).end;
        Some(self.open(Some(parent), 0..0, text))
    }

    fn add_paragraph(&mut self, parent: NodeId, kept: Kept<'_>, lines: &[&str], depth: usize) {
        let Some(node) = self.open_lines(parent, kept, lines) else { return };
        let (mut keys, mut keyed, mut standalone) = (HashSet::new(), 0, 0);
        let mut rest = lines;
        while let [line, after @ ..] = rest {
            if let Some(after) = self.add_table(node, kept, rest) {
                rest = after;
                continue;
            }
            rest = after;
            if self.add_json(node, 0..0, kept, line.trim_end_matches(','), depth + 1) {
                standalone += 1;
            } else if let Some((key, value)) = key_and_value(line) {
                keys.insert(key);
                keyed += 1;
                let field = self.open(Some(node), kept.span(key), kept.span(value));
                self.fill_line(field, kept, value, depth);
            } else {
                let record = self.open(Some(node), 0..0, kept.span(line));
                standalone += usize::from(self.fill_line(record, kept, line, depth));
            }
        }
        let is_name = |key: &&str| key.contains(char::is_numeric);
        let is_one_record = keyed > 1 && keys.len() == keyed && keyed + 1 >= lines.len();
        let layout = if standalone * 2 > lines.len() {
            Layout::List
        } else if is_one_record && keys.iter().copied().filter(is_name).count() < 2 {
            Layout::Record
        } else {
            Layout::Report
        };
        self.close(node, layout);
    }

    /// Indexes one line as the content of `node`. Says whether it starts with a date or a time.
    fn fill_line(&mut self, node: NodeId, kept: Kept<'_>, line: &str, depth: usize) -> bool {
        let start = &line[..line.floor_char_boundary(24)];
        let may_be_dated = start.contains(|c: char| c.is_ascii_digit()) && line.len() > start.len();
        let start = text::tokens(if may_be_dated { start } else { "" });
        let is_dated =
            matches!(start.first().map(|t| t.value), Some(Value::Date(_) | Value::Time(_)));
        let sentences = if is_dated { vec![line] } else { text::sentences(line) };
        let records: Vec<&str> = sentences.into_iter().flat_map(chunks).collect();
        if records.len() < 2 {
            self.fill_record(node, kept, line, depth);
            return is_dated;
        }
        let key = self.key(node).to_owned();
        self.add_key(node, &key);
        for record in records {
            let child = self.open(Some(node), 0..0, kept.span(record));
            self.fill_record(child, kept, record, depth);
        }
        self.close(node, Layout::List);
        is_dated
    }

    fn fill_record(&mut self, node: NodeId, kept: Kept<'_>, record: &str, depth: usize) {
        // A log line may end in JSON.
        let json = record
            .find("{\"")
            .filter(|&at| at > 0 && self.add_json(node, 0..0, kept, &record[at..], depth + 1));
        let plain = text::plain(&record[..json.unwrap_or(record.len())]);
        let tokens = text::tokens(&plain);
        let key = self.key(node).to_owned();
        if !key.is_empty() && tokens.len() <= 4 {
            self.add_field(node, &tokens, false);
            return self.close(node, Layout::Record);
        }
        self.add_key(node, &key);
        // In "Alice owes $5" and "Bob owes $7", the shared second word makes the first a name.
        if let [first, second, rest @ ..] = tokens.as_slice()
            && rest.iter().take(2).any(|token| !token.is_word())
            && [first, second].iter().all(|token| token.is_word() && !STOP.has(&token.text))
        {
            let label = self.terms.label(("before", &second.text));
            self.add_cell(node, std::slice::from_ref(first), label);
        }
        let tallies = tallies(&plain, &tokens);
        for (at, token) in tokens.iter().enumerate() {
            let before =
                tokens.get(at.wrapping_sub(1)).filter(|t| t.is_word() || t.value == Value::Name);
            let is_key = |before: &&Token| {
                let gap = &plain[before.span.end..token.span.start];
                match gap.trim_matches(['"', '\'', '$', '€', '£', '-', ' ']) {
                    ":" => {
                        !token.is_word()
                            && !before.text.contains(|c: char| c.is_numeric() || c == '.')
                    }
                    gap => gap == "=",
                }
            };
            let tally = || tokens.get(at + 1).filter(|_| tallies.binary_search(&at).is_ok());
            match before.filter(is_key).or_else(tally) {
                Some(key) => {
                    let [key, value] = [key, token].map(|token| {
                        let text = &plain[token.span.clone()];
                        self.keep(text).span(text)
                    });
                    let field = self.open(Some(node), key, value);
                    self.add_field(field, std::slice::from_ref(token), false);
                }
                None => self.add_token(node, token, self.label_in_prose(before, token, node)),
            }
        }
        self.close(node, Layout::Record);
    }

    /// In running text, the word before a value stands in for the name of its field.
    fn label_in_prose(&self, before: Option<&Token>, token: &Token, node: NodeId) -> u32 {
        match (before.filter(|before| before.is_word()), token.value) {
            (Some(word), Value::Name) => self.terms.label((&word.text, name::style(&token.text))),
            (Some(word), Value::Number(_)) if !STOP.has(&word.text) => {
                self.field_label(&words::of_key(&word.text), Some(node))
            }
            _ => 0,
        }
    }
}

/// The places of the figures in a tally such as "118 passed; 3 failed", each named by the word after.
fn tallies(text: &str, tokens: &[Token]) -> Vec<usize> {
    let is_tally = |(_, pair): &(usize, &[Token])| {
        matches!(pair, [figure, word] if figure.number().is_some_and(|n| n.bare)
            && word.is_word() && word.text.len() > 3 && !STOP.has(&word.text)
            && !text[word.span.end..].starts_with(' '))
    };
    let places: Vec<_> = tokens.windows(2).enumerate().filter(is_tally).map(|(at, _)| at).collect();
    if places.len() > 1 { places } else { Vec::new() }
}

/// Splits a line such as `Operating system: Linux`.
pub(super) fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(": ")?;
    let key = key.trim_start_matches(['-', '*', ' ']).trim_matches(['"', '*', ' ']);
    let is_key = key.starts_with(char::is_alphabetic)
        && key.len() <= 40
        && !key.contains([':', '=', ','])
        && key.split_whitespace().count() <= 3;
    is_key.then_some((key, value.trim()))
}

fn chunks(mut text: &str) -> Vec<&str> {
    let mut chunks = Vec::new();
    while text.len() > MAX_RECORD {
        let limit = text.floor_char_boundary(MAX_RECORD);
        let is_gap = |c: char| c.is_whitespace() || "\"{}[]<>".contains(c);
        let cut = text[..limit].rfind(is_gap).filter(|&cut| cut > 0);
        let Some(cut) = cut.or_else(|| Some(limit + text[limit..].find(is_gap)?)) else { break };
        chunks.push(&text[..cut]);
        text = &text[cut..];
    }
    chunks.push(text);
    chunks
}
