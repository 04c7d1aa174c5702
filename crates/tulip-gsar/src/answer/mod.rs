//! An answer, split by code into the pieces that must each be accounted for.

mod courtesy;
mod json;
mod markdown;

use std::ops::Range;

use crate::{EvidenceIndex, ExactCheck, JudgedClaim, exact, text};

/// A text split into sentences, list items, table rows, lines of code, or the fields of JSON.
///
/// [`GsarEvaluator`](crate::GsarEvaluator) does this itself. Use it directly to run the exact
/// checks with no judge, or to measure a judge on claims of your own.
#[derive(Debug, Clone)]
pub struct Answer<'a> {
    text: &'a str,
    pub(crate) pieces: Vec<Piece>,
    is_json: bool,
}

/// One claim of an answer, as a [`Judge`](crate::Judge) sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statement {
    /// Its place among the answer's claims, from 1.
    pub id: usize,
    /// What it says. A table's row has each cell under the name of its column.
    pub text: String,
    /// What it must be read under, outermost first: headings, the items that it is nested in, and
    /// the field or sentence that names its subject.
    pub context: Vec<String>,
    /// What the exact checks made of it.
    pub exact: ExactCheck,
    /// The identifiers that it takes from its context.
    pub(crate) subject: String,
    /// Each total, difference or count in it that the exact checks derived, as a sentence.
    pub(crate) derived: Vec<String>,
}

/// An answer longer than [`Answer::MAX_BYTES`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("it has {0} bytes, and no more than 1 MiB can be checked at once")]
pub struct AnswerTooLarge(usize);

#[derive(Debug, Clone, Default)]
pub(crate) struct Piece {
    pub text: String,
    pub is_claim: bool,
    /// The heading, lead-in or list item that it is under.
    pub parent: Option<usize>,
    /// The first piece of the line that it is in.
    pub line_start: usize,
    /// Shared by the `label: value` pieces that describe one thing.
    pub record: Option<usize>,
    /// Where its first figure only numbers it, as in "Option 2:", that figure's offset.
    pub ordinal: Option<usize>,
    /// Whether what is under it would be misread without it.
    holds_children: bool,
    span: Range<usize>,
    /// Its line, with any list marker and the line break.
    line: Range<usize>,
}

impl<'a> Answer<'a> {
    /// The most that an answer may take up: 1 MiB.
    pub const MAX_BYTES: usize = 1 << 20;

    /// Splits prose, Markdown or JSON.
    pub fn split(text: &'a str) -> Result<Self, AnswerTooLarge> {
        if text.len() > Self::MAX_BYTES {
            return Err(AnswerTooLarge(text.len()));
        }
        Ok(match json::pieces(text) {
            Some(pieces) => Self { text, pieces, is_json: true },
            None => Self { text, pieces: markdown::pieces(text), is_json: false },
        })
    }

    /// Claims that are already apart. Each is one claim, whatever it says.
    pub fn of_claims<'c>(claims: impl IntoIterator<Item = &'c str>) -> Self {
        let piece = |(line_start, text): (usize, &str)| Piece {
            text: text.to_owned(),
            is_claim: true,
            line_start,
            ..Piece::default()
        };
        Self {
            text: "",
            pieces: claims.into_iter().enumerate().map(piece).collect(),
            is_json: false,
        }
    }

    /// Whether it asserts anything. Questions, courtesies and bare labels do not, unless they hold
    /// an identifier or a figure.
    pub fn has_claims(&self) -> bool {
        self.pieces.iter().any(|piece| piece.is_claim)
    }

    /// Its claims, each with the result of the exact checks.
    pub fn check(&self, evidence: &EvidenceIndex) -> Vec<Statement> {
        exact::check(self, evidence)
    }

    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    /// Each piece, and whether it is an unsupported claim.
    fn marked(&self, claims: &[JudgedClaim]) -> Vec<(&Piece, bool)> {
        let mut claims = claims.iter();
        let mut is_cut = |piece: &Piece| {
            piece.is_claim && claims.next().is_none_or(|claim| !claim.verdict.is_supported())
        };
        self.pieces.iter().map(|piece| (piece, is_cut(piece))).collect()
    }

    /// The text less its unsupported claims, and less any line that they leave empty.
    ///
    /// `None` if that would leave something without the heading or item that it is under, as it
    /// would then be read as part of the one before.
    pub(crate) fn without_unsupported(&self, claims: &[JudgedClaim]) -> Option<String> {
        if claims.iter().all(|claim| claim.verdict.is_supported()) {
            return Some(self.text.to_owned());
        }
        let pieces = self.marked(claims);
        let is_orphan = |(piece, cut): &(&Piece, bool)| {
            let parent = piece.parent.and_then(|parent| pieces.get(parent));
            !cut && parent.is_some_and(|(parent, cut)| *cut && parent.holds_children)
        };
        (!pieces.iter().any(is_orphan)).then_some(())?;
        let (mut kept, mut from) = (String::new(), 0);
        for line in pieces.chunk_by(|a, b| a.0.line == b.0.line) {
            let whole = line.iter().all(|(_, cut)| *cut);
            for (piece, _) in line.iter().filter(|(_, cut)| *cut) {
                let span = if whole { &piece.line } else { &piece.span };
                kept.push_str(self.text.get(from..span.start).unwrap_or_default());
                from = span.end;
                if !whole {
                    from = text::span(self.text, self.text[from..].trim_start_matches(' ')).start;
                    if self.text[from..].starts_with(['\r', '\n']) {
                        kept.truncate(kept.trim_end_matches(' ').len());
                    }
                }
            }
        }
        kept.push_str(&self.text[from..]);
        Some(kept.trim_start_matches(['\r', '\n']).trim_end().to_owned())
    }
}
