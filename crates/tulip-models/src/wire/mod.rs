//! What the three APIs have in common, on the way out and on the way back.

mod history;
mod json;
mod names;
mod prompt;
#[cfg(any(feature = "anthropic", feature = "openai"))]
mod replay;
mod schema;
#[cfg(feature = "_async-openai")]
mod tokens;
mod vet;

use std::fmt;

pub(crate) use history::{Call, Said, Turn};
pub(crate) use json::{Json, Object, json, parse};
pub(crate) use prompt::Prompt;
#[cfg(any(feature = "anthropic", feature = "openai"))]
pub(crate) use replay::replay;
#[cfg(feature = "_async-openai")]
pub(crate) use tokens::Tokens;
use tulip_core::model::{Finish, ToolCall, Usage};
use tulip_core::{BoxFuture, ModelError};
pub(crate) use vet::vet;

use crate::http::{Endpoint, Failure};

/// One provider's API: how to write a request, send it, and read the reply.
pub(crate) trait Api: fmt::Debug + Send + Sync {
    fn body(&self, prompt: &Prompt<'_>) -> Result<Object, ModelError>;

    /// Sends the body once, and gives back the response unread, whatever its status.
    fn send<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        body: &'a Object,
    ) -> BoxFuture<'a, Result<reqwest::Response, Failure>>;

    fn reader(&self) -> Box<dyn Reader>;

    /// Whether to stream even when the caller wants the reply whole.
    fn must_stream(&self, _max_output_tokens: Option<u32>) -> bool {
        false
    }
}

/// Builds one reply from a JSON body or from a stream's events. Errors never reach it.
pub(crate) trait Reader: Send {
    fn whole(&mut self, body: &str) -> Result<(), ModelError>;

    fn event(&mut self, data: &str) -> Result<Progress, ModelError>;

    /// The reply, or `None` if the provider never said that it had ended.
    fn finish(self: Box<Self>) -> Result<Option<Draft>, ModelError>;
}

/// What an event meant to the caller.
pub(crate) enum Progress {
    /// More of the reply's text, which is often none.
    Text(String),
    /// Nothing follows.
    End,
}

/// A reply as the provider described it, before it is [vetted](vet).
pub(crate) struct Draft {
    pub(crate) text: String,
    pub(crate) calls: Vec<ToolCall>,
    /// What the same API is given as [`Said::raw`] in later requests. `None` if the turn holds
    /// nothing that it would take back.
    pub(crate) raw: Option<Json>,
    pub(crate) finish: Finish,
    pub(crate) usage: Option<Usage>,
}
