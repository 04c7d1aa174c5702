//! Standard output, as JSON or for people. Everything printed here is [escaped](escape).

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::escape::escape;
use crate::failure::{About, Result};

/// Buffered standard output. `main` flushes it; a command that goes on to wait flushes it itself.
///
/// If the reader goes away, as `head` does, the rest is dropped and the exit status still tells.
pub(crate) struct Output {
    stdout: BufWriter<Stdout>,
    is_json: bool,
    is_closed: bool,
}

impl Output {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { stdout: BufWriter::with_capacity(1 << 16, io::stdout()), is_json, is_closed: false }
    }

    /// Whether `--json` was given.
    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    /// Prints a value as one line of JSON.
    pub(crate) fn json(&mut self, value: &impl Serialize) -> Result<()> {
        self.line(serde_json::to_string(value)?)
    }

    /// Prints one line. A line break inside it is shown as `\n`.
    pub(crate) fn line(&mut self, text: impl Display) -> Result<()> {
        self.verbatim(escape(&text.to_string()).as_bytes())?;
        self.verbatim(b"\n")
    }

    /// Prints rows in aligned columns. A heading is a first row. Nothing is ever cut short.
    pub(crate) fn table<const N: usize>(
        &mut self,
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Result<()> {
        /// A longer cell pushes its own row out of line, instead of widening every row.
        const WIDEST: usize = 48;

        let rows =
            Vec::from_iter(rows.into_iter().map(|row| row.map(|it| escape(&it).into_owned())));
        let mut widths = [0; N];
        for row in &rows {
            for (cell, width) in row.iter().zip(&mut widths) {
                *width = cell.width().min(WIDEST).max(*width);
            }
        }
        for row in rows {
            let mut line = String::new();
            for (cell, width) in row.iter().zip(widths) {
                line.push_str(cell);
                line.push_str(&" ".repeat(width.saturating_sub(cell.width()) + 2));
            }
            self.line(line.trim_end_matches(' '))?;
        }
        Ok(())
    }

    /// Prints bytes as they are, for output that is a file: a script, a diagram or a trail.
    pub(crate) fn verbatim(&mut self, bytes: &[u8]) -> Result<()> {
        self.write(|stdout| stdout.write_all(bytes))
    }

    pub(crate) fn flush(&mut self) -> Result<()> {
        self.write(Write::flush)
    }

    fn write(
        &mut self,
        write: impl FnOnce(&mut BufWriter<Stdout>) -> io::Result<()>,
    ) -> Result<()> {
        if !self.is_closed {
            match write(&mut self.stdout) {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_closed = true,
                written => written.about("standard output")?,
            }
        }
        Ok(())
    }
}

/// Prints one escaped line on standard error.
pub(crate) fn note(text: impl Display) {
    _ = writeln!(io::stderr(), "{}", escape(&text.to_string()));
}

/// `1 rule`, `2 rules`.
pub(crate) fn counted(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
