//! Chat Completions, as other vendors' servers speak it.

mod balance;
mod details;
mod reply;
mod request;

use tulip_core::{BoxFuture, ModelError};

use crate::ModelBuilder;
use crate::http::{Endpoint, Failure, Vendor, carrier};
use crate::wire::{Api, Object, Prompt, Reader};

const ANY_SERVER: Vendor = Vendor {
    provider: "compatible",
    path: "/chat/completions",
    default_url: None,
    url_variable: Some("TULIP_BASE_URL"),
    key_variable: Some("TULIP_API_KEY"),
    needs_key: false,
};

const OLLAMA: Vendor = Vendor {
    provider: "ollama",
    default_url: Some("http://127.0.0.1:11434/v1"),
    url_variable: None,
    key_variable: None,
    ..ANY_SERVER
};

/// A server that speaks Chat Completions: vLLM, llama.cpp, Ollama, OpenRouter, Gemini and others.
///
/// ```
/// use tulip_models::Compatible;
///
/// let model = Compatible::builder("MODEL")
///     .base_url("http://127.0.0.1:8000/v1")
///     .max_output_tokens(2048)
///     .temperature(0.2)
///     .build()?;
/// # Ok::<(), tulip_core::ModelError>(())
/// ```
#[derive(Debug)]
pub struct Compatible {
    /// Whether the token limit is sent as `max_completion_tokens`, in place of `max_tokens`.
    newer_limit_field: bool,
}

impl Compatible {
    /// A model at the base URL in `TULIP_BASE_URL`, which usually ends in `/v1`. It is sent the key
    /// in `TULIP_API_KEY` if there is one, and never another provider's.
    pub fn builder(model: impl Into<String>) -> ModelBuilder<Self> {
        ModelBuilder::new(Self { newer_limit_field: false }, ANY_SERVER, model.into())
    }

    /// A model on Ollama, at `http://127.0.0.1:11434/v1`. No variable is read.
    pub fn ollama(model: impl Into<String>) -> ModelBuilder<Self> {
        ModelBuilder::new(Self { newer_limit_field: false }, OLLAMA, model.into())
    }
}

impl ModelBuilder<Compatible> {
    /// The sampling temperature.
    pub fn temperature(self, temperature: f64) -> Self {
        self.field("temperature", temperature)
    }

    /// How hard a reasoning model thinks, in the server's words, such as `low` or `high`.
    pub fn reasoning_effort(self, effort: &str) -> Self {
        self.field("reasoning_effort", effort)
    }

    /// Like [`max_output_tokens`](Self::max_output_tokens), for a server that refuses the field
    /// `max_tokens`. Ollama silently ignores this one.
    pub fn max_completion_tokens(mut self, tokens: u32) -> Self {
        self.api.newer_limit_field = true;
        self.max_output_tokens(tokens)
    }
}

impl Api for Compatible {
    fn body(&self, prompt: &Prompt<'_>) -> Result<Object, ModelError> {
        request::body(prompt, self.newer_limit_field)
    }

    fn send<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        body: &'a Object,
    ) -> BoxFuture<'a, Result<reqwest::Response, Failure>> {
        Box::pin(carrier::send(endpoint, move |client| async move {
            client.chat().create_byot(body).await
        }))
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reply::Assembly>::default()
    }
}
