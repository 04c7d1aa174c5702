//! Why a model could not be loaded or run.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// Why a model could not be loaded or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum NliError {
    /// The text does not name a model on the hub.
    #[error("{0:?} does not name a model; write OWNER/NAME or OWNER/NAME@REVISION")]
    Name(String),
    /// A file is not in the cache and could not be fetched.
    #[error(
        "could not download {file} of {model}: {reason}; check the name and the connection, or \
         load a folder that holds config.json, tokenizer.json and model.safetensors"
    )]
    Download {
        /// The model's name.
        model: String,
        /// The file's name.
        file: &'static str,
        /// What went wrong.
        reason: String,
    },
    /// A file is missing, damaged, or of a kind of model that this crate does not run.
    #[error("cannot use {}: {reason}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// A pair is longer than [`MAX_TOKENS`](crate::MAX_TOKENS). Nothing is cut to fit.
    #[error("a premise and hypothesis come to {0} tokens, over the limit of {max}", max = crate::MAX_TOKENS)]
    TooLong(usize),
    /// The arithmetic or the threads that run it failed.
    #[error("the model failed: {0}")]
    Failed(String),
}

impl NliError {
    pub(crate) fn file(path: &Path, reason: impl Display) -> Self {
        Self::File { path: path.to_owned(), reason: reason.to_string() }
    }

    pub(crate) fn failed(reason: impl Display) -> Self {
        Self::Failed(reason.to_string())
    }
}
