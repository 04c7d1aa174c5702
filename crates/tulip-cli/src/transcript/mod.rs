//! Recorded conversations, in OpenAI's chat format or Anthropic's message format.

mod message;

use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use tulip::core::{Evidence, Source};

use crate::failure::{Failure, Result};
use crate::input::Json;

/// One conversation.
pub(crate) struct Transcript {
    /// Its own id, or else its position in the file, from 0.
    pub(crate) id: Value,
    pub(crate) steps: Vec<Step>,
}

/// One thing that happened in a conversation.
pub(crate) enum Step {
    /// The system prompt, the user's words, or a call's result: what goes into [`Evidence`].
    Seen(Source, Arc<str>),
    /// The model's own words.
    Said(String),
    /// The model asked for a tool, with arguments as it wrote them.
    Call { name: Arc<str>, arguments: Arc<str> },
}

/// The fields that tell a transcript from a message.
#[derive(Deserialize)]
#[serde(expecting = "a transcript, such as {\"id\": \"a\", \"messages\": [...]}")]
struct Outline<'a> {
    id: Option<Value>,
    #[serde(borrow)]
    messages: Option<&'a RawValue>,
    #[serde(borrow)]
    system: Option<&'a RawValue>,
    role: Option<IgnoredAny>,
}

impl Transcript {
    /// Reads JSON Lines or one JSON document, of transcripts or of bare messages.
    pub(crate) fn read_all(text: &str) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        let mut add = |id: Option<Value>, system, messages: &[Json<'_>]| {
            let id = id.unwrap_or(all.len().into());
            message::steps(system, messages).map(|steps| all.push(Self { id, steps }))
        };
        // Messages that stand one to a line are one conversation.
        let mut loose = Vec::new();
        for document in Json::documents(text) {
            let (document, mut listed) = (document?, Vec::new());
            for item in document.items()? {
                match item.object("a transcript")? {
                    Outline { id, messages: Some(messages), system, .. } => {
                        add(id, system.map(|it| item.part(it)), &item.part(messages).items()?)?;
                    }
                    Outline { role: Some(_), .. } if document.is_list() => listed.push(item),
                    Outline { role: Some(_), .. } => loose.push(item),
                    _ => return Err(item.fault("a transcript needs a list named `messages`")),
                }
            }
            if !listed.is_empty() {
                add(None, None, &listed)?;
            }
        }
        if !loose.is_empty() {
            add(None, None, &loose)?;
        }
        if all.is_empty() { Err(Failure::input("there is no transcript in it")) } else { Ok(all) }
    }

    /// Its id, for people.
    pub(crate) fn name(&self) -> String {
        self.id.as_str().map_or_else(|| self.id.to_string(), Into::into)
    }

    /// The last thing that the model said, and all that it had seen by then.
    pub(crate) fn last_answer(&self) -> Option<(&str, Evidence)> {
        let (place, answer) = self.steps.iter().enumerate().rev().find_map(|step| match step {
            (place, Step::Said(text)) => Some((place, text)),
            _ => None,
        })?;
        let mut evidence = Evidence::new();
        for step in self.steps.iter().take(place) {
            if let Step::Seen(source, content) = step {
                evidence.push(source.clone(), content.clone());
            }
        }
        Some((answer, evidence))
    }
}
