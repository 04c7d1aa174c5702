//! Stand-ins for the vendors, which refuse what the vendors refuse.

pub(crate) mod replies;
pub(crate) mod rules;
mod server;

use std::sync::Arc;

pub(crate) use replies::Say;
use serde_json::json;
pub(crate) use server::{Answer, Ending, Received, Server};
use tulip_core::model::{Message, Reply, Request, ToolResult};
use tulip_core::tool::ToolKind;
use tulip_core::{Model, ModelError, ToolSpec};
use tulip_models::HttpModel;

pub(crate) const KEY: &str = "sk-test-3f9a1c";

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Vendor {
    OpenAi,
    Anthropic,
    Compatible,
    Ollama,
}

pub(crate) const VENDORS: [Vendor; 4] =
    [Vendor::OpenAi, Vendor::Anthropic, Vendor::Compatible, Vendor::Ollama];

/// Every vendor, asked for a whole reply and for a stream.
pub(crate) fn every_way() -> impl Iterator<Item = (Vendor, bool)> {
    let ways = VENDORS.into_iter().flat_map(|vendor| [(vendor, false), (vendor, true)]);
    ways.inspect(|(vendor, stream)| println!("{vendor:?}, streaming: {stream}"))
}

/// Builds a vendor's model at a URL, with any settings that all builders share.
macro_rules! build {
    ($vendor:expr, $url:expr $(, $($setting:tt)+)?) => {{
        use $crate::providers::mock::{KEY, Vendor};
        use tulip_models::{Anthropic, Compatible, OpenAi};
        let url = format!("{}/v1", $url);
        match $vendor {
            Vendor::OpenAi => OpenAi::builder("m").base_url(url).api_key(KEY)$($($setting)+)?.build(),
            Vendor::Anthropic => Anthropic::builder("m").base_url(url).api_key(KEY)$($($setting)+)?.build(),
            Vendor::Compatible => Compatible::builder("m").base_url(url).api_key(KEY)$($($setting)+)?.build(),
            Vendor::Ollama => Compatible::ollama("m").base_url(url).api_key(KEY)$($($setting)+)?.build(),
        }
    }};
}
pub(crate) use build;

impl Vendor {
    pub(crate) fn at(self, server: &Server) -> HttpModel {
        build!(self, server.url).unwrap()
    }

    /// A server that says these things in turn to requests that keep the vendor's rules.
    pub(crate) async fn strict(self, script: impl IntoIterator<Item = Say>) -> Server {
        let mut script = script.into_iter().collect::<Vec<_>>().into_iter();
        Server::start(move |request| match rules::check(self, request) {
            Ok(()) => script.next().unwrap().answer(self, &request.body),
            Err(why) => Answer::json(400, json!({"error": {"message": why}})),
        })
        .await
    }

    /// What the client makes of this answer.
    pub(crate) async fn reads(self, answer: Answer) -> Result<Reply, ModelError> {
        Chat::new(false).ask(&self.at(&Server::giving([answer]).await)).await
    }
}

pub(crate) fn tool(name: &str) -> ToolSpec {
    let schema = json!({"type": "object", "properties": {"order": {"type": "integer"}}});
    ToolSpec::new(name, "Acts on an order.", schema, ToolKind::Effect)
}

/// The name and arguments of each call.
pub(crate) fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.message.calls.iter().map(|call| (&*call.name, &*call.arguments)).collect()
}

/// A conversation, kept as an agent keeps one.
pub(crate) struct Chat {
    pub(crate) messages: Vec<Message>,
    pub(crate) tools: Vec<ToolSpec>,
    pub(crate) forbid_calls: bool,
    pub(crate) schema: Option<serde_json::Value>,
    /// The text that was streamed.
    pub(crate) heard: String,
    stream: bool,
}

impl Chat {
    pub(crate) fn new(stream: bool) -> Self {
        Self {
            messages: vec![Message::user("Refund order 7.")],
            tools: vec![tool("refund"), tool("status")],
            forbid_calls: false,
            schema: None,
            heard: String::new(),
            stream,
        }
    }

    /// Asks, answers each call, and puts the history through a journal.
    pub(crate) async fn ask(&mut self, model: &dyn Model) -> Result<Reply, ModelError> {
        let request = Request {
            system: Some("Be brief."),
            messages: &self.messages,
            tools: &self.tools,
            forbid_calls: self.forbid_calls,
            output_schema: self.schema.as_ref(),
        };
        let reply = match self.stream {
            true => model.stream(request, &mut |text| self.heard.push_str(text)).await?,
            false => model.complete(request).await?,
        };
        self.messages.push(Message::Assistant(reply.message.clone()));
        self.messages.extend(reply.message.calls.iter().zip(1..).map(|(call, number)| {
            let content = Arc::from(format!("result {number}"));
            Message::Tool(ToolResult { call_id: call.id.clone(), content, is_error: number == 2 })
        }));
        self.messages = serde_json::from_str(&json!(self.messages).to_string()).unwrap();
        Ok(reply)
    }
}
