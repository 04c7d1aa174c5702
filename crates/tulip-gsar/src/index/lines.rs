//! Finds the records in text: tables, logs, `key: value` blocks, reports and prose.

use std::collections::HashSet;
use std::ops::Range;

use super::build::Kept;
use super::{EvidenceIndex, Layout, NodeId};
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
        let node = self.open(Some(parent), key, kept.span(text));
        if !text.contains(['\n', '\r']) {
            self.fill_line(node, kept, text, depth);
            return;
        }
        let key = self.key(node).to_owned();
        self.add_key(node, &key);
        let breaks = if text.contains('\n') { '\n' } else { '\r' };
        let lines: Vec<&str> = text.split(breaks).map(str::trim).collect();
        for lines in lines.split(|line| line.is_empty()) {
            self.add_paragraph(node, kept, lines, depth);
        }
        self.close(node, Layout::Report);
    }

    fn open_lines(&mut self, parent: NodeId, kept: Kept<'_>, lines: &[&str]) -> Option<NodeId> {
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

    /// Adds the table that `lines` start with, if they do, and gives the lines after it.
    fn add_table<'l, 't>(
        &mut self,
        parent: NodeId,
        kept: Kept<'_>,
        lines: &'l [&'t str],
    ) -> Option<&'l [&'t str]> {
        let (header, body) = lines.split_first()?;
        let first_row = body.iter().take(2).find(|line| !text::is_rule(line))?;
        let columns = Columns::of(header, first_row)?;
        let keys = columns.split(header);
        let fits = |line: &&&str| text::is_rule(line) || columns.split(line).len() == keys.len();
        let (table, after) = lines.split_at(1 + body.iter().take_while(fits).count());
        let node = self.open_lines(parent, kept, table)?;
        for line in table.iter().skip(1).filter(|line| !text::is_rule(line)) {
            let row = self.open(Some(node), 0..0, kept.span(line));
            for (column, (key, cell)) in keys.iter().zip(columns.split(line)).enumerate() {
                let field = self.open(Some(row), kept.span(key), kept.span(cell));
                self.add_field(field, &text::tokens(&text::plain(cell)), column == 0);
            }
            self.close(row, Layout::Record);
        }
        self.close(node, Layout::List);
        Some(after)
    }

    /// Indexes one line as the content of `node`. Says whether it starts with a date or a time.
    fn fill_line(&mut self, node: NodeId, kept: Kept<'_>, line: &str, depth: usize) -> bool {
        let start = text::tokens(&text::plain(&line[..line.floor_char_boundary(24)]));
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
        let mut previous: Option<&Token> = None;
        for token in &tokens {
            let before = previous.replace(token).filter(|t| t.is_word() || t.value == Value::Name);
            let gap = before.map_or("", |before| &plain[before.span.end..token.span.start]);
            let gap = gap.trim_matches(['"', '\'', '$', '€', '£', '-', ' ']);
            let is_keyed = before.is_some_and(|before| {
                let is_plain_key = !before.text.contains(|c: char| c.is_numeric() || c == '.');
                gap == "=" || (gap == ":" && is_plain_key && !token.is_word())
            });
            match before {
                Some(before) if is_keyed => {
                    let pair = &plain[before.span.start..token.span.end];
                    let kept = self.keep(pair);
                    let (key, value) = (&plain[before.span.clone()], &plain[token.span.clone()]);
                    let field = self.open(Some(node), kept.span(key), kept.span(value));
                    self.add_field(field, std::slice::from_ref(token), false);
                }
                _ => self.add_token(node, token, self.label_in_prose(before, token, node)),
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

/// Splits a line such as `Operating system: Linux`.
fn key_and_value(line: &str) -> Option<(&str, &str)> {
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

/// What separates the columns of a table.
#[derive(Clone, Copy)]
enum Columns<'a> {
    Separator(char),
    /// Each column starts where its title does in this header.
    Aligned(&'a str),
    WideSpace,
    Space,
}

impl<'a> Columns<'a> {
    fn of(header: &'a str, row: &str) -> Option<Self> {
        let is_title = |cell: &&str| {
            cell.len() <= 40
                && !cell.contains([':', '=', '{'])
                && !cell.ends_with('.')
                && cell.split_whitespace().count() <= 4
                && cell.starts_with(|c: char| c.is_alphabetic() || "%#_".contains(c))
                && cell.chars().filter(char::is_ascii_digit).count() * 2 <= cell.len()
        };
        let is_aligned = header.contains("  ") || !header.contains(char::is_lowercase);
        let separated = ['|', '\t', ',', ';'].into_iter().filter(|&c| header.contains(c));
        let aligned = [Self::WideSpace, Self::Aligned(header), Self::Space]
            .into_iter()
            .filter(|_| is_aligned);
        separated.map(Self::Separator).chain(aligned).find(|columns| {
            let titles = columns.split(header);
            let is_prose = matches!(columns, Self::Separator(',' | ';')) && header.contains(", ");
            let has_value = text::tokens(titles.first().unwrap_or(&""))
                .iter()
                .any(|token| token.text.contains(char::is_numeric));
            titles.len() > 1
                && !(is_prose && titles.iter().any(|title| title.contains(' ')))
                && !has_value
                && titles.iter().all(is_title)
                && titles.len() == columns.split(row).len()
        })
    }

    fn split(self, line: &str) -> Vec<&str> {
        match self {
            Self::Separator(separator) => text::cells(line, separator),
            Self::WideSpace => line.split("  ").map(str::trim).filter(|c| !c.is_empty()).collect(),
            Self::Space => line.split_whitespace().collect(),
            Self::Aligned(header) => {
                let starts = header.split_whitespace().map(|title| text::span(header, title).start);
                let ends = starts.clone().skip(1).chain([usize::MAX]);
                let cell = |(start, end): (usize, usize)| {
                    let (before, rest) = line.split_at_checked(start.min(line.len()))?;
                    let cell = rest.get(..(end - start).min(rest.len()))?;
                    let is_cut = before.ends_with(|c| c != ' ') && !rest.is_empty();
                    (!is_cut && !cell.starts_with(' ')).then_some(cell.trim_end())
                };
                let cells = starts.zip(ends).map(cell).collect::<Option<Vec<_>>>();
                let is_row = |cells: &Vec<&str>| cells.get(1).is_some_and(|c| !c.is_empty());
                cells.filter(is_row).unwrap_or_default()
            }
        }
    }
}
