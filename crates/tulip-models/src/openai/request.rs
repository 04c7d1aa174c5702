//! Writes a Responses request.

use async_openai::types::responses::{
    CreateResponse, EasyInputContent, EasyInputMessage, FunctionCallOutput,
    FunctionCallOutputItemParam, FunctionTool, FunctionToolCall, IncludeEnum, Item,
    ResponseFormatJsonSchema, ResponseTextParam, Role, TextResponseFormatConfiguration, Tool,
    ToolChoiceOptions, ToolChoiceParam,
};
use tulip_core::ModelError;

use crate::wire::{Call, Json, Object, Prompt, Said, Turn, json, replay};

pub(super) fn body(prompt: &Prompt<'_>) -> Result<Object, ModelError> {
    let mut body = Object::of(&CreateResponse {
        model: Some(prompt.model.to_owned()),
        instructions: prompt.system(true),
        max_output_tokens: prompt.max_output_tokens,
        store: Some(false),
        include: Some(vec![IncludeEnum::ReasoningEncryptedContent]),
        stream: prompt.stream.then_some(true),
        tools: prompt.tools(|tool| {
            Tool::Function(FunctionTool {
                name: tool.name,
                description: Some(tool.description),
                parameters: Some(tool.parameters),
                // Strict mode would make the model invent a value for every optional argument.
                strict: Some(false),
                ..Default::default()
            })
        }),
        tool_choice: prompt
            .withholds_tools()
            .then_some(ToolChoiceParam::Option(ToolChoiceOptions::None)),
        text: prompt.strict_schema.clone().map(|schema| ResponseTextParam {
            format: TextResponseFormatConfiguration::JsonSchema(ResponseFormatJsonSchema {
                name: "answer".into(),
                description: None,
                schema,
                strict: Some(true),
            }),
            verbosity: None,
        }),
        ..Default::default()
    })?;

    let mut input = Vec::new();
    for turn in &prompt.turns {
        match turn {
            Turn::User(text) => input.push(message(Role::User, text)?),
            Turn::Assistant(said) => {
                input.extend(items(said)?);
                for call in &said.calls {
                    input.push(output(call)?);
                }
            }
        }
    }
    body.set("input", &input)?;
    Ok(body)
}

fn items(said: &Said<'_>) -> Result<Vec<Json>, ModelError> {
    if let Some(raw) = said.raw {
        return replay(raw, &said.calls, function_call);
    }
    let text = (!said.text.is_empty()).then(|| message(Role::Assistant, said.text));
    text.into_iter().chain(said.calls.iter().map(|call| json(&function_call(call)?))).collect()
}

fn message(role: Role, text: &str) -> Result<Json, ModelError> {
    let content = EasyInputContent::Text(text.to_owned());
    json(&EasyInputMessage { role, content, ..Default::default() })
}

fn function_call(call: &Call<'_>) -> Result<Object, ModelError> {
    Object::of(&Item::FunctionCall(FunctionToolCall {
        call_id: call.id.to_string(),
        name: call.name.to_string(),
        arguments: call.arguments.to_owned(),
        id: None,
        namespace: None,
        status: None,
        caller: None,
        r#async: None,
    }))
}

fn output(call: &Call<'_>) -> Result<Json, ModelError> {
    json(&Item::FunctionCallOutput(FunctionCallOutputItemParam {
        call_id: Some(call.id.to_string()),
        output: FunctionCallOutput::Text(call.output()),
        id: None,
        name: None,
        namespace: None,
        status: None,
        caller: None,
    }))
}
