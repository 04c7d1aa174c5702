//! Text, values and times as the pages show them.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html};
use serde_json::Value;
use tulip::core::redact::REDACTED;
use tulip::core::{Arguments, Timestamp};

use crate::escape::{escape, is_hidden};

/// The escaper of every value in a template, named in `askama.toml`.
#[derive(Clone, Copy)]
pub(super) struct Visible;

impl Escaper for Visible {
    fn write_escaped_str<W: Write>(&self, page: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(page, &escape(text))
    }
}

/// Splits a line into runs, and says which are of characters that are shown escaped. A page marks
/// those, so that they cannot be confused with text that only looks like an escape.
pub(super) fn runs(mut line: &str) -> impl Iterator<Item = (&str, bool)> {
    std::iter::from_fn(move || {
        let is_escaped = is_hidden(line.chars().next()?);
        let end = line.find(|next| is_hidden(next) != is_escaped).unwrap_or(line.len());
        let run;
        (run, line) = line.split_at(end);
        Some((run, is_escaped))
    })
}

/// One argument or fact.
pub(super) struct Member {
    pub(super) name: String,
    /// `None` if an edit removed it.
    pub(super) value: Option<Shown>,
    /// Whether an edit added, changed or removed it.
    pub(super) is_edited: bool,
    pub(super) earlier: Option<Shown>,
}

pub(super) struct Shown {
    /// `string`, `secret` or `json`. Each looks different, so `"5"` is not taken for `5`.
    pub(super) kind: &'static str,
    pub(super) text: String,
}

impl Shown {
    fn new(value: &Value) -> Self {
        match value.as_str() {
            Some(REDACTED) => Self { kind: "secret", text: REDACTED.into() },
            Some(text) => Self { kind: "string", text: text.into() },
            None => Self { kind: "json", text: indented(value) },
        }
    }

    /// How much there is, if it is so much that it gets a box that scrolls.
    pub(super) fn extent(&self) -> Option<String> {
        let (lines, bytes) = (self.text.split('\n').count(), self.text.len());
        let plural = if lines == 1 { "" } else { "s" };
        (lines > 16 || bytes > 1000)
            .then(|| format!("{} line{plural}, {} bytes", count(lines), count(bytes)))
    }
}

/// JSON over several lines, unless it is large: indenting can make it a hundred times larger.
pub(super) fn indented(value: &Value) -> String {
    let compact = value.to_string();
    if compact.len() > 64 << 10 { compact } else { format!("{value:#}") }
}

/// The members of `now`, set against those that were there before any edit.
pub(super) fn members(now: &Arguments, before: Option<&Arguments>) -> Vec<Member> {
    let names = |all: &Arguments| {
        Vec::from_iter(all.as_value().as_object().into_iter().flat_map(|it| it.keys().cloned()))
    };
    let before = before.unwrap_or(now);
    let removed = names(before).into_iter().filter(|name| now.get(name).is_none());
    let member = |name: String| {
        let (value, earlier) = (now.get(&name), before.get(&name));
        let is_edited = value != earlier;
        let earlier = earlier.filter(|_| is_edited).map(Shown::new);
        Member { value: value.map(Shown::new), is_edited, earlier, name }
    };
    names(now).into_iter().chain(removed).map(member).collect()
}

/// The start of each of the first few arguments, on one line.
pub(in crate::inbox) fn preview(args: &Value) -> String {
    const MEMBERS: usize = 8;
    const BYTES_EACH: usize = 56;

    /// Stops the formatting once it has enough.
    struct Start(String);

    impl Write for Start {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            let (fits, rest) = text.split_at(text.floor_char_boundary(BYTES_EACH - self.0.len()));
            self.0.push_str(fits);
            if rest.is_empty() { Ok(()) } else { Err(fmt::Error) }
        }
    }

    let mut members = args.as_object().into_iter().flatten();
    let mut shown = Vec::from_iter(members.by_ref().take(MEMBERS).map(|(name, value)| {
        let mut start = Start(String::new());
        let whole = write!(start, "{name}: {value}");
        start.0 + if whole.is_ok() { "" } else { "…" }
    }));
    shown.extend(members.next().map(|_| "…".into()));
    shown.join(", ")
}

/// The start of a text that may be of any length.
pub(super) fn clipped(text: &str) -> &str {
    text.split_at(text.floor_char_boundary(240)).0
}

/// `10,000`.
pub(super) fn count(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Vec::from_iter(groups).join(",")
}

/// A message of the library's, as a sentence.
pub(super) fn sentence(message: &str) -> String {
    let mut characters = message.trim_end_matches('.').chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).chain(['.']).collect()
}

pub(super) fn utc(time: &Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub(super) fn ago(time: &Timestamp) -> String {
    match Timestamp::now().as_second() - time.as_second() {
        ..60 => "just now".into(),
        seconds => format!("{} ago", span(seconds)),
    }
}

pub(super) fn left(expires: &Timestamp) -> String {
    match expires.as_second() - Timestamp::now().as_second() {
        ..=0 => "expired".into(),
        seconds => format!("{} left", span(seconds)),
    }
}

pub(super) fn is_soon(expires: &Timestamp) -> bool {
    expires.as_second() - Timestamp::now().as_second() < 15 * 60
}

/// Rounds down, so that nobody is promised time that they do not have.
fn span(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{seconds} s"),
        60..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", count(seconds / 86_400)),
    }
}
