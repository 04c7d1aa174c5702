//! The Ed25519 keys that sign a trail.

use std::fmt;
use std::fs::File;
use std::io::{self, Read as _, Write as _};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ed25519_dalek::{Signature, Signer as _, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::medium::{folder_of, sync_folder};

const SECRET_PREFIX: &str = "tulip-secret-key-1:";

/// The secret key that signs a trail. `Debug` shows only its public half.
#[derive(Clone)]
pub struct SigningKey(ed25519_dalek::SigningKey);

/// The public key that checks a trail's signatures. It prints and parses as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct PublicKey([u8; 32]);

/// Why a key could not be read or saved. It never holds the key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// The text is not a secret key.
    #[error("a signing key is `{SECRET_PREFIX}` and then 64 hexadecimal digits")]
    NotSecret,
    /// The text is not a public key.
    #[error("a public key is 64 hexadecimal digits, and never the signing key")]
    NotPublic,
    /// The key's file could not be read or created.
    #[error("cannot use the key file {}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl SigningKey {
    /// A new random key.
    pub fn generate() -> Self {
        Self(tulip_core::Digest::random().as_bytes().into())
    }

    /// Reads a key from a file that [`save`](Self::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, KeyError> {
        let path = path.as_ref();
        let text = File::open(path).and_then(|file| io::read_to_string(file.take(4096)));
        text.map_err(|cause| KeyError::File { path: path.into(), cause })?.parse()
    }

    /// Reads the key in a file, first making one if there is no such file. Processes that race to
    /// do so all get the same key.
    pub fn load_or_generate(path: impl AsRef<Path>) -> Result<Self, KeyError> {
        let path = path.as_ref();
        if !path.exists()
            && let Err(error) = Self::generate().save(path)
            && !path.exists()
        {
            return Err(error);
        }
        Self::load(path)
    }

    /// Writes the key to a new file that only its owner can read. It never replaces a file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), KeyError> {
        let path = path.as_ref();
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(folder_of(path))?;
            writeln!(file, "{}", self.text())?;
            file.as_file().sync_all()?;
            file.persist_noclobber(path)?;
            sync_folder(path)
        };
        save().map_err(|cause| KeyError::File { path: path.into(), cause })
    }

    /// The half of the key to give to whoever verifies the trail.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    pub(crate) fn text(&self) -> String {
        format!("{SECRET_PREFIX}{}", const_hex::encode(self.0.as_bytes()))
    }

    pub(crate) fn sign(&self, message: &str) -> String {
        const_hex::encode(self.0.sign(message.as_bytes()).to_bytes())
    }
}

impl PublicKey {
    pub(crate) fn signed(&self, message: &str, signature: &str) -> bool {
        let (Ok(key), Ok(bytes)) =
            (VerifyingKey::from_bytes(&self.0), const_hex::decode_to_array(signature))
        else {
            return false;
        };
        const_hex::encode(bytes) == signature
            && key.verify_strict(message.as_bytes(), &Signature::from_bytes(&bytes)).is_ok()
    }
}

fn trimmed(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

impl FromStr for SigningKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        let digits = trimmed(text).strip_prefix(SECRET_PREFIX).ok_or(KeyError::NotSecret)?;
        let seed: [u8; 32] = const_hex::decode_to_array(digits).or(Err(KeyError::NotSecret))?;
        Ok(Self(seed.into()))
    }
}

impl FromStr for PublicKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        const_hex::decode_to_array(trimmed(text)).map(Self).or(Err(KeyError::NotPublic))
    }
}

impl TryFrom<String> for PublicKey {
    type Error = KeyError;

    fn try_from(text: String) -> Result<Self, KeyError> {
        text.parse()
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        const_hex::encode(key.0)
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from(*self))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for SigningKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SigningKey").field("public", &self.public()).finish_non_exhaustive()
    }
}
