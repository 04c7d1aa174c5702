//! The seam between whatever decides and whatever records.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::redact::Secrets;
use crate::{BoxFuture, Durability};

/// Receives events, in order, for the record.
pub trait AuditSink: Send + Sync + 'static {
    /// Appends an event, and resolves to its sequence number once it is as durable as asked.
    ///
    /// The event is queued by the call itself, not by polling. A caller that cannot wait, such as
    /// a `Drop` implementation, drops the future and the event is still appended.
    fn append(
        &self,
        event: AuditEvent,
        durability: Durability,
    ) -> BoxFuture<'static, Result<u64, AuditError>>;
}

impl<S: AuditSink + ?Sized> AuditSink for Arc<S> {
    fn append(
        &self,
        event: AuditEvent,
        durability: Durability,
    ) -> BoxFuture<'static, Result<u64, AuditError>> {
        (**self).append(event, durability)
    }
}

/// Something that happened: a name, and data as one line of JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AuditEvent {
    name: Cow<'static, str>,
    data: String,
}

impl AuditEvent {
    /// The most that an event's name and data may take up: 16 MiB.
    pub const MAX_BYTES: usize = 16 << 20;

    /// The longest name, in bytes.
    const MAX_NAME: usize = 256;
    /// Readers of JSON give up at 128 levels, and a record that they cannot read stops them there.
    const MAX_DEPTH: usize = 100;

    /// An event whose data has had its [secrets](crate::redact) replaced.
    pub fn new(
        name: impl Into<Cow<'static, str>>,
        data: &(impl Serialize + ?Sized),
    ) -> Result<Self, AuditError> {
        let data = serde_json::to_value(data).map_err(AuditError::new)?;
        if is_deeper(&data, Self::MAX_DEPTH) {
            return Err(AuditError::new("the event is nested more than 100 deep"));
        }
        Self::already_redacted(name, &Secrets::default().redact(&data))
    }

    /// An event whose data is recorded as it is, for callers that have done their own redaction.
    pub fn already_redacted(
        name: impl Into<Cow<'static, str>>,
        data: &(impl Serialize + ?Sized),
    ) -> Result<Self, AuditError> {
        let name = name.into();
        if name.len() > Self::MAX_NAME {
            return Err(AuditError::new("the event's name is longer than 256 bytes"));
        }
        let mut bytes = Vec::with_capacity(512);
        serde_json::to_writer(&mut bytes, data).map_err(AuditError::new)?;
        if name.len() + bytes.len() > Self::MAX_BYTES {
            return Err(AuditError::new("the event is larger than 16 MiB"));
        }
        // Only white space inside a `RawValue` can hold a line break.
        if memchr::memchr2(b'\n', b'\r', &bytes).is_some() {
            bytes.retain(|byte| !matches!(byte, b'\n' | b'\r'));
        }
        let data = String::from_utf8(bytes).map_err(AuditError::new)?;
        Ok(Self { name, data })
    }

    /// What kind of thing happened, such as `decision`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The data, as JSON with no line break in it.
    pub fn data(&self) -> &str {
        &self.data
    }
}

fn is_deeper(value: &Value, levels: usize) -> bool {
    match value {
        Value::Array(_) | Value::Object(_) if levels == 0 => true,
        Value::Array(items) => items.iter().any(|item| is_deeper(item, levels - 1)),
        Value::Object(members) => members.values().any(|member| is_deeper(member, levels - 1)),
        _ => false,
    }
}

/// An event was not recorded, or not as durably as asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the audit trail could not be written: {0}")]
pub struct AuditError(String);

impl AuditError {
    /// An error that names its cause.
    pub fn new(cause: impl std::fmt::Display) -> Self {
        Self(cause.to_string())
    }
}
