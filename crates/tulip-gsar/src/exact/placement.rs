//! Whether a value occurs where its claim puts it: in the right record, and in the right field.

use tulip_core::Source;

use super::anchor::Relation;
use super::reading::{REACH, Reading};
use super::subject::{Subject, Subjects};
use super::{action, lookup};
use crate::EvidenceIndex;
use crate::index::{Entry, Layout, NodeId};
use crate::text::words::{self, GENERIC, STOP, akin, is_plural};
use crate::text::{self, Token, Value};

/// In an item with more figures than this, almost any small one occurs by chance.
const MANY_FIGURES: usize = 200;
/// A value that occurs more often than this is sought beside its subject, and not everywhere.
const COMMON: usize = 64;

/// What is wrong with one value of a claim, if anything.
pub(super) fn fault(subjects: &Subjects<'_>, piece: usize, token: usize) -> Option<String> {
    let place = Place::new(subjects, piece, token)?;
    let Place { reading, index, .. } = place;
    let value = reading.quote(token);
    // The amount of a refused call may be named in reporting the refusal.
    let is_refused = |entry: &Entry| {
        index.item(entry.node).is_some_and(|item| matches!(item.source, Source::Gate { .. }))
            && place.token.number().is_some()
            && action::reports_failure(
                reading.tokens.get(reading.around(token)).unwrap_or_default(),
                &[],
            )
    };
    // A heading may date the records under it by the day that they were asked for.
    let dates_results = |entry: &Entry| {
        matches!(place.token.value, Value::Date(_))
            && subjects.children.contains_key(&piece)
            && index.selects_undated_records(entry.node)
    };
    let (mut occurs, mut has_owner, mut is_loose, mut wrong_field) = (false, false, false, None);
    for found in lookup::occurrences(reading, token, index) {
        for entry in place.worth_trying(&found.entries) {
            if !(index.is_evidence(entry) || is_refused(entry) || dates_results(entry)) {
                continue;
            }
            occurs = true;
            let relation = place.subject.relation(entry.node, index);
            has_owner |= relation < Relation::Unrelated;
            if relation == Relation::Unrelated && place.pairs_identifiers(entry.node) {
                is_loose = true;
            } else if place.is_in_record(entry.node, relation, found.is_figure) {
                wrong_field = Some((entry.node, place.better_field(entry.node)?));
            }
        }
    }
    Some(match (wrong_field, place.subject.name()) {
        _ if is_loose && !has_owner => return None,
        (Some((own, named)), _) => {
            format!("{value} is the value of {:?}, not of {:?}", index.key(own), index.key(named))
        }
        _ if !occurs => format!("{value} is not in the evidence"),
        (None, name) if name.is_empty() => format!("{value} is only in an unrelated record"),
        (None, name) => format!("{value} is not in the record of {name}"),
    })
}

/// One value, and where its claim puts it.
pub(super) struct Place<'a> {
    pub reading: &'a Reading<'a>,
    pub at: usize,
    pub token: &'a Token,
    pub subject: Subject<'a>,
    pub index: &'a EvidenceIndex,
    /// The words of its sentence.
    words: Vec<&'a str>,
    /// The words of each scope of its context, nearest first.
    context: Vec<Vec<&'a str>>,
}

impl<'a> Place<'a> {
    pub(super) fn new(subjects: &Subjects<'a>, piece: usize, at: usize) -> Option<Self> {
        let reading = subjects.readings.get(piece)?;
        let words = |scope: Vec<&'a Reading<'a>>| {
            scope.iter().flat_map(|r| r.content(0..REACH.min(r.tokens.len()))).collect()
        };
        Some(Self {
            reading,
            at,
            token: reading.tokens.get(at)?,
            subject: subjects.of(piece, at),
            index: subjects.index,
            words: reading.content(reading.around(at)),
            context: subjects.scopes(piece).into_iter().map(words).collect(),
        })
    }

    /// The occurrences to examine, so that the cost follows the rarer of the value and its subject.
    pub(super) fn worth_trying<'e>(&self, entries: &'e [Entry]) -> Vec<&'e Entry> {
        let rarest = (self.subject.groups.iter()).min_by_key(|group| {
            group.iter().map(|(_, anchor)| anchor.entries.len()).sum::<usize>()
        });
        let anchors = rarest.into_iter().flatten().flat_map(|(_, anchor)| anchor.entries.iter());
        if entries.len() <= COMMON || anchors.clone().nth(entries.len() / 8).is_some() {
            return entries.iter().collect();
        }
        let beside = anchors.flat_map(|anchor| {
            let next = entries.partition_point(|entry| entry.node < anchor.node);
            entries.iter().skip(next.saturating_sub(3)).take(8)
        });
        let spread = entries.iter().step_by(entries.len() / COMMON).chain(entries.last());
        beside.chain(spread).collect()
    }

    /// Whether the clause ties this identifier to another, and `node` is a tool's. A record that
    /// says nothing of the other will then do, but not if some record ties it to a third.
    fn pairs_identifiers(&self, node: NodeId) -> bool {
        let clause = self.reading.anchors_in(self.reading.clause(self.at)).as_ptr_range();
        self.reading.is_identifier(self.at)
            && self.subject.anchors().any(|anchor| clause.contains(&std::ptr::from_ref(anchor)))
            && self.index.item(node).is_some_and(|item| item.source != Source::User)
    }

    fn is_in_record(&self, node: NodeId, relation: Relation, is_figure: bool) -> bool {
        let source = self.index.item(node).map(|item| &item.source);
        match relation {
            Relation::Apart | Relation::Elsewhere => false,
            _ if !is_figure || self.is_anchor() => true,
            _ if source != Some(&Source::User) && self.counts_something_else(node) => false,
            Relation::Together => true,
            Relation::Unrelated => {
                let few = match source {
                    _ if self.subject.groups.is_empty() => MANY_FIGURES,
                    Some(Source::User) => MANY_FIGURES,
                    Some(Source::System) => 0,
                    _ => 3,
                };
                self.index.figures_beside(node) <= few || self.shares_words(node, 4)
            }
        }
    }

    fn is_anchor(&self) -> bool {
        !self.reading.anchors_in(self.at..self.at + 1).is_empty()
    }

    /// The tokens within `reach` of each occurrence of the figure in a node's text.
    fn neighbours(&self, node: NodeId, reach: usize) -> Vec<Vec<Token>> {
        let Some(number) = self.token.number() else { return Vec::new() };
        let (low, high) = lookup::tolerance(self.reading, self.at, number);
        let is_leaf = self.index.node(node).layout == Layout::Record;
        let text = if is_leaf { self.index.text(node) } else { "" };
        let tokens = text::tokens(&text::plain(&text[..text.floor_char_boundary(4096)]));
        let is_figure =
            |token: &Token| token.number().is_some_and(|n| (low..=high).contains(&n.value.abs()));
        let places = tokens.iter().enumerate().filter(|(_, token)| is_figure(token));
        places
            .map(|(at, _)| {
                tokens.iter().take(at + reach + 1).skip(at.saturating_sub(reach)).cloned().collect()
            })
            .collect()
    }

    /// Whether the claim uses a word of the figure's field, or one written near it.
    pub(super) fn shares_words(&self, node: NodeId, reach: usize) -> bool {
        let near = self.neighbours(node, reach);
        let near = near.iter().flatten().flat_map(Token::words).map(str::to_owned);
        let mut theirs = self.index.path_words(node).into_iter().chain(near);
        let is_money =
            self.token.number().is_some_and(|n| n.money) && self.subject.groups.is_empty();
        let ours = || self.words.iter().chain(self.context.first().into_iter().flatten());
        theirs.any(|word| {
            (is_money && GENERIC.has(&word))
                || (!STOP.has(&word) && ours().any(|ours| akin(ours, &word)))
        })
    }

    /// Whether the claim counts things, and in running text the figure is no count: "22 attempts"
    /// against "port 22".
    fn counts_something_else(&self, node: NodeId) -> bool {
        let is_labelled = |near: &Vec<Token>| {
            matches!(near.as_slice(), [before, figure, after @ ..]
                if before.is_word() && !STOP.has(&before.text) && figure.number().is_some()
                    && !after.iter().any(|token| is_plural(&token.text)))
        };
        self.reading.is_count(self.at) && self.index.key(node).is_empty() && {
            let near = self.neighbours(node, 1);
            let counted = self.reading.after(self.at);
            let names_it = |token: &Token| counted.iter().any(|word| akin(word, &token.text));
            !near.is_empty() && near.iter().all(is_labelled) && !near.iter().flatten().any(names_it)
        }
    }

    /// The field beside `node` that the claim names in its place, as when a departure time is given
    /// as the arrival.
    fn better_field(&self, node: NodeId) -> Option<NodeId> {
        let (index, reading) = (self.index, self.reading);
        let parent = index.node(node).parent.filter(|_| !index.key(node).is_empty())?;
        let leading = self.at.saturating_sub(2)..self.at;
        if reading.has(leading.clone(), &lookup::ABOVE) || reading.has(leading, &lookup::BELOW) {
            return None;
        }
        let is_like = |other: NodeId| match self.token.value {
            Value::Number(_) => index.node(other).number.is_some(),
            Value::Date(_) | Value::Time(_) => {
                let kind = std::mem::discriminant(&self.token.value);
                let text = Some(index.text(other)).filter(|text| text.len() <= 40).unwrap_or("");
                text::tokens(text).iter().any(|token| std::mem::discriminant(&token.value) == kind)
            }
            _ => false,
        };
        let key = |node| -> Vec<String> {
            let mut key = words::of_key(index.key(node));
            key.retain(|word| !GENERIC.has(word) && !STOP.has(word));
            key
        };
        let own = key(node);
        let siblings: Vec<NodeId> =
            index.children(parent).take(64).filter(|&n| n != node).collect();
        let rivals: Vec<_> =
            siblings.iter().filter(|&&n| is_like(n)).map(|&n| (n, key(n))).collect();
        // A rival is named if the words hold one of its own, and none that only this field has.
        let named = |words: &[&str], excuses: &[&str], rival: &[String]| {
            let only = |key: &[String], not: &[String], words: &[&str]| {
                key.iter().any(|k| !not.contains(k) && words.iter().any(|word| akin(word, k)))
            };
            only(rival, &own, words) && !only(&own, rival, excuses)
        };
        let (label, after) = (reading.label(self.at), reading.after(self.at));
        let near = [label.as_slice(), after.as_slice()].concat();
        let mentions_own = |words: &[&str]| own.iter().any(|k| words.iter().any(|w| akin(w, k)));
        let clause = reading.content(reading.clause(self.at));
        let stands_alone =
            reading.values.iter().filter(|at| reading.clause(self.at).contains(at)).take(3).count()
                <= 2;
        let plural = |key: &[String]| key.last().is_some_and(|word| is_plural(word));
        let by_label = rivals.iter().find(|(_, rival)| {
            let excuses = if stands_alone && !reading.text.contains('|') && after.len() < 2 {
                &clause
            } else {
                &near
            };
            (!own.is_empty() && named(&label, excuses, rival))
                || (plural(&own) == plural(rival)
                    && !own.is_empty()
                    && named(&after, &clause, rival))
        });
        // Where a record is one figure for each of several variants, the context may choose one.
        let is_variants = rivals.len() == siblings.len() && !index.key(parent).is_empty();
        let by_context = || {
            let scopes = [&self.words].into_iter().chain(&self.context);
            let scopes = scopes.take_while(|words| !mentions_own(words));
            scopes
                .flat_map(|words| rivals.iter().find(|(_, rival)| named(words, words, rival)))
                .next()
        };
        let is_plain = near.iter().all(|word| GENERIC.has(word));
        by_label
            .or_else(|| (is_variants && is_plain).then(by_context).flatten())
            .map(|rival| rival.0)
    }
}
