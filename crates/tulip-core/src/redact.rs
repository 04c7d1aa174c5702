//! Keeps secrets out of whatever is recorded or shown.
//!
//! A value is secret if its key, at any depth, was marked, or looks secret. Keys are compared by
//! their letters and digits alone, in any case, so `X-Api-Key`, `apiKey` and `api_key` are alike.
//! A key looks secret if it holds `password`, or ends in one of these words or its plural:
//! `passwd`, `passphrase`, `secret`, `token`, `apikey`, `accesskey`, `privatekey`, `secretkey`,
//! `authorization`, `credential`, `cookie`, `cvv`, `cvc`. A number of `tokens` is not secret.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What stands in place of a secret.
pub const REDACTED: &str = "[redacted]";

const ENDINGS: [&[u8]; 13] = [
    b"passwd",
    b"passphrase",
    b"secret",
    b"token",
    b"apikey",
    b"accesskey",
    b"privatekey",
    b"secretkey",
    b"authorization",
    b"credential",
    b"cookie",
    b"cvv",
    b"cvc",
];

/// The keys whose values are secret: those that look it, and any that were marked.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Secrets(BTreeSet<String>);

impl From<Vec<String>> for Secrets {
    fn from(keys: Vec<String>) -> Self {
        let mut secrets = Self::default();
        keys.iter().for_each(|key| secrets.mark(key));
        secrets
    }
}

impl Secrets {
    /// Treats values under this key as secret too.
    pub fn mark(&mut self, key: &str) {
        self.0.extend(String::from_utf8(letters(key).collect()));
    }

    /// `value` with each secret replaced by [`REDACTED`], and borrowed if it holds none.
    ///
    /// Other fields are left as they are, even where they repeat a secret. Otherwise a model could
    /// hide any argument from an approver by also passing it as a password.
    pub fn redact<'a>(&self, value: &'a Value) -> Cow<'a, Value> {
        if self.find([value]).is_empty() {
            return Cow::Borrowed(value);
        }
        let mut shown = value.clone();
        self.hide(&mut shown);
        Cow::Owned(shown)
    }

    /// The secrets in `values`, for scrubbing from text that may echo them.
    pub fn find<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> SecretValues {
        let mut found = Vec::new();
        values.into_iter().for_each(|value| self.collect(value, false, &mut found));
        // Longest first, so that a secret which holds another is replaced whole.
        found.sort_unstable_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        found.dedup();
        SecretValues(found)
    }

    fn is_secret(&self, key: &str, value: &Value) -> bool {
        let mut buffer = [0; 48];
        let long;
        let key = if key.len() <= buffer.len() {
            let filled = buffer.iter_mut().zip(letters(key)).map(|(to, b)| *to = b);
            let length = filled.count();
            buffer.get(..length).unwrap_or_default()
        } else {
            long = Vec::from_iter(letters(key));
            &long
        };
        let is_count = value.is_number() && key.ends_with(b"tokens");
        let singular = key.strip_suffix(b"s").filter(|_| !is_count).unwrap_or(key);
        ENDINGS.iter().any(|ending| singular.ends_with(ending))
            || key.array_windows().any(|window| window == b"password")
            || !self.0.is_empty() && str::from_utf8(key).is_ok_and(|key| self.0.contains(key))
    }

    fn collect(&self, value: &Value, secret: bool, found: &mut Vec<String>) {
        match value {
            Value::Object(members) => members.iter().for_each(|(key, value)| {
                self.collect(value, secret || self.is_secret(key, value), found);
            }),
            Value::Array(items) => items.iter().for_each(|v| self.collect(v, secret, found)),
            Value::String(text) if secret => found.push(text.clone()),
            Value::Number(number) if secret => found.push(number.to_string()),
            _ => {}
        }
    }

    fn hide(&self, value: &mut Value) {
        match value {
            Value::Object(members) => {
                for (key, value) in members {
                    if self.is_secret(key, value) && !value.is_null() && !value.is_boolean() {
                        *value = REDACTED.into();
                    } else {
                        self.hide(value);
                    }
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide(item)),
            _ => {}
        }
    }
}

/// The secret values found in some arguments.
#[derive(Clone, Default)]
pub struct SecretValues(Vec<String>);

impl SecretValues {
    /// Whether there were none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// [`REDACTED`] if the whole of `text` is a secret, and otherwise `text`.
    pub fn hide_if_secret<'a>(&self, text: &'a str) -> &'a str {
        if self.0.iter().any(|secret| secret == text) { REDACTED } else { text }
    }

    /// `text` with every occurrence of a secret replaced by [`REDACTED`], whether it stands plainly
    /// or escaped as JSON or `Debug` would quote it.
    ///
    /// If there are too many secrets to look for in so long a text, all of it is replaced.
    pub fn scrub<'a>(&self, text: &'a str) -> Cow<'a, str> {
        const MAX_SEARCHED: usize = 256 << 20;

        if self.0.len().saturating_mul(text.len()) > MAX_SEARCHED {
            return REDACTED.into();
        }
        let mut text = Cow::Borrowed(text);
        for secret in self.0.iter().filter(|secret| !secret.is_empty()) {
            let quoted = [format!("{secret:?}"), Value::from(&**secret).to_string()];
            let escaped = quoted.iter().filter_map(|quoted| quoted.get(1..quoted.len() - 1));
            for spelling in escaped.filter(|it| it != secret).chain([&**secret]) {
                if text.contains(spelling) {
                    text = text.replace(spelling, "\0").into();
                }
            }
        }
        match text {
            Cow::Owned(marked) => marked.replace('\0', REDACTED).into(),
            untouched => untouched,
        }
    }

    /// The first 4,000 bytes of `text`, once it is [scrubbed](Self::scrub).
    pub fn excerpt(&self, text: &str) -> String {
        let text = self.scrub(text);
        text.get(..text.floor_char_boundary(4000)).unwrap_or_default().into()
    }
}

impl std::fmt::Debug for SecretValues {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(REDACTED)
    }
}

/// Puts back into `edited` each value of `original` that stands there as [`REDACTED`], so that a
/// person can edit arguments without seeing their secrets.
pub fn restore(edited: &mut Value, original: &Value) {
    match edited {
        Value::String(text) if text == REDACTED => *edited = original.clone(),
        Value::Object(members) => {
            for (key, value) in members {
                if let Some(original) = original.get(key) {
                    restore(value, original);
                }
            }
        }
        Value::Array(items) => {
            let originals = original.as_array().into_iter().flatten();
            items.iter_mut().zip(originals).for_each(|(v, o)| restore(v, o));
        }
        _ => {}
    }
}

fn letters(key: &str) -> impl Iterator<Item = u8> {
    key.bytes()
        .filter(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
        .map(|byte| byte.to_ascii_lowercase())
}
