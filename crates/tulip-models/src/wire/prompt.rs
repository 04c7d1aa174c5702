//! A request, prepared once for whichever API writes it.

use std::borrow::Cow;
use std::collections::HashMap;

use serde_json::Value;
use tulip_core::model::Request;
use tulip_core::{ModelError, ToolSpec};

use super::{Turn, history, names, schema};

pub(crate) struct Prompt<'a> {
    pub(crate) model: &'a str,
    pub(crate) max_output_tokens: Option<u32>,
    pub(crate) stream: bool,
    pub(crate) turns: Vec<Turn<'a>>,
    /// The output schema, if it can be put in the form that providers enforce.
    pub(crate) strict_schema: Option<Value>,
    pub(super) request: Request<'a>,
    pub(super) by_alias: HashMap<Cow<'a, str>, &'a ToolSpec>,
}

/// A tool as it is offered.
pub(crate) struct Offer {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) parameters: Value,
}

impl<'a> Prompt<'a> {
    pub(crate) fn new(
        request: Request<'a>,
        model: &'a str,
        origin: &str,
        max_output_tokens: Option<u32>,
        stream: bool,
    ) -> Result<Self, ModelError> {
        Ok(Self {
            model,
            max_output_tokens,
            stream,
            turns: history::turns(request.messages, origin)?,
            strict_schema: request.output_schema.and_then(schema::strict),
            request,
            by_alias: names::by_alias(request.tools)?,
        })
    }

    /// The system prompt. It asks for the output schema unless the provider will do that.
    pub(crate) fn system(&self, provider_shows_schema: bool) -> Option<String> {
        let shown = provider_shows_schema && self.strict_schema.is_some();
        let system = self.request.system.filter(|text| !text.trim().is_empty());
        let Some(schema) = self.request.output_schema.filter(|_| !shown) else {
            return system.map(str::to_owned);
        };
        let gap = if system.is_some() { "\n\n" } else { "" };
        Some(format!(
            "{}{gap}Your final answer must be JSON that fits this schema, with no code fence and \
             no other text:\n{schema}",
            system.unwrap_or_default()
        ))
    }

    /// The tools, each in the API's own form. Providers refuse an empty list.
    pub(crate) fn tools<T>(&self, write: impl Fn(Offer) -> T) -> Option<Vec<T>> {
        let offers = self.request.tools.iter().map(|tool| Offer {
            name: names::alias(&tool.name).into_owned(),
            description: tool.description.clone(),
            parameters: schema::parameters(&tool.parameters),
        });
        (!self.request.tools.is_empty()).then(|| offers.map(write).collect())
    }

    /// Whether to set `tool_choice` to none, which providers refuse when there are no tools.
    pub(crate) fn withholds_tools(&self) -> bool {
        self.request.forbid_calls && !self.request.tools.is_empty()
    }

    #[cfg(feature = "compatible")]
    pub(crate) fn may_call(&self) -> bool {
        !self.request.forbid_calls && !self.request.tools.is_empty()
    }
}
