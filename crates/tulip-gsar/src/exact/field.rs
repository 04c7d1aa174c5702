//! Whether a value is in the field that its claim names.

use std::mem::discriminant;

use super::anchor::Relation;
use super::lookup;
use super::placement::Place;
use crate::index::{Entry, Layout, NodeId, Term};
use crate::text::words::{self, GENERIC, STOP, WordSet, akin, is_plural, stem};
use crate::text::{self, Token, Value, name};

/// The most fields or records that are compared with a value's own.
const RIVALS: usize = 64;

static RANGE: WordSet = WordSet::new("between to up range ranges");

impl Place<'_> {
    /// The field beside `node` that the claim names in its place, as when a departure time is given
    /// as the arrival.
    pub(super) fn better_field(&self, node: NodeId) -> Option<NodeId> {
        let Self { index, reading, at, .. } = *self;
        let parent = index.node(node).parent.filter(|_| !index.key(node).is_empty())?;
        let leading = at.saturating_sub(2)..at;
        if reading.has(leading.clone(), &lookup::ABOVE) || reading.has(leading, &lookup::BELOW) {
            return None;
        }
        let own = telling_words(index.key(node));
        // The ends of a range are said of whatever it is a range of.
        if ["min", "max"].contains(&&*own.concat()) && reading.has(reading.around(at), &RANGE) {
            return None;
        }
        let siblings: Vec<_> = index.children(parent).take(RIVALS).filter(|&n| n != node).collect();
        let rivals = siblings.iter().filter(|&&other| self.holds_like(other));
        let rivals: Vec<_> =
            rivals.map(|&other| (other, telling_words(index.key(other)))).collect();
        let (label, after) = (reading.label(at), reading.after(at));
        let clause = reading.content(reading.clause(at));
        // The words next to the value may be another's whole key, and none of this one's.
        let spelt = |key: NodeId| words::of_key(index.key(key));
        let is_own = |word: &&str| spelt(node).iter().any(|key| akin(key, word));
        let is_whole_key = |words: &[&str], key: Vec<String>| {
            !words.is_empty()
                && words.iter().all(|word| key.iter().any(|k| k == word))
                && key.iter().all(|k| words.contains(&&**k))
        };
        let outright = rivals.iter().map(|(other, _)| *other).find(|&other| {
            index.text(other) != index.text(node)
                && (is_whole_key(&label, spelt(other)) || is_whole_key(&after, spelt(other)))
        });
        let is_sum = label == ["total"] || label == ["amount"] && own.is_empty();
        if outright.is_some() && !is_sum && !clause.iter().any(is_own) {
            return outright;
        }
        if own.is_empty() || rivals.is_empty() {
            return None;
        }
        // A rival is named by a word that only it has, unless one that only this field has is near.
        let is_named = |rival: &[String], by: &[&str], unless: &[&str]| {
            let only = |key: &[String], not: &[String], words: &[&str]| {
                key.iter().any(|k| !not.contains(k) && words.iter().any(|word| akin(word, k)))
            };
            only(rival, &own, by) && !only(&own, rival, unless)
        };

        let near = [label.as_slice(), after.as_slice()].concat();
        let figures = |tokens: &[Token]| tokens.iter().filter(|t| t.number().is_some()).count();
        let is_crowded = reading.tokens.get(reading.clause(at)).map_or(0, figures) > 2
            || reading.gap(at).contains(':');
        let is_plural = |key: &[String]| key.last().is_some_and(|word| is_plural(word));
        let by_label = rivals.iter().find(|(_, rival)| {
            is_named(rival, &label, if is_crowded { &near } else { &clause })
                || (is_plural(&own) == is_plural(rival) && is_named(rival, &after, &clause))
        });

        // Where a field has one figure for each of several variants, the context may choose one.
        let has_variants = rivals.len() == siblings.len() && !index.key(parent).is_empty();
        let by_context = || {
            let is_alone = reading.tokens.get(reading.around(at)).map_or(0, figures) == 1;
            let scopes =
                [if is_alone { &self.words } else { &clause }].into_iter().chain(&self.context);
            let names_own = |words: &[&str]| own.iter().any(|k| words.iter().any(|w| akin(w, k)));
            let mut scopes = scopes.take_while(|words| !names_own(words));
            scopes.find_map(|words| rivals.iter().find(|(_, rival)| is_named(rival, words, words)))
        };
        let is_unlabelled = near.iter().all(|word| GENERIC.has(word));
        let rival = by_label.or_else(|| (has_variants && is_unlabelled).then(by_context).flatten());
        rival.map(|(node, _)| *node)
    }

    /// Whether a figure's label, such as "Credit card:", names some other part of the same result
    /// that has a figure, and nothing in the row that this one is in.
    pub(super) fn is_labelled_for_another(&self, node: NodeId) -> bool {
        let Self { index, reading, at, .. } = *self;
        let (label, row) = (reading.label(at), index.record(node));
        let is_row = index.node(row).parent.is_some_and(|p| index.node(p).layout == Layout::List);
        let is_label = (1..=2).contains(&label.len())
            && !label.iter().any(|word| GENERIC.has(word) && *word != "total");
        if !is_row
            || !is_label
            || self.token.number().is_none()
            || index.node(node).number.is_none()
        {
            return false;
        }
        let find = |word: &str| index.terms.find(Term::Word(stem(word)));
        let is_described = reading
            .content(reading.clause(at))
            .iter()
            .any(|word| index.holds(find(word), row))
            || self.subject.anchors().any(|anchor| index.holds(&anchor.entries, row))
            || index.path_words(node).iter().any(|key| label.iter().any(|word| akin(word, key)));
        let item = index.subtree(index.lineage(node).last().unwrap_or(node));
        let places = label.first().map(|word| Entry::within(find(word), item)).unwrap_or_default();
        !is_described
            && places.iter().take(RIVALS).any(|place| {
                let other = index.record(place.node);
                let part = if index.subtree(other).contains(&node) { place.node } else { other };
                !index.subtree(part).contains(&node)
                    && label.iter().all(|word| index.holds(find(word), part))
                    && index.subtree(part).take(RIVALS).any(|n| index.node(n).number.is_some())
                    && self.subject.relation(part, index) >= Relation::Unrelated
            })
    }

    /// Whether a field holds a value of the same sort as this one.
    fn holds_like(&self, field: NodeId) -> bool {
        let is_like = |theirs: &Token| match self.token.value {
            Value::Name => name::style(&theirs.text) == name::style(&self.token.text),
            Value::Date(_) | Value::Time(_) => {
                discriminant(&theirs.value) == discriminant(&self.token.value)
            }
            _ => false,
        };
        let text = self.index.text(field);
        match self.token.value {
            Value::Number(_) => self.index.node(field).number.is_some(),
            _ => text.len() <= 64 && text::tokens(text).iter().any(is_like),
        }
    }
}

/// The words that tell a key from its neighbours.
fn telling_words(key: &str) -> Vec<String> {
    let words = words::of_key(key).into_iter().filter(|word| !GENERIC.has(word) && !STOP.has(word));
    let in_full = |word: String| match word.as_str() {
        "src" => "source".to_owned(),
        "dst" => "destination".to_owned(),
        _ => word,
    };
    words.map(in_full).collect()
}
