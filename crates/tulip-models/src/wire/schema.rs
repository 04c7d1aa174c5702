//! JSON Schemas, cut down to what providers accept. The caller validates against the original.

use serde_json::{Map, Value, json};

type Schema = Map<String, Value>;

const MAX_DEPTH: usize = 64;
const BRANCHES: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// A tool's schema. Providers want a plain object at the top, so other rules there become prose.
pub(super) fn parameters(schema: &Value) -> Value {
    let mut schema = schema.as_object().cloned().unwrap_or_default();
    schema.remove("$schema");
    let rules = BRANCHES.into_iter().chain(["enum", "not"]);
    let rules = rules.filter_map(|keyword| schema.remove_entry(keyword)).collect();
    describe(&mut schema, rules);
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert_with(|| json!({}));
    schema.into()
}

/// Whether a tool's schema describes no arguments at all.
pub(super) fn takes_nothing(schema: &Value) -> bool {
    schema.as_object().into_iter().flatten().all(|(keyword, value)| match keyword.as_str() {
        "$schema" | "description" | "title" | "type" => true,
        _ => [json!({}), json!([]), json!(false)].contains(value),
    })
}

/// An output schema in strict form: an object at the top, and every object closed with all of its
/// properties required. `None` if that would rule out answers that the caller needs, as it would
/// for a map.
pub(super) fn strict(schema: &Value) -> Option<Value> {
    (schema.get("type")? == "object").then(|| tighten(schema, 0))?
}

fn tighten(schema: &Value, depth: usize) -> Option<Value> {
    let schema = schema.as_object().filter(|_| depth < MAX_DEPTH)?;
    let child = |schema| tighten(schema, depth + 1);
    let (mut kept, mut rules) = (Schema::new(), Schema::new());
    let mut branches = None;
    for (keyword, value) in schema {
        let value = match keyword.as_str() {
            "$schema" | "default" | "required" => continue,
            "additionalProperties" | "unevaluatedProperties" if value == false => continue,
            "additionalProperties" | "patternProperties" | "prefixItems" => return None,
            "const" | "description" | "enum" | "title" | "type" | "$ref" => value.clone(),
            "items" => child(value)?,
            "properties" | "$defs" | "definitions" => {
                let named = value.as_object()?.iter();
                named.map(|(name, v)| Some((name.clone(), child(v)?))).collect::<Option<_>>()?
            }
            "allOf" if value.as_array()?.len() != 1 => return None,
            "allOf" | "anyOf" | "oneOf" if branches.is_none() => {
                branches = Some(value.as_array()?.iter().map(child).collect::<Option<Value>>()?);
                continue;
            }
            _ => {
                rules.insert(keyword.clone(), value.clone());
                continue;
            }
        };
        kept.insert(keyword.clone(), value);
    }
    describe(&mut kept, rules);

    let is = |name: &str| match schema.get("type") {
        Some(Value::Array(types)) => types.iter().any(|one| one == name),
        one => one.is_some_and(|one| one == name),
    };
    // Nothing may stand beside a reference.
    if kept.len() > 1
        && let Some(target) = kept.remove("$ref")
        && branches.replace(json!([{"$ref": target}])).is_some()
    {
        return None;
    }
    if is("object") || kept.contains_key("properties") {
        let closed = schema.get("additionalProperties").is_some();
        if branches.is_some() || !(closed || kept.contains_key("properties")) {
            return None;
        }
        let properties = kept.entry("properties").or_insert_with(|| json!({}));
        let required = properties.as_object()?.keys().cloned().collect();
        kept.insert("required".into(), required);
        kept.insert("additionalProperties".into(), false.into());
    }
    kept.extend(branches.map(|branches| ("anyOf".into(), branches)));
    let typed = ["type", "anyOf", "$ref", "enum", "const"].iter().any(|k| kept.contains_key(*k));
    (typed && (!is("array") || kept.contains_key("items"))).then(|| kept.into())
}

/// Tells the model in words about rules that the provider would refuse as keywords.
fn describe(schema: &mut Schema, rules: Schema) {
    if !rules.is_empty() {
        let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let description = format!("{before} Must also fit {}", Value::Object(rules));
        schema.insert("description".into(), description.trim_start().into());
    }
}
