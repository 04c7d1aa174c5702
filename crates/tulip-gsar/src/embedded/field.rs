//! The fields of a record, under labels that read as English.

use super::query::Query;
use crate::EvidenceIndex;
use crate::index::{Layout, NodeId};
use crate::text::words::{self, IDENTITY, WordSet};
use crate::text::{self, Value};

/// Words of a key that say nothing about what is under it.
static HOLLOW: WordSet =
    WordSet::new("data details detail info result results items list main all value txt str");
/// The most nodes of one record that are read.
const MAX_NODES: usize = 256;

/// One value of a record.
pub(super) struct Field<'i> {
    pub node: NodeId,
    /// The words of the keys that lead to it from its record.
    pub label: Vec<String>,
    pub value: &'i str,
    /// The value, if it is a figure and nothing else.
    pub figure: Option<f64>,
}

impl Field<'_> {
    pub(super) fn is_empty(&self) -> bool {
        ["", "null", "[]", "{}"].contains(&self.value)
    }

    /// Whether only a claim that names it could be about it: an id, an icon, a link or a time stamp.
    pub(super) fn is_opaque(&self) -> bool {
        self.label.last().is_some_and(|word| IDENTITY.has(word) || word == "icon")
            || self.value.starts_with("http")
            || self.figure.is_some_and(|figure| figure > 1e9)
    }

    pub(super) fn is_identifier(&self) -> bool {
        self.value.len() <= 64
            && matches!(&*text::tokens(self.value), [only] if only.value == Value::Name)
    }

    pub(super) fn is_named_by(&self, query: &Query) -> bool {
        self.label.iter().any(|word| query.has_word(word))
    }
}

/// Whether a node is JSON or a row of a table, and so must be put into words.
pub(super) fn is_structured(index: &EvidenceIndex, node: NodeId) -> bool {
    let text = index.text(node);
    let first_key = index.children(node).next().map(|first| index.key(first));
    first_key.is_some_and(|key| text.starts_with(['{', '[']) || !text.contains(key))
}

/// Whether a node is lines that each stand alone, as those of a log or a table do.
pub(super) fn lists_lines(index: &EvidenceIndex, node: NodeId) -> bool {
    index.node(node).layout == Layout::List
        && index.text(node).bytes().take(4096).any(|byte| byte == b'\n')
}

/// Whether a node is a line of a log.
pub(super) fn is_logged(index: &EvidenceIndex, node: NodeId) -> bool {
    index.node(node).parent.is_some_and(|log| lists_lines(index, log))
        && !is_structured(index, node)
}

/// The fields under a node, whose labels start with the node's own key.
pub(super) fn fields(index: &EvidenceIndex, node: NodeId) -> Vec<Field<'_>> {
    let mut fields = Vec::new();
    collect(index, node, &[], node + MAX_NODES, &mut fields);
    fields
}

fn collect<'i>(
    index: &'i EvidenceIndex,
    node: NodeId,
    above: &[String],
    end: NodeId,
    fields: &mut Vec<Field<'i>>,
) {
    let mut label = extend(above, index.key(node));
    let mut leaf = node;
    if let Some((name, value)) = attribute(index, node) {
        label.extend(index.text(name).split_whitespace().map(str::to_lowercase));
        leaf = value;
    } else if is_structured(index, node) {
        let children = index.children(node).take_while(|&child| child < end);
        return children.for_each(|child| collect(index, child, &label, end, fields));
    }
    let value = index.text(leaf);
    let figure = value.parse().ok().filter(|figure: &f64| figure.is_finite());
    fields.push(Field { node: leaf, label, value, figure });
}

/// A label with the words of one more key.
pub(super) fn extend(label: &[String], key: &str) -> Vec<String> {
    let mut longer = label.to_vec();
    let words: Vec<_> = words::of_key(key).into_iter().flat_map(ordinal).collect();
    let is_hollow = !label.is_empty() && words == ["name"];
    let adds =
        |word: &String| !is_hollow && word != "s" && !label.contains(word) && !HOLLOW.has(word);
    longer.extend(words.iter().filter(|word| adds(word)).cloned());
    longer
}

/// `line2` as "second line".
fn ordinal(word: String) -> Vec<String> {
    let name = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let place = word[name.len()..].parse().ok().filter(|_| name.len() > 3);
    match place.and_then(|n: usize| ["first", "second", "third", "fourth"].get(n.checked_sub(1)?)) {
        Some(place) => vec![(*place).to_owned(), name.to_owned()],
        None => vec![word],
    }
}

/// The two halves of an object such as `{"name": "Weight", "value": "81 g"}`.
fn attribute(index: &EvidenceIndex, node: NodeId) -> Option<(NodeId, NodeId)> {
    let mut children = index.children(node);
    let (name, value) = (children.next()?, children.next()?);
    let is_attribute = children.next().is_none()
        && index.key(value).eq_ignore_ascii_case("value")
        && index.text(name).len() <= 64
        && ![name, value].iter().any(|&half| is_structured(index, half));
    is_attribute.then_some((name, value))
}

/// "a", "a and b", "a, b and c".
pub(super) fn listing(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        [first @ .., last] => format!("{} and {last}", first.join(", ")),
    }
}
