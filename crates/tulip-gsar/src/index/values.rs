//! Indexes the words and values of a field, in each form that they can be asked for.

use tulip_core::Timestamp;

use super::{Entry, EvidenceIndex, NodeId, Postings, Term};
use crate::text::words::{self, IDENTITY, STOP, WordSet};
use crate::text::{self, Date, Time, Token, Value, name};

/// Fields that hold what a record is called.
pub(crate) static NAMING: WordSet = WordSet::new(
    "name id host hostname server service user username account customer owner pod node cluster \
     namespace package pkg app application database asset target device product value",
);

impl EvidenceIndex {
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
