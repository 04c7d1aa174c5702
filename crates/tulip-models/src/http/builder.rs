//! The settings that every provider shares.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tulip_core::ModelError;

use super::endpoint::Access;
use super::{Endpoint, HttpModel, Limits, Vendor};
use crate::misconfigured;
use crate::wire::Api;

/// Fields that decide what is sent, what is kept, or how the reply is read.
const RESERVED: &[&str] = &[
    "background",
    "conversation",
    "input",
    "instructions",
    "max_completion_tokens",
    "max_output_tokens",
    "max_tokens",
    "messages",
    "model",
    "n",
    "previous_response_id",
    "response_format",
    "store",
    "stream",
    "system",
    "tool_choice",
    "tools",
];

/// The settings of an [`HttpModel`] at the provider `P`, whose `builder` function makes one.
///
/// A setting that is left alone is not sent, so the provider's default applies.
#[must_use]
pub struct ModelBuilder<P> {
    pub(crate) api: P,
    pub(crate) access: Access,
    erase: fn(P) -> Arc<dyn Api>,
    name: String,
    fields: Vec<(String, Value)>,
    limits: Limits,
}

impl<P> ModelBuilder<P> {
    pub(crate) fn new(api: P, vendor: Vendor, name: String) -> Self
    where
        P: Api + 'static,
    {
        let limits = Limits {
            output_tokens: None,
            retries: 2,
            connect: Duration::from_secs(10),
            idle: Duration::from_secs(300),
            total: Duration::from_secs(600),
            response_bytes: 128 << 20,
        };
        let access = Access::new(vendor);
        Self { api, access, erase: |api| Arc::new(api), name, fields: Vec::new(), limits }
    }

    /// The key, in place of the provider's environment variable.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.access.key = Some(key.into());
        self
    }

    /// Where the server is, in place of the provider's environment variable and its default.
    ///
    /// If that variable names another server, the key variable is taken to belong to that server,
    /// and is not sent here.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.access.base_url = Some(url.into());
        self
    }

    /// Sets a header on every request, such as `OpenAI-Project` or `anthropic-beta`. Its value is
    /// kept as secret as the key.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.access.headers.push((name.into(), value.into()));
        self
    }

    /// Sets a field in every request's body, such as `top_p` or `prompt_cache_key`.
    ///
    /// [`build`](Self::build) refuses a null, and the fields that the client depends on, such as
    /// `tools`, `store` and the token limit.
    pub fn field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let name = name.into();
        self.fields.retain(|(earlier, _)| *earlier != name);
        self.fields.push((name, value.into()));
        self
    }

    /// The most tokens in one reply, reasoning included. A reply that reaches it is truncated.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.limits.output_tokens = Some(tokens);
        self
    }

    /// How many more times a request is sent after a passing failure. The default is 2.
    pub fn max_retries(mut self, retries: usize) -> Self {
        self.limits.retries = retries;
        self
    }

    /// How long connecting may take. The default is 10 seconds.
    pub fn connect_timeout(mut self, timeout: Duration) -> Self {
        self.limits.connect = timeout;
        self
    }

    /// How long a stream, or a body that has begun, may be silent. The default is 5 minutes.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.limits.idle = timeout;
        self
    }

    /// How long one reply may take, retries included. The default is 10 minutes.
    pub fn total_timeout(mut self, timeout: Duration) -> Self {
        self.limits.total = timeout;
        self
    }

    /// The largest response that is read. The default is 128 MiB, as a stream spends some hundreds
    /// of bytes on each token. One event, or a body that is not a stream, is never over 16 MiB.
    pub fn max_response_bytes(mut self, bytes: usize) -> Self {
        self.limits.response_bytes = bytes;
        self
    }

    /// Reads the environment and checks the settings. It sends nothing.
    ///
    /// # Errors
    ///
    /// A [`Configuration`](tulip_core::model::ModelErrorKind::Configuration) error that names the
    /// variable or the setting at fault.
    pub fn build(self) -> Result<HttpModel, ModelError> {
        let Self { api, access, erase, name, fields, limits } = self;
        if name.trim().is_empty() {
            return Err(misconfigured("the model's id is empty"));
        }
        for (field, value) in &fields {
            if RESERVED.contains(&field.as_str()) {
                return Err(misconfigured(format!("the client sets the field {field:?} itself")));
            }
            if value.is_null() {
                return Err(misconfigured(format!("the field {field:?} is null or not a number")));
            }
        }
        let provider = access.vendor.provider;
        let endpoint = Endpoint::new(access, limits.connect)?;
        let origin = format!("{provider}:{name}@{}", endpoint.url.host_str().unwrap_or_default());
        Ok(HttpModel { provider, name, origin, api: erase(api), endpoint, fields, limits })
    }
}

impl<P> fmt::Debug for ModelBuilder<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ModelBuilder")
            .field("provider", &self.access.vendor.provider)
            .field("name", &self.name)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
