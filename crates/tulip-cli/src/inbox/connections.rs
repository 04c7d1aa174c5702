//! Takes connections, within limits that keep slow or silent clients from using the inbox up.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::timeout;

/// Later ones wait their turn.
const AT_ONCE: usize = 512;
const HEAD_BYTES: usize = 64 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
/// Each carries one request, so this bounds the sending of its body and the reading of its reply.
const LIFETIME: Duration = Duration::from_mins(2);

/// Never ends.
pub(super) async fn serve(mut listener: TcpListener, routes: Router) {
    let (places, mut http) = (Arc::new(Semaphore::new(AT_ONCE)), http1::Builder::new());
    http.keep_alive(false).max_buf_size(HEAD_BYTES);
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT);
    while let Ok(place) = places.clone().acquire_owned().await {
        // Unlike tokio's own, this outlasts an error such as running out of files.
        let (stream, _) = Listener::accept(&mut listener).await;
        let connection =
            http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes.clone()));
        tokio::spawn(async move { drop((timeout(LIFETIME, connection).await, place)) });
    }
}
