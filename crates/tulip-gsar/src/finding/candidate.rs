//! What someone proposes to report.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Tag;

/// A proposed finding. Nothing in it has been checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Candidate {
    /// One line that says what was found.
    pub title: String,
    /// The detail.
    #[serde(default)]
    pub description: String,
    /// How bad it is.
    pub severity: Severity,
    /// What it is about: a host, an account, an endpoint.
    pub asset: String,
    /// What to do about it.
    #[serde(default)]
    pub remediation: String,
    /// What to look for elsewhere.
    #[serde(default)]
    pub indicators: Vec<Indicator>,
    /// Where it sits in public taxonomies.
    #[serde(default)]
    pub tags: Vec<Tag>,
}

impl Candidate {
    /// A candidate with no description, remediation, indicators or tags.
    pub fn new(title: impl Into<String>, severity: Severity, asset: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            description: String::new(),
            severity,
            asset: asset.into(),
            remediation: String::new(),
            indicators: Vec::new(),
            tags: Vec::new(),
        }
    }

    /// Sets the description.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { description: description.into(), ..self }
    }

    /// Sets the remediation.
    #[must_use]
    pub fn remediation(self, remediation: impl Into<String>) -> Self {
        Self { remediation: remediation.into(), ..self }
    }

    /// Adds an indicator.
    #[must_use]
    pub fn indicator(mut self, indicator: Indicator) -> Self {
        self.indicators.push(indicator);
        self
    }

    /// Adds a tag.
    #[must_use]
    pub fn tag(mut self, tag: impl Into<Tag>) -> Self {
        self.tags.push(tag.into());
        self
    }
}

/// How bad a finding is. Ordered from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    /// Worth knowing; nothing to fix.
    Info,
    /// Fix when convenient.
    Low,
    /// Fix in the normal course of work.
    Medium,
    /// Fix soon.
    High,
    /// Fix now.
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Something observed that can be searched for. It is written as `{"type": "ip", "value": "…"}`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Indicator {
    /// An IP address.
    Ip(String),
    /// A domain name.
    Domain(String),
    /// A URL.
    Url(String),
    /// A SHA-256 hash.
    Sha256(String),
    /// An MD5 hash.
    Md5(String),
    /// An email address.
    Email(String),
    /// A file's path.
    FilePath(String),
    /// An account name.
    User(String),
    /// A host name.
    Host(String),
    /// An API endpoint.
    Endpoint(String),
}

impl Indicator {
    /// The address, hash or name itself.
    pub fn value(&self) -> &str {
        match self {
            Self::Ip(value)
            | Self::Domain(value)
            | Self::Url(value)
            | Self::Sha256(value)
            | Self::Md5(value)
            | Self::Email(value)
            | Self::FilePath(value)
            | Self::User(value)
            | Self::Host(value)
            | Self::Endpoint(value) => value,
        }
    }
}
