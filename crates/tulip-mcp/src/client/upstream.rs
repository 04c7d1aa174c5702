//! Where a server is, and the transport that reaches it.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::ffi::{OsStr, OsString};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use rustls::crypto::CryptoProvider;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::ChildStderr;
use tokio::task::JoinHandle;
use tulip_core::{Digest, ToolSpec};

/// What programs need in order to start at all, on Unix and on Windows. None holds a credential.
const INHERITED: &str = "HOME LANG LC_ALL LOGNAME PATH SHELL TERM TMPDIR TZ USER APPDATA HOMEDRIVE \
                         HOMEPATH LOCALAPPDATA PATHEXT PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP \
                         USERNAME USERPROFILE";

/// An MCP server to [connect](Self::connect) to.
///
/// Its command line, directory and variables, or its URL and headers, identify it. An approval that
/// was given for one server is no good with another.
#[derive(Clone)]
#[must_use]
pub struct Upstream {
    pub(super) address: Address,
    env: BTreeMap<OsString, OsString>,
    headers: BTreeMap<String, String>,
    directory: PathBuf,
    pub(super) deadline: Duration,
    log: Option<Log>,
}

type Log = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub(super) enum Address {
    Command(Vec<OsString>),
    Url(String),
}

pub(super) type Fault = Box<dyn Error + Send + Sync>;

impl Upstream {
    /// A program and its arguments, to be run with no shell and spoken to over stdio.
    ///
    /// Of this process's environment it gets only `PATH`, `HOME`, the locale and the like, so it
    /// cannot read your keys.
    pub fn command(words: impl IntoIterator<Item: Into<OsString>>) -> Self {
        Self::new(Address::Command(words.into_iter().map(Into::into).collect()))
    }

    /// A streamable HTTP endpoint. Redirects are not followed, and no request is sent twice.
    pub fn url(url: impl Into<String>) -> Self {
        Self::new(Address::Url(url.into()))
    }

    /// Gives a command this variable.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Runs a command in this directory, and not in the current one.
    pub fn current_dir(mut self, directory: impl Into<PathBuf>) -> Self {
        self.directory = directory.into();
        self
    }

    /// Gives each line of a command's standard error to `log`. Without this, it shares this
    /// process's.
    pub fn on_stderr(mut self, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.log = Some(Arc::new(log));
        self
    }

    /// Sends this header with each request to a URL.
    pub fn header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.insert(name.to_ascii_lowercase(), value.into());
        self
    }

    /// Sets how long each call may take. Without this, one minute.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    fn new(address: Address) -> Self {
        let (env, headers, deadline) =
            (BTreeMap::new(), BTreeMap::new(), ToolSpec::DEFAULT_DEADLINE);
        Self { address, env, headers, directory: ".".into(), deadline, log: None }
    }

    /// The program or the host. The rest of the address may hold a secret.
    pub(super) fn label(&self) -> String {
        match &self.address {
            Address::Command(words) => {
                let program = Path::new(words.first().map_or(OsStr::new(""), |word| word));
                program.file_name().unwrap_or_default().to_string_lossy().into()
            }
            Address::Url(url) => Url::parse(url)
                .map_or("at that URL".into(), |url| url.origin().ascii_serialization()),
        }
    }

    pub(super) fn identity(&self) -> Digest {
        let mut digest = Digest::builder("tulip.mcp.upstream");
        match &self.address {
            Address::Command(words) => {
                let directory = self.directory.canonicalize().unwrap_or_default().into_os_string();
                let env = self.env.iter().flat_map(|(name, value)| [name, value]);
                digest = digest.number(words.len() as u64);
                for part in words.iter().chain([&directory]).chain(env) {
                    digest = digest.bytes(part.as_encoded_bytes());
                }
            }
            Address::Url(url) => {
                digest = digest.number(0).text(url);
                for (name, value) in &self.headers {
                    digest = digest.text(name).text(value);
                }
            }
        }
        digest.finish()
    }

    /// The process, and the task that logs its standard error.
    pub(super) fn spawn(
        &self,
        words: &[OsString],
    ) -> Result<(TokioChildProcess, Option<JoinHandle<()>>), Fault> {
        let (program, arguments) = words.split_first().ok_or("the command is empty")?;
        let directory = self.directory.display();
        self.directory.metadata().map_err(|error| format!("cannot enter {directory}: {error}"))?;
        let inherited = INHERITED.split(' ').filter_map(|name| Some((name, env::var_os(name)?)));
        let mut command = tokio::process::Command::new(program);
        command.args(arguments).env_clear().envs(inherited).envs(&self.env);
        command.current_dir(&self.directory).kill_on_drop(true);
        let stderr = if self.log.is_some() { Stdio::piped() } else { Stdio::inherit() };
        let spawned = TokioChildProcess::builder(command).stderr(stderr).spawn();
        let (process, stderr) = spawned.map_err(|error| format!("cannot start it: {error}"))?;
        Ok((process, stderr.zip(self.log.clone()).map(|(from, to)| tokio::spawn(relay(from, to)))))
    }

    pub(super) fn dial(
        &self,
        url: &str,
    ) -> Result<StreamableHttpClientTransport<reqwest::Client>, Fault> {
        let url = Url::parse(url)?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err("its URL must start with http:// or https://".into());
        }
        let mut headers = HashMap::new();
        for (name, value) in &self.headers {
            let (Ok(header), Ok(mut value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            else {
                return Err(format!("the header {name:?} has a character that HTTP forbids").into());
            };
            value.set_sensitive(true);
            headers.insert(header, value);
        }
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers)
            .reinit_on_expired_session(false);
        Ok(StreamableHttpClientTransport::with_client(http_client(&url)?, config))
    }
}

impl fmt::Debug for Upstream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Upstream").field(&self.label()).finish()
    }
}

async fn relay(stderr: ChildStderr, log: Log) {
    const LONGEST_LINE: u64 = 1 << 16;
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    while let Ok(1..) = (&mut stderr).take(LONGEST_LINE).read_until(b'\n', &mut line).await {
        log(String::from_utf8_lossy(&line).trim_end());
        line.clear();
    }
}

fn http_client(url: &Url) -> Result<reqwest::Client, Fault> {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is quick to build")]
    let crypto = match CryptoProvider::get_default() {
        Some(installed) => installed.clone(),
        None => Arc::new(rustls::crypto::ring::default_provider()),
    };
    let tls = ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions()?;
    // Plain HTTP must work on a machine with no certificates.
    let tls = match url.scheme() == "https" {
        true => tls.with_platform_verifier()?.with_no_client_auth(),
        false => tls.with_root_certificates(RootCertStore::empty()).with_no_client_auth(),
    };
    let mut client = reqwest::Client::builder().tls_backend_preconfigured(tls);
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    if host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        client = client.no_proxy();
    }
    let client = client.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never());
    Ok(client.connect_timeout(Duration::from_secs(10)).build()?)
}
