//! Where the store and the trail are kept.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use tulip::State;

use crate::failure::{About, Failure, Result};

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
    /// is then an error, and not a new state in which nothing waits.
    pub(crate) fn open_existing(&self) -> Result<State> {
        match self.directory()? {
            Some(directory) if self.given().is_some() && !directory.is_dir() => Err(
                Failure::input(format!("there is no state directory at {}", directory.display())),
            ),
            _ => self.open(),
        }
    }

    /// The state's directory, unless it is a URL.
    pub(crate) fn directory(&self) -> Result<Option<PathBuf>> {
        Ok(Some(self.location()?).filter(|path| !path.to_string_lossy().contains("://")))
    }

    fn given(&self) -> Option<&Path> {
        self.state.as_deref().filter(|state| !state.is_empty()).map(Path::new)
    }

    fn location(&self) -> Result<PathBuf> {
        if let Some(given) = self.given() {
            return Ok(given.into());
        }
        let home = etcetera::choose_base_strategy().about("give --state")?;
        Ok(home.state_dir().unwrap_or_else(|| home.data_dir()).join("tulip"))
    }
}
