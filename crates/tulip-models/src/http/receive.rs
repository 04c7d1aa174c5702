//! Reads a response, within bounds, as one JSON body or as a stream of events.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, TryStreamExt, stream};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use sse_stream::SseByteStream;
use tulip_core::model::{ModelError, ModelErrorKind};

use super::{Failure, Limits};
use crate::misconfigured;
use crate::wire::{Draft, Progress, Reader};

/// No error needs more, and its status says enough without the body.
const MAX_ERROR_BYTES: usize = 1 << 20;
/// Of a whole body, or one event. Parsed, JSON can take thirty times its size.
const MAX_DOCUMENT_BYTES: usize = 16 << 20;

/// The part of a response that comes before its body.
#[derive(Default)]
pub(super) struct Head {
    status: Option<u16>,
    pub(super) headers: HeaderMap,
}

impl Head {
    pub(super) fn of(response: &Response) -> Self {
        Self { status: Some(response.status().as_u16()), headers: response.headers().clone() }
    }

    pub(super) fn annotate(&self, mut error: ModelError) -> ModelError {
        let id = ["x-request-id", "request-id"].iter().find_map(|name| self.headers.get(*name));
        let id = id.and_then(|id| id.to_str().ok()).map(str::to_owned);
        error.request_id = id.or(error.request_id);
        error.status = self.status;
        error
    }
}

type Listener<'a> = &'a mut (dyn FnMut(&str) + Send);

/// Where text goes as it arrives.
pub(super) struct Sink<'a> {
    listener: Option<Listener<'a>>,
    spoken: bool,
}

impl<'a> Sink<'a> {
    pub(super) fn new(listener: Option<Listener<'a>>) -> Self {
        Self { listener, spoken: false }
    }

    pub(super) fn is_listening(&self) -> bool {
        self.listener.is_some()
    }

    pub(super) fn has_spoken(&self) -> bool {
        self.spoken
    }

    fn say(&mut self, text: &str) {
        if let Some(listener) = self.listener.as_mut().filter(|_| !text.is_empty()) {
            self.spoken = true;
            listener(text);
        }
    }
}

pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = T>) -> Option<T> {
    tokio::time::timeout(limit, work).await.ok()
}

/// The response's content type decides how it is read, as some servers ignore `stream`.
pub(super) async fn reply(
    response: Response,
    mut reader: Box<dyn Reader>,
    limits: Limits,
    sink: &mut Sink<'_>,
) -> Result<Draft, Failure> {
    let status = response.status();
    if status.is_redirection() {
        let why = "the server redirects, and the key is sent nowhere else; correct the base URL";
        return Err(misconfigured(why).into());
    }
    if !status.is_success() {
        let limits = Limits { response_bytes: MAX_ERROR_BYTES, ..limits };
        let body = text(response, limits).await.ok().filter(|body| !body.trim().is_empty());
        return Err(Failure::of_status(status.as_u16(), &body.unwrap_or(status.to_string())));
    }

    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    if kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream")) {
        let mut events = pin!(SseByteStream::new(chunks(response, limits)));
        while let Some(event) = events.try_next().await.map_err(broken)? {
            let data = event.data.as_deref().unwrap_or_default().trim();
            if data.len() > MAX_DOCUMENT_BYTES {
                return Err(too_large(MAX_DOCUMENT_BYTES));
            }
            if event.event.as_deref() == Some("error") {
                return Err(Failure::inside(data).unwrap_or_else(|| Failure::of_status(500, data)));
            }
            if data.is_empty() {
                continue;
            }
            match reader.event(without_error(data)?)? {
                Progress::Text(text) => sink.say(&text),
                Progress::End => break,
            }
        }
    } else {
        let response_bytes = limits.response_bytes.min(MAX_DOCUMENT_BYTES);
        reader
            .whole(without_error(&text(response, Limits { response_bytes, ..limits }).await?)?)?;
    }

    let draft = reader.finish()?.ok_or_else(Failure::unfinished)?;
    if !sink.spoken {
        sink.say(&draft.text);
    }
    Ok(draft)
}

fn without_error(document: &str) -> Result<&str, Failure> {
    Failure::inside(document).map_or(Ok(document), Err)
}

fn chunks(response: Response, limits: Limits) -> impl Stream<Item = Result<Bytes, Failure>> {
    let Limits { idle, response_bytes, .. } = limits;
    stream::try_unfold((response, response_bytes), move |(mut response, room)| async move {
        let chunk = within(idle, response.chunk()).await;
        let Some(chunk) = chunk.ok_or_else(|| Failure::timeout("no more data", idle))?? else {
            return Ok(None);
        };
        let room = room.checked_sub(chunk.len()).ok_or_else(|| too_large(response_bytes))?;
        Ok(Some((chunk, (response, room))))
    })
}

async fn text(response: Response, limits: Limits) -> Result<String, Failure> {
    let bytes = chunks(response, limits).map_ok(Vec::from).try_concat().await?;
    String::from_utf8(bytes).map_err(|_| unusable("it is not UTF-8".into()))
}

fn broken(error: sse_stream::Error) -> Failure {
    match error {
        sse_stream::Error::Body(cause) => {
            cause.downcast().map_or_else(|other| unusable(other.to_string()), |failure| *failure)
        }
        other => unusable(other.to_string()),
    }
}

fn too_large(limit: usize) -> Failure {
    unusable(format!("it is larger than {limit} bytes"))
}

fn unusable(why: String) -> Failure {
    ModelError::new(ModelErrorKind::InvalidResponse, why).into()
}
