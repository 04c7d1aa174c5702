//! Splits text into words and whole values.

use std::net::Ipv6Addr;
use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input};

use super::calendar::month;
use super::{Date, Number, Time};

/// A word or a value.
#[derive(Debug, Clone)]
pub(crate) struct Token {
    pub span: Range<usize>,
    /// In lower case. An identifier is in its usual spelling.
    pub text: String,
    pub value: Value,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Value {
    Word,
    /// Words joined by hyphens: prose in `read-only`, a name in `payments-api`.
    Compound,
    /// An identifier.
    Name,
    Number(Number),
    Date(Date),
    Time(Time),
}

impl Token {
    pub(crate) fn is_word(&self) -> bool {
        matches!(self.value, Value::Word | Value::Compound)
    }

    pub(crate) fn number(&self) -> Option<Number> {
        match self.value {
            Value::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The words in it, including those inside an identifier.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        let text = if self.is_word() || self.value == Value::Name { &*self.text } else { "" };
        let words = text.split(|c: char| !c.is_alphanumeric());
        words.filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic))
    }
}

#[derive(Clone, Copy)]
enum Form {
    Name,
    Date,
    Time,
    Number,
}

/// The values that punctuation or spaces can run through. The first to match wins.
const FORMS: [(Form, &str); 15] = [
    (Form::Name, r#"[a-z][a-z0-9+]{1,15}://(?u-i:[^\x00-\x20<>"'`|*)\]\u{2e80}-\u{ffff}])+"#),
    (Form::Name, r"\w[\w.+-]{0,63}@[\w-]+(\.[\w-]+)*"),
    (Form::Name, r"(~|\.\.?)?(/[\w.@+~-]+)+"),
    (Form::Name, r"[a-z]:(\\+[\w.$~-]+)+"),
    (Form::Name, r"[0-9a-f]{2}(:[0-9a-f]{2}){5,}\b"),
    (Form::Date, r"\d{4}(-\d\d?-\d\d?|/\d\d?/\d\d?)(T|\b)"),
    (Form::Date, r"\d\d?(/\d\d?/(\d{4}|\d\d)|-\d\d?-\d{4}|\.\d\d?\.(19|20)\d\d)\b"),
    (Form::Date, r"\d\d?(st|nd|rd|th)?( of | |/|-)MONTH(\.?,?[ /-](1[6-9]|20)\d\d)\b"),
    (Form::Date, r"\d\d?(st|nd|rd|th)?( of | |-)MONTH\b"),
    (Form::Date, r"MONTH\.? {1,2}\d\d?(st|nd|rd|th)?(,? (1[6-9]|20)\d\d)?\b"),
    (Form::Date, r"MONTH,? (1[6-9]|20)\d\d\b"),
    (Form::Time, r"\d\d?(:\d\d){0,2} ?[ap](m\b|\.m\.)"),
    (
        Form::Time,
        r"\d\d?:\d\d(:\d\d([.,]\d+)?(z|[+-](0\d|1[0-4]):?[034][05]| \+\d{4})?|z)?(\+\d)?\b",
    ),
    (Form::Number, r"\d{1,3}((\.\d{3})+,\d\d?|(,\d{3}){1,5}(\.\d+)?([a-z]{1,3})?)\b"),
    (Form::Number, r"\d+,\d\d? ?(%|(?u-i:€))"),
];

const MONTH: &str = "(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|(?-i:May|MAY)|june?|july?|\
                     aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)";

#[expect(clippy::expect_used, reason = "the patterns are constants, which every test compiles")]
static PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::builder()
        .syntax(syntax::Config::new().unicode(false).case_insensitive(true))
        .build_many(&FORMS.map(|(_, pattern)| pattern.replace("MONTH", MONTH)))
        .expect("valid patterns")
});

/// Scripts written without spaces are left out, so that a value inside them stands alone.
fn is_token_char(c: char) -> bool {
    c.is_alphanumeric() && c < '\u{2e80}'
}

/// The tokens of [plain](super::plain) text, in order.
pub(crate) fn tokens(text: &str) -> Vec<Token> {
    let mut scanner = Scanner { text, tokens: Vec::new() };
    let mut at = 0;
    while let Some(c) = text[at..].chars().next() {
        let starts_path =
            || !text[..at].ends_with(|c: char| c.is_alphanumeric() || "/<%.:)]".contains(c));
        at = if is_token_char(c) {
            scanner.token(at)
        } else if c.is_alphanumeric() {
            scanner.push(at..at + c.len_utf8(), Value::Word)
        } else if "/~.:".contains(c) && starts_path() {
            scanner.ipv6(at).or_else(|| scanner.form(at)).unwrap_or(at + 1)
        } else {
            at + c.len_utf8()
        };
    }
    scanner.tokens
}

/// Each method reads at an offset, and gives the offset after what it read.
struct Scanner<'a> {
    text: &'a str,
    tokens: Vec<Token>,
}

impl Scanner<'_> {
    fn token(&mut self, at: usize) -> usize {
        let rest = &self.text[at..];
        let letters = rest.bytes().take_while(u8::is_ascii_alphabetic).count();
        let ends = rest.as_bytes().get(letters).is_none_or(|next| b" ,;=\")".contains(next));
        if ends && month(rest).is_none() {
            return self.word(at..at + letters);
        }
        self.ipv6(at).or_else(|| self.form(at)).unwrap_or_else(|| self.run(at))
    }

    fn ipv6(&mut self, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        let is_part = |byte: &u8| byte.is_ascii_hexdigit() || b":.".contains(byte);
        let run = rest[..rest.bytes().take(46).take_while(is_part).count()].trim_end_matches('.');
        let run = if run.ends_with("::") { run } else { run.trim_end_matches(':') };
        if !run.contains(':') || !run.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let address: Ipv6Addr = run.parse().ok()?;
        let (span, text) = (at..at + run.len(), address.to_canonical().to_string());
        self.tokens.push(Token { span, text, value: Value::Name });
        Some(at + run.len())
    }

    fn form(&mut self, at: usize) -> Option<usize> {
        let found = PATTERNS.search(&Input::new(self.text).range(at..).anchored(Anchored::Yes))?;
        let (text, after) = (&self.text[found.range()], &self.text[found.end()..]);
        match FORMS.get(found.pattern().as_usize())?.0 {
            Form::Name => {
                let name = text.trim_end_matches(['.', ',', ';', ':', '!', '?', '/']);
                (!name.is_empty()).then(|| self.push(at..at + name.len(), Value::Name))
            }
            Form::Date => {
                // In "port 22 May 24", the month belongs to the number after it.
                let day_follows = after.trim_start_matches(' ').starts_with(char::is_numeric)
                    && !after.chars().take(4).any(|c| c == ':');
                let date = Date::parse(text)?;
                let yields =
                    date.year.is_none() && text.starts_with(char::is_numeric) && day_follows;
                (!yields).then(|| self.push(found.range(), Value::Date(date)))
            }
            Form::Time => Some(self.push(found.range(), Value::Time(Time::parse(text)?))),
            // Commas on either side make it a list.
            Form::Number if self.text[..at].ends_with(',') => None,
            Form::Number => self.number(at..at + text.trim_end_matches([' ', '%', '€']).len()),
        }
    }

    /// Reads letters and digits, and the dots, hyphens and underscores that join them.
    fn run(&mut self, at: usize) -> usize {
        let mut end = at;
        loop {
            end = self.text.len() - self.text[end..].trim_start_matches(is_token_char).len();
            let rest = &self.text[end..];
            let joined = rest.strip_prefix(['-', '.']).unwrap_or(rest.trim_start_matches('_'));
            if !joined.starts_with(is_token_char) {
                break;
            }
            end = self.text.len() - joined.len();
        }
        let run = &self.text[at..end];
        if !run.contains(char::is_numeric) {
            let is_domain = run.rsplit_once('.').is_some_and(|(_, last)| {
                last.len() > 1
                    && !last.contains(char::is_uppercase) | !run.contains(char::is_lowercase)
            });
            return match is_domain || run.contains('_') {
                true => self.push(at..end, Value::Name),
                false => self.word(at..end),
            };
        }
        if let Some(end) = self.number(at..end) {
            return end;
        }
        // "5-7 days", "3-1" and "24-hour" start with a figure; "555-0199" and "7-zip2" are names.
        if let Some((first, second)) = run.split_once('-') {
            let rises = matches!(
                (first.parse::<f64>(), second.parse::<f64>()),
                (Ok(low), Ok(high)) if low < high && !second.starts_with('0')
            );
            let is_score = [first, second].iter().all(|n| {
                n.parse::<u8>().is_ok_and(|parsed| parsed < 100 && parsed.to_string() == *n)
            });
            if (rises || is_score || second.chars().all(|c| c.is_alphabetic() || c == '-'))
                && let Some(end) = self.number(at..at + first.len())
            {
                return end;
            }
        }
        let is_version = run.starts_with(['v', 'V'])
            && run.contains('.')
            && run[1..].starts_with(|c: char| c.is_ascii_digit());
        let start = at + usize::from(is_version);
        self.number(start..end).unwrap_or_else(|| self.push(start..end, Value::Name))
    }

    fn number(&mut self, span: Range<usize>) -> Option<usize> {
        let (before, after) = (&self.text[..span.start], &self.text[span.end..]);
        let (number, digits) = Number::parse(before, &self.text[span.clone()], after)?;
        let unit = self.push(span.start..span.start + digits, Value::Number(number))..span.end;
        Some(if unit.is_empty() { span.end } else { self.push(unit, Value::Word) })
    }

    fn word(&mut self, span: Range<usize>) -> usize {
        let text = self.text[span.clone()].to_lowercase();
        let value = match Number::spelt(&text) {
            Some(number) => Value::Number(number),
            None if text.contains('-') => Value::Compound,
            None => Value::Word,
        };
        self.tokens.push(Token { span: span.clone(), text, value });
        span.end
    }

    fn push(&mut self, span: Range<usize>, value: Value) -> usize {
        let mut text = self.text[span.clone()].to_lowercase();
        if text.contains("\\\\") {
            text = text.replace("\\\\", "\\");
        }
        self.tokens.push(Token { span: span.clone(), text, value });
        span.end
    }
}
