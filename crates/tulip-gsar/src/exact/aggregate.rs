//! Sums and counts over the records that a claim is about.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use tulip_core::Source;

use super::anchor::Relation;
use super::derive::{Figure, MEAN, TOTAL, pairs};
use super::lookup;
use super::placement::Place;
use crate::index::{Entry, Layout, NodeId, Term};
use crate::text::Number;
use crate::text::words::{GENERIC, WordSet, is_plural, stem};

static COUNT: WordSet = WordSet::new("count number total");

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
        self.selections().into_iter().any(|records| {
            let fields = || records.iter().flat_map(|&record| index.subtree(record).take(64));
            let mut figures: BTreeMap<_, Vec<f64>> = BTreeMap::new();
            for field in fields().take(if records.len() <= 2 { 128 } else { 0 }) {
                let group = if records.len() == 1 {
                    (index.node(field).parent, "")
                } else {
                    (None, index.key(field))
                };
                figures.entry(group).or_default().extend(index.node(field).number);
            }
            index.columns(fields()).into_iter().any(|(_, sum, count)| sums_to(sum, count))
                || figures.values().filter(|figures| (2..=4).contains(&figures.len())).any(
                    |figures| {
                        differs(figures)
                            || sums_to(figures.iter().sum(), figures.len() as f64)
                            || pairs(figures)
                                .any(|(a, b)| sums_to(a + b, 2.0) || sums_to(a * b, 1.0))
                    },
                )
        })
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
        is_result
            && !is_part
            && match subject.relation(list, index) {
                Relation::Together => true,
                Relation::Unrelated => is_outermost || self.place.shares_words(list, 0),
                Relation::Apart | Relation::Elsewhere => false,
            }
    }

    /// The sets of records that the claim could mean: within one item, those that hold its subject
    /// and any choice of the words beside the figure.
    fn selections(&self) -> Vec<Vec<NodeId>> {
        let Place { reading, at, index, subject, .. } = &self.place;
        let mut words = [reading.after(*at), reading.content(reading.clause(*at))].concat();
        let mut seen = HashSet::new();
        words.retain(|word| !GENERIC.has(word) && seen.insert(stem(word)));
        let words = words.into_iter().map(|word| index.terms.find(Term::Word(stem(word))));
        let words: Vec<&[Entry]> = words.filter(|entries| !entries.is_empty()).take(4).collect();
        let named = subject.groups.iter().map(|g| g.iter().map(|(_, a)| &*a.entries).collect());
        let named: Vec<Vec<&[Entry]>> = named.collect();

        let mut selections = Vec::new();
        for choice in 0..1u32 << words.len() {
            let chosen = (0..).zip(&words).filter(|(bit, _)| choice >> bit & 1 == 1);
            let terms: Vec<_> =
                named.iter().cloned().chain(chosen.map(|(_, e)| vec![*e])).collect();
            let size = |term: &&Vec<&[Entry]>| term.iter().map(|e| e.len()).sum::<usize>();
            let Some(rarest) = terms.iter().min_by_key(size) else { continue };
            let holds_all = |&record: &NodeId| {
                let holds =
                    |entries: &&[Entry]| !Entry::within(entries, index.subtree(record)).is_empty();
                terms.iter().all(|term| term.iter().any(holds))
            };
            let entries = rarest.iter().copied().flatten().filter(|entry| index.is_evidence(entry));
            let records: BTreeSet<_> =
                entries.map(|e| index.record(e.node)).filter(holds_all).collect();
            let records: Vec<_> = records.into_iter().collect();
            let item = |record: &NodeId| index.item(*record).map(std::ptr::from_ref);
            let by_item: Vec<_> =
                records.chunk_by(|a, b| item(a) == item(b)).map(<[_]>::to_vec).collect();
            selections.extend((by_item.len() > 1).then_some(records));
            selections.extend(by_item.into_iter().rev().take(4));
        }
        selections
    }

    /// Whether it counts the items under its claim, the names in it, a list, or matching records.
    pub(super) fn is_count(&self, listed: Option<usize>) -> bool {
        let Place { reading, at, index, .. } = self.place;
        let Number { value, step, money, percent, spelt, .. } = self.number;
        let is_labelled = reading.label(at).iter().any(|word| COUNT.has(word) || is_plural(word));
        if lookup::is_unit(reading.word(at + 1))
            || money
            || percent
            || step != 1.0
            || !(reading.is_count(at) || spelt || is_labelled || reading.word(at + 1) == "of")
        {
            return false;
        }
        let is = |count: usize| count as f64 == value;
        let names = reading.anchors_in(reading.around(at));
        let lists = index.terms.find(Term::Length(value as usize));
        let kinds = reading.after(at).into_iter().map(|noun| match stem(noun) {
            "ip" | "ips" | "addres" => index.terms.find(Term::Series("ip")),
            _ => index.terms.find(Term::Field(index.field_label(&[noun.to_owned()], None))),
        });
        let kinds: Vec<_> = kinds.filter(|kind| !kind.is_empty()).collect();
        let distinct = |records: &[NodeId]| {
            kinds.iter().any(|kind| {
                let values = records.iter().flat_map(|&r| Entry::within(kind, index.subtree(r)));
                is(values.map(|entry| entry.label).collect::<HashSet<_>>().len())
            })
        };
        listed.is_some_and(is)
            || names.iter().any(|name| {
                is(names.iter().filter(|other| name.is_peer(other)).count()) && value > 1.0
            })
            || self
                .place
                .worth_trying(lists)
                .iter()
                .any(|list| index.is_evidence(list) && self.is_about(list.node))
            || self.selections().iter().any(|records| is(records.len()) || distinct(records))
            || (self.place.subject.groups.is_empty()
                && kinds
                    .iter()
                    .any(|kind| is(kind.iter().map(|e| e.label).collect::<HashSet<_>>().len())))
    }
}
