//! Splits prose and Markdown.
//!
//! It goes line by line, and not through a Markdown parser, so that nothing a parser would hide
//! (HTML, comments, link targets, surplus cells) can ship unchecked.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::{Piece, courtesy};
use crate::text::words::VOCABULARY;
use crate::text::{self, Token};

pub(super) fn pieces(text: &str) -> Vec<Piece> {
    let mut splitter = Splitter { text, ..Splitter::default() };
    let mut lines = text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' }).peekable();
    let mut fence: Option<&str> = None;
    while let Some(line) = lines.next() {
        let mut span = text::span(text, line);
        let body = line.trim_start_matches(['\u{feff}', '>', ' ', '\t']).trim();
        let indent = text[span.start..text::span(text, body).start].replace('\t', "    ").len();
        let mark = ["```", "~~~"].into_iter().find(|mark| body.starts_with(mark));
        let info = body.trim_matches(['`', '~']);
        if mark.is_some()
            && (fence.is_none() || fence == mark)
            && !body.ends_with("```") | info.is_empty()
        {
            fence = if fence.is_some() { None } else { mark };
            if !info.chars().all(char::is_alphabetic) {
                splitter.add(span, indent, Kind::Code, info);
            }
        } else if !body.chars().any(|c| !c.is_ascii() || c.is_alphanumeric()) || text::is_rule(body)
        {
            if body.is_empty() {
                splitter.header.clear();
            }
        } else if fence.is_some() {
            splitter.add(span, indent, Kind::Code, body);
        } else if body.contains('|') && !splitter.header.is_empty() {
            splitter.add(span, indent, Kind::Row, body);
        } else if body.contains('|') && lines.peek().is_some_and(|l| text::is_rule(l.trim())) {
            splitter.add(span, indent, Kind::Header, body);
        } else if let Some(title) = body.trim_start_matches('#').strip_prefix(' ') {
            splitter.add(span, indent, Kind::Heading(body.len() - title.len()), title);
        } else {
            let mut last = line;
            while let Some(next) = lines.next_if(|next| is_wrapped(last, next)) {
                (last, span.end) = (next, text::span(text, next).end);
            }
            let body = text[text::span(text, body).start..span.end].trim_end();
            match splitter.list_item(body) {
                Some(item) => splitter.add(span, indent, Kind::Item, item),
                None => splitter.add(span, indent, Kind::Paragraph, body),
            }
        }
    }
    splitter.finish()
}

/// Whether a sentence was broken only to fit a width.
fn is_wrapped(line: &str, next: &str) -> bool {
    let first = next.split_whitespace().next().unwrap_or_default();
    line.len() >= 60
        && line.trim_end().ends_with(|c: char| c.is_alphabetic() || c == ',')
        && !first.is_empty()
        && first.trim_end_matches([',', '.']).chars().all(char::is_lowercase)
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Heading(usize),
    Paragraph,
    Item,
    Header,
    Row,
    Code,
}

#[derive(Default)]
struct Splitter<'a> {
    text: &'a str,
    pieces: Vec<Piece>,
    /// The pieces that later lines can be under, each with a rank that grows inward.
    open: Vec<(usize, usize)>,
    /// The column names of the table being read.
    header: Vec<&'a str>,
    /// For each parent, the record being filled and the labels that it has so far.
    records: HashMap<Option<usize>, (usize, HashSet<String>)>,
    /// The last number that each word has counted up to, as in "Option 2".
    ordinals: HashMap<String, f64>,
    last_marker: u32,
    /// Pieces that are no claim so long as something is under them.
    labels: Vec<usize>,
}

impl<'a> Splitter<'a> {
    /// The text after a bullet or a list number. A number that does not count up is a figure.
    fn list_item(&mut self, body: &'a str) -> Option<&'a str> {
        let (marker, item) = body.split_once([' ', '\t'])?;
        if !["-", "*", "+", "•", "–"].contains(&marker) {
            let number: u32 = marker.strip_suffix(['.', ')'])?.parse().ok()?;
            (number <= self.last_marker.max(19) + 1).then_some(())?;
            self.last_marker = self.last_marker.max(number);
        }
        Some(item.trim_start())
    }

    fn add(&mut self, line: Range<usize>, indent: usize, kind: Kind, body: &'a str) {
        const MAX_NESTING: usize = 16;
        let is_bold = body.starts_with("**") && body.trim_end_matches(':').ends_with("**");
        let rank = match kind {
            Kind::Heading(level) => level.min(7),
            Kind::Paragraph => 8 + 3 * indent + usize::from(is_bold),
            _ => 10 + 3 * indent,
        };
        self.open.truncate(self.open.partition_point(|open| open.0 < rank).min(MAX_NESTING));
        let parent = self.open.last().map(|open| open.1);
        let line_start = self.pieces.len();
        let is_prose = matches!(kind, Kind::Paragraph | Kind::Item);
        for part in if is_prose { text::sentences(body) } else { vec![body] } {
            let text = if kind == Kind::Row { self.row(part) } else { part.to_owned() };
            let text = text.replace("**", "").split_whitespace().collect::<Vec<_>>().join(" ");
            let plain = text::plain(&text);
            let tokens = text::tokens(&plain);
            let ordinal = self.ordinal(&plain, &tokens);
            // A number word alone, as in "Which of the two?", does not make a claim.
            let is_value = |t: &&Token| {
                !t.is_word() && !t.number().is_some_and(|n| n.spelt) && !VOCABULARY.has(&t.text)
            };
            let has_value = tokens.iter().filter(is_value).any(|t| Some(t.span.start) != ordinal);
            let is_title = matches!(kind, Kind::Heading(_)) || is_bold || plain.ends_with(':');
            let is_claim = match kind {
                _ if has_value => true,
                Kind::Row | Kind::Code => true,
                Kind::Header => false,
                _ if is_title && courtesy::is_label(&tokens) => {
                    self.labels.push(self.pieces.len());
                    false
                }
                _ => !courtesy::asserts_nothing(&plain, &tokens),
            };
            let is_field = kind != Kind::Row && self.pieces.len() == line_start;
            let record = is_field.then(|| self.record(parent, &plain)).flatten();
            let holds_children =
                part == body && (kind == Kind::Item || (is_title && tokens.len() <= 8));
            let (span, line) = (text::span(self.text, part), line.clone());
            self.pieces.push(Piece {
                text,
                is_claim,
                parent,
                line_start,
                record,
                ordinal,
                holds_children,
                span,
                line,
            });
        }
        if kind == Kind::Header {
            self.header = text::cells(body, '|');
        } else if kind != Kind::Paragraph || is_bold || indent > 0 || body.ends_with([':', '*']) {
            self.open.push((rank, self.pieces.len().saturating_sub(1)));
        }
    }

    fn row(&self, line: &str) -> String {
        let names = self.header.iter().copied().chain(std::iter::repeat(""));
        let cells = names.zip(text::cells(line, '|')).filter(|(_, cell)| !cell.is_empty());
        let show = |(name, cell): (&str, &str)| match name {
            "" => cell.to_owned(),
            // Row numbers count rows, and say nothing about them.
            "#" if cell.len() <= 2 => String::new(),
            name => format!("{}: {cell}", &name[..name.floor_char_boundary(64)]),
        };
        cells.map(show).filter(|cell| !cell.is_empty()).collect::<Vec<_>>().join(" | ")
    }

    /// The record that a `label: value` piece belongs to. A label that repeats starts a new one.
    fn record(&mut self, parent: Option<usize>, text: &str) -> Option<usize> {
        let Some((label, _)) = text.split_once(':').filter(|(label, _)| label.len() <= 40) else {
            self.records.remove(&parent);
            return None;
        };
        let here = self.pieces.len();
        let (record, labels) = self.records.entry(parent).or_insert((here, HashSet::new()));
        if !labels.insert(label.to_lowercase()) {
            (*record, *labels) = (here, HashSet::from([label.to_lowercase()]));
        }
        Some(*record)
    }

    /// Finds a figure such as the 2 of "Option 2:", which counts up from 1 through the answer.
    fn ordinal(&mut self, text: &str, tokens: &[Token]) -> Option<usize> {
        let at = tokens.iter().take(4).position(|token| !token.is_word())?;
        let name = tokens.get(at.wrapping_sub(1)).map_or("", |word| &word.text);
        let figure = tokens.get(at)?;
        let number = figure.number().filter(|number| number.bare)?.value;
        let after = &text[figure.span.end..];
        let is_label = match name {
            "" => after.starts_with(". "),
            _ => {
                after.is_empty()
                    || [":", " (", " -", " –", " —"].iter().any(|s| after.starts_with(s))
            }
        };
        let last = self.ordinals.get(name).copied();
        let counts_up = last.map_or(number == 1.0, |last| number <= last + 2.0);
        (is_label && counts_up).then(|| {
            self.ordinals.insert(name.to_owned(), number.max(last.unwrap_or(0.0)));
            figure.span.start
        })
    }

    fn finish(mut self) -> Vec<Piece> {
        // A label with nothing after it is all that the answer says.
        if let Some(last) = self.pieces.len().checked_sub(1)
            && self.labels.last() == Some(&last)
            && let Some(piece) = self.pieces.last_mut()
        {
            let plain = text::plain(&piece.text);
            piece.is_claim = !courtesy::asserts_nothing(&plain, &text::tokens(&plain));
        }
        self.pieces
    }
}
