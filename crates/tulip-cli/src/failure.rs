//! How a command ends: its exit status, and what it says when it cannot go on.

use std::error::Error;
use std::fmt::{self, Display};
use std::process::ExitCode;

use crate::output::note;

pub(crate) type Result<T, E = Failure> = std::result::Result<T, E>;

/// The answer of a command that did its work, and has printed the result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Status {
    /// Exit status 0.
    Fine,
    /// A check said no: exit status 1.
    No,
}

impl Status {
    pub(crate) fn of(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::No }
    }
}

/// Why a command stopped. Any error converts to it with `?`, as bad input.
#[derive(Debug)]
pub(crate) struct Failure {
    message: String,
    status: u8,
}

impl Failure {
    /// Bad usage or input: exit status 2.
    pub(crate) fn input(message: impl Display) -> Self {
        Self { message: message.to_string(), status: 2 }
    }

    /// The request made sense, and a check refused it: exit status 1.
    pub(crate) fn refused(message: impl Display) -> Self {
        Self { message: message.to_string(), status: 1 }
    }

    /// Prints it on standard error. Later lines are indented, so that a line break in something that
    /// it quotes cannot pass for other output.
    pub(crate) fn report(self) -> ExitCode {
        format!("error: {self}").replace('\n', "\n  ").lines().for_each(note);
        self.status.into()
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl<E: Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::input(error)
    }
}

/// Says which file, line or option an error is about.
pub(crate) trait About<T> {
    fn about(self, place: impl Display) -> Result<T>;
}

impl<T, E: Into<Failure>> About<T> for Result<T, E> {
    fn about(self, place: impl Display) -> Result<T> {
        self.map_err(Into::into).map_err(|Failure { message, status }| Failure {
            message: format!("{place}: {message}"),
            status,
        })
    }
}
