//! The error of a tool or an effect.

use std::error::Error;
use std::fmt;

/// Why a tool or an effect gave no result, and whether anything may have happened.
///
/// `?` turns any error into one whose outcome is unknown, because an error alone does not show
/// that nothing happened: a payment can go through and its reply be lost. Only
/// [`not_done`](Self::not_done) says so. For a read the two are alike.
///
/// ```
/// use tulip_core::CallError;
///
/// fn pay(amount: &str) -> Result<u32, CallError> {
///     // Nothing has been sent yet, so this failure is certain.
///     let amount: u32 = amount.parse().map_err(CallError::not_done)?;
///     Err(std::io::Error::other("connection reset"))?;
///     Ok(amount)
/// }
///
/// assert!(pay("ten").is_err_and(|error| error.is_not_done()));
/// assert!(pay("10").is_err_and(|error| !error.is_not_done()));
/// ```
#[derive(Debug)]
pub struct CallError {
    source: Box<dyn Error + Send + Sync>,
    not_done: bool,
}

impl CallError {
    /// Nothing happened, so it is safe to try again.
    pub fn not_done(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: source.into(), not_done: true }
    }

    /// Something may have happened. The call is in doubt.
    pub fn unknown(source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self { source: source.into(), not_done: false }
    }

    /// Whether it is certain that nothing happened.
    pub fn is_not_done(&self) -> bool {
        self.not_done
    }

    /// The error that this wraps, which can be downcast.
    pub fn source(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.source
    }
}

// This conversion is why `CallError` cannot itself implement `Error`.
impl<E: Into<Box<dyn Error + Send + Sync>>> From<E> for CallError {
    fn from(source: E) -> Self {
        Self::unknown(source)
    }
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.source.fmt(f)
    }
}
