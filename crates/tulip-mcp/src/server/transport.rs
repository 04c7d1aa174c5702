//! The transport to a client.

use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::{IntoTransport, Transport};
use rmcp::{ErrorData, RoleServer};
use tokio::sync::mpsc;

use super::requests::{Refusal, screened};
use super::session::{Phase, Reader, Session, Writer};

pub(super) fn over(
    read: Reader,
    write: Writer,
    session: Arc<Session>,
) -> impl Transport<RoleServer> {
    let (refuse, refusals) = mpsc::unbounded_channel();
    let streams = (screened(read, refuse), write);
    let transport = IntoTransport::<RoleServer, _, _>::into_transport(streams);
    Watched { transport, refusals, session }
}

/// Answers what was held back, and notices the end of the input at once. rmcp lets calls run on for
/// some seconds after it, and an approval that came in then would run a call for a client that has
/// left.
struct Watched<T> {
    transport: T,
    refusals: mpsc::UnboundedReceiver<Refusal>,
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
            tokio::spawn(self.transport.send(ServerJsonRpcMessage::error(error, id)));
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
