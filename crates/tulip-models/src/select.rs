//! Model strings.

use std::sync::Arc;

use tulip_core::{Model, ModelError};

use crate::misconfigured;
use crate::script_file::ScriptFile;

const FORMS: &str = "openai:MODEL, anthropic:MODEL, compatible:MODEL, ollama:MODEL or mock:SCRIPT";

/// The model that a string names. Nothing is sent until the model is asked.
///
/// | String | Feature | Key | Base URL |
/// |---|---|---|---|
/// | `openai:MODEL` | `openai` | `OPENAI_API_KEY` | `OPENAI_BASE_URL`, or OpenAI's |
/// | `anthropic:MODEL` | `anthropic` | `ANTHROPIC_API_KEY` | `ANTHROPIC_BASE_URL`, or Anthropic's |
/// | `compatible:MODEL` | `compatible` | `TULIP_API_KEY`, if set | `TULIP_BASE_URL` |
/// | `ollama:MODEL` | `compatible` | none | `http://127.0.0.1:11434/v1` |
/// | `mock:SCRIPT` | | | |
///
/// `SCRIPT` is the path of a file with one JSON object for each reply in a conversation:
///
/// ```json
/// {"calls": [{"name": "order_status", "arguments": {"order": 4821}}]}
/// {"text": "Your order has shipped."}
/// ```
///
/// # Errors
///
/// A [`Configuration`](tulip_core::model::ModelErrorKind::Configuration) error that names what is
/// missing or wrong: the provider, its feature, a variable, the URL or the script.
pub fn model(spec: &str) -> Result<Arc<dyn Model>, ModelError> {
    select(spec, None)
}

/// Like [`model`], at this base URL.
///
/// The provider's key variable is sent there, unless its URL variable names another server: then
/// the key belongs to that one.
///
/// # Errors
///
/// As for [`model`]. A `mock:` model takes no URL.
pub fn model_at(spec: &str, base_url: &str) -> Result<Arc<dyn Model>, ModelError> {
    select(spec, Some(base_url))
}

fn select(spec: &str, base_url: Option<&str>) -> Result<Arc<dyn Model>, ModelError> {
    let (provider, name) = spec
        .split_once(':')
        .map(|(provider, name)| (provider.trim().to_ascii_lowercase(), name.trim()))
        .filter(|(_, name)| !name.is_empty())
        .ok_or_else(|| misconfigured(format!("{spec:?} is not a model; write {FORMS}")))?;
    match provider.as_str() {
        "mock" if base_url.is_some() => Err(misconfigured("a mock: model takes no base URL")),
        "mock" => Ok(Arc::new(ScriptFile::load(name)?)),
        #[cfg(feature = "openai")]
        "openai" => served(crate::OpenAi::builder(name), base_url),
        #[cfg(feature = "anthropic")]
        "anthropic" => served(crate::Anthropic::builder(name), base_url),
        #[cfg(feature = "compatible")]
        "compatible" => served(crate::Compatible::builder(name), base_url),
        #[cfg(feature = "compatible")]
        "ollama" => served(crate::Compatible::ollama(name), base_url),
        other => Err(misconfigured(match other {
            "openai" | "anthropic" | "compatible" | "ollama" => {
                let feature = if other == "ollama" { "compatible" } else { other };
                format!("this build has no {other}: models; enable the `{feature}` feature")
            }
            _ => format!("{other:?} is not a provider; write {FORMS}"),
        })),
    }
}

#[cfg(feature = "_http")]
fn served<P>(
    builder: crate::ModelBuilder<P>,
    base_url: Option<&str>,
) -> Result<Arc<dyn Model>, ModelError> {
    let builder = match base_url {
        Some(url) => builder.base_url(url),
        None => builder,
    };
    Ok(Arc::new(builder.build()?))
}
