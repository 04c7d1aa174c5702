//! JSON Schemas, derived from types or given, and checked locally.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::InvalidArguments;

/// A compiled JSON Schema. References are never fetched.
#[derive(Debug)]
pub struct Schema {
    value: Value,
    validator: jsonschema::Validator,
}

/// A schema that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unusable schema: {0}")]
pub struct InvalidSchema(String);

impl Schema {
    /// Compiles a schema.
    pub fn new(value: Value) -> Result<Self, InvalidSchema> {
        let validator =
            jsonschema::validator_for(&value).map_err(|error| InvalidSchema(error.to_string()))?;
        Ok(Self { value, validator })
    }

    /// The schema of `T`, which must be written as a JSON object.
    ///
    /// It refuses fields that `T` does not have. Otherwise a misspelt optional field would be
    /// dropped, and its default used.
    pub fn of<T: JsonSchema>() -> Result<Self, InvalidSchema> {
        let settings = SchemaSettings::draft2020_12().with(|settings| {
            settings.meta_schema = None;
            settings.inline_subschemas = true;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        if schema.get("type").is_none_or(|kind| kind != "object") {
            return Err(InvalidSchema(format!(
                "{} must be a struct with named fields, or a map",
                T::schema_name()
            )));
        }
        let mut value = schema.to_value();
        close(&mut value, false);
        Self::new(value)
    }

    /// The schema of a tool's arguments, which are serialised again in order to be judged.
    pub(crate) fn for_arguments<T: JsonSchema>() -> Result<Self, InvalidSchema> {
        let schema = Self::of::<T>()?;
        if has_write_only(&schema.value) {
            return Err(InvalidSchema(format!(
                "{} skips a field when serialised, so a gate could not judge it; remove \
                 `skip_serializing`, and mark the field secret instead",
                T::schema_name()
            )));
        }
        Ok(schema)
    }

    /// The schema as JSON.
    pub fn as_value(&self) -> &Value {
        &self.value
    }

    /// Checks a value. The error names up to five faults by their place, and quotes no value.
    pub fn check(&self, value: &Value) -> Result<(), InvalidArguments> {
        if self.validator.is_valid(value) {
            return Ok(());
        }
        let faults = self.validator.iter_errors(value).take(5).map(|fault| {
            match fault.instance_path().as_str() {
                "" => fault.masked().to_string(),
                place => format!("{place}: {}", fault.masked()),
            }
        });
        Err(InvalidArguments::new(Vec::from_iter(faults).join("; ")))
    }
}

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Forbids unknown fields in every struct. `is_part` is true of a schema that lists only some of an
/// object's fields, as the variants of a flattened enum do; its parent is closed instead.
fn close(schema: &mut Value, is_part: bool) {
    let Some(schema) = schema.as_object_mut() else {
        return;
    };
    let has = |schema: &Map<_, _>, keys: &[&str]| keys.iter().any(|key| schema.contains_key(*key));
    let is_object = has(schema, &["properties", "allOf"])
        || schema.get("type").is_some_and(|kind| kind == "object");
    let is_open = !has(schema, &["additionalProperties", "unevaluatedProperties"]);
    if is_object && is_open && !is_part {
        if has(schema, &COMBINATORS) || has(schema, &["$ref"]) {
            schema.insert("unevaluatedProperties".into(), false.into());
        } else {
            schema.entry("properties").or_insert(Map::new().into());
            schema.insert("additionalProperties".into(), false.into());
        }
    }
    for (keyword, inner) in schema {
        let is_part = COMBINATORS.contains(&keyword.as_str()) && (is_object || is_part);
        match (keyword.as_str(), inner) {
            ("properties" | "patternProperties" | "$defs", Value::Object(each)) => {
                each.values_mut().for_each(|inner| close(inner, false));
            }
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(each)) => {
                each.iter_mut().for_each(|inner| close(inner, is_part));
            }
            ("items" | "additionalProperties", inner) => close(inner, false),
            _ => {}
        }
    }
}

fn has_write_only(schema: &Value) -> bool {
    match schema {
        Value::Object(members) => {
            members.get("writeOnly") == Some(&Value::Bool(true))
                || members.values().any(has_write_only)
        }
        Value::Array(items) => items.iter().any(has_write_only),
        _ => false,
    }
}
