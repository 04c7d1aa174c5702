//! A store and a signed trail, kept together.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use tulip_admission::{Approvals, ControlPolicy, Gate};
use tulip_audit::{AuditTrail, KeyError, PublicKey, SigningKey, TrailBuilder, TrailError};
use tulip_core::{Store, StoreError};
use tulip_store::SqliteStore;

/// Everything that must outlive a process: a store and a signed trail. The `tulip` command opens
/// the same thing with `--state`.
///
/// Keep it out of reach of an agent's file tools, because whoever can write to it can approve.
#[derive(Clone)]
pub struct State {
    store: Arc<dyn Store>,
    trail: AuditTrail,
}

/// Why a [`State`] could not be opened.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StateError {
    /// The location is blank, or a URL of a kind that this build does not know.
    #[error("a state is a directory, or with the feature `postgres` a postgres:// URL")]
    Location,
    /// The directory could not be created.
    #[error("cannot create the state directory {}: {cause}", path.display())]
    Directory {
        /// The directory.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The directory's store is gone, and with it the knowledge of what has been done.
    #[error(
        "{} is missing, so what the trail beside it records could be done again; restore it, or \
         move audit.jsonl away to start afresh",
        .0.display()
    )]
    StoreMissing(PathBuf),
    /// A database's trail is signed with a key that this process does not have.
    #[error("the trail is signed with the key {0}; set TULIP_SIGNING_KEY_FILE to that key's file")]
    NeedsKey(PublicKey),
    /// The store could not be opened.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// The trail could not be opened.
    #[error(transparent)]
    Trail(#[from] TrailError),
    /// The signing key could not be read or made.
    #[error(transparent)]
    Key(#[from] KeyError),
}

impl State {
    /// Opens a directory, or a `postgres://` URL (feature `postgres`), creating what is missing.
    ///
    /// A directory is private to the user, and holds `state.db`, `audit.jsonl` and the signing key
    /// `audit.key`. A database holds all three too, so that all machines write one chain. To keep
    /// the key out of the database, have `TULIP_SIGNING_KEY_FILE` name a key file.
    pub fn open(location: impl AsRef<Path>) -> Result<Self, StateError> {
        let location = location.as_ref();
        // A mistyped URL must not become a new directory, in which nothing has been done yet.
        let is_url = |text: &&str| text.contains(":/") && text.find(':') > Some(1);
        match location.to_str().map(str::trim).filter(is_url) {
            #[cfg(feature = "postgres")]
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Self::in_database(url)
            }
            None if !location.as_os_str().is_empty() => Self::in_directory(location),
            _ => Err(StateError::Location),
        }
    }

    #[cfg(feature = "postgres")]
    fn in_database(url: &str) -> Result<Self, StateError> {
        let own = std::env::var_os("TULIP_SIGNING_KEY_FILE").map(SigningKey::load).transpose()?;
        let store = Arc::new(tulip_store::PostgresStore::connect(url)?);
        let key = if own.is_some() { own } else { SigningKey::kept_in(&store)? };
        match trail_with(key).in_store(store.clone()) {
            Err(TrailError::WrongKey { trail: Some(key), .. }) => Err(StateError::NeedsKey(key)),
            trail => Ok(Self { trail: trail?, store }),
        }
    }

    fn in_directory(directory: &Path) -> Result<Self, StateError> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(directory);
        created.map_err(|cause| StateError::Directory { path: directory.into(), cause })?;

        let [store, trail, key] =
            ["state.db", "audit.jsonl", "audit.key"].map(|name| directory.join(name));
        let is_new = !trail.metadata().is_ok_and(|file| file.len() > 0);
        if !is_new && key.exists() && !store.exists() {
            return Err(StateError::StoreMissing(store));
        }
        // A trail that was started with no key stays unsigned, and one that lost its key says so.
        let key =
            (is_new || key.exists()).then(|| SigningKey::load_or_generate(key)).transpose()?;
        Ok(Self { store: Arc::new(SqliteStore::open(store)?), trail: trail_with(key).open(trail)? })
    }

    /// The store, to give to an agent.
    pub fn store(&self) -> Arc<dyn Store> {
        self.store.clone()
    }

    /// The trail.
    pub fn trail(&self) -> AuditTrail {
        self.trail.clone()
    }

    /// A gate that uses this store and trail.
    pub fn gate(&self, policy: ControlPolicy) -> Gate {
        Gate::builder(policy).store(self.store()).trail(self.trail()).build()
    }

    /// The handle through which people decide holds and resolve doubts.
    pub fn approvals(&self) -> Approvals {
        Approvals::new(self.store()).trail(self.trail())
    }
}

fn trail_with(key: Option<SigningKey>) -> TrailBuilder {
    key.into_iter().fold(AuditTrail::builder(), TrailBuilder::key)
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State").field("trail", &self.trail).finish_non_exhaustive()
    }
}
