//! Reading text, in the same way for claims and for evidence.

mod calendar;
pub(crate) mod name;
mod number;
mod token;
pub(crate) mod words;

use std::borrow::Cow;

pub(crate) use calendar::{Date, Time};
pub(crate) use number::Number;
pub(crate) use token::{Token, Value, tokens};
use words::WordSet;

/// A text without the typography that could hide a value or make two spellings differ: invisible
/// characters, special hyphens and spaces, full-width forms, and defanged addresses.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    const DISGUISES: [(&str, &str); 5] =
        [("[.]", "."), ("[@]", "@"), ("[:]", ":"), ("hxxp", "http"), ("\\_", "_")];
    let mut text = Cow::Borrowed(text);
    if !text.is_ascii() {
        let simple = |c| match c {
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' => None,
            '\u{2060}'..='\u{2069}' | '\u{feff}' => None,
            '\u{2010}'..='\u{2012}' | '\u{2212}' => Some('-'),
            '\u{2018}' | '\u{2019}' => Some('\''),
            '\u{201c}' | '\u{201d}' => Some('"'),
            '\u{ff01}'..='\u{ff5e}' => char::from_u32(u32::from(c) - 0xfee0),
            c if c.is_whitespace() && !c.is_ascii() => Some(' '),
            c => Some(c),
        };
        text = text.chars().filter_map(simple).collect();
    }
    if !text.contains(['[', 'x', '\\']) {
        return text;
    }
    for (disguised, usual) in DISGUISES {
        if text.contains(disguised) {
            text = text.replace(disguised, usual).into();
        }
    }
    text
}

/// The sentences of a text, trimmed. Together they hold every other character of it.
pub(crate) fn sentences(text: &str) -> Vec<&str> {
    static ABBREVIATIONS: WordSet = WordSet::new(
        "mr mrs ms dr prof st vs e.g i.e approx inc ltd u.s jan feb mar apr jun jul aug sep sept \
         oct nov dec",
    );
    let mut sentences = Vec::new();
    let mut start = 0;
    for (at, mark) in text.match_indices(['.', '!', '?', '。', '！', '？']) {
        let rest = text[at + mark.len()..].trim_start_matches(['"', '\'', ')', '*', '_', '”', '’']);
        if mark.is_ascii() && !rest.starts_with(char::is_whitespace) {
            continue;
        }
        // Only a full stop is followed by a space for certain, which keeps these words short.
        let goes_on = || {
            let mut before =
                text[start..at].rsplit(|c: char| c.is_whitespace() || "(*".contains(c));
            let word = before.next().unwrap_or_default();
            let following = rest.split_whitespace().next().unwrap_or_default();
            let next = following.chars().next().unwrap_or(' ');
            let is_initial = word.len() == 1
                && word != word.to_lowercase()
                && !words::STOP.has(&following.to_lowercase());
            let word = word.to_lowercase();
            is_initial
                || ABBREVIATIONS.has(&word)
                || (word == "no" && next.is_ascii_digit())
                || ((word.ends_with(".m") || word == "etc") && !next.is_uppercase())
        };
        if mark != "." || !goes_on() {
            let end = text.len() - rest.len();
            sentences.push(text[start..end].trim());
            start = end;
        }
    }
    sentences.push(text[start..].trim());
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

/// The start of a key or a token, for uses that repeat it for each thing that is under it.
pub(crate) fn clip(text: &str) -> &str {
    &text[..text.floor_char_boundary(256)]
}

/// Where `part`, a slice of `whole`, lies in it.
pub(crate) fn span(whole: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr().saturating_sub(whole.as_ptr().addr());
    start..start + part.len()
}

/// The cells of a line of a table. A separator inside double quotes does not count.
pub(crate) fn cells(line: &str, separator: char) -> Vec<&str> {
    let line = if separator == '|' { line.trim().trim_matches('|') } else { line };
    let mut quoted = false;
    let cells = line.split(|c| {
        quoted ^= c == '"' && separator != '|';
        c == separator && !quoted
    });
    cells.map(|cell| cell.trim().trim_matches('"')).collect()
}

/// Whether a line only draws a rule, as under a table's header.
pub(crate) fn is_rule(line: &str) -> bool {
    line.contains(['-', '=', '─']) && line.chars().all(|c| "-=─|+:┼ \t".contains(c))
}

/// The members of a JSON object or array, in order, with their keys. Nothing for any other value.
pub(crate) fn members(json: &str) -> Option<Vec<(String, &str)>> {
    use serde::de::{Deserializer, MapAccess, Visitor};
    use serde_json::value::RawValue;

    /// A map type would drop all but one of a repeated key.
    struct Pairs;
    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, &'de str)>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut pairs = Vec::new();
            while let Some((key, value)) = map.next_entry::<_, &RawValue>()? {
                pairs.push((key, value.get()));
            }
            Ok(pairs)
        }
    }

    if json.starts_with('[') {
        let elements: Vec<&RawValue> = serde_json::from_str(json).ok()?;
        return Some(elements.into_iter().map(|value| (String::new(), value.get())).collect());
    }
    let mut reader = json.starts_with('{').then(|| serde_json::Deserializer::from_str(json))?;
    reader.deserialize_map(Pairs).ok().filter(|_| reader.end().is_ok())
}
