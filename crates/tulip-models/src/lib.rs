//! Model clients for Tulip, and a scripted model for tests.
//!
//! [`model`] turns a string such as `anthropic:MODEL` into a [`Model`](tulip_core::Model). Each
//! provider is a feature, with a builder for settings that a string cannot hold. With no features
//! the crate has no HTTP client: only [`ScriptedModel`] and `mock:SCRIPT`.
//!
//! | Feature | Builder | API |
//! |---|---|---|
//! | `openai` | `OpenAi` | OpenAI Responses |
//! | `anthropic` | `Anthropic` | Anthropic Messages |
//! | `compatible` | `Compatible` | Chat Completions: vLLM, llama.cpp, Ollama, OpenRouter, Gemini |
//!
//! ```no_run
//! use tulip_core::model::{Message, Request};
//!
//! # async fn ask() -> Result<(), tulip_core::ModelError> {
//! let model = tulip_models::model("ollama:MODEL")?;
//! let messages = [Message::user("What is the capital of France?")];
//! let reply = model.complete(Request { messages: &messages, ..Request::default() }).await?;
//! println!("{}", reply.message.text);
//! # Ok(())
//! # }
//! ```

#![cfg_attr(
    all(
        feature = "_http",
        not(any(feature = "anthropic", feature = "compatible", feature = "openai"))
    ),
    allow(unused, reason = "the shared code is built alone only by a check of each feature")
)]

#[cfg(feature = "anthropic")]
mod anthropic;
#[cfg(feature = "compatible")]
mod compatible;
#[cfg(feature = "_http")]
mod http;
#[cfg(feature = "openai")]
mod openai;
mod script_file;
mod scripted;
mod select;
#[cfg(feature = "_http")]
mod wire;

#[cfg(feature = "anthropic")]
pub use anthropic::{Anthropic, Thinking};
#[cfg(feature = "compatible")]
pub use compatible::Compatible;
#[cfg(feature = "_http")]
pub use http::{HttpModel, ModelBuilder};
#[cfg(feature = "openai")]
pub use openai::OpenAi;
pub use scripted::ScriptedModel;
pub use select::{model, model_at};
use tulip_core::model::{ModelError, ModelErrorKind};

fn misconfigured(message: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::Configuration, message)
}

/// Someone else's words, made short and safe to print on a terminal.
fn printable(text: &str) -> String {
    text.trim().chars().take(2000).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
