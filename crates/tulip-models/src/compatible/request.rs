//! Writes a Chat Completions request.

use async_openai::types::chat::{
    ChatCompletionMessageToolCall, ChatCompletionMessageToolCalls,
    ChatCompletionRequestMessage as Message, ChatCompletionRequestToolMessage,
    ChatCompletionStreamOptions, ChatCompletionTool, ChatCompletionToolChoiceOption,
    ChatCompletionTools, CreateChatCompletionRequest, FunctionCall, FunctionObject, ResponseFormat,
    ResponseFormatJsonSchema, ToolChoiceOptions,
};
use tulip_core::ModelError;

use super::reply::Extras;
use crate::wire::{Call, Json, Object, Prompt, Said, Turn, json, parse};

pub(super) fn body(prompt: &Prompt<'_>, newer_limit_field: bool) -> Result<Object, ModelError> {
    // These servers enforce a schema with a grammar, which the model is never shown and which
    // leaves no way to write a call.
    let schema = prompt.strict_schema.clone().filter(|_| !prompt.may_call());
    let mut body = Object::of(&CreateChatCompletionRequest {
        model: prompt.model.to_owned(),
        tools: prompt.tools(|tool| {
            let function = FunctionObject {
                name: tool.name,
                description: Some(tool.description),
                parameters: Some(tool.parameters),
                strict: None,
            };
            ChatCompletionTools::Function(ChatCompletionTool { function })
        }),
        tool_choice: prompt
            .withholds_tools()
            .then_some(ChatCompletionToolChoiceOption::Mode(ToolChoiceOptions::None)),
        response_format: schema.map(|schema| ResponseFormat::JsonSchema {
            json_schema: ResponseFormatJsonSchema {
                name: "answer".into(),
                description: None,
                schema,
                strict: Some(true),
            },
        }),
        stream: prompt.stream.then_some(true),
        stream_options: prompt.stream.then_some(ChatCompletionStreamOptions {
            include_usage: Some(true),
            include_obfuscation: None,
        }),
        ..Default::default()
    })?;
    if let Some(tokens) = prompt.max_output_tokens {
        body.set(if newer_limit_field { "max_completion_tokens" } else { "max_tokens" }, &tokens)?;
    }
    body.set("messages", &messages(prompt)?)?;
    Ok(body)
}

fn messages(prompt: &Prompt<'_>) -> Result<Vec<Json>, ModelError> {
    let mut messages = Vec::new();
    if let Some(system) = prompt.system(false) {
        messages.push(json(&Message::System(system.into()))?);
    }
    for turn in &prompt.turns {
        match turn {
            Turn::User(text) => messages.push(json(&Message::User(text.as_ref().into()))?),
            Turn::Assistant(said) => {
                messages.push(assistant(said)?);
                for call in &said.calls {
                    messages.push(json(&Message::Tool(ChatCompletionRequestToolMessage {
                        tool_call_id: call.id.to_string(),
                        content: call.output().into(),
                    }))?);
                }
            }
        }
    }
    Ok(messages)
}

/// async-openai's type for this message has no room for the fields that servers add.
fn assistant(said: &Said<'_>) -> Result<Json, ModelError> {
    let Extras { mut message, calls } = said.raw.map(parse).transpose()?.unwrap_or_default();
    message.set("role", &"assistant")?;
    if !said.text.is_empty() {
        message.set("content", &said.text)?;
    }
    if !said.calls.is_empty() {
        let extras = calls.into_iter().chain(std::iter::repeat_with(Object::default));
        let calls = said.calls.iter().zip(extras).map(|(call, extras)| tool_call(call, extras));
        message.set("tool_calls", &calls.collect::<Result<Vec<_>, _>>()?)?;
    }
    json(&message)
}

fn tool_call(call: &Call<'_>, extras: Object) -> Result<Object, ModelError> {
    let function = FunctionCall { name: call.name.to_string(), arguments: call.arguments.into() };
    let call = ChatCompletionMessageToolCall { id: call.id.to_string(), function };
    let mut call = Object::of(&ChatCompletionMessageToolCalls::Function(call))?;
    extras.into_iter().try_for_each(|(name, value)| call.set(&name, &value))?;
    Ok(call)
}
