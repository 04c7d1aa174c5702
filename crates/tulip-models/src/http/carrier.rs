//! Sends a request with async-openai, and takes the response before that crate reads it.
//!
//! Its reader has no bound on size, loses the status of an error in any shape but OpenAI's, and
//! logs bodies that it cannot parse. Giving it a service also turns off its own retries.

use std::sync::Arc;

use async_openai::Client;
use async_openai::config::Config;
use async_openai::error::OpenAIError;
use async_openai::middleware::HttpRequestFactory;
use parking_lot::Mutex;
use reqwest::Response;
use reqwest::header::HeaderMap;
use secrecy::SecretString;
use serde::de::IgnoredAny;

use super::{Endpoint, Failure};

/// Stands in for `OpenAIConfig`, which would send OpenAI's variables to any server.
pub(crate) struct Destination {
    url: String,
    headers: HeaderMap,
    /// Empty: the key is in the headers.
    key: SecretString,
}

/// `post` makes one call on the client that it is given.
pub(crate) async fn send<F: Future<Output = Result<IgnoredAny, OpenAIError>>>(
    endpoint: &Endpoint,
    post: impl FnOnce(Client<Destination>) -> F,
) -> Result<Response, Failure> {
    let taken = Arc::new(Mutex::new(None));
    let (http, slot) = (endpoint.client.clone(), taken.clone());
    let service = tower::service_fn(move |request: HttpRequestFactory| {
        let (http, slot) = (http.clone(), slot.clone());
        async move {
            let outcome = http.execute(request.build().await?).await;
            *slot.lock() = Some(outcome);
            Ok::<_, OpenAIError>(Response::from(http::Response::new("null")))
        }
    });
    let destination = Destination {
        url: endpoint.url.to_string(),
        headers: endpoint.headers.clone(),
        key: SecretString::default(),
    };
    let posted =
        post(Client::build(endpoint.client.clone(), destination).with_http_service(service));
    let why = posted.await.err().map(|error| error.to_string()).unwrap_or_default();
    let outcome = taken.lock().take();
    Ok(outcome
        .ok_or_else(|| crate::misconfigured(format!("the request was not sent: {why}")))??)
}

impl Config for Destination {
    fn headers(&self) -> HeaderMap {
        self.headers.clone()
    }

    fn url(&self, _path: &str) -> String {
        self.url.clone()
    }

    fn query(&self) -> Vec<(&str, &str)> {
        Vec::new()
    }

    fn api_base(&self) -> &str {
        &self.url
    }

    fn api_key(&self) -> &SecretString {
        &self.key
    }
}
