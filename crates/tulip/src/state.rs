//! A store and a signed trail, kept together.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use pollster::block_on;
use tulip_admission::{Approvals, ControlPolicy, Gate};
use tulip_audit::{AuditTrail, KeyError, PublicKey, SigningKey, TrailBuilder, TrailError};
use tulip_core::store::{Durability, Store, StoreError, Write};
use tulip_store::SqliteStore;

const FILES: [&str; 3] = ["state.db", "audit.jsonl", "audit.key"];
/// The key of an empty record that says that a directory's trail has begun.
const HAD_TRAIL: &str = "trail-begun";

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
    /// The directory's trail has been removed or emptied.
    #[error(
        "{} is missing or empty; restore it, or move audit.key away too to start a new trail under \
         a new key",
        .0.display()
    )]
    TrailMissing(PathBuf),
    /// [`State::open_existing`] found no state in this directory.
    #[error("there is no state in {}", .0.display())]
    NotFound(PathBuf),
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
        match url_in(location) {
            #[cfg(feature = "postgres")]
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Self::in_database(url)
            }
            None if !location.as_os_str().is_empty() => Self::in_directory(location),
            _ => Err(StateError::Location),
        }
    }

    /// [`open`](Self::open), for approvers and auditors: a mistyped directory is an error, and not a
    /// new state in which nothing waits and all verifies.
    pub fn open_existing(location: impl AsRef<Path>) -> Result<Self, StateError> {
        let location = location.as_ref();
        if url_in(location).is_none() && !FILES.iter().any(|name| location.join(name).exists()) {
            return Err(StateError::NotFound(location.into()));
        }
        Self::open(location)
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

        let [database, trail, key] = FILES.map(|name| directory.join(name));
        let has_trail = || trail.metadata().is_ok_and(|file| file.len() > 0);
        if has_trail() && key.exists() && !database.exists() {
            return Err(StateError::StoreMissing(database));
        }
        let store = Arc::new(SqliteStore::open(database)?);
        // In this order, because another process may be starting the trail right now.
        let (had_trail, has_trail) = (block_on(store.get(HAD_TRAIL))?.is_some(), has_trail());
        if had_trail && key.exists() && !has_trail {
            return Err(StateError::TrailMissing(trail));
        }
        // A trail that was started with no key stays unsigned, and one that lost its key says so.
        let key = (!has_trail || key.exists()).then(|| SigningKey::load_or_generate(key));
        let trail = trail_with(key.transpose()?).open(trail)?;
        if !had_trail {
            // If this fails, another process has made the note, or the next one to open will.
            let note = vec![Write::put(HAD_TRAIL, None, Vec::new())];
            drop(block_on(store.commit(note, Durability::Written)));
        }
        Ok(Self { store, trail })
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

/// Even a mistyped URL, which must not become a new directory. One letter and a colon is a drive.
fn url_in(location: &Path) -> Option<&str> {
    location.to_str().map(str::trim).filter(|text| text.find(":/").is_some_and(|at| at > 1))
}

fn trail_with(key: Option<SigningKey>) -> TrailBuilder {
    key.into_iter().fold(AuditTrail::builder(), TrailBuilder::key)
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("State").field("trail", &self.trail).finish_non_exhaustive()
    }
}
