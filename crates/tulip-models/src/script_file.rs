//! The model behind `mock:SCRIPT`, which reads its replies from a file.

use std::fs::File;
use std::future::ready;
use std::io::{self, Read};

use serde::Deserialize;
use serde::de::{DeserializeOwned, Error};
use serde_json::{Deserializer, Map, Value};
use tulip_core::model::{AssistantMessage, Reply, Request, ToolCall};
use tulip_core::{BoxFuture, Message, Model, ModelError};

use crate::{misconfigured, printable};

const MAX_BYTES: u64 = 16 << 20;
const FORMAT: &str =
    r#"each reply is {"text": "…"}, {"calls": [{"name": "…", "arguments": {…}}]}, or both in one"#;

/// It keeps no position. The conversation says which reply is next, so a run that is resumed in
/// another process goes on where it stopped.
pub(crate) struct ScriptFile {
    path: String,
    steps: Vec<Keyed<Step>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Step {
    #[serde(default)]
    text: String,
    #[serde(default)]
    calls: Vec<Keyed<Call>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    name: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

/// Reads only an object, where serde would also fill a struct from an array.
struct Keyed<T>(T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Keyed<T> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(Map::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

impl ScriptFile {
    pub(crate) fn load(path: &str) -> Result<Self, ModelError> {
        let text = read(path)
            .map_err(|error| misconfigured(format!("cannot read the script {path:?}: {error}")))?;
        let invalid = |cause: &str| {
            misconfigured(format!("in the script {path:?}, {}; {FORMAT}", printable(cause)))
        };
        let mut steps = Vec::new();
        for value in Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter() {
            let replies = match value.map_err(|error| invalid(&error.to_string()))? {
                Value::Array(replies) => replies,
                reply => vec![reply],
            };
            for reply in replies {
                let step = Keyed::deserialize(reply);
                let number = steps.len() + 1;
                steps.push(step.map_err(|error| invalid(&format!("reply {number}: {error}")))?);
            }
        }
        if steps.is_empty() {
            return Err(invalid("there are no replies"));
        }
        Ok(Self { path: path.to_owned(), steps })
    }

    fn reply(&self, history: &[Message]) -> Result<Reply, ModelError> {
        let done = history.iter().filter(|m| matches!(m, Message::Assistant(_))).count();
        let number = done + 1;
        let Keyed(step) = self.steps.get(done).ok_or_else(|| {
            misconfigured(format!("the script {:?} has no reply number {number}", self.path))
        })?;
        let calls = step.calls.iter().zip(1..).map(|(Keyed(call), index)| {
            let arguments = Value::Object(call.arguments.clone()).to_string();
            ToolCall::new(format!("call_{number}_{index}"), call.name.as_str(), arguments)
        });
        Ok(AssistantMessage { text: step.text.clone(), calls: calls.collect(), raw: None }.into())
    }
}

impl Model for ScriptFile {
    fn provider(&self) -> &str {
        "mock"
    }

    fn name(&self) -> &str {
        &self.path
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(ready(self.reply(request.messages)))
    }
}

fn read(path: &str) -> io::Result<String> {
    let mut file = File::open(path)?.take(MAX_BYTES + 1);
    let text = io::read_to_string(&mut file);
    if file.limit() == 0 { Err(io::Error::other("it is larger than 16 MiB")) } else { text }
}
