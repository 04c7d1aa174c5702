//! `tulip serve`.

use std::net::SocketAddr;

use reqwest::Url;
use serde_json::json;
use tokio::net::TcpListener;

use crate::Context;
use crate::failure::{About, Failure, Result, Status};
use crate::inbox::access::Access;
use crate::inbox::site::{Site, http_url, is_loopback};
use crate::inbox::webhook::Webhook;
use crate::output::note;

#[derive(clap::Args)]
#[command(after_help = "Each approver signs in with a token from `tulip token add NAME`.")]
pub(crate) struct Args {
    /// The address to listen on. Any but loopback needs --url
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:8737")]
    listen: SocketAddr,
    /// Where browsers reach the inbox, such as https://inbox.example.com behind a proxy
    #[arg(long)]
    url: Option<String>,
    /// POST each new hold and doubt here, signed with the key in TULIP_WEBHOOK_SECRET
    #[arg(long, value_name = "URL", env = "TULIP_WEBHOOK_URL", hide_env_values = true)]
    webhook: Option<String>,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let public = self.url.as_deref().map(public_url).transpose().about("--url")?;
        if !self.listen.ip().is_loopback() && public.is_none() {
            return Err(Failure::input(
                "to listen beyond loopback, give the address that browsers will use with --url",
            ));
        }
        let webhook = self.webhook.filter(|url| !url.is_empty()).map(|url| {
            let secret = std::env::var(Webhook::SECRET).unwrap_or_default();
            Webhook::new(http_url(&url).map_err(Failure::input)?, &secret)
        });
        let webhook = webhook.transpose().about("--webhook")?;
        let state = cx.state.open_existing()?;

        tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(async {
            let listener = TcpListener::bind(self.listen).await;
            let listener = listener.about(format_args!("cannot listen on {}", self.listen))?;
            let bound = listener.local_addr()?;
            let site = Site::new(bound, public.as_ref());
            if Access::new(&state).tokens().await?.iter().all(|it| it.value.revoked.is_some()) {
                note("Nobody can sign in yet. Make a token with `tulip token add NAME`.");
            }
            match cx.out.is_json() {
                true => cx.out.json(&json!({ "url": site.origin(), "listen": bound })),
                false => cx.out.line(format_args!("The inbox is at {}", site.origin())),
            }?;
            cx.out.flush()?;
            crate::inbox::serve(listener, site, state, webhook).await?;
            Ok(Status::Fine)
        })
    }
}

fn public_url(text: &str) -> Result<Url> {
    let url = http_url(text).map_err(Failure::input)?;
    if url.scheme() == "http" && !url.host_str().is_some_and(is_loopback) {
        return Err(Failure::input(
            "tokens would cross the network unencrypted; use https:// behind a proxy, or a tunnel",
        ));
    }
    match url.as_str().strip_suffix('/') == Some(&url.origin().ascii_serialization()) {
        true => Ok(url),
        false => Err(Failure::input("the inbox needs a host of its own, with no path or user")),
    }
}
