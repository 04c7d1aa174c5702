//! Writes a Messages request.

use serde::Serialize;
use serde_json::json;
use tulip_core::ModelError;

use crate::wire::{Call, Json, Object, Prompt, Said, Turn, json, parse, replay};

#[derive(Serialize)]
struct Message {
    role: &'static str,
    content: Vec<Json>,
}

pub(super) fn body(prompt: &Prompt<'_>, caching: bool) -> Result<Object, ModelError> {
    let mut body =
        Object::of(&json!({"model": prompt.model, "max_tokens": prompt.max_output_tokens}))?;
    let mut system = prompt.system(true).map(|text| vec![json!({"type": "text", "text": text})]);
    let mut tools = prompt.tools(|tool| {
        json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
    });
    if caching {
        // One mark follows the end of the conversation. The other keeps what all conversations
        // share. Neither is in a message, so the history reads the same in every request.
        let mark = json!({"type": "ephemeral"});
        body.set("cache_control", &mark)?;
        let shared = system.as_mut().or(tools.as_mut()).and_then(|blocks| blocks.last_mut());
        if let Some(block) = shared.and_then(|block| block.as_object_mut()) {
            block.insert("cache_control".into(), mark);
        }
    }
    let format = prompt.strict_schema.as_ref().map(|s| json!({"type": "json_schema", "schema": s}));
    for (name, value) in [
        ("system", system.map(Into::into)),
        ("tools", tools.map(Into::into)),
        ("tool_choice", prompt.withholds_tools().then(|| json!({"type": "none"}))),
        ("output_config", format.map(|format| json!({"format": format}))),
        ("stream", prompt.stream.then_some(json!(true))),
    ] {
        value.map_or(Ok(()), |value| body.set(name, &value))?;
    }
    body.set("messages", &messages(&prompt.turns)?)?;
    Ok(body)
}

fn messages(turns: &[Turn<'_>]) -> Result<Vec<Message>, ModelError> {
    let mut messages = Vec::<Message>::new();
    let mut add = |role, content: Vec<Json>| match messages.last_mut() {
        Some(last) if last.role == role => last.content.extend(content),
        _ if content.is_empty() => {}
        _ => messages.push(Message { role, content }),
    };
    for turn in turns {
        match turn {
            Turn::User(words) => add("user", vec![text(words)?]),
            Turn::Assistant(said) => {
                add("assistant", blocks(said)?);
                add("user", said.calls.iter().map(tool_result).collect::<Result<_, _>>()?);
            }
        }
    }
    Ok(messages)
}

fn blocks(said: &Said<'_>) -> Result<Vec<Json>, ModelError> {
    if let Some(raw) = said.raw {
        return replay(raw, &said.calls, tool_use);
    }
    let words = (!said.text.trim().is_empty()).then(|| text(said.text));
    words.into_iter().chain(said.calls.iter().map(|call| json(&tool_use(call)?))).collect()
}

fn text(text: &str) -> Result<Json, ModelError> {
    json(&json!({"type": "text", "text": never_blank(text)}))
}

fn tool_use(call: &Call<'_>) -> Result<Object, ModelError> {
    let mut block = Object::of(&json!({"type": "tool_use", "id": call.id, "name": call.name}))?;
    block.set("input", &parse::<Json>(call.arguments)?)?;
    Ok(block)
}

fn tool_result(call: &Call<'_>) -> Result<Json, ModelError> {
    json(&json!({
        "type": "tool_result",
        "tool_use_id": call.id,
        "content": never_blank(&call.result().content),
        "is_error": call.result().is_error,
    }))
}

/// Anthropic refuses blank text.
fn never_blank(text: &str) -> &str {
    if text.trim().is_empty() { "(empty)" } else { text }
}
