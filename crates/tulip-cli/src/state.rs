//! Where the store and the trail are kept.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tulip::State;

use crate::failure::{About, Result};

/// The value of `--state`. It is never printed, because a URL can hold a password.
#[derive(clap::Args)]
pub(crate) struct StateLocation {
    /// A state directory or a postgres:// URL [default: `tulip` in your own state directory]
    #[arg(long, global = true, env = "TULIP_STATE", hide_env_values = true)]
    #[arg(value_name = "DIR|URL", value_hint = clap::ValueHint::DirPath)]
    #[arg(help_heading = "Global options")]
    state: Option<OsString>,
}

impl StateLocation {
    /// Opens the state, creating it if it is new.
    pub(crate) fn open(&self) -> Result<State> {
        Ok(State::open(self.location()?)?)
    }

    /// Opens the state for a command that only looks at it or decides in it. A mistyped directory
    /// is then an error, and not a new state in which nothing waits. An empty one is taken as meant.
    pub(crate) fn open_existing(&self) -> Result<State> {
        let is_empty = |path: &Path| path.read_dir().is_ok_and(|mut files| files.next().is_none());
        match self.given() {
            Some(given) if !is_empty(given) => Ok(State::open_existing(given)?),
            _ => self.open(),
        }
    }

    /// The state's directory, unless it is a URL, or a mistyped one.
    pub(crate) fn directory(&self) -> Result<Option<PathBuf>> {
        let is_url = |text: &str| text.contains(":/") && text.find(':') > Some(1);
        Ok(Some(self.location()?).filter(|path| !is_url(&path.to_string_lossy())))
    }

    fn given(&self) -> Option<&Path> {
        self.state.as_deref().filter(|state| !state.is_empty()).map(Path::new)
    }

    fn location(&self) -> Result<PathBuf> {
        match self.given() {
            Some(given) => Ok(given.into()),
            None => Ok(users_own().about("give --state")?.join("tulip")),
        }
    }
}

/// Where the user's programs keep their state.
pub(crate) fn users_own() -> Result<PathBuf> {
    let home = etcetera::choose_base_strategy()?;
    Ok(home.state_dir().unwrap_or_else(|| home.data_dir()))
}
