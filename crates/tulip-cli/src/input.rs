//! Files named on the command line, where `-` is standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fmt, iter};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::failure::{About, Failure, Result};
use crate::progress;

/// The most text that is read from a file, unless its kind has a limit of its own.
const MAX_BYTES: u64 = 1 << 30;

/// A file argument. Use it as the type of a clap field.
#[derive(Debug, Clone)]
pub(crate) struct Input(PathBuf);

impl Input {
    /// The file, unless it is standard input.
    pub(crate) fn path(&self) -> Option<&Path> {
        (self.0 != Path::new("-")).then_some(&self.0)
    }

    /// A reader that shows its progress.
    pub(crate) fn open(&self) -> Result<Box<dyn BufRead + Send>> {
        /// A second file would be read as empty, and an empty policy passes its check.
        static IS_STDIN_TAKEN: AtomicBool = AtomicBool::new(false);

        let reader: Box<dyn Read + Send> = match self.path() {
            Some(path) => Box::new(File::open(path).about(self)?),
            None if IS_STDIN_TAKEN.swap(true, Ordering::Relaxed) => {
                return Err(Failure::input("only one file can be standard input"));
            }
            None => Box::new(io::stdin()),
        };
        let reader = progress::reading(self.size()).wrap_read(reader);
        Ok(Box::new(BufReader::with_capacity(1 << 16, reader)))
    }

    /// The whole text, without a byte order mark.
    pub(crate) fn text(&self) -> Result<String> {
        self.text_from(self.open()?)
    }

    /// The same, from a reader that [`open`](Self::open) gave.
    pub(crate) fn text_from(&self, reader: impl Read) -> Result<String> {
        match self.size() {
            Some(size) if size > MAX_BYTES => Err(too_large(MAX_BYTES)),
            _ => read_text(reader, MAX_BYTES),
        }
        .about(self)
    }

    /// The text of a kind of file that is never large.
    pub(crate) fn short_text(&self, max_bytes: u64) -> Result<String> {
        read_text(self.open()?, max_bytes).about(self)
    }

    fn size(&self) -> Option<u64> {
        self.path()?.metadata().ok().filter(|it| it.is_file()).map(|it| it.len())
    }
}

impl From<&std::ffi::OsStr> for Input {
    fn from(path: &std::ffi::OsStr) -> Self {
        Self(path.into())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.path() {
            Some(path) => path.display().fmt(f),
            None => f.write_str("standard input"),
        }
    }
}

/// Reads UTF-8, and drops a byte order mark.
pub(crate) fn read_text(reader: impl Read, max_bytes: u64) -> Result<String> {
    let mut bytes = Vec::new();
    if reader.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(too_large(max_bytes));
    }
    let mut text = String::from_utf8(bytes)
        .map_err(|_| Failure::input("it is not UTF-8 text; save it with the encoding UTF-8"))?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

fn too_large(max_bytes: u64) -> Failure {
    let (shift, unit) = match max_bytes.ilog2() {
        30.. => (30, "GiB"),
        20.. => (20, "MiB"),
        _ => (10, "KiB"),
    };
    Failure::input(format!("it is larger than {} {unit}", max_bytes >> shift))
}

/// One JSON value in a text, not yet given a type.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    value: &'a str,
    text: &'a str,
}

impl<'a> Json<'a> {
    /// The values of a JSON document or of JSON Lines.
    pub(crate) fn documents(text: &'a str) -> impl Iterator<Item = Result<Self>> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        iter::from_fn(move || {
            let value = values.next()?.about("it is not JSON or JSON Lines");
            Some(value.map(|value| Self { value: value.get(), text }))
        })
    }

    /// The same, with each list replaced by its items.
    pub(crate) fn rows(text: &'a str) -> Result<Vec<Self>> {
        let mut rows = Vec::new();
        for document in Self::documents(text) {
            rows.extend(document?.items()?);
        }
        Ok(rows)
    }

    /// The items of a list. Anything else is its own one item.
    pub(crate) fn items(self) -> Result<Vec<Self>> {
        if !self.is_list() {
            return Ok(vec![self]);
        }
        Ok(self.parse::<Vec<&RawValue>>()?.into_iter().map(|item| self.part(item)).collect())
    }

    pub(crate) fn is_list(self) -> bool {
        self.value.starts_with('[')
    }

    pub(crate) fn as_string(self) -> Option<String> {
        serde_json::from_str(self.value).ok()
    }

    pub(crate) fn as_written(self) -> &'a str {
        self.value
    }

    /// A value that was borrowed from this one.
    pub(crate) fn part(self, value: &'a RawValue) -> Self {
        Self { value: value.get(), ..self }
    }

    /// Gives it a type. An error names the line of the whole text.
    pub(crate) fn parse<T: Deserialize<'a>>(self) -> Result<T> {
        serde_json::from_str(self.value).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            Failure::input(format!("line {}: {cause}", self.line() + error.line().max(1) - 1))
        })
    }

    /// The same for what must be an object, since serde would fill a struct from a list.
    pub(crate) fn object<T: Deserialize<'a>>(self, what: &str) -> Result<T> {
        match self.value.starts_with('{') {
            true => self.parse(),
            false => Err(self.fault(format!("{what} must be a JSON object"))),
        }
    }

    /// An error about this value.
    pub(crate) fn fault(self, problem: impl fmt::Display) -> Failure {
        Failure::input(format!("line {}: {problem}", self.line()))
    }

    fn line(self) -> usize {
        let start = self.value.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        self.text.bytes().take(start).filter(|byte| *byte == b'\n').count() + 1
    }
}
