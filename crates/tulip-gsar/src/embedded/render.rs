//! Records as sentences, which is what an entailment model was trained on.

use super::field::{self, Field, listing};
use super::query::Query;
use crate::EvidenceIndex;
use crate::index::{NAMING, NodeId};
use crate::text::words::{self, WordSet};

/// Fields that say where something comes from, and where it goes.
static FROM: WordSet = WordSet::new("origin source src sender");
static TO: WordSet = WordSet::new("destination dest dst recipient");

/// Fields that say what sort of thing a row is, and that name it without saying so.
static KIND: WordSet = WordSet::new("type kind event");
static HOLLOW: WordSet = WordSet::new("name id");

/// One record in words, with only the fields that could bear on the query.
pub(super) fn record(index: &EvidenceIndex, node: NodeId, query: &Query, whole: &Query) -> String {
    let is_line = index.node(node).parent.is_none_or(|parent| !field::is_structured(index, parent));
    if !field::is_structured(index, node) && (is_line || index.key(node).is_empty()) {
        let text = index.text(node).trim_start_matches(['-', '*', '#', ' ']);
        return match index.key(node) {
            _ if text.is_empty() => String::new(),
            "" => sentence(&query.respell(text).0),
            key => sentence(&format!("{key}: {}", query.respell(text).0)),
        };
    }
    let fields = field::fields(index, node);
    let figures = fields.iter().filter(|f| f.figure.is_some() && !f.is_opaque()).count();
    let mut stated: Vec<(&Field<'_>, Vec<String>)> = Vec::new();
    for field in &fields {
        let (mut value, mut is_shared) = query.respell(field.value);
        if let Some(converted) = query.converted(field).filter(|_| !is_shared) {
            (value, is_shared) = (converted.to_owned(), true);
        }
        let is_named = field.is_named_by(query);
        // A figure that the claim gives for another field keeps its own spelling here.
        let is_anothers =
            |other: &Field<'_>| other.figure == field.figure && other.is_named_by(query);
        if !is_named && field.figure.is_some() && fields.iter().any(is_anothers) {
            value = field.value.to_owned();
        }
        if is_named {
            value.push_str(&query.bound(field.value));
        }
        let bears = match field {
            _ if field.is_empty() => false,
            _ if field.is_opaque() => {
                let is_told = !field.value.contains(['/', '-']) && query.touches(field.value);
                is_shared
                    || is_told
                    || whole.respell(field.value).1
                    || (fields.len() == 1 && is_named)
            }
            Field { figure: Some(_), .. } => is_shared || is_named || figures <= 2,
            _ => true,
        };
        match stated.last_mut() {
            _ if !bears => {}
            Some((last, values)) if last.label == field.label => values.push(value),
            _ => stated.push((field, vec![value])),
        }
    }
    let is_element = index.key(node).is_empty() && stated.len() > 2;
    let lead = if is_element { lead(index, node, &mut stated) } else { String::new() };

    let clauses = stated.iter().map(|(field, values)| {
        let (label, value) = (query.reword(&field.label), listing(values).replace('\n', ", "));
        let verb = if values.len() > 1 { "are" } else { "is" };
        match &*value.to_lowercase() {
            _ if label.is_empty() => value,
            "true" | "yes" => format!("it has or is {label}"),
            "false" | "no" => format!("it has no {label}"),
            _ if is_element && FROM.has(&field.label.concat()) => format!("from {value}"),
            _ if is_element && TO.has(&field.label.concat()) => format!("to {value}"),
            _ if is_element => format!("{label} {value}"),
            _ => format!("the {label} {verb} {value}"),
        }
    });
    let clauses = clauses
        .collect::<Vec<_>>()
        .join(", ")
        .replace(", to ", " to ")
        .replace(", from ", " from ");
    match heading(index, node) {
        _ if clauses.is_empty() => clauses,
        _ if !lead.is_empty() => sentence(&format!("{lead} {clauses}")),
        heading
            if heading.is_empty() || is_element || heading == index.key(node).to_lowercase() =>
        {
            sentence(&clauses)
        }
        heading => sentence(&format!("{heading}: {clauses}")),
    }
}

/// Takes from the fields of a row the one that says what it is, to start a sentence with.
fn lead(index: &EvidenceIndex, row: NodeId, stated: &mut Vec<(&Field<'_>, Vec<String>)>) -> String {
    let list = index.node(row).parent.map(|list| words::of_key(index.key(list)).join(" "));
    let noun = list.as_deref().and_then(|list| list.strip_suffix('s')).unwrap_or_default();
    let is_word = |field: &Field<'_>, set: &WordSet| matches!(&*field.label, [key] if set.has(key));
    let is_name = stated.first().is_some_and(|(field, _)| {
        is_word(field, &NAMING) || (field.node == row + 1 && field.is_identifier())
    });
    if is_name {
        let (field, value) = stated.remove(0);
        let noun = if is_word(field, &HOLLOW) { noun.to_owned() } else { field.label.join(" ") };
        let article = if noun.is_empty() { String::new() } else { format!("the {noun} ") };
        return format!("{article}{} has", listing(&value));
    }
    match stated.iter().position(|(field, _)| is_word(field, &KIND) && field.figure.is_none()) {
        Some(at) => format!("There is a {} with", listing(&stated.remove(at).1)),
        None => String::new(),
    }
}

/// The field that says what an object is called, if one of its first does.
pub(super) fn naming_field(index: &EvidenceIndex, object: NodeId) -> Option<NodeId> {
    let is_name = |&field: &NodeId| {
        let words = words::of_key(index.key(field));
        let text = index.text(field);
        words.last().is_some_and(|word| NAMING.has(word) || word == "title")
            && text.len() <= 80
            && text.contains(char::is_alphabetic)
            && text != "null"
            && !field::is_structured(index, field)
    };
    index.children(object).take(8).find(is_name)
}

/// The keys above a node, and the first field of each listed object that it is in.
fn heading(index: &EvidenceIndex, node: NodeId) -> String {
    let mut above: Vec<_> = index.lineage(node).skip(1).collect();
    above.pop();
    let mut label = Vec::new();
    for &ancestor in above.iter().rev() {
        label = field::extend(&label, index.key(ancestor));
        let is_listed = index.key(ancestor).is_empty() && above.last() != Some(&ancestor);
        let first = ancestor + 1;
        if is_listed
            && first != node
            && !field::is_structured(index, first)
            && index.text(first).len() <= 40
        {
            label = vec![index.text(first).to_owned()];
        }
    }
    label.join(" ")
}

/// With a capital and a full stop.
pub(super) fn sentence(text: &str) -> String {
    let mut sentence = match text.strip_prefix("the ") {
        Some(rest) => format!("The {rest}"),
        None => text.to_owned(),
    };
    if !sentence.ends_with(['.', '!', '?', '"', ':']) {
        sentence.push('.');
    }
    sentence
}
