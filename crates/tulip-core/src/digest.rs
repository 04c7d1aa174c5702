//! Digests that identify a value by meaning, not by spelling.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Number, Value};
use sha2::{Digest as _, Sha256};

/// A SHA-256 digest. It prints and serialises as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    /// The digest of exactly these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// An unpredictable value, for use as an id or a key.
    pub fn random() -> Self {
        Self(rand::random())
    }

    /// Starts a digest of several parts. `domain` keeps digests made for different ends apart.
    pub fn builder(domain: &str) -> DigestBuilder {
        DigestBuilder(Sha256::new()).text(domain)
    }

    /// The raw bytes.
    pub fn as_bytes(&self) -> &[u8; 32] {
        &self.0
    }

    /// Lower-case hexadecimal, without allocating.
    pub fn hex(&self) -> impl std::ops::Deref<Target = str> + use<> {
        let mut buffer = const_hex::Buffer::new();
        buffer.format(&self.0);
        Hex(buffer)
    }
}

impl From<[u8; 32]> for Digest {
    fn from(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }
}

struct Hex(const_hex::Buffer<32>);

impl std::ops::Deref for Hex {
    type Target = str;

    fn deref(&self) -> &str {
        self.0.as_str()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::str::FromStr for Digest {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const_hex::decode_to_array(text).map(Self).map_err(|_| "a digest is 64 hexadecimal digits")
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.hex())
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// Feeds parts to a [`Digest`]. Each part is tagged and sized, so no two sequences run together.
///
/// Stored approvals and claims are found by these digests: the encoding must never change.
#[derive(Debug, Clone)]
#[must_use]
pub struct DigestBuilder(Sha256);

impl DigestBuilder {
    /// Adds bytes.
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.sized(b's', bytes);
        self
    }

    /// Adds text.
    pub fn text(self, text: &str) -> Self {
        self.bytes(text.as_bytes())
    }

    /// Adds a count or an index.
    pub fn number(mut self, number: u64) -> Self {
        self.tag(b'+', number);
        self
    }

    /// Adds a JSON value. Key order is ignored, `1` and `1.0` are alike, and integers stay exact
    /// over all 64 bits.
    pub fn json(mut self, value: &Value) -> Self {
        self.value(value);
        self
    }

    /// The digest of the parts so far.
    pub fn finish(self) -> Digest {
        Digest(self.0.finalize().into())
    }

    fn tag(&mut self, tag: u8, number: u64) {
        let [a, b, c, d, e, f, g, h] = number.to_le_bytes();
        self.0.update([tag, a, b, c, d, e, f, g, h]);
    }

    fn sized(&mut self, tag: u8, bytes: &[u8]) {
        self.tag(tag, bytes.len() as u64);
        self.0.update(bytes);
    }

    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.tag(b'n', 0),
            Value::Bool(flag) => self.tag(b'b', u64::from(*flag)),
            Value::Number(number) => self.json_number(number),
            Value::String(text) => self.sized(b's', text.as_bytes()),
            Value::Array(items) => {
                self.tag(b'[', items.len() as u64);
                items.iter().for_each(|item| self.value(item));
            }
            Value::Object(members) => {
                self.tag(b'{', members.len() as u64);
                // Any crate in a build can switch serde_json's maps to insertion order.
                if members.keys().is_sorted() {
                    self.members(members);
                } else {
                    let mut sorted = Vec::from_iter(members);
                    sorted.sort_unstable_by_key(|(key, _)| *key);
                    self.members(sorted);
                }
            }
        }
    }

    fn members<'a>(&mut self, members: impl IntoIterator<Item = (&'a String, &'a Value)>) {
        for (key, value) in members {
            self.sized(b's', key.as_bytes());
            self.value(value);
        }
    }

    fn json_number(&mut self, number: &Number) {
        if let Some(whole) = number.as_u64() {
            return self.tag(b'+', whole);
        }
        if let Some(whole) = number.as_i64() {
            return self.tag(if whole < 0 { b'-' } else { b'+' }, whole.unsigned_abs());
        }
        let float = number.as_f64().unwrap_or(f64::NAN);
        if float.fract() == 0.0 && float.abs() < u64::MAX as f64 {
            self.tag(if float < 0.0 { b'-' } else { b'+' }, float.abs() as u64);
        } else {
            self.tag(b'f', float.to_bits());
        }
    }
}

/// `N` unpredictable bytes, as hexadecimal digits.
pub fn random_hex<const N: usize>() -> String {
    const_hex::encode(rand::random::<[u8; N]>())
}
