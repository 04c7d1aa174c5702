//! OpenAI's Responses API.

mod reply;
mod request;

use serde_json::json;
use tulip_core::{BoxFuture, ModelError};

use crate::ModelBuilder;
use crate::http::{Endpoint, Failure, Vendor, carrier};
use crate::wire::{Api, Object, Prompt, Reader};

const VENDOR: Vendor = Vendor {
    provider: "openai",
    path: "/responses",
    default_url: Some("https://api.openai.com/v1"),
    url_variable: Some("OPENAI_BASE_URL"),
    key_variable: Some("OPENAI_API_KEY"),
    needs_key: true,
};

/// OpenAI, on the Responses API.
///
/// Every request sets `store: false` and carries the whole conversation, encrypted reasoning
/// included.
///
/// ```no_run
/// use tulip_models::OpenAi;
///
/// let model = OpenAi::builder("MODEL").reasoning_effort("high").build()?;
/// # Ok::<(), tulip_core::ModelError>(())
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct OpenAi;

impl OpenAi {
    /// A model that is asked with the key in `OPENAI_API_KEY`, at `OPENAI_BASE_URL` if that is set.
    pub fn builder(model: impl Into<String>) -> ModelBuilder<Self> {
        ModelBuilder::new(Self, VENDOR, model.into())
    }
}

impl ModelBuilder<OpenAi> {
    /// The sampling temperature, which reasoning models refuse.
    pub fn temperature(self, temperature: f64) -> Self {
        self.field("temperature", temperature)
    }

    /// How hard the model thinks, in OpenAI's words, such as `low` or `high`.
    pub fn reasoning_effort(self, effort: &str) -> Self {
        self.field("reasoning", json!({"effort": effort}))
    }
}

impl Api for OpenAi {
    fn body(&self, prompt: &Prompt<'_>) -> Result<Object, ModelError> {
        request::body(prompt)
    }

    fn send<'a>(
        &'a self,
        endpoint: &'a Endpoint,
        body: &'a Object,
    ) -> BoxFuture<'a, Result<reqwest::Response, Failure>> {
        Box::pin(carrier::send(endpoint, move |client| async move {
            client.responses().create_byot(body).await
        }))
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<reply::Assembly>::default()
    }
}
