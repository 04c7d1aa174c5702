//! What a client sends, watched for two things that rmcp lets pass.
//!
//! It lets calls run on for some seconds after the end of the input, and an approval that came in
//! then would run a call for a client that has left. And it drops a request that it cannot parse,
//! which would leave the client waiting for ever.

use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::{IntoTransport, Transport};
use rmcp::{ErrorData, RoleServer};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;
use tokio_util::io::InspectReader;

use super::session::{Phase, Session};
use crate::MAX_MESSAGE_BYTES;

pub(super) fn transport(
    read: impl AsyncRead + Send + Unpin + 'static,
    write: impl AsyncWrite + Send + Unpin + 'static,
    session: Arc<Session>,
) -> impl Transport<RoleServer> {
    let (mut line, (refuse, refusals)) = (Line::default(), mpsc::unbounded_channel());
    let read = InspectReader::new(read, move |bytes| {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            line.add(piece).map(|refusal| refuse.send(refusal));
        }
    });
    let transport = IntoTransport::<RoleServer, _, _>::into_transport((read, write));
    Watched { transport, refusals, session }
}

struct Watched<T> {
    transport: T,
    refusals: mpsc::UnboundedReceiver<(RequestId, String)>,
    session: Arc<Session>,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for Watched<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        loop {
            let (id, cause) = tokio::select! {
                biased;
                Some(refusal) = self.refusals.recv() => refusal,
                message = self.transport.receive() => {
                    if message.is_none() {
                        self.session.enter(Phase::Closing);
                    }
                    return message;
                }
            };
            let error = format!("this request cannot be read, and nothing ran: {cause}");
            let error = ErrorData::parse_error(error, None);
            tokio::spawn(self.transport.send(ServerJsonRpcMessage::error(error, Some(id))));
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}

/// The message that is arriving. Of one that is too long, only the end is kept.
#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    is_too_long: bool,
}

/// What is passed over is not held to a depth, or to whole characters and finite numbers.
#[derive(Deserialize)]
struct Request {
    id: RequestId,
    #[serde(rename = "method")]
    _method: IgnoredAny,
}

impl Line {
    /// If this ends a request that rmcp will not answer, gives its id and its fault.
    fn add(&mut self, piece: &[u8]) -> Option<(RequestId, String)> {
        const END_BYTES: usize = 256;

        self.bytes.extend_from_slice(piece);
        if self.bytes.len() > MAX_MESSAGE_BYTES {
            self.bytes.drain(..self.bytes.len() - END_BYTES);
            self.is_too_long = true;
        }
        piece.ends_with(b"\n").then(|| std::mem::take(self).fault())?
    }

    fn fault(self) -> Option<(RequestId, String)> {
        if self.is_too_long {
            // rmcp answers if the id comes before the arguments. The TypeScript SDK puts it last.
            let text = String::from_utf8_lossy(&self.bytes);
            let id = text.trim_end().strip_suffix('}')?.rsplit_once("\"id\":")?.1;
            return Some((serde_json::from_str(id).ok()?, "it is over 16 MiB".into()));
        }
        let error = serde_json::from_slice::<Value>(&self.bytes).err()?;
        Some((serde_json::from_slice::<Request>(&self.bytes).ok()?.id, error.to_string()))
    }
}
