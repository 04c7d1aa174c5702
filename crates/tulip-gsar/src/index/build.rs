//! Builds the index: its items, and the records in JSON.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::OnceLock;

use tulip_core::{Evidence, EvidenceItem, Source};

use super::{Entry, EvidenceIndex, Item, Layout, Node, NodeId, Postings, Term, call};
use crate::text::{self, words};

/// JSON nested deeper than this is read as text.
pub(super) const MAX_DEPTH: usize = 32;

/// A text that has been copied into the index, so that nodes can point at parts of it.
#[derive(Clone, Copy)]
pub(super) struct Kept<'a> {
    text: &'a str,
    start: usize,
}

impl Kept<'_> {
    pub(super) fn span(self, part: &str) -> Range<usize> {
        let span = text::span(self.text, part);
        self.start + span.start..self.start + span.end
    }
}

impl EvidenceIndex {
    /// Indexes evidence.
    pub fn new(evidence: &Evidence) -> Self {
        let mut index = Self {
            evidence: evidence.clone(),
            text: String::new(),
            nodes: Vec::new(),
            items: Vec::new(),
            terms: super::Terms::default(),
            numbers: Postings::default(),
            aggregates: Postings::default(),
        };
        evidence.items().iter().for_each(|item| index.add_item(item));
        index.terms.postings.sort();
        index.numbers.sort();
        index.aggregates.sort();
        index
    }

    fn add_item(&mut self, item: &EvidenceItem) {
        let (tool, arguments) = call(&item.source).unwrap_or_default();
        let key = self.keep(tool).span(tool);
        let root = self.open(None, key, 0..0);
        self.add_key(root, tool);

        let before_arguments = (self.terms.postings.0.len(), self.numbers.0.len());
        let kept = self.keep(arguments);
        self.add_text(root, 0..0, kept, arguments, 0);
        let echoes: HashSet<u64> = self.keys_since(before_arguments).collect();
        let argument_nodes = root + 1..self.nodes.len();

        let before_content = (self.terms.postings.0.len(), self.numbers.0.len());
        let kept = self.keep(&item.content);
        let content = item.content.trim_start_matches('\u{feff}');
        self.add_text(root, 0..0, kept, content, 0);
        self.close(root, Layout::Record);

        let empty_handed = !echoes.is_empty()
            && match item.source {
                Source::ToolError { .. } | Source::Gate { ran: false, .. } => true,
                _ => {
                    self.keys_since(before_content).all(|key| echoes.contains(&key))
                        || repeats_text(arguments, content)
                        || found_nothing(content)
                }
            };
        self.items.push(Item {
            arguments: argument_nodes,
            text: kept.start..self.text.len(),
            echoes,
            empty_handed,
            figures: self.numbers.0.len() - before_content.1,
            folded: OnceLock::new(),
        });
    }

    fn keys_since(&self, (terms, numbers): (usize, usize)) -> impl Iterator<Item = u64> {
        let since = [self.terms.postings.0.get(terms..), self.numbers.0.get(numbers..)];
        since.into_iter().flatten().flatten().map(|entry| entry.key)
    }

    pub(super) fn keep<'a>(&mut self, text: &'a str) -> Kept<'a> {
        let start = self.text.len();
        self.text.extend([text, "\0"]);
        Kept { text, start }
    }

    pub(super) fn open(
        &mut self,
        parent: Option<NodeId>,
        key: Range<usize>,
        text: Range<usize>,
    ) -> NodeId {
        let (id, item, layout) = (self.nodes.len(), self.items.len(), Layout::Record);
        self.nodes.push(Node { parent, end: id + 1, layout, number: None, item, key, text });
        id
    }

    pub(super) fn close(&mut self, id: NodeId, layout: Layout) {
        let end = self.nodes.len();
        if let Some(node) = self.nodes.get_mut(id) {
            (node.end, node.layout) = (end, layout);
        }
        if layout != Layout::Record {
            self.terms.add(Term::Length(self.children(id).count()), id, 0);
            self.add_aggregates(id);
        }
    }

    fn add_aggregates(&mut self, list: NodeId) {
        for (label, sum, count) in self.columns(self.subtree(list)) {
            for figure in [sum, sum / count] {
                self.aggregates.0.push(Entry { key: Postings::key(figure), node: list, label });
            }
        }
    }

    /// The label, sum and count of each field that holds a figure in several of these nodes.
    pub(crate) fn columns(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<(u32, f64, f64)> {
        let mut columns = BTreeMap::new();
        for (node, figure) in nodes.filter_map(|node| Some((node, self.node(node).number?))) {
            let group = self.node(node).parent.map(|parent| self.key(parent));
            let (sum, count) = columns.entry((self.key(node), group)).or_insert((0.0, 0.0));
            (*sum, *count) = (*sum + figure, *count + 1.0);
        }
        let columns = columns.into_iter().filter(|(_, (_, count))| *count > 1.0);
        columns.map(|((key, _), (sum, count))| (self.terms.label(key), sum, count)).collect()
    }

    /// Adds `text` as JSON, if it is an object or an array.
    pub(super) fn add_json(
        &mut self,
        parent: NodeId,
        key: Range<usize>,
        kept: Kept<'_>,
        text: &str,
        depth: usize,
    ) -> bool {
        let Some(members) = (depth < MAX_DEPTH).then(|| text::members(text)).flatten() else {
            return false;
        };
        let name = self.text[key.clone()].to_owned();
        let node = self.open(Some(parent), key.clone(), kept.span(text));
        self.add_key(node, &name);
        let is_array = text.starts_with('[');
        for (name, value) in &members {
            let is_container = value.starts_with(['{', '[']);
            // A long key is indexed whole once, and only its start for each value under it.
            let short = text::clip(name);
            if short != name {
                self.add_key(node, name);
            }
            let key =
                if is_array && !is_container { key.clone() } else { self.keep(short).span(short) };
            if !value.starts_with('"') {
                self.add_text(node, key, kept, value, depth + 1);
            } else if value.contains('\\')
                && let Ok(decoded) = serde_json::from_str::<String>(value)
            {
                let kept = self.keep(&decoded);
                self.add_text(node, key, kept, &decoded, depth + 1);
            } else {
                self.add_text(node, key, kept, value.trim_matches('"'), depth + 1);
            }
        }
        let is_list = match is_array {
            true => members.iter().any(|(_, value)| value.starts_with(['{', '['])),
            false => members.len() > 1 && self.is_map(node),
        };
        if is_list && self.lists_attributes(node) {
            self.nodes.iter_mut().skip(node).for_each(|inside| inside.layout = Layout::Record);
            self.close(node, Layout::Record);
            return true;
        }
        self.close(node, if is_list { Layout::List } else { Layout::Record });
        // `line1`, `line2` and `line3` are three lines.
        let stems =
            members.iter().filter_map(|(name, _)| name.strip_suffix(|c: char| c.is_ascii_digit()));
        let mut stems: Vec<_> = stems.filter(|stem| stem.len() > 2).collect();
        stems.sort_unstable();
        for series in stems.chunk_by(|a, b| a == b).filter(|series| series.len() > 1) {
            let noun = series.first().map(|stem| words::of_key(stem).concat()).unwrap_or_default();
            self.terms.add(Term::Numbered(words::stem(&noun), series.len()), node, 0);
        }
        if is_array && !is_list {
            self.terms.add(Term::Length(members.len()), node, 0);
            self.add_aggregates(node);
        }
        true
    }

    /// Whether the array just added spells out the fields of one record, as in
    /// `[{"name": "Weight", "value": "81 g"}, {"name": "SIM", "value": "Mini"}]`, perhaps in sections.
    /// If its values are all of one kind, it lists several things.
    fn lists_attributes(&self, array: NodeId) -> bool {
        let mut kinds = HashSet::new();
        let all_are = (array + 1..self.nodes.len()).filter(|&n| self.text(n).starts_with('{')).all(
            |object| {
                let &[_, value] = self.children(object).take(3).collect::<Vec<_>>().as_slice()
                else {
                    return false;
                };
                let is_section = self.text(value).starts_with('[');
                let kind: String =
                    self.text(value).chars().filter(|c| c.is_alphabetic()).take(16).collect();
                kinds.extend((!is_section && kinds.len() < 3).then_some(kind));
                is_section || self.key(value).eq_ignore_ascii_case("value")
            },
        );
        all_are && kinds.len() > 2
    }

    /// Whether the object just added holds records by name, and not the fields of one record.
    fn is_map(&self, node: NodeId) -> bool {
        let next = |&child: &NodeId| Some(self.node(child).end).filter(|&n| n < self.nodes.len());
        let children: Vec<_> = std::iter::successors(Some(node + 1), next).take(8).collect();
        let first_key = |child| self.children(child).next().map(|field| self.key(field));
        let alike = |&child: &NodeId| {
            self.text(child).starts_with('{') && first_key(child) == first_key(node + 1)
        };
        let is_name = |&child: &NodeId| {
            self.key(child).contains(char::is_numeric) && self.key(child).len() > 3
        };
        children.iter().all(alike) || children.iter().all(is_name)
    }
}

/// Whether a result is little more than a sentence from its arguments, as a note-taking tool's is.
fn repeats_text(arguments: &str, content: &str) -> bool {
    let members = text::members(arguments).unwrap_or_default().into_iter();
    members.filter_map(|(_, value)| serde_json::from_str::<String>(value).ok()).any(|text| {
        text.split_whitespace().count() > 2
            && content.len() <= text.len() + 40
            && content.contains(&text)
    })
}

/// Whether a short result says that the call failed or matched nothing.
fn found_nothing(content: &str) -> bool {
    const SIGNS: [&str; 12] = [
        "not found",
        "no result",
        "no match",
        "no record",
        "no such",
        "no data",
        "no entries",
        "does not exist",
        "nothing found",
        "could not",
        "unable to",
        "0 results",
    ];
    content.len() <= 512 && {
        let words = format!(" {} ", words::of_key(content).join(" "));
        let failed =
            [" error ", " unknown ", " invalid ", " no "].iter().any(|w| words.starts_with(w));
        (failed && !words.starts_with(" error null ") && !words.starts_with(" error false "))
            || words.contains(" found false ")
            || SIGNS.iter().any(|sign| words.contains(&format!(" {sign}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_grows_no_faster_than_its_evidence() {
        let shapes: [fn(usize) -> String; 2] = [
            |n| format!(r#"{{"{}": [{}1]}}"#, "k ".repeat(n), "1,".repeat(n / 10)),
            |n| format!("{}\n{}", "A ".repeat(n), "a b\n".repeat(n / 10)),
        ];
        for shape in shapes {
            let size = |n| {
                let mut evidence = Evidence::new();
                evidence.push(Source::tool("probe"), shape(n));
                EvidenceIndex::new(&evidence).terms.postings.0.len()
            };
            assert!(size(800) < 3 * size(400));
        }
    }
}
