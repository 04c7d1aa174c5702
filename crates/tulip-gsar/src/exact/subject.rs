//! What each value in an answer is said of.

use std::collections::HashMap;

use super::anchor::{Anchor, Relation, Strength};
use super::reading::{CONJUNCTIONS, REACH, Reading};
use crate::EvidenceIndex;
use crate::answer::Piece;
use crate::index::NodeId;
use crate::text::words::{NEGATION, WordSet};

/// A sentence that starts with one of these is about what the last one was.
static PRONOUNS: WordSet = WordSet::new("it its this that they their he his she her");
/// A clause with one of these may be about something that it does not name.
static CONTRAST: WordSet = WordSet::new(
    "other others another previous previously original originally next rest instead than versus \
     vs compared whereas while elsewhere",
);
/// How many fields on each side of one are read as its record.
const FIELDS: usize = 12;

pub(super) struct Subjects<'a> {
    pub pieces: &'a [Piece],
    pub readings: &'a [Reading<'a>],
    pub index: &'a EvidenceIndex,
    records: HashMap<usize, Vec<usize>>,
    pub children: HashMap<usize, usize>,
}

/// What one value is said of. It must share a record with some anchor of each group.
#[derive(Default)]
pub(super) struct Subject<'a> {
    pub groups: Vec<Vec<(&'a Reading<'a>, &'a Anchor<'a>)>>,
}

impl<'a> Subject<'a> {
    fn add(&mut self, reading: &'a Reading<'a>, anchor: &'a Anchor<'a>) {
        // Words that may only describe a record, such as a city, are all alternatives.
        let describes = |a: &Anchor<'_>| a.strength == Strength::Words && !a.excludes;
        let is_alike = |a: &Anchor<'_>| a.is_peer(anchor) || (describes(a) && describes(anchor));
        match self.groups.iter_mut().find(|group| group.iter().any(|(_, a)| is_alike(a))) {
            Some(group) => group.push((reading, anchor)),
            None => self.groups.push(vec![(reading, anchor)]),
        }
    }

    pub(super) fn anchors(&self) -> impl Iterator<Item = &'a Anchor<'a>> {
        self.groups.iter().flatten().map(|(_, anchor)| *anchor)
    }

    /// How a place in the evidence relates to the subject as a whole.
    pub(super) fn relation(&self, node: NodeId, index: &EvidenceIndex) -> Relation {
        let relations: Vec<Relation> = (self.groups.iter())
            .filter_map(|group| group.iter().map(|(_, anchor)| anchor.relation(node, index)).max())
            .collect();
        let decisive = [Relation::Apart, Relation::Together, Relation::Elsewhere];
        decisive.into_iter().find(|r| relations.contains(r)).unwrap_or(Relation::Unrelated)
    }

    pub(super) fn name(&self) -> String {
        let first = self.groups.iter().filter_map(|group| group.first());
        first.map(|(reading, anchor)| reading.quote(anchor.at)).collect::<Vec<_>>().join(", ")
    }
}

impl<'a> Subjects<'a> {
    pub(super) fn new(
        pieces: &'a [Piece],
        readings: &'a [Reading<'a>],
        index: &'a EvidenceIndex,
    ) -> Self {
        let (mut records, mut children) = (HashMap::<_, Vec<_>>::new(), HashMap::new());
        for (at, piece) in pieces.iter().enumerate() {
            piece.record.inspect(|&record| records.entry(record).or_default().push(at));
            if let Some(parent) = piece.parent.filter(|_| piece.line_start == at) {
                *children.entry(parent).or_default() += 1;
            }
        }
        Self { pieces, readings, index, records, children }
    }

    /// The pieces that one is read under, nearest first. The fields of a record come together.
    pub(super) fn scopes(&self, mut at: usize) -> Vec<Vec<&'a Reading<'a>>> {
        let mut scopes: Vec<Vec<usize>> = Vec::new();
        while let Some(piece) = self.pieces.get(at) {
            let refers_back =
                |at: &usize| self.readings.get(*at).is_some_and(|r| PRONOUNS.has(r.word(0)));
            let sentences = (piece.line_start + 1..=at).rev().take(3).take_while(refers_back);
            scopes.extend(sentences.map(|at| vec![at - 1]));
            if let Some(fields) = piece.record.and_then(|record| self.records.get(&record)) {
                let first = fields.partition_point(|&field| field < at).saturating_sub(FIELDS);
                // A field that has others under it, or is labelled by a name, is a subject apart.
                let is_plain = |field: &usize| {
                    let names = |r: &Reading<'_>| r.values.first() == Some(&0);
                    *field != at
                        && !self.children.contains_key(field)
                        && !self.readings.get(*field).is_some_and(names)
                };
                scopes.push(
                    fields.iter().skip(first).take(2 * FIELDS).copied().filter(is_plain).collect(),
                );
            }
            let Some(parent) = piece.parent else { break };
            scopes.push(vec![parent]);
            at = parent;
        }
        let read =
            |scope: Vec<usize>| scope.into_iter().filter_map(|at| self.readings.get(at)).collect();
        scopes.into_iter().map(read).collect()
    }

    /// What the value at `token` is said of: what its clause names, or else its sentence, or else
    /// the nearest piece of its context that names anything.
    pub(super) fn of(&self, piece: usize, token: usize) -> Subject<'a> {
        let mut subject = Subject::default();
        let Some(reading) = self.readings.get(piece) else { return subject };
        let clause = reading.clause(token);
        if reading.has(clause.clone(), &NEGATION) {
            return subject;
        }
        let own = reading.anchors_in(token..token + 1).first();
        let is_identifier = own.is_some_and(|own| own.strength == Strength::Identifier);
        let named = |reading: &'a Reading<'a>, tokens, strength| -> Vec<_> {
            let applies = |anchor: &&Anchor<'_>| {
                anchor.strength == strength
                    && own.is_none_or(|own| !own.is_peer(anchor) && !std::ptr::eq(own, *anchor))
            };
            reading
                .anchors_in(tokens)
                .iter()
                .filter(applies)
                .map(|anchor| (reading, anchor))
                .collect()
        };

        let mut places = vec![vec![(reading, clause.clone())]];
        // An identifier that a clause goes on to speak of is a subject in its own right.
        let leads = is_identifier && token + 1 < clause.end;
        if !leads && !reading.has(clause.clone(), &CONTRAST) {
            // A clause that is joined on later has a subject of its own.
            let is_joined = |at: &usize| {
                *at > token
                    && reading.clause(*at).start == *at
                    && CONJUNCTIONS.has(reading.word(*at))
            };
            let around = reading.around(token);
            let end = around.clone().find(is_joined).unwrap_or(around.end);
            places.push(vec![(reading, around.start..end)]);
            let whole = |scope: Vec<_>| scope.into_iter().map(|r| (r, 0..REACH)).collect();
            places.extend(self.scopes(piece).into_iter().map(whole));
        }
        let nearest = |strength| {
            let anchors = places.iter().map(|place| -> Vec<_> {
                place.iter().flat_map(|(r, tokens)| named(r, tokens.clone(), strength)).collect()
            });
            anchors.enumerate().find(|(_, anchors)| !anchors.is_empty())
        };
        let anchors = match (nearest(Strength::Identifier), nearest(Strength::Words)) {
            // Words that name a record in the sentence itself outrank an identifier above it.
            (Some((far, _)), Some((0 | 1, words))) if far > 1 && !is_identifier => words,
            (Some((_, identifiers)), _) => identifiers,
            (None, words) => {
                words.filter(|(far, _)| *far <= 1 || !is_identifier).unwrap_or_default().1
            }
        };
        let is_figure = reading.tokens.get(token).is_some_and(|t| t.number().is_some());
        let moments = named(reading, clause, Strength::Moment).into_iter().filter(|_| is_figure);
        anchors
            .into_iter()
            .chain(moments)
            .for_each(|(reading, anchor)| subject.add(reading, anchor));
        subject
    }

    /// The nearest scope that holds an identifier, if the piece has none of its own.
    fn naming_scope(&self, piece: usize) -> Vec<&'a Reading<'a>> {
        let names = |reading: &&Reading<'_>| {
            !reading.unknown.is_empty()
                || reading.anchors_in(0..REACH).iter().any(|a| a.strength == Strength::Identifier)
        };
        if self.readings.get(piece).as_ref().is_none_or(names) {
            return Vec::new();
        }
        let named = |scope: Vec<_>| scope.into_iter().filter(names).collect::<Vec<_>>();
        self.scopes(piece).into_iter().map(named).find(|s| !s.is_empty()).unwrap_or_default()
    }

    /// The fault of a piece that is about nothing but an identifier which is not in the evidence.
    pub(super) fn unknown(&self, piece: usize) -> Option<String> {
        let scope = self.naming_scope(piece);
        let is_known = |r: &&Reading<'_>| {
            r.anchors_in(0..REACH).iter().any(|a| a.strength == Strength::Identifier)
        };
        let reading = scope.first().filter(|_| !scope.iter().any(is_known))?;
        let name = reading.quote(*reading.unknown.first()?);
        Some(format!("it is about {name}, which is not in the evidence"))
    }

    /// A piece's context for a judge, outermost first, and the identifiers that it takes from it.
    pub(super) fn describe(&self, piece: usize) -> (Vec<String>, String) {
        let naming = self.naming_scope(piece);
        let scopes = self.scopes(piece);
        let is_shown = |scope: &[&Reading<'_>], reading: &Reading<'_>| {
            !reading.text.is_empty()
                && (scope.len() == 1 || naming.iter().any(|r| std::ptr::eq(*r, reading)))
        };
        let context = (scopes.iter().rev())
            .flat_map(|scope| scope.iter().filter(|reading| is_shown(scope, reading)))
            .map(|reading| reading.text[..reading.text.floor_char_boundary(400)].to_owned());
        let names = naming.iter().flat_map(|r| r.anchors_in(0..REACH).iter().map(|a| r.word(a.at)));
        (context.collect(), names.collect::<Vec<_>>().join(" "))
    }
}
