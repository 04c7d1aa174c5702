//! Builds the index: items, JSON, and the values in a field.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use tulip_core::{Evidence, EvidenceItem, Source, Timestamp};

use super::{Entry, EvidenceIndex, Item, Layout, Node, NodeId, Postings, Term, call};
use crate::text::words::{self, IDENTITY, STOP, WordSet};
use crate::text::{self, Date, Time, Token, Value, name};

/// JSON nested deeper than this is read as text.
const MAX_DEPTH: usize = 32;

/// Fields that hold what a record is called.
pub(crate) static NAMING: WordSet = WordSet::new(
    "name id host hostname server service user username account customer owner pod node cluster \
     namespace package pkg app application database asset target device product",
);

/// A text that has been copied into the index, so that nodes can point at parts of it.
#[derive(Clone, Copy)]
pub(super) struct Kept<'a> {
    text: &'a str,
    start: usize,
}

impl Kept<'_> {
    pub(super) fn span(self, part: &str) -> Range<usize> {
        let span = text::span(self.text, part);
        self.start + span.start..self.start + span.end
    }
}

impl EvidenceIndex {
    /// Indexes evidence.
    pub fn new(evidence: &Evidence) -> Self {
        let mut index = Self {
            evidence: evidence.clone(),
            text: String::new(),
            nodes: Vec::new(),
            items: Vec::new(),
            terms: super::Terms::default(),
            numbers: Postings::default(),
            aggregates: Postings::default(),
        };
        evidence.items().iter().for_each(|item| index.add_item(item));
        index.terms.postings.sort();
        index.numbers.sort();
        index.aggregates.sort();
        index
    }

    fn add_item(&mut self, item: &EvidenceItem) {
        let (tool, arguments) = call(&item.source).unwrap_or_default();
        let key = self.keep(tool).span(tool);
        let root = self.open(None, key, 0..0);
        self.add_key(root, tool);

        let before_arguments = (self.terms.postings.0.len(), self.numbers.0.len());
        let kept = self.keep(arguments);
        self.add_text(root, 0..0, kept, arguments, 0);
        let echoes: HashSet<u64> = self.keys_since(before_arguments).collect();
        let arguments = root + 1..self.nodes.len();

        let before_content = (self.terms.postings.0.len(), self.numbers.0.len());
        let kept = self.keep(&item.content);
        let content = item.content.trim_start_matches('\u{feff}');
        self.add_text(root, 0..0, kept, content, 0);
        self.close(root, Layout::Record);

        let empty_handed = !echoes.is_empty()
            && match item.source {
                Source::ToolError { .. } | Source::Gate { ran: false, .. } => true,
                _ => {
                    let keys: HashSet<u64> = self.keys_since(before_content).collect();
                    let new = keys.difference(&echoes).count();
                    let is_prose = !content.trim_start().starts_with(['{', '[']);
                    new == 0 || (is_prose && new * 8 <= keys.len()) || found_nothing(content)
                }
            };
        self.items.push(Item {
            arguments,
            text: kept.start..self.text.len(),
            echoes,
            empty_handed,
            figures: self.numbers.0.len() - before_content.1,
            folded: OnceLock::new(),
        });
    }

    fn keys_since(&self, (terms, numbers): (usize, usize)) -> impl Iterator<Item = u64> {
        let since = [self.terms.postings.0.get(terms..), self.numbers.0.get(numbers..)];
        since.into_iter().flatten().flatten().map(|entry| entry.key)
    }

    pub(super) fn keep<'a>(&mut self, text: &'a str) -> Kept<'a> {
        let start = self.text.len();
        self.text.extend([text, "\0"]);
        Kept { text, start }
    }

    pub(super) fn open(
        &mut self,
        parent: Option<NodeId>,
        key: Range<usize>,
        text: Range<usize>,
    ) -> NodeId {
        let (id, item, layout) = (self.nodes.len(), self.items.len(), Layout::Record);
        self.nodes.push(Node { parent, end: id + 1, layout, number: None, item, key, text });
        id
    }

    pub(super) fn close(&mut self, id: NodeId, layout: Layout) {
        let end = self.nodes.len();
        if let Some(node) = self.nodes.get_mut(id) {
            (node.end, node.layout) = (end, layout);
        }
        if layout != Layout::Record {
            self.terms.add(Term::Length(self.children(id).count()), id, 0);
            self.add_aggregates(id);
        }
    }

    fn add_aggregates(&mut self, list: NodeId) {
        for (label, sum, count) in self.columns(self.subtree(list)) {
            for figure in [sum, sum / count] {
                self.aggregates.0.push(Entry { key: Postings::key(figure), node: list, label });
            }
        }
    }

    /// The label, sum and count of each field that holds a figure in several of these nodes.
    pub(crate) fn columns(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<(u32, f64, f64)> {
        let mut columns = BTreeMap::new();
        for (node, figure) in nodes.filter_map(|node| Some((node, self.node(node).number?))) {
            let group = self.node(node).parent.map(|parent| self.key(parent));
            let (sum, count) = columns.entry((self.key(node), group)).or_insert((0.0, 0.0));
            (*sum, *count) = (*sum + figure, *count + 1.0);
        }
        let columns = columns.into_iter().filter(|(_, (_, count))| *count > 1.0);
        columns.map(|((key, _), (sum, count))| (self.terms.label(key), sum, count)).collect()
    }

    /// Adds `text` as JSON, if it is an object or an array.
    pub(super) fn add_json(
        &mut self,
        parent: NodeId,
        key: Range<usize>,
        kept: Kept<'_>,
        text: &str,
        depth: usize,
    ) -> bool {
        let Some(members) = (depth < MAX_DEPTH).then(|| text::members(text)).flatten() else {
            return false;
        };
        let name = self.text[key.clone()].to_owned();
        let node = self.open(Some(parent), key.clone(), kept.span(text));
        self.add_key(node, &name);
        let is_array = text.starts_with('[');
        for (name, value) in &members {
            let is_container = value.starts_with(['{', '[']);
            let key =
                if is_array && !is_container { key.clone() } else { self.keep(name).span(name) };
            if !value.starts_with('"') {
                self.add_text(node, key, kept, value, depth + 1);
            } else if value.contains('\\')
                && let Ok(decoded) = serde_json::from_str::<String>(value)
            {
                let kept = self.keep(&decoded);
                self.add_text(node, key, kept, &decoded, depth + 1);
            } else {
                self.add_text(node, key, kept, value.trim_matches('"'), depth + 1);
            }
        }
        let is_list = match is_array {
            true => members.iter().any(|(_, value)| value.starts_with(['{', '['])),
            false => members.len() > 1 && self.is_map(node),
        };
        self.close(node, if is_list { Layout::List } else { Layout::Record });
        if is_array && !is_list {
            self.terms.add(Term::Length(members.len()), node, 0);
            self.add_aggregates(node);
        }
        true
    }

    /// Whether the object just added holds records by name, and not the fields of one record.
    fn is_map(&self, node: NodeId) -> bool {
        let next = |&child: &NodeId| Some(self.node(child).end).filter(|&n| n < self.nodes.len());
        let children: Vec<_> = std::iter::successors(Some(node + 1), next).take(8).collect();
        let first_key = |child| self.children(child).next().map(|field| self.key(field));
        let alike = |&child: &NodeId| {
            self.text(child).starts_with('{') && first_key(child) == first_key(node + 1)
        };
        let is_name = |&child: &NodeId| {
            self.key(child).contains(char::is_numeric) && self.key(child).len() > 3
        };
        children.iter().all(alike) || children.iter().all(is_name)
    }

    /// Indexes the words and values of a key, which may itself be an identifier or a date.
    pub(super) fn add_key(&mut self, node: NodeId, key: &str) {
        for word in words::of_key(key) {
            self.terms.add(Term::Word(words::stem(&word)), node, 0);
        }
        if key.contains(|c: char| !c.is_ascii_alphabetic() && c != ' ') {
            let label = self.terms.label("a key");
            for token in text::tokens(&text::plain(key)).iter().filter(|t| t.value != Value::Word) {
                match token.text.contains(|c: char| c.is_numeric() || c == '.') {
                    true => self.add_token(node, token, label),
                    false => self.terms.add(Term::Name(&token.text), node, 0),
                }
            }
        }
    }

    /// The label of the field with this key. One called `id` means something else in each tool.
    pub(crate) fn field_label(&self, key: &[String], node: Option<NodeId>) -> u32 {
        let stems: Vec<_> = key.iter().map(|word| words::stem(word)).collect();
        let is_vague = matches!(key, [word] if IDENTITY.has(word) || word == "name");
        let root = node.filter(|_| is_vague).and_then(|node| self.lineage(node).last());
        let tool = root.map(|root| self.key(root));
        self.terms.label((stems, tool))
    }

    /// Indexes a field whose whole value is `tokens`. `names` says that it identifies its record.
    pub(super) fn add_field(&mut self, node: NodeId, tokens: &[Token], names: bool) {
        let key = self.key(node).to_owned();
        self.add_key(node, &key);
        let key = words::of_key(&key);
        let label = self.field_label(&key, Some(node));
        tokens.iter().for_each(|token| self.add_token(node, token, label));

        let mut figures = tokens.iter().filter_map(Token::number);
        if let (Some(figure), None) = (figures.next(), figures.next()) {
            if let Some(node) = self.nodes.get_mut(node) {
                node.number = Some(figure.value);
            }
            self.add_instant(node, figure.value, label);
        }
        let is_naming = key.last().is_some_and(|word| NAMING.has(word));
        let is_proper = self.text(node).starts_with(char::is_uppercase);
        if (names || is_naming || is_proper) && tokens.iter().all(Token::is_word) {
            self.add_cell(node, tokens, label);
            if let ([token], true) = (tokens, names || is_naming)
                && token.value == Value::Compound
            {
                token.words().for_each(|word| self.terms.add(Term::Family(word), node, label));
            }
        }
    }

    pub(super) fn add_cell(&mut self, node: NodeId, tokens: &[Token], label: u32) {
        let cell = tokens.iter().map(|token| &*token.text).collect::<Vec<_>>().join(" ");
        if (1..=3).contains(&tokens.len()) && !STOP.has(&cell) {
            self.terms.add(Term::Cell(&cell), node, label);
            self.terms.add(Term::Field(label), node, self.terms.label(&cell));
        }
    }

    /// A figure that could be Unix time, in seconds or milliseconds, is also that date and time.
    fn add_instant(&mut self, node: NodeId, figure: f64, label: u32) {
        let seconds = [figure, figure / 1e3].into_iter().find(|s| (1e9..2.2e9).contains(s));
        if let Some(instant) = seconds.and_then(|s| Timestamp::from_second(s as i64).ok()) {
            text::tokens(&instant.to_string()).iter().for_each(|t| self.add_token(node, t, label));
        }
    }

    pub(super) fn add_token(&mut self, node: NodeId, token: &Token, label: u32) {
        for word in token.words().filter(|word| !STOP.has(word)) {
            self.terms.add(Term::Word(words::stem(word)), node, 0);
        }
        let mut kinds = Vec::new();
        let mut add = |term: Term<'_>| self.terms.add(term, node, label);
        let (series, style);
        match token.value {
            Value::Word => return,
            Value::Compound => add(Term::Name(&token.text)),
            Value::Number(number) => {
                self.numbers.0.push(Entry { key: Postings::key(number.value), node, label });
            }
            Value::Date(date) => {
                for date in date.readings() {
                    add(Term::Date(date));
                    add(Term::Date(Date { year: None, ..date }));
                    add(Term::Date(Date { day: None, ..date }));
                    add(date.year.map_or(Term::Yearless(date), |_| Term::Date(date)));
                }
                date.year.iter().for_each(|year| add(Term::Name(&year.to_string())));
                kinds.push(Term::Series("date"));
            }
            Value::Time(time) => {
                add(Term::Time(Time { second: time.second.or(Some(0)), ..time }));
                add(Term::Time(Time { second: None, ..time }));
                kinds.push(Term::Series("time"));
            }
            Value::Name => {
                add(Term::Name(&token.text));
                name::parts(&token.text).into_iter().for_each(|part| add(Term::Name(part)));
                (series, style) = (name::series(&token.text), name::style(&token.text));
                if series == "hash" || series == "uuid" {
                    add(Term::Head(&token.text[..6]));
                } else if series != "ip" {
                    for digits in token.text.split(|c: char| !c.is_ascii_digit()) {
                        (!digits.is_empty()).then(|| add(Term::Digits(digits)));
                    }
                }
                kinds.extend([Term::Series(&series), Term::Style(&style)]);
            }
        }
        if let Some(tail) = token.text.get(token.text.len().saturating_sub(4)..)
            && token.text.len() > 4
            && tail.bytes().all(|byte| byte.is_ascii_digit())
        {
            add(Term::Tail(tail));
        }
        kinds.extend((label != 0).then_some(Term::Field(label)));
        let value = self.terms.label(&token.text);
        kinds.into_iter().for_each(|kind| self.terms.add(kind, node, value));
    }
}

/// Whether a short result says that the call failed or matched nothing.
fn found_nothing(content: &str) -> bool {
    const SIGNS: [&str; 12] = [
        "not found",
        "no result",
        "no match",
        "no record",
        "no such",
        "no data",
        "no entries",
        "does not exist",
        "nothing found",
        "could not",
        "unable to",
        "0 results",
    ];
    content.len() <= 512 && {
        let words = format!(" {} ", words::of_key(content).join(" "));
        let failed =
            [" error ", " unknown ", " invalid ", " no "].iter().any(|w| words.starts_with(w));
        (failed && !words.starts_with(" error null ") && !words.starts_with(" error false "))
            || words.contains(" found false ")
            || SIGNS.iter().any(|sign| words.contains(&format!(" {sign}")))
    }
}
