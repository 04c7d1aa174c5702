//! Turns the messages of either format into steps.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use tulip::core::Source;

use super::Step;
use crate::failure::Result;
use crate::input::Json;

#[derive(Deserialize)]
#[serde(expecting = "a message with a `role`")]
struct Message<'a> {
    role: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_calls: Option<Vec<ToolCall<'a>>>,
    #[serde(borrow)]
    function_call: Option<Function<'a>>,
    tool_call_id: Option<String>,
    is_error: Option<bool>,
}

#[derive(Deserialize)]
struct ToolCall<'a> {
    id: Option<String>,
    #[serde(borrow)]
    function: Function<'a>,
}

#[derive(Deserialize)]
struct Function<'a> {
    name: Arc<str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// A part of a message's content.
#[derive(Deserialize)]
#[serde(expecting = "a content block with a `type`")]
struct Block<'a> {
    r#type: String,
    text: Option<String>,
    id: Option<String>,
    name: Option<Arc<str>>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    is_error: Option<bool>,
}

pub(super) fn steps(system: Option<Json<'_>>, messages: &[Json<'_>]) -> Result<Vec<Step>> {
    let mut reader = Reader::default();
    if let Some(system) = system {
        reader.steps.push(Step::Seen(Source::System, text_of(system).into()));
    }
    messages.iter().try_for_each(|message| reader.message(*message))?;
    Ok(reader.steps)
}

/// A tool's name, and the arguments that it was called with.
type Call = (Arc<str>, Arc<str>);

#[derive(Default)]
struct Reader {
    steps: Vec<Step>,
    /// The calls that have no result yet, with the turn that made them. Providers repeat ids, so a
    /// result answers the earliest such call of the latest turn that used its id.
    open: HashMap<Option<String>, (usize, VecDeque<Call>)>,
    turn: usize,
}

impl Reader {
    fn message(&mut self, json: Json<'_>) -> Result<()> {
        let message: Message<'_> = json.object("a message")?;
        let content = message.content.map(|content| json.part(content));
        let source = match message.role.trim().to_lowercase().as_str() {
            "system" | "developer" => Some(Source::System),
            "user" => Some(Source::User),
            "assistant" => None,
            "tool" | "function" => {
                return self.result(json, message.tool_call_id, content, message.is_error);
            }
            other => {
                let known = "system, developer, user, assistant or tool";
                return Err(json.fault(format!("the role `{other}` is not {known}")));
            }
        };
        self.turn += 1;
        let (start, mut texts) = (self.steps.len(), Vec::new());
        for part in content.map(Json::items).transpose()?.unwrap_or_default() {
            match part.as_string() {
                Some(text) => texts.push(text),
                None => texts.extend(self.block(part)?),
            }
        }
        match (source, texts.join("\n")) {
            (_, text) if text.trim().is_empty() => {}
            (Some(source), text) => self.steps.push(Step::Seen(source, text.into())),
            (None, text) => self.steps.insert(start, Step::Said(text)),
        }
        let calls = message.tool_calls.into_iter().flatten().map(|call| (call.id, call.function));
        for (id, Function { name, arguments }) in
            calls.chain(message.function_call.map(|it| (None, it)))
        {
            self.call(id, name, arguments.map(|it| json.part(it)));
        }
        Ok(())
    }

    /// Reads a block, and gives its text if it is text. Images and thinking are passed over.
    fn block(&mut self, json: Json<'_>) -> Result<Option<String>> {
        let block: Block<'_> = json.object("a content block")?;
        match block.r#type.trim().to_lowercase().as_str() {
            "text" | "input_text" | "output_text" => return Ok(block.text),
            "tool_use" | "mcp_tool_use" => {
                let name = block.name.ok_or_else(|| json.fault("a `tool_use` needs a `name`"))?;
                self.call(block.id, name, block.input.map(|it| json.part(it)));
            }
            "tool_result" | "mcp_tool_result" => {
                let content = block.content.map(|it| json.part(it));
                self.result(json, block.tool_use_id, content, block.is_error)?;
            }
            // To pass over a call in some other format would be to say that there was none.
            other if ["tool", "function"].iter().any(|start| other.starts_with(start)) => {
                let known = "`tool_use` or `tool_result`";
                return Err(json.fault(format!("the block type `{other}` is not {known}")));
            }
            _ => {}
        }
        Ok(None)
    }

    fn call(&mut self, id: Option<String>, name: Arc<str>, arguments: Option<Json<'_>>) {
        let arguments: Arc<str> = match arguments {
            Some(json) => json.as_string().map_or(json.as_written().into(), Into::into),
            None => "null".into(),
        };
        let (turn, calls) = self.open.entry(id).or_default();
        if std::mem::replace(turn, self.turn) != self.turn {
            calls.clear();
        }
        calls.push_back((name.clone(), arguments.clone()));
        self.steps.push(Step::Call { name, arguments });
    }

    fn result(
        &mut self,
        json: Json<'_>,
        id: Option<String>,
        content: Option<Json<'_>>,
        is_error: Option<bool>,
    ) -> Result<()> {
        let call = self.open.get_mut(&id).and_then(|(_, calls)| calls.pop_front());
        let (name, arguments) = call.ok_or_else(|| {
            json.fault(format!("the tool result `{}` answers no call", id.unwrap_or_default()))
        })?;
        let text = content.map(text_of).unwrap_or_default();
        // OpenAI's format has no flag for a failure, so frameworks say it in the text.
        let says_error = || text.get(..6).is_some_and(|it| it.eq_ignore_ascii_case("error:"));
        let source = match is_error.unwrap_or_else(says_error) {
            true => Source::ToolError { name, arguments },
            false => Source::Tool { name, arguments },
        };
        self.steps.push(Step::Seen(source, text.into()));
        Ok(())
    }
}

/// A string, or the text of a list of blocks. A result that was logged as data stays JSON.
fn text_of(content: Json<'_>) -> String {
    let blocks = || {
        let blocks = serde_json::from_str::<Vec<Block<'_>>>(content.as_written()).ok()?;
        let is_block = |it: &Block<'_>| matches!(&*it.r#type, "text" | "image" | "image_url");
        let are_blocks = !blocks.is_empty() && blocks.iter().all(is_block);
        are_blocks.then(|| Vec::from_iter(blocks.into_iter().filter_map(|it| it.text)).join("\n"))
    };
    content.as_string().or_else(blocks).unwrap_or_else(|| content.as_written().into())
}
