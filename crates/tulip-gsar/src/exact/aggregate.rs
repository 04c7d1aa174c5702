//! Sums and counts over the records that a claim is about.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use tulip_core::Source;

use super::anchor::{Anchor, Relation};
use super::derive::{Figure, MEAN, TOTAL, pairs};
use super::lookup;
use super::placement::Place;
use crate::EvidenceIndex;
use crate::index::{Entry, Layout, NodeId, Term};
use crate::text::Number;
use crate::text::words::{GENERIC, WordSet, is_plural, stem};

static COUNT: WordSet = WordSet::new("count number total");

/// The selections made so far for an answer, by their terms, so that many claims about one large
/// log read it once.
#[derive(Default)]
pub(super) struct Selected(RefCell<HashMap<TermsKey, Rc<[Selection]>>>);

/// Where the occurrences of each term lie, and how many there are.
type TermsKey = Vec<Vec<(usize, usize)>>;

struct Selection {
    records: Vec<NodeId>,
    columns: Vec<(u32, f64, f64)>,
}

impl Selection {
    /// The records that hold every word, and that are, or lie in, one with a name of each group:
    /// all of them, and those of each of the latest items.
    fn of(named: &[Vec<&[Entry]>], words: &[&[Entry]], index: &EvidenceIndex) -> Rc<[Self]> {
        let records_of = |entries: &[Entry]| -> BTreeSet<NodeId> {
            entries.iter().filter(|e| index.is_evidence(e)).map(|e| index.record(e.node)).collect()
        };
        let rarest_word = words.iter().copied().min_by_key(|entries| entries.len());
        let rarest_name = named.iter().min_by_key(|g| g.iter().map(|e| e.len()).sum::<usize>());
        let mut records = match rarest_name {
            Some(group) => group.iter().flat_map(|entries| records_of(entries)).collect(),
            None => records_of(rarest_word.unwrap_or_default()),
        };
        records.retain(|&record| {
            named.iter().all(|group| group.iter().any(|e| index.holds(e, record)))
        });
        if let (Some(_), Some(word)) = (rarest_name, rarest_word) {
            let inside = |&record: &NodeId| records_of(Entry::within(word, index.subtree(record)));
            records = records.iter().flat_map(inside).collect();
        }
        records.retain(|&record| words.iter().all(|entries| index.holds(entries, record)));

        let records = Vec::from_iter(records);
        let item = |record: &NodeId| index.item(*record).map(std::ptr::from_ref);
        let by_item: Vec<_> = records.chunk_by(|a, b| item(a) == item(b)).collect();
        let all = (by_item.len() > 1).then_some(records.as_slice());
        let select = |records: &[NodeId]| Self {
            records: records.to_vec(),
            columns: index.columns(fields(records, index)),
        };
        by_item.into_iter().rev().take(4).chain(all).map(select).collect()
    }
}

impl Figure<'_> {
    /// Sums and differences of the fields in the subject's records, and of whole columns.
    pub(super) fn is_in_records(
        &self,
        sums_to: impl Fn(f64, f64) -> bool,
        differs: impl Fn(&[f64]) -> bool,
    ) -> bool {
        let Place { reading, at, index, .. } = self.place;
        let is_sum = self.says(&TOTAL) || self.says(&MEAN);
        let columns = lookup::figures(reading, at, self.number, &index.aggregates, index);
        let is_ours = |entry: &&Entry| self.is_about(entry.node);
        if is_sum && columns.iter().any(|c| self.place.worth_trying(&c.entries).iter().any(is_ours))
        {
            return true;
        }
        self.selections().iter().flat_map(|some| some.iter()).any(
            |Selection { records, columns }| {
                // One record's own fields, or the same field of two records.
                let mut figures: BTreeMap<_, Vec<f64>> = BTreeMap::new();
                for field in
                    fields(records, index).take(if records.len() <= 2 { usize::MAX } else { 0 })
                {
                    let group = match records.len() {
                        1 => (index.node(field).parent, ""),
                        _ => (None, index.key(field)),
                    };
                    figures.entry(group).or_default().extend(index.node(field).number);
                }
                let combines = |figures: &Vec<f64>| {
                    differs(figures)
                        || sums_to(figures.iter().sum(), figures.len() as f64)
                        || pairs(figures).any(|(a, b)| sums_to(a + b, 2.0) || sums_to(a * b, 1.0))
                };
                columns.iter().any(|&(_, sum, count)| sums_to(sum, count))
                    || figures.values().filter(|few| (2..=4).contains(&few.len())).any(combines)
            },
        )
    }

    /// Whether a list in the evidence is, as a whole, one that the claim could be summing or
    /// counting.
    fn is_about(&self, list: NodeId) -> bool {
        let Place { index, subject, .. } = &self.place;
        let is_result = index.item(list).is_some_and(|i| matches!(i.source, Source::Tool { .. }));
        let is_outermost =
            index.lineage(list).skip(1).all(|n| index.node(n).layout != Layout::List);
        let rows = list + 1..index.node(list).end;
        let is_part =
            subject.anchors().any(|a| !Entry::within(&a.entries, rows.clone()).is_empty());
        // "Two of the three" counts the whole list, whatever picks out the two.
        let Place { reading, at, .. } = self.place;
        let is_whole = (1..=2).any(|back| reading.word(at.wrapping_sub(back)) == "of");
        is_result
            && (is_whole || !is_part)
            && match subject.relation(list, index) {
                Relation::Together => true,
                Relation::Unrelated => {
                    (is_outermost && (is_whole || subject.groups.is_empty()))
                        || self.place.shares_words(list, 0)
                }
                Relation::Apart | Relation::Elsewhere => false,
            }
    }

    /// The sets of records that the claim could mean: within one item, those that hold its subject
    /// and any choice of the words beside the figure.
    fn selections(&self) -> Vec<Rc<[Selection]>> {
        let Place { reading, at, index, subject, .. } = &self.place;
        let mut words = [reading.after(*at), reading.content(reading.clause(*at))].concat();
        let mut seen = HashSet::new();
        words.retain(|word| !GENERIC.has(word) && seen.insert(stem(word)));
        let words = words.into_iter().map(|word| index.terms.find(Term::Word(stem(word))));
        let words: Vec<&[Entry]> = words.filter(|entries| !entries.is_empty()).take(4).collect();
        let named = subject.groups.iter().map(|g| g.iter().map(|(_, a)| &*a.entries).collect());
        let named: Vec<Vec<&[Entry]>> = named.collect();

        let select = |choice: u32| {
            let chosen = (0..).zip(&words).filter(|(bit, _)| choice >> bit & 1 == 1);
            let chosen: Vec<&[Entry]> = chosen.map(|(_, entries)| *entries).collect();
            let terms = named.iter().cloned().chain([Vec::new(), chosen.clone()]);
            let key = terms.map(|term| term.iter().map(|e| (e.as_ptr().addr(), e.len())).collect());
            let mut known = self.selected.0.borrow_mut();
            let found = known.entry(key.collect());
            Rc::clone(found.or_insert_with(|| Selection::of(&named, &chosen, index)))
        };
        // The "failed" of "3 failed logins" may not be left out, if any record has it.
        let is_qualified = matches!(reading.after(*at).as_slice(), [word, _, ..] if !GENERIC.has(word) && index.has_word(word))
            && !select(1).is_empty();
        (0..1 << words.len())
            .filter(|choice| !is_qualified || choice & 1 == 1)
            .map(select)
            .collect()
    }

    /// Whether it counts the items under its claim, the names in it, a list, or matching records.
    pub(super) fn is_count(&self, listed: Option<usize>) -> bool {
        let Place { reading, at, index, .. } = self.place;
        let Number { value, bare, spelt, step, money, percent } = self.number;
        let is_labelled = reading.label(at).iter().any(|word| COUNT.has(word) || is_plural(word));
        let counts = reading.is_count(at)
            || spelt
            || is_labelled
            || (bare && (reading.word(at + 1) == "of" || !reading.after(at).is_empty()));
        if !counts || money || percent || step != 1.0 {
            return false;
        }
        let is = |count: usize| count as f64 == value;
        let kinds = reading.after(at).into_iter().map(|noun| match stem(noun) {
            "ip" | "ips" | "addres" => index.terms.find(Term::Series("ip")),
            _ => index.terms.find(Term::Field(index.field_label(&[noun.to_owned()], None))),
        });
        let kinds: Vec<_> = kinds.filter(|kind| !kind.is_empty()).collect();
        // Counting stops as soon as there are too many.
        let has_distinct = |entries: &mut dyn Iterator<Item = &Entry>| {
            let mut seen = HashSet::new();
            is(entries.filter(|entry| seen.insert(entry.label)).take(value as usize + 1).count())
        };
        if lookup::is_scaled(reading.word(at + 1)) {
            // "The next five days" are those that a forecast or a schedule has dates for.
            let mut dates = index.terms.find(Term::Series("date")).iter();
            return reading.word(at + 1) == "days"
                && ["next", "last", "past"].contains(&reading.word(at.wrapping_sub(1)))
                && has_distinct(&mut dates);
        }
        let counts_records = |Selection { records, .. }: &Selection| {
            is(records.len())
                || kinds.iter().any(|kind| {
                    let values = |&record: &NodeId| Entry::within(kind, index.subtree(record));
                    has_distinct(&mut records.iter().flat_map(values))
                })
        };
        let names = reading.anchors_in(reading.around(at));
        let peers = |name: &Anchor<'_>| names.iter().filter(|other| name.is_peer(other)).count();
        let lists = self.place.worth_trying(index.terms.find(Term::Length(value as usize)));
        let has_subject = !self.place.subject.groups.is_empty();
        let is_numbered = |noun: &&str| {
            let objects = index.terms.find(Term::Numbered(stem(noun), value as usize));
            objects.iter().take(64).any(|object| index.is_evidence(object))
        };
        listed.is_some_and(is)
            || reading.after(at).iter().any(is_numbered)
            || (value > 1.0 && names.iter().map(peers).any(is))
            || lists.iter().any(|list| index.is_evidence(list) && self.is_about(list.node))
            || self.selections().iter().any(|some| some.iter().any(counts_records))
            || (!has_subject && kinds.iter().any(|kind| has_distinct(&mut kind.iter())))
    }
}

fn fields(records: &[NodeId], index: &EvidenceIndex) -> impl Iterator<Item = NodeId> {
    records.iter().flat_map(|&record| index.subtree(record).take(64))
}
