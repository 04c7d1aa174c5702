//! Tells another service of each hold and doubt, at least once, signed as Standard Webhooks are.
//!
//! What has been delivered is marked in the store for as long as it waits. So a restart repeats
//! nothing, and what opened while the inbox or the receiver was down is still sent.

use std::collections::{HashMap, HashSet};
use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use reqwest::{Client, Url, header};
use ring::hmac;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tulip::admission::{Doubt, Hold};
use tulip::core::store::{Stored, Write};
use tulip::core::{Digest, Durability, Store, Timestamp};

use super::Shared;
use super::site::is_loopback;
use crate::commands::approvals::Waiting;
use crate::escape::escape;
use crate::failure::{Failure, Result};
use crate::output::note;

const PAUSE: Duration = Duration::from_secs(1);
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_WAIT: Duration = Duration::from_mins(5);
/// How many are sent before the lists are read again.
const ROUND: usize = 200;

type Fallible<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

pub(crate) struct Webhook {
    client: Client,
    /// Never printed, since the address of a hook is often its password.
    url: Url,
    key: hmac::Key,
    /// What the keys of this address's marks start with.
    marks: String,
    /// How often each undelivered item has failed, and when to try it again.
    retries: HashMap<String, (u32, Instant)>,
}

#[derive(Serialize, Deserialize)]
struct Delivered {
    at: Timestamp,
}

impl Stored for Delivered {
    const FORMAT: u32 = 1;
}

enum News<'a> {
    Hold(&'a Hold),
    Doubt(&'a Doubt),
}

impl News<'_> {
    fn body(&self, origin: &str, now: Timestamp) -> Value {
        let (kind, url, data) = match *self {
            Self::Hold(hold) => (
                if hold.edit.is_some() { "hold.edited" } else { "hold.opened" },
                format!("{origin}/holds/{}", hold.id),
                Waiting::hold(hold.clone()),
            ),
            Self::Doubt(doubt) => (
                "doubt.opened",
                format!("{origin}/doubts/{}", doubt.id),
                Waiting::doubt(doubt.clone()),
            ),
        };
        json!({ "type": kind, "timestamp": now, "url": url, "data": data })
    }
}

impl Webhook {
    pub(crate) const SECRET: &str = "TULIP_WEBHOOK_SECRET";

    pub(crate) fn new(url: Url, secret: &str) -> Result<Self> {
        let secret = secret.trim();
        let key = BASE64_STANDARD.decode(secret.strip_prefix("whsec_").unwrap_or(secret));
        let key = key.ok().filter(|key| key.len() >= 24).ok_or_else(|| {
            Failure::input(format_args!(
                "a webhook needs {}: at least 24 random bytes in base64, as \
                 `openssl rand -base64 32` prints",
                Self::SECRET
            ))
        })?;

        #[allow(deprecated, reason = "the model clients build ring already")]
        drop(rustls::crypto::ring::default_provider().install_default());
        let mut client = Client::builder()
            .user_agent(concat!("tulip/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .timeout(TIMEOUT);
        if url.scheme() == "http" {
            client = client.tls_certs_only([]);
        }
        if url.host_str().is_some_and(is_loopback) {
            client = client.no_proxy();
        }
        Ok(Self {
            client: client.build()?,
            key: hmac::Key::new(hmac::HMAC_SHA256, &key),
            marks: format!("inbox-sent/{:.16}/", &*Digest::of(url.as_str().as_bytes()).hex()),
            retries: HashMap::new(),
            url,
        })
    }

    pub(super) async fn run(mut self, inbox: Shared, store: Arc<dyn Store>) {
        let (mut sent, mut told) = (None, String::new());
        loop {
            match self.round(&inbox, &*store, &mut sent).await {
                Ok(0) => {}
                Ok(_) => {
                    told.clear();
                    continue;
                }
                Err(error) => {
                    let error: &dyn Error = &*error;
                    let causes = std::iter::successors(Some(error), |&error| error.source());
                    let cause = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
                    if cause != told {
                        note(format_args!("the webhook failed, and will be tried again: {cause}"));
                        told = cause;
                    }
                }
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    /// Sends what is due, up to the first failure, and says how many that was.
    async fn round(
        &mut self,
        inbox: &Shared,
        store: &dyn Store,
        sent: &mut Option<HashSet<String>>,
    ) -> Fallible<usize> {
        let sent = match sent {
            Some(sent) => sent,
            None => {
                let marks = store.load_all::<Delivered>(&self.marks).await?;
                let ids = marks.iter().filter_map(|mark| mark.key.strip_prefix(&self.marks));
                sent.insert(ids.map(Into::into).collect())
            }
        };
        let lists = inbox.queue.lists().await?;
        let holds = lists.holds.iter().map(|hold| hold.id.as_str());
        let waiting: HashSet<_> = holds.chain(lists.doubts.iter().map(|it| &*it.id)).collect();
        self.retries.retain(|id, _| waiting.contains(id.as_str()));
        for id in Vec::from_iter(sent.extract_if(|id| !waiting.contains(id.as_str()))) {
            if let Some(mark) = store.get(&format!("{}{id}", self.marks)).await? {
                drop(
                    store.commit(vec![Write::delete(mark.key, mark.version)], Durability::Written),
                );
            }
        }

        let holds = lists.holds.iter().map(|hold| (&hold.id, News::Hold(hold)));
        let doubts = lists.doubts.iter().map(|doubt| (&doubt.id, News::Doubt(doubt)));
        let mut due = Vec::from_iter(holds.chain(doubts).filter(|(id, _)| {
            !sent.contains(*id) && self.retries.get(*id).is_none_or(|(_, at)| *at <= Instant::now())
        }));
        // One that the receiver will never take must not keep the others waiting.
        due.sort_by_key(|(id, _)| self.retries.get(*id).map(|(failures, _)| *failures));
        due.truncate(ROUND);

        for (id, news) in &due {
            let now = Timestamp::now();
            let body = news.body(inbox.site.origin(), now);
            if let Err(error) = self.post(id, now, &escape(&body.to_string())).await {
                let failures = self.retries.get(*id).map_or(0, |(failures, _)| *failures);
                let wait = PAUSE.saturating_mul(2_u32.saturating_pow(failures)).min(LONGEST_WAIT);
                self.retries.insert((*id).clone(), (failures + 1, Instant::now() + wait));
                return Err(error);
            }
            sent.insert((*id).clone());
            // If the mark is lost, the only cost is a repeat after a restart.
            let mark = Delivered { at: now }.put(format!("{}{id}", self.marks), None)?;
            drop(store.commit(vec![mark], Durability::Written));
        }
        Ok(due.len())
    }

    async fn post(&self, id: &str, now: Timestamp, body: &str) -> Fallible<()> {
        // A dot divides the signed parts, so the id must hold none.
        let (id, time) = (id.replace('.', "_"), now.as_second());
        let signature = hmac::sign(&self.key, format!("{id}.{time}.{body}").as_bytes());
        let request = (self.client.post(self.url.clone()))
            .header(header::CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", time)
            .header("webhook-signature", format!("v1,{}", BASE64_STANDARD.encode(signature)))
            .body(body.to_owned());
        match request.send().await.map_err(reqwest::Error::without_url)?.status() {
            status if status.is_success() => Ok(()),
            status => Err(format!("the receiver answered {status}").into()),
        }
    }
}
