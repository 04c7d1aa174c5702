//! Grounds a note that only reads out a record, such as "Cabin: Economy" or "HAT097, DTW to PHX".
//!
//! The model was trained on sentences, and is a poor judge of notes. The exact checks have already
//! placed a note's figures, so what is left is to account for each of its words.

use super::choose;
use super::field::{self, Field};
use super::query::Query;
use crate::EvidenceIndex;
use crate::index::NodeId;
use crate::text::words::{self, GENERIC, STOP, WordSet, akin};
use crate::text::{self, Token, Value};

/// Words that a note may hold beside those of the record.
static GLUE: WordSet = WordSet::new("a the and at on of for from to per");
/// Words of a label that do not tell one field from another.
static FILLER: WordSet = WordSet::new("class type kind new name id method");

/// A field of the record, or of an object that holds it, and the words of its value.
struct Fact<'i> {
    field: Field<'i>,
    value: Vec<String>,
}

impl Fact<'_> {
    fn is_text(&self) -> bool {
        !self.field.value.contains(char::is_numeric)
    }
}

/// Whether the note says nothing beyond `record`, which must be about `subject`.
pub(super) fn holds(index: &EvidenceIndex, record: NodeId, note: &Query, subject: &str) -> bool {
    let facts = facts(index, record);
    let has = |name: &str| facts.iter().any(|fact| fact.field.value.to_lowercase().contains(name));
    let mut names = note.tokens.iter().filter(|token| token.value == Value::Name);
    let tool = index.lineage(record).last().map(|root| words::of_key(index.key(root)));
    let scope = Scope { index, facts: &facts, tool: tool.unwrap_or_default() };
    // "Boston (BOS)" says no more than "BOS".
    let glosses =
        facts.iter().filter_map(|fact| Some(text::span(&note.text, note.gloss(fact.field.value)?)));
    let glosses: Vec<_> = glosses.collect();
    let is_gloss = |token: &&Token| {
        glosses.iter().any(|g| g.contains(&token.span.start) && token.span.end + 1 < g.end)
    };
    let tokens: Vec<Token> = note.tokens.iter().filter(|token| !is_gloss(token)).cloned().collect();
    let is_glossed = |token: &Token| glosses.iter().any(|gloss| gloss.contains(&token.span.start));
    !note.text.contains(['?', '<', '>', '≠'])
        && names.all(|name| has(&name.text))
        && (subject.is_empty() || subject.split(' ').any(has))
        && phrases(note, &tokens, is_glossed)
            .all(|(label, value)| scope.reads(label, value, note.is_note()))
}

/// What the record says, if the note gives another value for one of its fields, or reverses two.
pub(super) fn conflict(index: &EvidenceIndex, record: NodeId, note: &Query) -> Option<String> {
    let facts = facts(index, record);
    let place = |token: &Token| {
        let own = facts.iter().filter(|fact| index.subtree(record).contains(&fact.field.node));
        own.filter(|fact| fact.value == [token.text.as_str()]).map(|fact| fact.field.node).min()
    };
    let reversed = note.tokens.windows(3).find_map(|three| match three {
        [from, to, end] if to.text == "to" && place(from)? > place(end)? => {
            Some(format!("the record has {} before {}", note.quote(end), note.quote(from)))
        }
        _ => None,
    });
    let scope = Scope { index, facts: &facts, tool: Vec::new() };
    reversed.or_else(|| {
        phrases(note, &note.tokens, |_| false).find_map(|(label, value)| {
            let named = scope.named(&words_of(label));
            let is_stated = |fact: &&Fact<'_>| {
                fact.value.iter().all(|word| words_of(&note.tokens).contains(word))
            };
            let other = named
                .first()
                .filter(|_| value.iter().all(Token::is_word) && !named.iter().any(is_stated))?;
            Some(format!("the {} is {:?}", other.field.label.join(" "), other.field.value))
        })
    })
}

/// What the record says, if the claim names its subject and denies one of its values.
pub(super) fn denied(index: &EvidenceIndex, record: NodeId, claim: &Query) -> Option<String> {
    let not = claim.tokens.iter().position(|token| ["not", "t"].contains(&&*token.text))?;
    let (before, after) = claim.tokens.split_at(not + 1);
    let mut denied = words_of(after);
    denied.retain(|word| !["be", "been", "yet"].contains(&&**word));
    let facts = facts(index, record);
    let names = |fact: &Fact<'_>| {
        before.iter().any(|token| fact.field.value.eq_ignore_ascii_case(&token.text))
    };
    let fact = facts.iter().find(|fact| fact.is_text() && fact.value == denied)?;
    (facts.iter().any(names) && after.iter().all(Token::is_word))
        .then(|| format!("the {} is {:?}", fact.field.label.join(" "), fact.field.value))
}

/// The label, which may be empty, and the value of each phrase. A token that `joins` starts none.
fn phrases<'t>(
    note: &'t Query,
    tokens: &'t [Token],
    joins: impl Fn(&Token) -> bool,
) -> impl Iterator<Item = (&'t [Token], &'t [Token])> {
    let is_one = move |a: &Token, b: &Token| {
        joins(b) || !note.between(a, b).contains([',', ';', '(', ')', '|'])
    };
    tokens.chunk_by(is_one).map(|phrase| {
        let is_colon = |pair: &[Token]| matches!(pair, [a, b] if note.between(a, b).contains(':'));
        phrase.split_at(phrase.windows(2).rposition(is_colon).map_or(0, |at| at + 1))
    })
}

fn words_of(tokens: &[Token]) -> Vec<String> {
    tokens.iter().filter(|token| token.is_word()).flat_map(|token| spoken(&token.text)).collect()
}

fn facts(index: &EvidenceIndex, record: NodeId) -> Vec<Fact<'_>> {
    let top = choose::content(index, record);
    let mut fields = Vec::new();

    for above in index.lineage(record).take_while(|&n| n >= top) {
        if above == record && field::is_structured(index, record) {
            let list = index.node(record).parent.map_or("", |list| index.key(list));
            fields = field::fields(index, record);
            for field in &mut fields {
                field.label.splice(..0, words::of_key(list));
            }
        } else if above != record && index.text(above).starts_with('{') {
            let is_plain = |&child: &NodeId| !field::is_structured(index, child);
            fields.extend(
                index
                    .children(above)
                    .take(64)
                    .filter(is_plain)
                    .flat_map(|n| field::fields(index, n)),
            );
        }
    }
    let fields = fields.into_iter().filter(|field| !field.is_empty() && field.value.len() <= 128);
    fields.map(|field| Fact { value: spoken(field.value), field }).collect()
}

/// The words of a value, with "yes" for `true` and "no" for `false`.
fn spoken(value: &str) -> Vec<String> {
    let word = |word: String| match &*word {
        "true" => "yes".to_owned(),
        "false" | "none" => "no".to_owned(),
        _ => word,
    };
    words::of_key(&value.to_lowercase()).into_iter().map(word).collect()
}

struct Scope<'a> {
    index: &'a EvidenceIndex,
    facts: &'a [Fact<'a>],
    tool: Vec<String>,
}

impl Scope<'_> {
    /// Whether one phrase of a note, with a label or without, is a reading of the facts.
    fn reads(&self, label: &[Token], value: &[Token], is_labelled: bool) -> bool {
        let (mut label, said) = (words_of(label), words_of(value));
        label.retain(|word| !GLUE.has(word));
        let is_vague = |word: &String| GENERIC.has(word) || FILLER.has(word);
        let in_label = |word: &String| label.iter().any(|ours| akin(ours, word));
        let named = self.named(&label);
        if !named.is_empty() && value.iter().all(Token::is_word) {
            let is_whole = |fact: &&Fact<'_>| fact.value == said;
            let explains = |word| is_vague(word) || self.is_key(word) || self.index.has_word(word);
            return named.iter().any(is_whole) && label.len() <= 2 && label.iter().all(explains);
        }

        let has_figure = value.iter().any(|token| !token.is_word());
        let has_time = value.iter().any(|token| matches!(token.value, Value::Time(_)));
        let (mut rest, mut last, mut is_variant) = (said.as_slice(), None, false);
        while let [word, after @ ..] = rest {
            let stated = self.facts.iter().filter(|fact| fact.is_text());
            let stated =
                stated.filter(|fact| !fact.value.is_empty() && rest.starts_with(&fact.value));
            // The values of a record go in its own order, so "A to B" is not "B to A".
            let stated = stated.filter(|fact| last.is_none_or(|last| fact.field.node > last));
            if let Some(fact) =
                stated.min_by_key(|fact| fact.field.node).filter(|_| !STOP.has(word))
            {
                let fits = label.is_empty() || said.len() > fact.value.len() || has_figure;
                if !(fits || fact.field.label.iter().any(in_label)) {
                    return false;
                }
                (rest, last) =
                    (rest.get(fact.value.len()..).unwrap_or_default(), Some(fact.field.node));
                continue;
            }
            let counts = |fact: &Fact<'_>| {
                fact.field.figure.is_some_and(|n| n > 0.0) && fact.field.label.contains(word)
            };
            let is_zone = has_time && word.len() == 3 && word.ends_with(['t', 'c']);
            if is_labelled && !has_figure && self.facts.iter().any(counts) {
                is_variant = true;
            } else if !(GLUE.has(word)
                || is_zone
                || (has_figure && (is_vague(word) || self.is_key(word))))
            {
                return false;
            }
            rest = after;
        }
        // One word may qualify a field, as in "Return flight", if it has been used before.
        let others: Vec<_> =
            label.iter().filter(|word| !is_vague(word) && !self.is_key(word)).collect();
        let is_explained = match others.as_slice() {
            [] => true,
            [word] => {
                (is_variant || label.iter().any(|it| self.is_key(it))) && self.index.has_word(word)
            }
            _ => false,
        };
        (has_figure || is_variant || last.is_some()) && is_explained
    }

    /// The fields of text whose whole key is in a label.
    fn named(&self, label: &[String]) -> Vec<&Fact<'_>> {
        let in_label = |word: &String| label.iter().any(|ours| akin(ours, word));
        let is_named = |fact: &&Fact<'_>| {
            let key = words::of_key(self.index.key(fact.field.node));
            key.iter().any(in_label) && key.iter().all(|word| in_label(word) || FILLER.has(word))
        };
        self.facts.iter().filter(is_named).filter(|fact| fact.is_text()).collect()
    }

    /// Whether a word is in the name of the tool, or of a field that holds something.
    fn is_key(&self, word: &str) -> bool {
        let labels = self
            .facts
            .iter()
            .filter(|fact| fact.value != ["no"] && fact.value != ["yes"])
            .flat_map(|fact| &fact.field.label);
        labels.chain(&self.tool).any(|theirs| akin(theirs, word))
    }
}
