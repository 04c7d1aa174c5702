//! A real model behind llama-server's three APIs.
//!
//! Run with `.ci/llama cargo test -p tulip-models --all-features -- --ignored llama`.

use serde_json::{Value, json};
use tulip_core::model::{Finish, Message, ModelErrorKind, Request, ToolResult};
use tulip_core::tool::ToolKind;
use tulip_core::{Model, ToolSpec};
use tulip_models::{Anthropic, Compatible, HttpModel, ModelBuilder, OpenAi};

fn local<P>(builder: ModelBuilder<P>, tokens: u32) -> HttpModel {
    let url = std::env::var("TULIP_TEST_LLAMA_URL")
        .expect("TULIP_TEST_LLAMA_URL is not set; run this test under .ci/llama");
    builder.base_url(format!("{url}/v1")).api_key("none").max_output_tokens(tokens).build().unwrap()
}

fn city() -> Value {
    json!({
        "type": "object",
        "properties": {"city": {"type": "string"}},
        "required": ["city"],
        "additionalProperties": false,
    })
}

/// A call, whole and streamed; an answer from its result; a call that is cut off; an overflow.
async fn converse<P>(builder: impl Fn(&'static str) -> ModelBuilder<P>) {
    let model = local(builder("local"), 64);
    let tools =
        [ToolSpec::new("get_weather", "Current weather for a city", city(), ToolKind::Read)];
    let question = [Message::user("What is the weather in Paris?")];
    let ask = Request { messages: &question, tools: &tools, ..Request::default() };

    let whole = model.complete(ask).await.unwrap();
    let streamed = model.stream(ask, &mut |_| {}).await.unwrap();
    for reply in [&whole, &streamed] {
        let [call] = &reply.message.calls[..] else { panic!("{reply:?}") };
        assert_eq!((&reply.finish, &*call.name), (&Finish::Complete, "get_weather"));
        assert_eq!(call.arguments.parse::<Value>().unwrap(), json!({"city": "Paris"}));
    }
    assert!(streamed.usage.unwrap().cache_read_tokens > 0, "{streamed:?}");

    let call_id = streamed.message.calls[0].id.clone();
    let result = ToolResult { call_id, content: "18 C, sunny".into(), is_error: false };
    let history =
        [question[0].clone(), Message::Assistant(streamed.message), Message::Tool(result)];
    let mut pieces = Vec::new();
    let mut on_text = |piece: &str| pieces.push(piece.to_owned());
    let answer = model.stream(Request { messages: &history, ..ask }, &mut on_text).await.unwrap();
    assert_eq!((&answer.finish, pieces.concat()), (&Finish::Complete, answer.message.text.clone()));
    assert!(answer.message.text.contains("18") && pieces.len() > 1, "{pieces:?}");

    let cut = local(builder("local"), 18).complete(ask).await.unwrap();
    assert_eq!((cut.finish, cut.message.calls.len()), (Finish::Truncated, 1));
    let call_id = cut.message.calls[0].id.clone();
    let result = ToolResult { call_id, content: "The call was cut off.".into(), is_error: true };
    let history = [question[0].clone(), Message::Assistant(cut.message), Message::Tool(result)];
    local(builder("local"), 2).complete(Request { messages: &history, ..ask }).await.unwrap();

    let long = [Message::user("word ".repeat(5000))];
    let error = model.complete(Request { messages: &long, ..ask }).await.unwrap_err();
    assert_eq!((error.kind, error.status), (ModelErrorKind::ContextOverflow, Some(400)));
}

#[tokio::test]
#[ignore = "needs llama-server; run under .ci/llama"]
async fn llama_uses_a_tool_over_chat_completions() {
    converse(Compatible::builder).await;
}

#[tokio::test]
#[ignore = "needs llama-server; run under .ci/llama"]
async fn llama_uses_a_tool_over_responses() {
    converse(OpenAi::builder).await;
}

#[tokio::test]
#[ignore = "needs llama-server; run under .ci/llama"]
async fn llama_uses_a_tool_over_messages() {
    converse(Anthropic::builder).await;
}

#[tokio::test]
#[ignore = "needs llama-server; run under .ci/llama"]
async fn llama_answers_in_the_shape_of_a_schema() {
    let (messages, schema) = ([Message::user("What is the capital of France?")], city());
    let ask = Request { messages: &messages, output_schema: Some(&schema), ..Request::default() };
    let reply = local(Compatible::builder("local"), 64).complete(ask).await.unwrap();
    assert_eq!(reply.message.text.parse::<Value>().unwrap(), json!({"city": "Paris"}));
}
