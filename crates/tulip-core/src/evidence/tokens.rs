//! What it means for a value to occur in a text as a whole token.

use std::sync::Arc;

use memchr::memmem::Finder;

use super::leaves::leaves;

/// A text as values are looked for in it.
pub(super) struct Haystack {
    /// JSON is replaced by its keys and values, unescaped, so that `\n` never joins a token.
    text: Arc<str>,
    /// The plain spelling of each number that the text spells otherwise, such as `1,500.00`.
    numbers: String,
}

/// A value that is looked for.
pub(super) struct Needle<'a> {
    text: &'a str,
    finder: Finder<'a>,
    is_number: bool,
}

impl Haystack {
    pub(super) fn new(content: &Arc<str>) -> Self {
        let text = leaves(content).map_or_else(|| content.clone(), Into::into);
        let numbers = Vec::from_iter(tokens(&text).filter_map(plain_number)).join(" ");
        Self { text, numbers }
    }

    pub(super) fn into_lowercase(self) -> Self {
        Self { text: self.text.to_lowercase().into(), ..self }
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = &str> {
        tokens(&self.text).chain(tokens(&self.numbers))
    }

    pub(super) fn holds(&self, needle: &Needle<'_>) -> bool {
        needle.is_in(&self.text) || needle.is_number && needle.is_in(&self.numbers)
    }
}

impl<'a> Needle<'a> {
    pub(super) fn new(text: &'a str, is_number: bool) -> Self {
        Self { text, finder: Finder::new(text), is_number }
    }

    pub(super) fn tokens(&self) -> impl Iterator<Item = &'a str> {
        tokens(self.text)
    }

    fn is_in(&self, text: &str) -> bool {
        let mut from = 0;
        while let Some(found) = text.as_bytes().get(from..).and_then(|it| self.finder.find(it)) {
            let (start, end) = (from + found, from + found + self.text.len());
            if let (Some(before), Some(after)) = (text.get(..start), text.get(end..))
                && !is_inside_token(text, start)
                && !is_inside_token(text, end)
                && !self.runs_on(self.text.chars().next(), before.chars().rev())
                && !self.runs_on(self.text.chars().next_back(), after.chars())
            {
                return true;
            }
            // A long value that repeats itself can match at every byte, and each match is a read.
            from = start + 1 + self.text.len() / 64;
        }
        false
    }

    /// Whether a path or the like goes on past this edge: `/data` is not whole in `/data/tmp`.
    fn runs_on(&self, edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
        match beyond.next() {
            Some(next @ ('/' | '\\' | ':')) if self.text.contains(next) => {
                script(beyond.next()).is_some()
            }
            next => script(next) == Some(Script::Spaced) && script(edge).is_none(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Spaced,
    /// Chinese, Japanese, Korean and Thai put no space between a word and an id.
    Unspaced,
}

/// The script of a letter, digit, accent or underscore.
fn script(character: Option<char>) -> Option<Script> {
    match character? {
        '_' | '\u{300}'..='\u{36f}' => Some(Script::Spaced),
        other if !other.is_alphanumeric() => None,
        '\u{e00}'..='\u{eff}' | '\u{2e80}'..='\u{d7af}' => Some(Script::Unspaced),
        _ => Some(Script::Spaced),
    }
}

/// The script of the token that the character at `at` belongs to, if it belongs to one.
fn token_script(text: &str, at: usize) -> Option<Script> {
    let (before, rest) = text.split_at_checked(at)?;
    let mut after = rest.chars();
    let is_word = |character| script(character) == Some(Script::Spaced);
    let is_part = match after.next()? {
        '-' if rest.as_bytes().get(1).is_some_and(u8::is_ascii_digit) => true,
        '-' | '.' | '@' | '+' => is_word(before.chars().next_back()) && is_word(after.next()),
        ',' => {
            let digits = before.bytes().rev().take(4).take_while(u8::is_ascii_digit).count();
            (1..=3).contains(&digits) && after.take(4).take_while(char::is_ascii_digit).count() == 3
        }
        other => return script(Some(other)),
    };
    is_part.then_some(Script::Spaced)
}

fn is_inside_token(text: &str, at: usize) -> bool {
    let here = token_script(text, at);
    at > 0 && here.is_some() && here == token_script(text, text.floor_char_boundary(at - 1))
}

fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut scripts = text.char_indices().map(|(at, _)| (at, token_script(text, at))).peekable();
    std::iter::from_fn(move || {
        let (start, script) = scripts.find(|(_, script)| script.is_some())?;
        while scripts.next_if(|(_, next)| *next == script).is_some() {}
        text.get(start..scripts.peek().map_or(text.len(), |(end, _)| *end))
    })
}

/// `1500.5` for `1,500.50`. `None` for anything else, and for `1.500`, which is 1500 in much of
/// the world.
fn plain_number(token: &str) -> Option<String> {
    let (whole, fraction) = token.split_once('.').unwrap_or((token, ""));
    let is_number = whole.trim_start_matches('-').bytes().all(|b| b.is_ascii_digit() || b == b',')
        && fraction.bytes().all(|byte| byte.is_ascii_digit())
        && fraction.len() != 3;
    (is_number && (whole.contains(',') || fraction.ends_with('0'))).then(|| {
        let plain = format!("{}.{}", whole.replace(',', ""), fraction.trim_end_matches('0'));
        plain.trim_end_matches('.').into()
    })
}
