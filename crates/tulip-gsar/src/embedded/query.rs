//! What a claim mentions, to tell which evidence bears on it.

use std::collections::HashSet;

use crate::index::{Entry, Term};
use crate::text::words::{self, STOP, WordSet, akin, stem};
use crate::text::{self, Number, Token, Value};
use crate::{EvidenceIndex, exact};

static ORDINAL: WordSet = WordSet::new("st nd rd th");

/// The words and values of a claim, or of part of one.
pub(super) struct Query {
    pub text: String,
    pub tokens: Vec<Token>,
    /// Those of its words that carry meaning.
    pub words: Vec<String>,
}

impl Query {
    pub(super) fn new(text: &str) -> Self {
        let text = text::plain(text).into_owned();
        let tokens = text::tokens(&text);
        let mut seen = HashSet::new();
        // The "th" of "7th" is no word.
        let is_ending =
            |t: &Token| ORDINAL.has(&t.text) && text[..t.span.start].ends_with(char::is_numeric);
        let words = tokens.iter().filter(|token| !is_ending(token)).flat_map(Token::words);
        let words =
            words.filter(|word| word.len() > 1 && !STOP.has(word) && seen.insert(stem(word)));
        let words = words.map(str::to_owned).collect();
        Self { text, tokens, words }
    }

    pub(super) fn has_word(&self, word: &str) -> bool {
        !STOP.has(word) && self.words.iter().any(|ours| akin(ours, word))
    }

    /// Whether it has any word of a key or a value.
    pub(super) fn touches(&self, text: &str) -> bool {
        words::of_key(text).iter().any(|word| self.has_word(word))
    }

    /// Whether it has two figures joined by a dash, such as "3-1".
    pub(super) fn has_pair(&self) -> bool {
        self.tokens
            .iter()
            .any(|t| t.number().is_some() && self.text[t.span.end..].starts_with(['-', '–']))
    }

    pub(super) fn has_figures(&self) -> bool {
        self.tokens.iter().any(|token| token.number().is_some())
    }

    /// The capitalised words after its first, which are mostly names.
    pub(super) fn proper_words(&self) -> impl Iterator<Item = &str> {
        let is_proper =
            |token: &&Token| token.is_word() && self.quote(token).starts_with(char::is_uppercase);
        let words = self.tokens.iter().skip(1).filter(is_proper).flat_map(Token::words);
        words.filter(|word| word.len() > 1 && !STOP.has(word))
    }

    /// Where each of its terms occurs.
    pub(super) fn postings<'i>(&self, index: &'i EvidenceIndex) -> Vec<&'i [Entry]> {
        let find = |term| index.terms.find(term);
        let words = self.words.iter().map(|word| {
            // Keys are often short for a word, as `temp` and `desc` are.
            let short = [5, 4].into_iter().filter_map(|n| word.get(..n).filter(|_| word.len() > n));
            let mut forms =
                [stem(word)].into_iter().chain(short).map(|form| find(Term::Word(form)));
            forms.find(|entries| !entries.is_empty()).unwrap_or_default()
        });
        let values = self.tokens.iter().map(|token| index.as_written(token));
        words.chain(values).filter(|entries| !entries.is_empty()).collect()
    }

    /// A token as it was written, with any sign of money or percentage.
    pub(super) fn quote(&self, token: &Token) -> &str {
        let (before, after) = (&self.text[..token.span.start], &self.text[token.span.end..]);
        let start = before.trim_end_matches(['$', '€', '£']).len();
        &self.text[start..token.span.end + usize::from(after.starts_with('%'))]
    }

    /// The ending and the unit after a figure: the "th minute" of "7th minute".
    pub(super) fn unit(&self, figure: &Token) -> &str {
        let first = self.tokens.partition_point(|token| token.span.start < figure.span.end);
        let (mut after, mut end) = (self.tokens.iter().skip(first).peekable(), figure.span.end);
        if let Some(ending) = after.next_if(|t| t.span.start == end && ORDINAL.has(&t.text)) {
            end = ending.span.end;
        }
        let is_unit = |t: &&Token| {
            exact::is_unit(&t.text) && ["", " ", "°"].contains(&&self.text[end..t.span.start])
        };
        &self.text[figure.span.end..after.next_if(is_unit).map_or(end, |unit| unit.span.end)]
    }

    /// Whether any of its words is in the set.
    pub(super) fn says(&self, words: &WordSet) -> bool {
        self.tokens.iter().any(|token| words.has(&token.text))
    }

    /// Whether it writes the last of these words with a capital, as it would a name.
    pub(super) fn is_proper(&self, words: &[String]) -> bool {
        let is_name = |(at, token): (usize, &Token)| {
            self.quote(token).starts_with(char::is_uppercase)
                && (at > 0 || !words::is_plural(&token.text))
                && token.words().any(|word| words.last().is_some_and(|last| last == word))
        };
        self.tokens.iter().enumerate().any(is_name)
    }

    /// Whether it has a value whole, as the evidence writes it.
    pub(super) fn quotes(&self, value: &str) -> bool {
        self.text.match_indices(value).any(|(at, _)| {
            !self.text[..at].ends_with(char::is_alphanumeric)
                && !self.text[at + value.len()..].starts_with(char::is_alphanumeric)
        })
    }

    /// Whether it is a `label: value` or an item of a list, and no sentence.
    pub(super) fn is_note(&self) -> bool {
        static VERBS: WordSet = WordSet::new("is are was were has have had will been");
        let is_item = !self.text.ends_with(['.', '!', '"'])
            && self.tokens.iter().any(|token| token.value == Value::Name);
        // An entry of a timeline, such as "14:31: web-01 restarted.", tells of an event.
        let is_entry = self.text.ends_with('.')
            && self
                .tokens
                .first()
                .is_some_and(|t| matches!(t.value, Value::Date(_) | Value::Time(_)));
        (self.text.contains(": ") || self.text.ends_with(':') || is_item)
            && !(is_entry || self.says(&VERBS))
    }

    /// The punctuation and space between two of its tokens.
    pub(super) fn between(&self, one: &Token, next: &Token) -> &str {
        self.text.get(one.span.end..next.span.start).unwrap_or_default()
    }

    /// The stretch of a long text, of at most `size` bytes, that has most of its words.
    pub(super) fn densest<'t>(&self, text: &'t str, size: usize) -> &'t str {
        let starts =
            (0..text.len()).step_by(size / 2).take(16).map(|at| text.floor_char_boundary(at));
        let stretches = starts.map(|start| &text[start..text.floor_char_boundary(start + size)]);
        let shared =
            |stretch: &&str| Self::new(stretch).words.iter().filter(|w| self.has_word(w)).count();
        stretches.min_by_key(|stretch| std::cmp::Reverse(shared(stretch))).unwrap_or_default()
    }

    /// Whether it names a thing by its identifier, or gives an amount of money.
    pub(super) fn is_specific(&self) -> bool {
        self.tokens.iter().any(|token| {
            let is_code = token.text.len() > 4 && !self.quote(token).contains(char::is_lowercase);
            is_code || token.value == Value::Name || token.number().is_some_and(|n| n.money)
        })
    }

    /// An identifier of `record` that stands where its only one of that kind should: the `web-01` of
    /// a line that is offered for `web-02`.
    pub(super) fn rival_in(&self, record: &Self) -> Option<String> {
        let names = |query: &Self| -> Vec<(String, String)> {
            let names = query.tokens.iter().filter(|token| token.value == Value::Name);
            names.map(|token| (text::name::series(&token.text), token.text.clone())).collect()
        };
        let (ours, theirs) = (names(self), names(record));
        let is_rival = |(series, _): &&(String, String)| {
            let mut ours = ours.iter().filter(|it| it.0 == *series);
            ours.next().is_some_and(|only| ours.next().is_none() && !theirs.contains(only))
        };
        theirs.iter().find(is_rival).map(|(_, name)| name.clone())
    }

    pub(super) fn denies(&self) -> bool {
        self.says(&words::NEGATION)
    }

    /// Whether it speaks of everything, whatever else it names.
    pub(super) fn is_sweeping(&self) -> bool {
        static SWEEPING: WordSet = WordSet::new("overall throughout total all both over across");
        self.says(&SWEEPING)
    }

    /// Whether one of these words is among the `reach` tokens before one.
    pub(super) fn follows(&self, at: usize, reach: usize, words: &WordSet) -> bool {
        self.tokens.iter().take(at).rev().take(reach).any(|token| words.has(&token.text))
    }

    /// Each figure written in digits, and its place among the tokens.
    pub(super) fn figures(&self) -> Vec<(usize, Number)> {
        let figures = self.tokens.iter().enumerate().filter_map(|(at, t)| Some((at, t.number()?)));
        figures.filter(|(_, number)| !number.spelt).collect()
    }

    /// The first number of things that it gives, and the words for those things.
    pub(super) fn count(&self) -> Option<(f64, Self)> {
        static SPANS: WordSet = WordSet::new("seconds minutes hours days weeks months years");
        self.tokens.iter().enumerate().find_map(|(at, token)| {
            let number = token.number().filter(|n| n.step == 1.0 && (n.bare || n.spelt))?;
            let mut after =
                self.tokens.iter().skip(at + 1).take(3).take_while(|t| !STOP.has(&t.text));
            let noun = after.find(|t| words::is_plural(&t.text)).filter(|t| !SPANS.has(&t.text))?;
            Some((number.value, Self::new(&self.text[token.span.end..noun.span.end])))
        })
    }
}
