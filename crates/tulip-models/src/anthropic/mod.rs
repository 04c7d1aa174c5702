//! Anthropic's Messages API.

mod reply;
mod request;

use reqwest::header::CONTENT_TYPE;
use serde_json::json;
use tulip_core::{BoxFuture, ModelError};

use crate::ModelBuilder;
use crate::http::{Endpoint, Failure, Vendor};
use crate::wire::{Api, Object, Prompt, Reader, json};

const VENDOR: Vendor = Vendor {
    provider: "anthropic",
    path: "/v1/messages",
    default_url: Some("https://api.anthropic.com"),
    url_variable: Some("ANTHROPIC_BASE_URL"),
    key_variable: Some("ANTHROPIC_API_KEY"),
    needs_key: true,
};

/// A longer reply can take more than the ten minutes that Anthropic allows without a stream.
const MOST_TOKENS_UNSTREAMED: u32 = 21_333;

/// Anthropic, on the Messages API.
///
/// Prompts are cached for five minutes. A reply may be 16,000 tokens long unless
/// [`max_output_tokens`](ModelBuilder::max_output_tokens) says otherwise.
///
/// ```no_run
/// use tulip_models::{Anthropic, Thinking};
///
/// let model = Anthropic::builder("MODEL").thinking(Thinking::Adaptive).build()?;
/// # Ok::<(), tulip_core::ModelError>(())
/// ```
#[derive(Debug)]
pub struct Anthropic {
    caching: bool,
}

/// How an Anthropic model thinks before it replies. Which of these it accepts depends on the model.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Thinking {
    /// The model decides how much.
    Adaptive,
    /// For up to this many tokens: at least 1,024, and fewer than the limit on output.
    Budget(u32),
}

impl Anthropic {
    /// A model that is asked with the key in `ANTHROPIC_API_KEY`, at `ANTHROPIC_BASE_URL` if that
    /// is set.
    pub fn builder(model: impl Into<String>) -> ModelBuilder<Self> {
        ModelBuilder::new(Self { caching: true }, VENDOR, model.into())
            .api_version("2026-10-21")
            .max_output_tokens(16_000)
    }
}

impl ModelBuilder<Anthropic> {
    /// How the model thinks, in place of its own default.
    pub fn thinking(self, thinking: Thinking) -> Self {
        let setting = match thinking {
            Thinking::Adaptive => json!({"type": "adaptive"}),
            Thinking::Budget(tokens) => json!({"type": "enabled", "budget_tokens": tokens}),
        };
        self.field("thinking", setting)
    }

    /// Whether prompts are cached. Writing to the cache costs more than plain input, so turn it off
    /// for prompts that never share a beginning.
    pub fn prompt_caching(mut self, on: bool) -> Self {
        self.api.caching = on;
        self
    }

    /// The `anthropic-version` header. The default is `2026-10-21`.
    pub fn api_version(mut self, version: impl Into<String>) -> Self {
        self.access.version = Some(("anthropic-version", version.into()));
        self
    }

    /// Sends the key as `x-api-key`, for a gateway that does not take a bearer token.
    pub fn x_api_key_header(mut self) -> Self {
        self.access.key_header = Some("x-api-key");
        self
    }
}

impl Api for Anthropic {
    fn body(&self, prompt: &Prompt<'_>) -> Result<Object, ModelError> {
        request::body(prompt, self.caching)
    }

    fn send<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        body: &'a Object,
    ) -> BoxFuture<'a, Result<reqwest::Response, Failure>> {
        Box::pin(async move {
            let request = (endpoint.client.post(endpoint.url.clone()))
                .header(CONTENT_TYPE, "application/json")
                .headers(endpoint.headers.clone())
                .body(String::from(Box::<str>::from(json(body)?)));
            Ok(request.send().await?)
        })
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reply::Assembly>::default()
    }

    fn must_stream(&self, max_output_tokens: Option<u32>) -> bool {
        max_output_tokens > Some(MOST_TOKENS_UNSTREAMED)
    }
}
