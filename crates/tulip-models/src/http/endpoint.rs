//! Where requests go, and the only place that holds a key.

use std::env::{self, VarError};
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, Url};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tulip_core::ModelError;

use crate::{misconfigured, printable};

/// Anything shorter is a placeholder, and hiding it would garble messages.
const SHORTEST_SECRET: usize = 4;

/// What is fixed about a provider.
#[derive(Clone, Copy)]
pub(crate) struct Vendor {
    pub(crate) provider: &'static str,
    /// What follows the base URL.
    pub(crate) path: &'static str,
    pub(crate) default_url: Option<&'static str>,
    pub(crate) url_variable: Option<&'static str>,
    pub(crate) key_variable: Option<&'static str>,
    pub(crate) needs_key: bool,
}

/// How to reach a provider, as the builder was told.
pub(crate) struct Access {
    pub(super) vendor: Vendor,
    pub(super) base_url: Option<String>,
    pub(super) key: Option<String>,
    /// The header for the bare key. Without one, the key is a bearer token.
    pub(crate) key_header: Option<&'static str>,
    /// The header that names the API's version, which is no secret.
    pub(crate) version: Option<(&'static str, String)>,
    pub(super) headers: Vec<(String, String)>,
}

/// One URL, and a client that sends the key to it and follows no redirect.
#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(crate) client: Client,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    secrets: Vec<String>,
}

impl Access {
    pub(super) fn new(vendor: Vendor) -> Self {
        Self {
            vendor,
            base_url: None,
            key: None,
            key_header: None,
            version: None,
            headers: Vec::new(),
        }
    }

    fn url(&self) -> Result<Url, ModelError> {
        let name = self.vendor.url_variable;
        let mut url = match &self.base_url {
            Some(given) => base_url(given, "the base URL")?,
            None => {
                let text = variable(name)?.or(self.vendor.default_url.map(str::to_owned));
                let name = name.unwrap_or_default();
                let unset =
                    || misconfigured(format!("there is no base URL; give one or set {name}"));
                base_url(&text.ok_or_else(unset)?, name)?
            }
        };
        // People give the base with or without the version, or give the whole path.
        let (base, path) = (url.path().trim_end_matches('/'), self.vendor.path);
        let versioned = base.strip_suffix("/v1").filter(|_| path.starts_with("/v1/"));
        let base = base.strip_suffix(path).or(versioned).unwrap_or(base);
        url.set_path(&format!("{base}{path}"));
        Ok(url)
    }

    fn key(&self, url: &Url) -> Result<Option<String>, ModelError> {
        let Vendor { url_variable, key_variable, needs_key, .. } = self.vendor;
        let name = key_variable.unwrap_or_default();
        let elsewhere =
            |home: String| Url::parse(&home).ok().is_none_or(|h| h.origin() != url.origin());
        let (key, why) = if let Some(given) = &self.key {
            (present(given), "the key is empty".to_owned())
        } else if variable(url_variable)?.is_some_and(elsewhere) {
            let home = url_variable.unwrap_or_default();
            (None, format!("{name} belongs to the server in {home}; unset that, or give a key"))
        } else {
            (variable(key_variable)?, format!("there is no key; set {name}"))
        };
        if key.is_none() && needs_key { Err(misconfigured(why)) } else { Ok(key) }
    }
}

impl Endpoint {
    pub(super) fn new(access: Access, connect_timeout: Duration) -> Result<Self, ModelError> {
        let url = access.url()?;
        let mut secrets: Vec<_> = url.query_pairs().map(|(_, value)| value.into_owned()).collect();
        let mut headers = HeaderMap::new();
        if let Some(key) = access.key(&url)? {
            let (name, value) = match access.key_header {
                Some(name) => (HeaderName::from_static(name), key.clone()),
                None => (AUTHORIZATION, format!("Bearer {key}")),
            };
            headers.insert(name, sensitive(&value, "the key")?);
            secrets.push(key);
        }
        if let Some((name, version)) = &access.version {
            headers.insert(*name, sensitive(version, "the API version")?);
        }
        for (name, value) in access.headers {
            let what = format!("the header {name:?}");
            let name = HeaderName::try_from(name)
                .map_err(|_| misconfigured(format!("{what} has an invalid name")))?;
            headers.insert(name, sensitive(&value, &what)?);
            // The last word, so that a token is hidden with or without its scheme.
            secrets.extend(value.split_whitespace().next_back().map(str::to_owned));
        }
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let client = client(&url, connect_timeout)
            .map_err(|error| misconfigured(format!("cannot start an HTTP client: {error}")))?;
        Ok(Self { client, url, headers, secrets })
    }

    /// Makes an error fit to show. Servers quote the key that they refuse.
    pub(super) fn scrub(&self, mut error: ModelError) -> ModelError {
        for text in [&mut error.message].into_iter().chain(&mut error.request_id) {
            for secret in &self.secrets {
                *text = text.replace(secret, "[redacted]");
            }
            *text = printable(text);
        }
        error
    }
}

fn client(url: &Url, connect_timeout: Duration) -> Result<Client, Box<dyn std::error::Error>> {
    // A process-wide provider is the application's to install, and wins if it has.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is far quicker to build"
    )]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let crypto = CryptoProvider::get_default().cloned().unwrap_or_else(ring);
    let tls = ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions()?;
    // Plain HTTP needs no certificates, and must work on a machine that has none.
    let tls = match url.scheme() {
        "https" => tls.with_platform_verifier()?,
        _ => tls.with_root_certificates(RootCertStore::empty()),
    };
    let builder = Client::builder()
        .tls_backend_preconfigured(tls.with_no_client_auth())
        .user_agent(concat!("tulip/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(connect_timeout);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let local = host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    Ok(if local { builder.no_proxy() } else { builder }.build()?)
}

/// The errors do not quote the URL, which may hold a password or be a misplaced key.
fn base_url(text: &str, what: &str) -> Result<Url, ModelError> {
    let fault = match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a user or a password; give a key or a header".to_owned()
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) => "must start with http:// or https://".to_owned(),
        Err(error) => format!("is not an http:// or https:// URL ({error})"),
    };
    Err(misconfigured(format!("{what} {fault}")))
}

fn sensitive(text: &str, what: &str) -> Result<HeaderValue, ModelError> {
    let mut value =
        HeaderValue::from_str(text).ok().filter(|_| text.is_ascii()).ok_or_else(|| {
            misconfigured(format!(
                "{what} holds a line break or a character that HTTP does not allow"
            ))
        })?;
    value.set_sensitive(true);
    Ok(value)
}

fn variable(name: Option<&str>) -> Result<Option<String>, ModelError> {
    let Some(name) = name else { return Ok(None) };
    match env::var(name) {
        Ok(value) => Ok(present(&value)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(misconfigured(format!("{name} is not valid UTF-8"))),
    }
}

/// A value that was read from a file often ends in a line break.
fn present(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
