//! Takes notifications off the transport in the order that they arrive.
//!
//! rmcp hands each to a task of its own, where a progress report could overtake another, or be
//! overtaken by the result.

use std::collections::HashMap;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage, ProgressToken, RequestId,
    ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::{mpsc, watch};
use tulip_core::tool::Progress;

/// What is known of a server without asking it.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct News {
    /// How many times its tools are known to have changed.
    pub(crate) changes: u64,
    pub(crate) is_closed: bool,
}

/// Among a request's extensions, says where its progress goes.
#[derive(Clone)]
pub(super) struct Route(pub(super) mpsc::Sender<Progress>);

pub(super) struct Tap<T> {
    transport: T,
    news: watch::Sender<News>,
    routes: HashMap<ProgressToken, (RequestId, Route)>,
}

impl<T> Tap<T> {
    pub(super) fn new(transport: T, news: watch::Sender<News>) -> Self {
        Self { transport, news, routes: HashMap::new() }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(sent) = &message
            && let Some(route) = sent.request.extensions().get::<Route>()
            && let Some(token) = sent.request.get_meta().get_progress_token()
        {
            self.routes.retain(|_, (_, route)| !route.0.is_closed());
            self.routes.insert(token, (sent.id.clone(), route.clone()));
        }
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let Some(message) = self.transport.receive().await else {
                self.news.send_modify(|news| news.is_closed = true);
                return None;
            };
            let answered = match &message {
                JsonRpcMessage::Response(response) => Some(&response.id),
                JsonRpcMessage::Error(error) => error.id.as_ref(),
                _ => None,
            };
            if answered.is_some() {
                self.routes.retain(|_, (id, _)| Some(&*id) != answered);
            }
            let JsonRpcMessage::Notification(notice) = &message else { return Some(message) };
            match &notice.notification {
                ServerNotification::ToolListChangedNotification(_) => {
                    self.news.send_modify(|news| news.changes += 1);
                }
                ServerNotification::ProgressNotification(report) => {
                    let report = &report.params;
                    let (done, total) = (report.progress, report.total);
                    if let Some((_, Route(route))) = self.routes.get(&report.progress_token) {
                        drop(route.try_send(Progress {
                            done,
                            total,
                            message: report.message.clone(),
                        }));
                    }
                }
                _ => return Some(message),
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.news.send_modify(|news| news.is_closed = true);
        self.transport.close().await
    }
}
