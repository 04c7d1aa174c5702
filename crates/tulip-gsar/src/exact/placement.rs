//! Whether a value occurs where its claim puts it.

use tulip_core::Source;

use super::anchor::{Anchor, Relation};
use super::reading::{REACH, Reading};
use super::subject::{Subject, Subjects};
use super::{action, lookup, unit};
use crate::EvidenceIndex;
use crate::index::{Entry, Layout, NodeId, Term};
use crate::text::words::{self, GENERIC, STOP, WordSet, akin, is_plural, stem};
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
    let (mut occurs, mut has_owner, mut is_loose, mut misread) = (false, false, false, None);
    let mut is_stray = false;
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
            } else if place.is_in_record(entry.node, relation, found.is_figure)
                && !place.is_labelled_for_another(entry.node)
            {
                let own = index.key(entry.node);
                misread = Some(match place.other_unit(entry.node) {
                    Some(unit) => format!("the evidence has {value} in {unit:?}"),
                    None if let Some(named) = place.better_field(entry.node) => {
                        format!("{value} is the value of {own:?}, not of {:?}", index.key(named))
                    }
                    // A stray line does not outweigh a field that the claim names.
                    None if own.is_empty() && !place.has_word_in(entry.node) => {
                        is_stray = true;
                        continue;
                    }
                    None => return None,
                });
            }
        }
    }
    Some(match (misread, place.subject.name()) {
        _ if is_loose && !has_owner => return None,
        (Some(reason), _) => reason,
        _ if is_stray => return None,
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
    pub words: Vec<&'a str>,
    /// The words of each scope of its context, nearest first.
    pub context: Vec<Vec<&'a str>>,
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
        if entries.len() <= COMMON {
            return entries.iter().collect();
        }
        let size = |group: &&Vec<(_, &Anchor<'_>)>| {
            group.iter().map(|(_, a)| a.entries.len()).sum::<usize>()
        };
        let anchors: Vec<&Entry> = match self.subject.groups.iter().min_by_key(size) {
            Some(group) if size(&group) > entries.len() / 8 => return entries.iter().collect(),
            Some(group) => group.iter().flat_map(|(_, anchor)| anchor.entries.iter()).collect(),
            None => {
                let words =
                    self.words.iter().map(|word| self.index.terms.find(Term::Word(stem(word))));
                words.flat_map(|word| word.iter().step_by(word.len() / COMMON + 1)).collect()
            }
        };
        let beside = anchors.into_iter().flat_map(|anchor| {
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
            _ if self.measures_something_else(node) => false,
            _ if source != Some(&Source::User) && self.counts_something_else(node) => false,
            _ if self.is_unmarked_share(node) => false,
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

    /// Whether a node has any word of the claim.
    fn has_word_in(&self, node: NodeId) -> bool {
        let find = |word| self.index.terms.find(Term::Word(stem(word)));
        self.words.iter().any(|word| self.index.holds(find(word), node))
    }

    /// Whether the claim gives a percentage, and the figure is in a row that it does not name, in a
    /// field that nothing marks as one.
    fn is_unmarked_share(&self, node: NodeId) -> bool {
        static SHARES: WordSet = WordSet::new("percent percentage pct rate ratio share");
        if !self.token.number().is_some_and(|number| number.percent) {
            return false;
        }
        let (key, record) = (words::of_key(self.index.key(node)), self.index.record(node));
        !key.is_empty()
            && !self.index.text(node).contains('%')
            && !key.iter().any(|word| SHARES.has(word))
            && !self.shares_words(node, 4)
            && self.index.lineage(record).any(|above| self.index.node(above).layout == Layout::List)
            && self.subject.anchors().all(|it| !self.index.holds(&it.entries, record))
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

    /// Whether the figure is written there as another kind: 12% for "12 people", or 5 MB for 5 GB.
    fn measures_something_else(&self, node: NodeId) -> bool {
        let Some(ours) = self.token.number() else { return false };
        let next = self.reading.word(self.at + 1);
        let is_counted =
            !ours.percent && !self.reading.after(self.at).is_empty() && ours.step == 1.0;
        let differs = |near: &Vec<Token>| {
            let is_figure = |token: &Token| token.number().is_some_and(|n| n.value == ours.value);
            let mut tokens = near.iter().skip_while(|token| !is_figure(token));
            let Some(theirs) = tokens.next().and_then(Token::number) else { return false };
            let unit = tokens.next().map_or("", |token| &token.text);
            (theirs.percent && (ours.money || is_counted))
                || (theirs.money && ours.percent)
                || unit::differ(next, unit)
                // A time is no size, either.
                || ([next, unit].into_iter().all(lookup::is_scaled) && next.get(..1) != unit.get(..1))
        };
        let near = self.neighbours(node, 1);
        !near.is_empty() && near.iter().all(differs)
    }

    /// Whether the claim counts things, and in running text the figure is no count: "22 attempts"
    /// against "port 22".
    fn counts_something_else(&self, node: NodeId) -> bool {
        let is_labelled = |near: &Vec<Token>| {
            matches!(near.as_slice(), [before, figure, after @ ..]
                if before.is_word() && !STOP.has(&before.text) && figure.number().is_some_and(|n| n.bare) && !after.iter().any(|token| is_plural(&token.text)))
        };
        self.reading.is_count(self.at) && self.index.key(node).is_empty() && {
            let near = self.neighbours(node, 1);
            let counted = self.reading.after(self.at);
            let names_it = |token: &Token| counted.iter().any(|word| akin(word, &token.text));
            !near.is_empty() && near.iter().all(is_labelled) && !near.iter().flatten().any(names_it)
        }
    }
}
