//! What is wrong with a policy file, and where.

use std::fmt;
use std::ops::Range;

/// Why a policy file did not load, or does not fit its tools. It lists every problem found.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", Vec::from_iter(.problems.iter().map(Problem::to_string)).join("\n"))]
#[non_exhaustive]
pub struct LoadError {
    /// The problems, in the file's order.
    pub problems: Vec<Problem>,
    /// Whether the file is well formed, and the problems are tests of its own that failed.
    pub tests_failed: bool,
}

/// One thing that is wrong with a policy file.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// The file's path, or `policy` if it was parsed from text.
    pub file: String,
    /// The line, from 1, unless the problem is with the whole file.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What was probably meant.
    pub suggestion: Option<String>,
}

impl LoadError {
    pub(super) fn new(mut problems: Vec<Problem>) -> Self {
        problems.sort_by_key(|problem| problem.line);
        problems.dedup();
        Self { problems, tests_failed: false }
    }
}

impl Problem {
    pub(super) fn suggesting(self, suggestion: Option<String>) -> Self {
        Self { suggestion, ..self }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))?;
        write!(f, ": {}", self.message)?;
        self.suggestion.iter().try_for_each(|meant| write!(f, "; did you mean `{meant}`?"))
    }
}

/// A policy file's name and text.
pub(super) struct Source {
    name: String,
    pub(super) text: String,
    line_ends: Vec<usize>,
}

impl Source {
    pub(super) fn new(name: &str, text: &str) -> Self {
        // A condition that spans lines has the same digest however the file was saved.
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        Self { name: name.into(), text, line_ends }
    }

    pub(super) fn problem(&self, at: Option<usize>, message: impl Into<String>) -> Problem {
        let line = at.map(|at| self.line_ends.partition_point(|end| *end < at) + 1);
        Problem { file: self.name.clone(), line, message: message.into(), suggestion: None }
    }

    /// The start of the line that `at` is on, with anything invisible spelt out.
    pub(super) fn excerpt(&self, at: usize) -> String {
        let start = self.text.get(..at).and_then(|it| it.rfind('\n')).map_or(0, |end| end + 1);
        let line = self.text.get(start..).and_then(|it| it.lines().next()).unwrap_or_default();
        let shown = |c: char| match c {
            '"' | '\'' | '\\' => c.to_string(),
            _ => c.escape_debug().to_string(),
        };
        line.chars().take(80).map(shown).collect()
    }

    /// Where `word` first stands in a span, or else where the span starts.
    pub(super) fn find(&self, span: &Range<usize>, word: &str) -> usize {
        let text = self.text.get(span.clone()).unwrap_or_default();
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let whole = text.match_indices(word).map(|(at, _)| at).find(|at| {
            let (before, after) = (text.get(..*at), text.get(at + word.len()..));
            !before.is_some_and(|it| it.ends_with(is_word))
                && !after.is_some_and(|it| it.starts_with(is_word))
        });
        span.start + whole.unwrap_or(0)
    }
}

/// The one of `known` that `word` is most likely a misspelling of.
pub(crate) fn nearest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let plain = |word: &str| word.to_lowercase().replace(['_', '-'], "");
    let word = plain(word);
    let near = known.into_iter().filter_map(|known| {
        let other = plain(known);
        let distance = distance(&word, &other)?;
        let is_part = word.len().min(other.len()) >= 3
            && (word.starts_with(&other) || other.starts_with(&word));
        let length = word.chars().count().max(other.chars().count());
        (distance <= length / 3 || is_part).then_some((distance, known))
    });
    near.min().map(|(_, known)| known.into())
}

/// How many slips of typing lie between two names. `None` if one is too long to have been typed,
/// since the cost is the product of their lengths.
pub(super) fn distance(a: &str, b: &str) -> Option<usize> {
    (a.len().max(b.len()) <= 128).then(|| strsim::osa_distance(a, b))
}
