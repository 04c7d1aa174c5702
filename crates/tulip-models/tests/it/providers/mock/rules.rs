//! What the vendors refuse. The Chat Completions rules are those of the strictest server in each
//! respect.

use std::collections::{HashSet, VecDeque};

use serde_json::{Value, json};

use super::replies::{THOUGHT, sign, sign_prefix};
use super::{KEY, Received, Vendor};

type Verdict = Result<(), String>;

fn require(holds: bool, rule: &str) -> Verdict {
    if holds { Ok(()) } else { Err(rule.to_owned()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_name(value: &Value) -> bool {
    let allowed = |b: u8| b.is_ascii_alphanumeric() || b"_-".contains(&b);
    (1..=64).contains(&text(value).len()) && text(value).bytes().all(allowed)
}

fn only(object: &Value, known: &str) -> Verdict {
    object.as_object().unwrap().iter().try_for_each(|(name, value)| {
        require(known.split(' ').any(|known| known == name), "unknown field")?;
        require(!value.is_null() && *value != json!([]), "null or empty field")
    })
}

pub(crate) fn check(vendor: Vendor, request: &Received) -> Verdict {
    let (body, header) = (&request.body, |name| request.headers.get(name).map(String::as_str));
    require(header("authorization") == Some(&format!("Bearer {KEY}")), "wrong key")?;
    require(header("content-type") == Some("application/json"), "not JSON")?;
    require(body["tool_choice"].is_null() || body["tools"].is_array(), "a choice of no tools")?;
    let mut names = HashSet::new();
    for tool in list(&body["tools"]).iter().map(|tool| tool.get("function").unwrap_or(tool)) {
        require(is_name(&tool["name"]) && names.insert(&tool["name"]), "bad tool name")?;
        let schema = tool.get("parameters").unwrap_or(&tool["input_schema"]);
        let plain = ["oneOf", "anyOf", "allOf", "$schema"].iter().all(|k| schema[k].is_null());
        require(
            plain && schema["type"] == "object" && schema["properties"].is_object(),
            "bad schema",
        )?;
    }
    let mut calls = Calls::default();
    let path = match vendor {
        Vendor::OpenAi => responses(body, &mut calls).map(|()| "/v1/responses"),
        Vendor::Anthropic => {
            require(header("anthropic-version") == Some("2026-10-21"), "wrong version")?;
            messages(body, &mut calls).map(|()| "/v1/messages")
        }
        _ => chat(body, &mut calls).map(|()| "/v1/chat/completions"),
    };
    require(request.path == path?, "wrong path")?;
    calls.all_answered()
}

#[derive(Default)]
struct Calls<'a> {
    ids: HashSet<&'a Value>,
    open: VecDeque<&'a Value>,
}

impl<'a> Calls<'a> {
    /// `signed` is whether the call came with the reasoning that the mock gives its own calls.
    fn call(&mut self, id: &'a Value, name: &Value, input: Option<Value>, signed: bool) -> Verdict {
        require(is_name(id) && self.ids.insert(id), "bad or repeated id")?;
        require(is_name(name), "bad tool name")?;
        require(input.is_some_and(|input| input.is_object()), "arguments are not an object")?;
        require(signed || !text(id).starts_with("own_"), "reasoning is missing")?;
        self.open.push_back(id);
        Ok(())
    }

    fn result(&mut self, id: &Value) -> Verdict {
        require(self.open.pop_front() == Some(id), "orphan or misordered result")
    }

    fn all_answered(&self) -> Verdict {
        require(self.open.is_empty(), "a call has no result")
    }
}

fn chat<'a>(body: &'a Value, calls: &mut Calls<'a>) -> Verdict {
    only(
        body,
        "model messages tools tool_choice response_format stream stream_options max_tokens",
    )?;
    require(body["stream_options"].is_null() || body["stream"] == true, "options of no stream")?;
    body.pointer("/response_format/json_schema/schema").map_or(Ok(()), strict_root)?;
    let mut last_role = "";
    for message in list(&body["messages"]) {
        only(message, "role content tool_calls tool_call_id reasoning_content")?;
        let role = text(&message["role"]);
        require(role != last_role || role == "tool", "roles must alternate")?;
        last_role = role;
        if role == "tool" {
            calls.result(&message["tool_call_id"])?;
            continue;
        }
        calls.all_answered()?;
        let said = !text(&message["content"]).is_empty() || message["tool_calls"].is_array();
        require(said || role != "assistant", "empty turn")?;
        for call in list(&message["tool_calls"]) {
            only(call, "id type function extra_content")?;
            let signature = &call["extra_content"]["google"]["thought_signature"];
            require(
                signature.is_null() || *signature == sign(&json!(THOUGHT)),
                "altered signature",
            )?;
            let signed = signature.is_string() && message["reasoning_content"] == THOUGHT;
            let input = text(&call["function"]["arguments"]).parse().ok();
            calls.call(&call["id"], &call["function"]["name"], input, signed)?;
        }
    }
    Ok(())
}

fn responses<'a>(body: &'a Value, calls: &mut Calls<'a>) -> Verdict {
    only(
        body,
        "model input instructions tools tool_choice text store include stream max_output_tokens",
    )?;
    require(body["store"] == false, "stored")?;
    require(body["include"] == json!(["reasoning.encrypted_content"]), "reasoning would be lost")?;
    require(
        list(&body["tools"]).iter().all(|tool| tool["strict"].is_boolean()),
        "strict is unset",
    )?;
    body.pointer("/text/format/schema").map_or(Ok(()), strict_root)?;
    let (input, mut signed) = (list(&body["input"]), false);
    for (at, item) in input.iter().enumerate() {
        match text(&item["type"]) {
            "reasoning" => {
                require(item["encrypted_content"] == sign(&json!(THOUGHT)), "altered signature")?;
                require(
                    input.get(at + 1).is_some_and(|next| next["id"].is_string()),
                    "lone reasoning",
                )?;
                signed = true;
            }
            "function_call" => {
                calls.call(
                    &item["call_id"],
                    &item["name"],
                    text(&item["arguments"]).parse().ok(),
                    signed,
                )?;
            }
            "function_call_output" => {
                calls.result(&item["call_id"])?;
                signed = false;
            }
            "message" => {
                require(item["id"].is_null() || item["phase"].is_string(), "phase is missing")?;
                calls.all_answered()?;
            }
            _ => return Err("unknown item".into()),
        }
    }
    Ok(())
}

fn messages<'a>(body: &'a Value, calls: &mut Calls<'a>) -> Verdict {
    only(
        body,
        "model messages max_tokens system tools tool_choice output_config stream cache_control",
    )?;
    require(
        body["max_tokens"].as_u64().is_some_and(|n| n <= 21_333 || body["stream"] == true),
        "max_tokens",
    )?;
    require(!["any", "tool"].contains(&text(&body["tool_choice"]["type"])), "forced tool")?;
    require(body.to_string().matches("cache_control").count() <= 4, "too many cache marks")?;
    body.pointer("/output_config/format/schema").map_or(Ok(()), strict_root)?;
    let messages = list(&body["messages"]);
    require(messages.last().is_some_and(|last| last["role"] == "user"), "prefill")?;
    for (turn, message) in messages.iter().enumerate() {
        let blocks = list(&message["content"]);
        require(
            blocks.last().is_some_and(|b| !text(&b["type"]).ends_with("thinking")),
            "empty turn",
        )?;
        let kinds: Vec<_> = blocks.iter().map(|block| text(&block["type"])).collect();
        for (block, kind) in blocks.iter().zip(&kinds) {
            match *kind {
                "thinking" | "redacted_thinking" => {
                    let signature = block.get("signature").unwrap_or(&block["data"]);
                    let intact = block.get("thinking").is_none_or(|thought| thought == THOUGHT);
                    require(intact && *signature == sign_prefix(body, turn), "altered signature")?;
                }
                "tool_use" => {
                    let signed = kinds.starts_with(&["thinking", "redacted_thinking"]);
                    calls.call(
                        &block["id"],
                        &block["name"],
                        block.get("input").cloned(),
                        signed,
                    )?;
                }
                "tool_result" => {
                    only(block, "type tool_use_id content is_error")?;
                    require(block["content"] != "" || block["is_error"] != true, "blank error")?;
                    calls.result(&block["tool_use_id"])?;
                }
                "text" => {
                    require(!text(&block["text"]).trim().is_empty(), "blank text")?;
                    calls.all_answered()?;
                }
                _ => return Err("unknown block".into()),
            }
        }
        if message["role"] == "user" {
            calls.all_answered()?;
        }
    }
    Ok(())
}

fn strict_root(schema: &Value) -> Verdict {
    require(schema["type"] == "object", "the schema's root is not an object")?;
    strict(schema)
}

fn strict(schema: &Value) -> Verdict {
    let named = |keyword| schema[keyword].as_object().into_iter().flatten();
    if schema["$ref"].is_string() {
        return only(schema, "$ref");
    }
    only(
        schema,
        "type title description properties required additionalProperties items anyOf enum const $defs",
    )?;
    if schema["type"] == "object" {
        let required =
            named("properties").all(|(name, _)| list(&schema["required"]).contains(&json!(name)));
        require(required && schema["additionalProperties"] == false, "open object")?;
    }
    let children = named("properties").chain(named("$defs")).map(|(_, child)| child);
    children.chain(schema.get("items")).chain(list(&schema["anyOf"])).try_for_each(strict)
}
