//! A store and a signed trail, kept together.

use std::fs::DirBuilder;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use tulip_admission::{Approvals, ControlPolicy, Gate};
use tulip_audit::{AuditTrail, KeyError, SigningKey, TrailBuilder, TrailError};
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
    /// `audit.key`. A database holds the trail too, so that all machines write one chain. Its key
    /// cannot be kept beside it, so it is signed if `TULIP_SIGNING_KEY_FILE` names a key file.
    pub fn open(location: impl AsRef<Path>) -> Result<Self, StateError> {
        let location = location.as_ref();
        match location.to_str().filter(|text| text.contains("://")).map(str::trim) {
            #[cfg(feature = "postgres")]
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                let key = std::env::var_os("TULIP_SIGNING_KEY_FILE").map(SigningKey::load);
                let store = Arc::new(tulip_store::PostgresStore::connect(url)?);
                Ok(Self { trail: trail_with(key.transpose()?).in_store(store.clone())?, store })
            }
            None if !location.as_os_str().is_empty() => Self::in_directory(location),
            _ => Err(StateError::Location),
        }
    }

    fn in_directory(directory: &Path) -> Result<Self, StateError> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(directory);
        created.map_err(|cause| StateError::Directory { path: directory.into(), cause })?;

        let (trail, key) = (directory.join("audit.jsonl"), directory.join("audit.key"));
        // A trail that was started with no key stays unsigned, and one that lost its key says so.
        let is_new = !trail.metadata().is_ok_and(|file| file.len() > 0);
        let key =
            (is_new || key.exists()).then(|| SigningKey::load_or_generate(key)).transpose()?;
        Ok(Self {
            store: Arc::new(SqliteStore::open(directory.join("state.db"))?),
            trail: trail_with(key).open(trail)?,
        })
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
