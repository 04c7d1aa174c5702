//! Records that set two parties side by side, such as a buyer and a seller, or two teams.
//!
//! Such a record names each party once, and after that calls it by its role. The model cannot
//! follow that, so each pair of figures is restated under the parties' names.

use super::field::{self, Field};
use super::query::Query;
use super::render::sentence;
use crate::EvidenceIndex;
use crate::index::NodeId;
use crate::text::words::WordSet;

/// Figures of which the party with more has won.
static SCORES: WordSet = WordSet::new("score scores goals points votes");
const MAX_PAIRS: usize = 8;

/// The comparisons in a record, if the query is about them.
pub(super) fn facts(
    index: &EvidenceIndex,
    record: NodeId,
    query: &Query,
) -> Option<(Vec<String>, Vec<NodeId>)> {
    let is_object = index.key(record).is_empty() && index.text(record).starts_with('{');
    (is_object && index.node(record).parent.is_some()).then_some(())?;
    let parts = index.children(record).take(32).filter(|&n| !index.text(n).starts_with('['));
    let fields: Vec<_> = parts.flat_map(|part| field::fields(index, part)).collect();
    let is_name = |field: &&Field<'_>| index.key(field.node) == "name" && !field.is_empty();
    let names: Vec<_> = fields.iter().filter(is_name).collect();
    let figures: Vec<_> = fields.iter().filter(|f| f.figure.is_some() && !f.is_opaque()).collect();
    let mut parties = names.iter().zip(names.iter().skip(1));
    let found = parties.find_map(|(a, b)| {
        let roles = roles(a, b)?;
        let pairs = figures.iter().filter_map(|one| {
            Some((*one, *figures.iter().find(|other| self::roles(one, other) == Some(roles))?))
        });
        let pairs: Vec<_> = pairs.take(MAX_PAIRS).collect();
        (!pairs.is_empty()).then_some((a.value, b.value, roles, pairs))
    });
    let (a, b, (role_a, role_b), pairs) = found?;
    let restated = pairs
        .iter()
        .map(|(one, _)| one.node)
        .chain(pairs.iter().map(|(_, other)| other.node))
        .collect();

    let mut facts = vec![sentence(&format!("the {role_a} side, {a}, met the {role_b} side, {b}"))];
    let mut stated = Vec::new();
    for (n, (one, other)) in pairs.into_iter().enumerate() {
        let label: Vec<_> = one.label.iter().map(String::as_str).filter(|w| *w != role_a).collect();
        let is_score = label.iter().any(|word| SCORES.has(word));
        let label: Vec<_> = label.into_iter().filter(|word| !SCORES.has(word)).collect();
        let (x, y, label) = (one.value, other.value, label.join(" "));
        let (high, low, ahead, behind) = match one.figure > other.figure {
            true => (x, y, a, b),
            false => (y, x, b, a),
        };
        if n == 0 && is_score {
            facts.push(sentence(&match x == y {
                true => format!("It ended in a {x}-{y} draw"),
                false => format!("{ahead} won against {behind} with a final score of {high}-{low}"),
            }));
        } else if one.label.iter().any(|w| !SCORES.has(w) && w != role_a && query.has_word(w))
            || (query.has_pair() && !stated.contains(&(x, y)))
        {
            facts.push(sentence(&match (is_score, x == y) {
                (true, false) => format!(
                    "In the {label}, {ahead} led {high}-{low}: {a} scored {x} and {b} scored {y}"
                ),
                (true, true) => {
                    format!("the {label} was level at {x}-{y}: {a} scored {x} and {b} scored {y}")
                }
                _ => format!("the {label} is {x} for {a} and {y} for {b}"),
            }));
        }
        stated.push((x, y));
    }
    Some((facts, restated))
}

/// The one word in which the labels of two fields differ.
fn roles<'f>(one: &'f Field<'_>, other: &'f Field<'_>) -> Option<(&'f str, &'f str)> {
    let mut differences = one.label.iter().zip(&other.label).filter(|(a, b)| a != b);
    let (a, b) = differences.next()?;
    (one.label.len() == other.label.len() && differences.next().is_none()).then_some((a, b))
}
