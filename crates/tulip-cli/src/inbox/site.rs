//! The addresses that the inbox answers to, and the checks and headers of every request.

use std::net::{IpAddr, SocketAddr};

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use reqwest::Url;

use super::Shared;

/// Where browsers find the inbox.
pub(crate) struct Site {
    /// As a browser sends it in `Origin`: no path, and no default port.
    origin: String,
}

impl Site {
    pub(crate) fn new(bound: SocketAddr, public: Option<&Url>) -> Self {
        let origin = public.map(|url| url.origin().ascii_serialization());
        Self { origin: origin.unwrap_or_else(|| format!("http://{bound}")) }
    }

    pub(crate) fn origin(&self) -> &str {
        &self.origin
    }

    pub(crate) fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }

    /// Another site can point a name of its own at this address, so only known names are answered.
    /// Any port will do on loopback, as a tunnel may have changed it.
    fn check(&self, headers: &HeaderMap) -> Result<(), (StatusCode, &'static str)> {
        const HOST: &str = "This inbox does not answer to that host name. Give it with --url.\n";
        const ORIGIN: &str = "This inbox takes no requests from other sites.\n";

        let host = headers.get(header::HOST).and_then(|host| host.to_str().ok());
        let host = host.unwrap_or_default().to_ascii_lowercase();
        let is_local = host.parse::<Authority>().is_ok_and(|host| is_loopback(host.host()));
        let own = self.origin.split_once("://").map(|(_, authority)| authority);
        if !is_local && own != Some(&host) {
            return Err((StatusCode::MISDIRECTED_REQUEST, HOST));
        }
        let is_own = |origin: &HeaderValue| {
            *origin == self.origin || is_local && *origin == format!("http://{host}")
        };
        let is_same_origin = headers.get_all(header::ORIGIN).iter().all(is_own);
        is_same_origin.then_some(()).ok_or((StatusCode::FORBIDDEN, ORIGIN))
    }
}

/// Whether the host of a URL is this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// Reads an address to reach over HTTP. The errors do not quote it, as it may hold a secret.
pub(crate) fn http_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("it must be a whole URL, starting with http:// or https://")
}

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // With `no-referrer`, browsers would send the inbox's own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-frame-options", "DENY"),
];

pub(super) async fn guard(State(inbox): State<Shared>, request: Request, next: Next) -> Response {
    let mut response = match inbox.site.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => refusal.into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
