//! Splits a typed answer: each field is a claim, and so is each sentence of a long one.

use super::Piece;
use crate::text;

/// Anything nested deeper is one claim.
const MAX_DEPTH: usize = 32;

/// `None` unless the text is a JSON object or array.
pub(super) fn pieces(text: &str) -> Option<Vec<Piece>> {
    let text = text.trim_start_matches('\u{feff}').trim();
    text::members(text)?;
    let mut pieces = Vec::new();
    add(&mut pieces, "", text, None, None, 0);
    Some(pieces)
}

fn add(
    pieces: &mut Vec<Piece>,
    key: &str,
    json: &str,
    parent: Option<usize>,
    record: Option<usize>,
    depth: usize,
) {
    let line_start = pieces.len();
    // A long key is a claim of its own, and is not repeated before each value.
    if text::clip(key) != key {
        pieces.push(Piece {
            text: key.into(),
            is_claim: true,
            parent,
            line_start,
            ..Piece::default()
        });
        return add(pieces, "", json, Some(line_start), None, depth + 1);
    }
    // Keys come from the schema, so they are read as words, unless they are data.
    let is_data = key.contains(|c: char| c.is_numeric() || ".@/".contains(c));
    let label = if is_data { key.to_owned() } else { text::words::of_key(key).join(" ") };
    let Some(mut members) = (depth < MAX_DEPTH).then(|| text::members(json)).flatten() else {
        let string = serde_json::from_str::<String>(json).ok();
        let value = string.as_deref().unwrap_or(if json == "null" { "" } else { json });
        for sentence in value.lines().flat_map(text::sentences) {
            let text = match label.is_empty() {
                true => sentence.to_owned(),
                false => format!("{label}: {sentence}"),
            };
            pieces.push(Piece {
                text,
                is_claim: true,
                parent,
                line_start,
                record,
                ..Piece::default()
            });
        }
        return;
    };
    let is_array = json.starts_with('[');
    let is_container = |json: &str| json.starts_with(['{', '[']);
    if is_array && !members.is_empty() && !members.iter().any(|(_, value)| is_container(value)) {
        return members.iter().for_each(|(_, v)| add(pieces, key, v, parent, record, depth + 1));
    }
    // An empty list says that there are none.
    let is_none = is_array && members.is_empty();
    let text = if is_none { format!("{label}: none") } else { label };
    let is_claim = is_data || is_none;
    pieces.push(Piece { text, is_claim, parent, line_start, record, ..Piece::default() });
    members.sort_by_key(|(_, value)| is_container(value));
    for (key, value) in members {
        add(pieces, &key, value, Some(line_start), (!is_array).then_some(line_start), depth + 1);
    }
}
