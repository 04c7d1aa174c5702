//! What a tool's JSON Schema says lies at a path.

use serde_json::Value;

use crate::policy::expression::{Kind, Step};

/// Whether a value can be read as an expression reads it. What a schema leaves open, fits.
pub(super) enum Fit<'a> {
    Fits,
    /// The step at this place names a field that is none of these.
    Absent(usize, Vec<&'a str>),
    /// It is of this kind, and not of the one that is needed.
    Other(Kind),
}

pub(super) fn fit<'a>(root: &'a Value, path: &[Step], wanted: Option<Kind>) -> Fit<'a> {
    let Some(mut here) = shapes(root, [root]) else { return Fit::Fits };
    for (place, step) in path.iter().enumerate() {
        let inner = match step {
            Step::Field(name) => {
                here.retain(|shape| kinds(shape).is_none_or(|kinds| kinds.contains(&Kind::Map)));
                if here.iter().any(|shape| is_open(shape) && property(shape, name).is_none()) {
                    return Fit::Fits;
                }
                let found = Vec::from_iter(here.iter().filter_map(|shape| property(shape, name)));
                if found.is_empty() {
                    let all = here.iter().filter_map(|shape| shape.get("properties")?.as_object());
                    return Fit::Absent(place, all.flatten().map(|(name, _)| &**name).collect());
                }
                found
            }
            Step::Item => here.iter().filter_map(|shape| shape.get("items")).collect(),
        };
        match shapes(root, inner) {
            Some(inner) if !inner.is_empty() => here = inner,
            _ => return Fit::Fits,
        }
    }
    let found =
        here.into_iter().map(kinds).collect::<Option<Vec<_>>>().unwrap_or_default().concat();
    let other = found.iter().find(|kind| **kind != Kind::Null);
    // A loop or a filter treats a map as the list of its keys.
    let fits =
        |wanted| found.contains(&wanted) || wanted == Kind::List && found.contains(&Kind::Map);
    other.filter(|_| wanted.is_some_and(|it| !fits(it))).map_or(Fit::Fits, |kind| Fit::Other(*kind))
}

/// The schemas that a value may have to meet, with references and unions followed. `None` if one
/// cannot be followed, or there are too many.
fn shapes<'a>(root: &'a Value, all: impl IntoIterator<Item = &'a Value>) -> Option<Vec<&'a Value>> {
    let (mut open, mut found) = (Vec::from_iter(all), Vec::new());
    for _ in 0..1000 {
        let Some(schema) = open.pop() else { return Some(found) };
        let before = open.len();
        if let Some(target) = schema.get("$ref") {
            open.push(root.pointer(target.as_str()?.strip_prefix('#')?)?);
        }
        let unions =
            ["anyOf", "oneOf", "allOf"].map(|key| schema.get(key).and_then(Value::as_array));
        open.extend(unions.into_iter().flatten().flatten());
        if open.len() == before || schema.get("properties").is_some() {
            found.push(schema);
        }
    }
    None
}

fn property<'a>(schema: &'a Value, name: &str) -> Option<&'a Value> {
    schema.get("properties")?.get(name)
}

/// Whether an object is meant to have fields that its schema does not name.
fn is_open(schema: &Value) -> bool {
    let is_unlisted = schema.get("properties").is_none();
    schema.get("patternProperties").is_some()
        || schema.get("additionalProperties").map_or(is_unlisted, |others| others != false)
}

fn kinds(schema: &Value) -> Option<Vec<Kind>> {
    let names = schema.get("type")?;
    let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
    let kind = |name: &Value| match name.as_str()? {
        "null" => Some(Kind::Null),
        "boolean" => Some(Kind::Bool),
        "integer" | "number" => Some(Kind::Number),
        "string" => Some(Kind::Text),
        "array" => Some(Kind::List),
        "object" => Some(Kind::Map),
        _ => None,
    };
    names.iter().map(kind).collect()
}
