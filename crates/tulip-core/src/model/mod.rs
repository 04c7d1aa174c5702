//! The seam to a language model, and the messages that cross it.

mod error;
mod message;

use std::ops::AddAssign;
use std::sync::Arc;

pub use error::{ModelError, ModelErrorKind};
pub use message::{AssistantMessage, Message, ProviderData, ToolCall, ToolResult};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{BoxFuture, ToolSpec};

/// A language model.
pub trait Model: Send + Sync + 'static {
    /// Who serves it, such as `openai`.
    fn provider(&self) -> &str;

    /// The model's id at its provider.
    fn name(&self) -> &str;

    /// Asks for one reply.
    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>>;

    /// Asks for one reply, and passes its text to `on_text` as it arrives.
    ///
    /// Tool calls are only ever delivered whole, in the reply. By default the text is too.
    fn stream<'a>(
        &'a self,
        request: Request<'a>,
        on_text: &'a mut (dyn FnMut(&str) + Send),
    ) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(async move {
            let reply = self.complete(request).await?;
            if !reply.message.text.is_empty() {
                on_text(&reply.message.text);
            }
            Ok(reply)
        })
    }
}

impl<M: Model + ?Sized> Model for Arc<M> {
    fn provider(&self) -> &str {
        (**self).provider()
    }

    fn name(&self) -> &str {
        (**self).name()
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        (**self).complete(request)
    }

    fn stream<'a>(
        &'a self,
        request: Request<'a>,
        on_text: &'a mut (dyn FnMut(&str) + Send),
    ) -> BoxFuture<'a, Result<Reply, ModelError>> {
        (**self).stream(request, on_text)
    }
}

/// What a model is asked. It borrows the history, so a turn costs the same however long that is.
#[derive(Debug, Clone, Copy, Default)]
pub struct Request<'a> {
    /// The system prompt.
    pub system: Option<&'a str>,
    /// The conversation, oldest first. Each call is followed by its result, in the calls' order.
    pub messages: &'a [Message],
    /// The tools on offer.
    pub tools: &'a [ToolSpec],
    /// Asks for an answer and no calls. The tools stay listed, because providers bind signatures
    /// and caches to that list.
    pub forbid_calls: bool,
    /// A JSON Schema that the answer should fit. Providers do not enforce all of it, so the caller
    /// validates the answer.
    pub output_schema: Option<&'a Value>,
}

/// What a model said.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The text and the calls.
    pub message: AssistantMessage,
    /// How the reply ended. Calls run, and text ships, only after [`Finish::Complete`].
    pub finish: Finish,
    /// Tokens used. `None` if the provider did not say.
    pub usage: Option<Usage>,
}

impl Reply {
    /// A complete reply with only text.
    pub fn text(text: impl Into<String>) -> Self {
        AssistantMessage { text: text.into(), ..AssistantMessage::default() }.into()
    }

    /// A complete reply with only tool calls.
    pub fn calls(calls: impl IntoIterator<Item = ToolCall>) -> Self {
        AssistantMessage { calls: calls.into_iter().collect(), ..AssistantMessage::default() }
            .into()
    }
}

impl From<AssistantMessage> for Reply {
    fn from(message: AssistantMessage) -> Self {
        Self { message, finish: Finish::Complete, usage: None }
    }
}

/// How a reply ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Finish {
    /// Cleanly, with an answer or with calls.
    Complete,
    /// At a token limit. A call that was cut off can look whole, so none of them runs.
    Truncated,
    /// The provider paused a long turn, and goes on when the reply is sent back unchanged.
    Paused,
    /// The model or its provider declined, for this reason.
    Refused(String),
    /// In some other way, as the provider named it.
    Other(String),
}

/// Token counts, with the same meaning for every provider.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: u64,
    /// All output, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that was read from a cache.
    pub cache_read_tokens: u64,
    /// The part of the input that was written to a cache.
    pub cache_write_tokens: u64,
    /// The part of the output that was reasoning.
    pub reasoning_tokens: u64,
}

impl Usage {
    /// Input and output together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        for (sum, more) in [
            (&mut self.input_tokens, other.input_tokens),
            (&mut self.output_tokens, other.output_tokens),
            (&mut self.cache_read_tokens, other.cache_read_tokens),
            (&mut self.cache_write_tokens, other.cache_write_tokens),
            (&mut self.reasoning_tokens, other.reasoning_tokens),
        ] {
            *sum = sum.saturating_add(more);
        }
    }
}
