//! Splits a compound claim, since the model forgives one wrong clause among several right ones.

use crate::text;

/// What joins two clauses.
const JOINTS: [&str; 15] = [
    "; ",
    ", while ",
    ", but ",
    ", and ",
    ", with ",
    ", whereas ",
    ", although ",
    ", though ",
    ", followed by ",
    ", as well as ",
    " while ",
    " but ",
    " after ",
    ", which ",
    ", giving ",
];
/// The fewest words that can stand as a clause.
const SHORTEST: usize = 5;

/// The clauses of a claim. Together they hold all of it but the joints.
pub(super) fn parts(claim: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for mut rest in text::sentences(claim) {
        let stands = |clause: &str| clause.split_whitespace().nth(SHORTEST - 1).is_some();
        loop {
            let cuts = JOINTS.iter().flat_map(|joint| rest.match_indices(joint));
            let cuts = cuts.map(|(at, joint)| (at, at + joint.len()));
            let divides = |&(end, next): &(usize, usize)| {
                // The ", and" of "a, b, and c" only ends a list.
                let item = rest[..end].rsplit_once(',').map(|(_, item)| item);
                let ends_list = rest[end..].starts_with(", and")
                    && item.is_some_and(|item| item.split_whitespace().count() <= 3);
                !ends_list && stands(&rest[..end]) && stands(&rest[next..])
            };
            let Some((end, next)) = cuts.filter(divides).min() else { break };
            parts.push(&rest[..end]);
            rest = &rest[next..];
        }
        parts.push(rest);
    }
    parts
}
