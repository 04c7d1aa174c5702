//! Chooses the records that bear on a claim, at a cost that does not grow with the evidence.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use tulip_core::Source;

use super::query::Query;
use super::{field, render};
use crate::EvidenceIndex;
use crate::index::{Entry, Layout, NodeId};

/// About how many bytes of records are chosen. The model's cost grows with it.
pub(super) const BUDGET: usize = 700;
/// Prose says less in as many bytes.
const PROSE_BUDGET: usize = 1200;
/// An element of a list is read in parts if its source is longer than this, and a field if its
/// source is longer than a third of it.
const WHOLE: usize = 640;
/// How many terms are followed, and how many occurrences at each end of each term's list.
const TERMS: usize = 48;
const OCCURRENCES: usize = 48;
/// How many records are tried for size, and how many nodes of an item that is read whole.
const TRIES: usize = 40;
const NODES: usize = 400;
/// What a term counts for if only the rest of the claim has it; if only the record around a
/// candidate holds it; and once a chosen record holds it.
const DISTANT: f64 = 0.4;
const AROUND: f64 = 0.3;
const REPEAT: f64 = 0.25;

/// What a prompt counts for, beside something that was observed.
const PROMPT: f64 = 0.5;

/// A record that bears on a claim.
pub(super) struct Chosen {
    pub node: NodeId,
    /// The record in words.
    pub said: String,
    /// Whether it holds a term of the claim that no better record does.
    pub adds: bool,
    /// Whether it holds a term of the claim that few records do.
    pub is_singled_out: bool,
}

struct Candidate {
    node: NodeId,
    /// The places of the terms that it holds.
    held: BTreeSet<usize>,
    around: f64,
    trust: f64,
}

struct Sought<'i> {
    entries: &'i [Entry],
    weight: f64,
    is_own: bool,
}

/// The records for `query`, which is all or part of `whole`. Each is the one that holds most of
/// what those before it leave unaccounted for.
pub(super) fn records(index: &EvidenceIndex, query: &Query, whole: &Query) -> Vec<Chosen> {
    let terms = terms(index, query, whole);
    let held = |nodes: Range<NodeId>| {
        let holds = move |term: &Sought<'_>| !Entry::within(term.entries, nodes.clone()).is_empty();
        terms.iter().enumerate().filter(move |(_, term)| holds(term))
    };
    let candidate = |node| {
        let root = index.lineage(node).last().unwrap_or(node);
        // The first record of a result stands for the call's name and arguments too.
        let top = content(index, node);
        let own =
            held(index.subtree(node)).chain(held(root..if node <= top + 1 { top } else { root }));
        let around: f64 = held(index.subtree(root)).map(|(_, term)| term.weight).sum();
        // Of two items that say as much, the later is the newer.
        let trust = if is_prompt(index, node) { PROMPT } else { 1.0 } + root as f64 * 1e-12;
        Candidate { node, held: own.map(|(n, _)| n).collect(), around: around * AROUND, trust }
    };
    let mut candidates: Vec<_> = candidates(index, &terms).into_iter().map(candidate).collect();

    let mut worth: Vec<f64> = terms.iter().map(|term| term.weight).collect();
    let (mut chosen, mut used, mut covered) = (Vec::<Chosen>::new(), 0, HashSet::new());
    for _ in 0..TRIES {
        let gains = candidates.iter().map(|Candidate { held, around, trust, .. }| {
            let own: f64 = held.iter().filter_map(|&n| worth.get(n)).sum();
            // What is around a record can double its worth, and no more.
            (own + own.min(*around)) * trust
        });
        let Some((at, _)) = gains.enumerate().rev().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            break;
        };
        let Candidate { node, held, .. } = candidates.remove(at);
        if is_prompt(index, node)
            && chosen.first().is_some_and(|best| !is_prompt(index, best.node))
            && !held.iter().any(|n| {
                !covered.contains(n) && terms.get(*n).is_some_and(|t| t.entries.len() <= 2)
            })
        {
            continue;
        }
        let mut said = render::record(index, node, query, whole);
        let is_data = index.lineage(node).any(|above| field::is_structured(index, above));
        let budget = if is_data { BUDGET } else { PROSE_BUDGET };
        if said.len() > budget {
            said = query.densest(&said, budget).to_owned();
        }
        if said.is_empty() || used + said.len() > budget || chosen.iter().any(|c| c.said == said) {
            continue;
        }
        let (mut adds, mut is_singled_out) = (chosen.is_empty(), false);
        for (n, (worth, term)) in worth.iter_mut().zip(&terms).enumerate() {
            if held.contains(&n) {
                *worth *= REPEAT;
                adds |= covered.insert(n) && term.is_own;
                is_singled_out |= term.is_own && term.entries.len() <= 4;
            }
        }
        // A second row that adds nothing to one that is singled out reads as a conflict.
        let is_rival = |other: &Chosen| {
            other.is_singled_out && index.node(other.node).parent == index.node(node).parent
        };
        let is_row = index.key(node).is_empty() && field::is_structured(index, node);
        let is_line = field::is_logged(index, node);
        if !adds && (if is_row { !is_singled_out } else { is_line }) && chosen.iter().any(is_rival)
        {
            continue;
        }
        used += said.len();
        chosen.push(Chosen { node, said, adds, is_singled_out });
    }
    chosen
}

/// The weightiest terms. A rare one counts for more than a common one.
fn terms<'i>(index: &'i EvidenceIndex, query: &Query, whole: &Query) -> Vec<Sought<'i>> {
    let (mut terms, mut seen) = (Vec::new(), HashSet::new());
    for (query, is_own) in [(query, true), (whole, false)] {
        for entries in query.postings(index).into_iter().filter(|it| seen.insert(it.as_ptr())) {
            let rarity = (1.0 + 100.0 / entries.len() as f64).ln();
            terms.push(Sought {
                entries,
                weight: rarity * if is_own { 1.0 } else { DISTANT },
                is_own,
            });
        }
    }
    terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    terms.truncate(TERMS);
    terms
}

fn candidates(index: &EvidenceIndex, terms: &[Sought<'_>]) -> BTreeSet<NodeId> {
    let ends = terms.iter().flat_map(|Sought { entries, .. }| {
        entries.iter().take(OCCURRENCES).chain(entries.iter().rev().take(OCCURRENCES))
    });
    // A hit on a call's name or arguments, which prove nothing, stands for its result.
    let hits = ends.map(|entry| entry.node.max(content(index, entry.node)));
    let mut records: BTreeSet<_> = hits.flat_map(|node| records_at(index, node)).collect();

    // The evidence may say the same in other words, so a short body of it is read whole, and so is
    // the start of the last item if nothing else was found.
    let is_short = matches!(index.evidence().items(), [only] if only.content.len() <= 3 * BUDGET);
    let whole =
        index.last_node().filter(|_| is_short || records.is_empty()).map(|it| content(index, it));
    let nodes = whole.into_iter().flat_map(|content| index.subtree(content).take(NODES));
    records.extend(nodes.flat_map(|node| records_at(index, node)));
    records
}

pub(super) fn is_prompt(index: &EvidenceIndex, node: NodeId) -> bool {
    index.item(node).is_some_and(|item| matches!(item.source, Source::System | Source::User))
}

/// The content of the item that a node is part of.
pub(super) fn content(index: &EvidenceIndex, node: NodeId) -> NodeId {
    index.lineage(node).last().and_then(|root| index.children(root).last()).unwrap_or(node)
}

/// The record that a node is read in, or the first few under it if it holds many.
fn records_at(index: &EvidenceIndex, node: NodeId) -> Vec<NodeId> {
    let top = content(index, node);
    let splits = |node: NodeId| {
        let (text, layout) = (index.text(node), index.node(node).layout);
        let limit = if index.key(node).is_empty() { WHOLE } else { WHOLE / 3 };
        let is_array = layout == Layout::List && text.starts_with('[');
        index.children(node).next().is_some()
            && match field::is_structured(index, node) {
                true => node == top || text.len() > limit || is_array,
                false => layout != Layout::Record || text.contains('\n'),
            }
    };
    let path: Vec<_> = index.lineage(node).take_while(|&above| above >= top).collect();
    match path.into_iter().rfind(|&node| !splits(node)) {
        Some(record) => vec![record],
        None => index.children(node).take(3).filter(|&child| !splits(child)).collect(),
    }
}
