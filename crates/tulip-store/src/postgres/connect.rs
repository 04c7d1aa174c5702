//! From a URL to a pool of connections. No error here quotes the URL, which may hold a password.

use std::error::Error;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Hook, HookError, Manager, Pool};
use percent_encoding::percent_decode_str;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio_postgres::config::{Config, Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

pub(super) type Failure = Box<dyn Error + Send + Sync>;

pub(super) fn pool(url: &str) -> Result<Pool, Failure> {
    // tokio-postgres knows neither `sslrootcert` nor the modes that check a certificate.
    let (base, query) = url.trim().split_once('?').unwrap_or((url.trim(), ""));
    let (mut mode, mut roots, mut others) = (None, None, Vec::new());
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter.split_once('=') {
            Some(("sslmode", value)) => mode = Some(value),
            Some(("sslrootcert", path)) => roots = Some(percent_decode_str(path).decode_utf8()?),
            _ => others.push(parameter),
        }
    }
    let mut config: Config = format!("{base}?{}", others.join("&")).parse()?;
    let needs_tls = match mode {
        Some("disable") => false,
        Some("require" | "verify-ca" | "verify-full") => true,
        // Whoever is in the middle can make a client that merely prefers TLS do without it.
        None | Some("allow" | "prefer") => roots.is_some() || !is_local(&config),
        Some(_) => return Err("sslmode must be disable, require or verify-full".into()),
    };
    config.ssl_mode(if needs_tls { SslMode::Require } else { SslMode::Disable });
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(5));
    }

    #[allow(deprecated, reason = "the other provider needs more than a C compiler to build")]
    let crypto = Arc::new(rustls::crypto::ring::default_provider());
    let tls = ClientConfig::builder_with_provider(crypto).with_safe_default_protocol_versions()?;
    let mut trusted = RootCertStore::empty();
    let tls = match roots.filter(|path| path != "system") {
        Some(path) => {
            let unreadable = |error| format!("cannot read the sslrootcert {path}: {error}");
            for certificate in CertificateDer::pem_file_iter(&*path).map_err(unreadable)? {
                trusted.add(certificate.map_err(unreadable)?)?;
            }
            tls.with_root_certificates(trusted)
        }
        None if needs_tls => tls.with_platform_verifier()?,
        None => tls.with_root_certificates(trusted),
    };
    let manager = Manager::new(config, MakeRustlsConnect::new(tls.with_no_client_auth()));
    // A commit takes its locks and then checks versions, so it must see what came before them.
    let isolate = Hook::async_fn(|client, _| {
        let set = "SET default_transaction_isolation = 'read committed'";
        Box::pin(async move { client.batch_execute(set).await.map_err(HookError::Backend) })
    });
    Ok(Pool::builder(manager).max_size(4).post_create(isolate).build()?)
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

#[cfg(test)]
#[test]
fn only_this_machine_counts_as_local() {
    let is_local = |url: &str| is_local(&url.parse().unwrap());
    let local = ["postgres://localhost/d", "postgres://[::1]/d", "postgres://127.0.0.2/d"];
    let remote = [
        "postgres://db.example/d",
        "postgres://localhost,db.example/d",
        "postgres://localhost/d?hostaddr=192.0.2.1",
    ];
    assert_eq!((local.map(is_local), remote.map(is_local)), ([true; 3], [false; 3]));
}
