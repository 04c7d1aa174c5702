//! Output schemas and tool schemas, as each provider is sent them.

use serde_json::{Value, json};

use super::mock::{Chat, Say, VENDORS, Vendor};

/// The schema that the provider is told to enforce, and whether the system prompt holds the original.
async fn sent(vendor: Vendor, schema: &Value, forbid_calls: bool) -> (Option<Value>, bool) {
    let (server, mut chat) = (vendor.strict([Say::text("{}")]).await, Chat::new(false));
    (chat.schema, chat.forbid_calls) = (Some(schema.clone()), forbid_calls);
    chat.ask(&vendor.at(&server)).await.unwrap();
    let body = server.last().body;
    let find = |paths: [&str; 3]| paths.iter().find_map(|path| body.pointer(path)).cloned();
    let enforced = find([
        "/text/format/schema",
        "/output_config/format/schema",
        "/response_format/json_schema/schema",
    ]);
    let system = find(["/instructions", "/system/0/text", "/messages/0/content"]).unwrap();
    assert!(system.as_str().unwrap().starts_with("Be brief."));
    (enforced, system.as_str().unwrap().contains(&schema.to_string()))
}

#[tokio::test]
async fn an_output_schema_is_sent_in_strict_form() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "properties": {
            "default": {"type": "integer", "minimum": 0, "description": "How many."},
            "note": {"type": ["string", "null"], "default": null},
            "kind": {"$ref": "#/$defs/Kind", "description": "Which."},
            "lines": {"type": "array", "items": {"allOf": [{"$ref": "#"}]}, "minItems": 2},
        },
        "required": ["kind"],
        "$defs": {"Kind": {"oneOf": [{"const": "a"}, {"type": "object", "properties": {"b": {"type": "string"}}}]}},
    });
    let closed = json!({"type": "object", "properties": {"b": {"type": "string"}}, "required": ["b"], "additionalProperties": false});
    let strict = json!({
        "type": "object",
        "properties": {
            "default": {"type": "integer", "description": r#"How many. Must also fit {"minimum":0}"#},
            "note": {"type": ["string", "null"]},
            "kind": {"anyOf": [{"$ref": "#/$defs/Kind"}], "description": "Which."},
            "lines": {"type": "array", "items": {"anyOf": [{"$ref": "#"}]}, "description": r#"Must also fit {"minItems":2}"#},
        },
        "required": schema["properties"].as_object().unwrap().keys().collect::<Vec<_>>(),
        "additionalProperties": false,
        "$defs": {"Kind": {"anyOf": [{"const": "a"}, closed]}},
    });
    for vendor in [Vendor::OpenAi, Vendor::Anthropic] {
        assert_eq!(sent(vendor, &schema, false).await, (Some(strict.clone()), false));
    }
    // A compatible server's grammar would leave the model no way to call a tool.
    assert_eq!(sent(Vendor::Compatible, &schema, false).await, (None, true));
    assert_eq!(sent(Vendor::Compatible, &schema, true).await, (Some(strict), true));
}

#[tokio::test]
async fn a_schema_that_strict_form_would_change_is_asked_for_in_the_prompt() {
    let holding = |schema| json!({"type": "object", "properties": {"a": schema}});
    for schema in [
        json!({"type": "array", "items": {"type": "string"}}),
        holding(json!({"type": "object", "additionalProperties": {"type": "number"}})),
        holding(json!({"type": "object"})),
        holding(json!(true)),
        holding(json!({"description": "Anything."})),
        holding(json!({"type": "array", "prefixItems": [{"type": "string"}]})),
        holding(json!({"$ref": "#", "properties": {"tag": {"const": "x"}}})),
    ] {
        for vendor in VENDORS {
            assert_eq!(sent(vendor, &schema, true).await, (None, true), "{schema}");
        }
    }
}

#[tokio::test]
async fn a_choice_at_the_top_of_a_tools_schema_is_told_in_words() {
    for vendor in VENDORS {
        let (server, mut chat) = (vendor.strict([Say::text("Hi")]).await, Chat::new(false));
        let draft = "http://json-schema.org/draft-07/schema#";
        chat.tools[0].parameters = json!({"$schema": draft, "oneOf": [{"required": ["iban"]}]});
        chat.ask(&vendor.at(&server)).await.unwrap();
        assert!(
            server.last().text.contains(r#"Must also fit {\"oneOf\":[{\"required\":[\"iban\"]}]}"#)
        );
    }
}
