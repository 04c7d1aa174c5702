//! A server's answer to a call, whole and as text.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

/// What crosses a gate as a tool's verbatim reply.
pub(crate) type Reply = Result<CallToolResult, ErrorData>;

/// The reply for a reader of text. What is not text is named, not spelt out.
pub(crate) fn text(reply: &Reply) -> String {
    let result = match reply {
        Ok(result) => result,
        Err(error) => return error.message.to_string(),
    };
    let text = Vec::from_iter(result.content.iter().map(block)).join("\n");
    // Beside an image, structured content may hold the same bytes.
    let is_all_text = result.content.iter().all(|block| block.as_text().is_some());
    match &result.structured_content {
        Some(data) if text.is_empty() => data.to_string(),
        Some(data) if is_all_text && !repeats(data, &text) => format!("{text}\n{data}"),
        _ => text,
    }
}

fn block(block: &ContentBlock) -> Cow<'_, str> {
    let other = match block {
        ContentBlock::Text(text) => return text.text.as_str().into(),
        ContentBlock::Image(image) => format!("an image of type {}", image.mime_type),
        ContentBlock::Audio(audio) => format!("audio of type {}", audio.mime_type),
        ContentBlock::ResourceLink(link) => format!("a link to {}: {}", link.name, link.uri),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => return text.as_str().into(),
            ResourceContents::BlobResourceContents { uri, .. } => format!("binary data at {uri}"),
            _ => "a resource".into(),
        },
        _ => "content that is not text".into(),
    };
    format!("[{other}]").into()
}

/// Whether structured content is the text over again, bare or wrapped in an object of one member.
fn repeats(data: &Value, text: &str) -> bool {
    let only = data.as_object().filter(|data| data.len() == 1).and_then(|it| it.values().next());
    only.is_some_and(|only| only == text)
        || serde_json::from_str::<Value>(text)
            .is_ok_and(|read| read == *data || Some(&read) == only)
}
