//! Who is asking: approvers' tokens, and the browser sessions that they open.
//!
//! | Key | Holds |
//! |---|---|
//! | `inbox-token/HASH` | a [`Token`] |
//! | `inbox-session/HASH` | a [`Session`] |
//!
//! Only hashes of the secrets are stored. Each secret is 256 random bits, so a fast hash will do.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use tulip::State;
use tulip::audit::AuditTrail;
use tulip::core::store::{Stored, Versioned, Write};
use tulip::core::{Digest, Durability, Store, StoreError, Timestamp, later};

use crate::escape::escape;
use crate::failure::{Failure, Result};

const TOKENS: &str = "inbox-token/";
const SESSIONS: &str = "inbox-session/";
/// A further one ends the oldest.
const SESSIONS_PER_TOKEN: usize = 32;
pub(super) const SESSION_LIFETIME: Duration = Duration::from_hours(12);

/// What is kept of an approver's token.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Token {
    /// Names it in lists and on the trail.
    pub(crate) id: String,
    pub(crate) approver: String,
    pub(crate) issued: Timestamp,
    pub(crate) revoked: Option<Timestamp>,
}

impl Stored for Token {
    const FORMAT: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct Session {
    /// The key of the token that opened it, which is read again at every request.
    token: String,
    expires: Timestamp,
}

impl Stored for Session {
    const FORMAT: u32 = 1;
}

/// Someone who has shown a live token.
pub(super) struct Person {
    pub(super) name: String,
    /// How they were identified, for the trail.
    pub(super) via: String,
}

/// The tokens and sessions of a state.
pub(crate) struct Access {
    store: Arc<dyn Store>,
    trail: AuditTrail,
}

impl Access {
    pub(crate) fn new(state: &State) -> Self {
        Self { store: state.store(), trail: state.trail() }
    }

    /// Makes a token, and gives its secret. It is on the trail before it works.
    pub(crate) async fn issue(&self, approver: &str, via: &str) -> Result<(Token, String)> {
        let approver = approver.trim().to_lowercase();
        if approver.is_empty() || approver.len() > 256 || escape(&approver) != approver {
            return Err(Failure::input("a name is 1 to 256 bytes, all of them visible characters"));
        }
        let secret = format!("tulip_{}", Digest::random());
        let id = format!("t-{:.12}", &*Digest::random().hex());
        let token = Token { id, approver, issued: Timestamp::now(), revoked: None };
        self.record("token.issued", &token, via).await?;
        self.store.commit(vec![token.put(key(TOKENS, &secret), None)?], Durability::Synced).await?;
        Ok((token, secret))
    }

    /// Every token, revoked or not, oldest first.
    pub(crate) async fn tokens(&self) -> Result<Vec<Versioned<Token>>, StoreError> {
        let mut tokens = self.store.load_all::<Token>(TOKENS).await?;
        tokens.sort_by_key(|token| token.value.issued);
        Ok(tokens)
    }

    /// Revokes the token with this id, or all of this approver's, and gives those that were live.
    ///
    /// The store is changed first, so that a failing trail cannot keep a token alive.
    pub(crate) async fn revoke(&self, id_or_name: &str, via: &str) -> Result<Vec<Token>> {
        let wanted = id_or_name.trim().to_lowercase();
        let (mut revoked, mut writes) = (Vec::new(), Vec::new());
        for Versioned { key, version, value: mut token } in self.tokens().await? {
            if token.revoked.is_none() && (token.id == wanted || token.approver == wanted) {
                token.revoked = Some(Timestamp::now());
                writes.push(token.put(key, Some(version))?);
                revoked.push(token);
            }
        }
        self.store.commit(writes, Durability::Synced).await?;
        for token in &revoked {
            self.record("token.revoked", token, via).await?;
        }
        Ok(revoked)
    }

    /// Whose token this is, if it is live.
    pub(super) async fn bearer(&self, secret: &str) -> Result<Option<Person>, StoreError> {
        self.owner(&key(TOKENS, secret), "inbox API").await
    }

    /// Opens a session if the token is live, and gives the session's secret.
    pub(super) async fn sign_in(&self, secret: &str) -> Result<Option<String>, StoreError> {
        if self.bearer(secret).await?.is_none() {
            return Ok(None);
        }
        let (token, now) = (key(TOKENS, secret), Timestamp::now());
        let (mut sessions, mut live) = (self.store.load_all::<Session>(SESSIONS).await?, 1);
        sessions.sort_by_key(|session| Reverse(session.value.expires));
        for old in sessions {
            let is_own = old.value.token == token;
            live += usize::from(is_own);
            if old.value.expires <= now || is_own && live > SESSIONS_PER_TOKEN {
                // Losing the race to remove it is as good as winning.
                let removal = Write::delete(old.key, old.version);
                drop(self.store.commit(vec![removal], Durability::Written));
            }
        }
        let session = Session { token, expires: later(now, SESSION_LIFETIME) };
        let secret = Digest::random().to_string();
        let write = session.put(key(SESSIONS, &secret), None)?;
        self.store.commit(vec![write], Durability::Written).await?;
        Ok(Some(secret))
    }

    /// Whose session this is, if it and its token are both live.
    pub(super) async fn visitor(&self, session: &str) -> Result<Option<Person>, StoreError> {
        match self.store.load::<Session>(&key(SESSIONS, session)).await? {
            Some(Versioned { value, .. }) if value.expires > Timestamp::now() => {
                self.owner(&value.token, "inbox session").await
            }
            _ => Ok(None),
        }
    }

    pub(super) async fn sign_out(&self, session: &str) -> Result<(), StoreError> {
        let Some(found) = self.store.get(&key(SESSIONS, session)).await? else { return Ok(()) };
        self.store.commit(vec![Write::delete(found.key, found.version)], Durability::Synced).await
    }

    async fn owner(&self, key: &str, how: &str) -> Result<Option<Person>, StoreError> {
        let token = self.store.load::<Token>(key).await?.map(|token| token.value);
        let live = token.filter(|token| token.revoked.is_none());
        Ok(live.map(|it| Person { name: it.approver, via: format!("{how}, token {}", it.id) }))
    }

    async fn record(&self, event: &'static str, token: &Token, via: &str) -> Result<u64> {
        let data = json!({ "id": token.id, "approver": token.approver, "via": via });
        Ok(self.trail.record(event, &data).await?)
    }
}

fn key(table: &str, secret: &str) -> String {
    format!(
        "{table}{}",
        Digest::builder(table).text(secret.trim_start_matches('\u{feff}').trim()).finish()
    )
}
