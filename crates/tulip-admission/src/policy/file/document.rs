//! The shape of a policy file.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::cases::Test;
use super::problem::{Problem, Source, nearest};
use crate::Verdict;
use crate::action::fold;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Document {
    /// The version of the format.
    pub(super) version: Option<Spanned<u32>>,
    pub(super) default: Option<Word>,
    #[serde(default)]
    pub(super) groups: BTreeMap<Spanned<String>, Names>,
    #[serde(default)]
    pub(super) actions: BTreeMap<Spanned<String>, ActionEntry>,
    #[serde(default)]
    pub(super) rule: Vec<Entry>,
    #[serde(default)]
    pub(super) limit: Vec<Entry>,
    #[serde(default)]
    pub(super) test: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, such as [actions.refund]")]
pub(super) struct ActionEntry {
    #[serde(default)]
    pub(super) labels: Names,
    pub(super) once: Option<Spanned<String>>,
    #[serde(default)]
    pub(super) secret: Names,
    pub(super) read_only: Option<bool>,
}

/// A `[[rule]]` or a `[[limit]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table under [[rule]] or [[limit]]")]
pub(super) struct Entry {
    pub(super) name: Spanned<String>,
    pub(super) action: Option<Names>,
    pub(super) labels: Option<Names>,
    pub(super) when: Option<Spanned<String>>,
    pub(super) verdict: Option<Spanned<Word>>,
    pub(super) reason: Option<String>,
    pub(super) approvers: Option<Spanned<Names>>,
    pub(super) quorum: Option<Spanned<usize>>,
    pub(super) expires: Option<Length>,
    pub(super) per: Option<Spanned<String>>,
    pub(super) sum: Option<Spanned<String>>,
    pub(super) max: Option<Spanned<serde_json::Number>>,
    pub(super) window: Option<Spanned<Length>>,
}

impl Document {
    pub(super) fn longest_expression(&self) -> usize {
        let entries = self.rule.iter().chain(&self.limit);
        let all = entries.flat_map(|entry| [&entry.when, &entry.per, &entry.sum]);
        let all = all.chain(self.actions.values().map(|entry| &entry.once));
        all.flatten().map(|text| text.get_ref().len()).max().unwrap_or(0)
    }

    pub(super) fn read(source: &Source) -> Result<Self, Problem> {
        toml::from_str(&source.text).map_err(|error: toml::de::Error| {
            let (at, message) = (error.span().map(|span| span.start), error.message());
            if toml::de::DeTable::parse(&source.text).is_err() {
                let line = source.excerpt(at.unwrap_or_default());
                return source.problem(at, format!("this is not valid TOML ({message}): {line}"));
            }
            // serde's message names the unknown word, and then each that is known.
            let mut words = message.split('`').skip(1).step_by(2);
            let word = words.next().filter(|_| message.starts_with("unknown "));
            let meant = word.and_then(|word| nearest(word, words));
            let message = message.split(", expected ").next().filter(|_| meant.is_some()).unwrap_or(message);
            let message = message.replace(" field `", " key `").replace(" variant `", " verdict `");
            let message = message.replace("a JSON number", "a number");
            let message = match message.as_str() {
                "invalid type: map, expected a sequence" => {
                    "a list is needed here; a rule, limit or test takes double brackets, as in [[rule]]"
                }
                other => other,
            };
            source.problem(at, message).suggesting(meant)
        })
    }
}

/// A verdict, in any case.
#[derive(Clone, Copy)]
pub(super) struct Word(pub(super) Verdict);

impl<'de> Deserialize<'de> for Word {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = fold(&String::deserialize(deserializer)?);
        Verdict::deserialize(serde::de::value::StringDeserializer::new(word)).map(Self)
    }
}

/// A length of time, such as `90s`, `24h` or `7 days`.
#[derive(Clone, Copy)]
pub(super) struct Length(pub(super) Duration);

impl<'de> Deserialize<'de> for Length {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = toml::Value::deserialize(deserializer)?;
        let text = value.as_str().unwrap_or_default().trim();
        let span = text.parse::<jiff::Span>().or_else(|_| text.to_lowercase().parse());
        let length = span.and_then(|it| it.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
        length.and_then(Duration::try_from).map(Self).map_err(|_| {
            D::Error::custom("a length of time is written like \"90s\", \"30m\", \"24h\" or \"7d\"")
        })
    }
}

/// One name, or a list of them.
#[derive(Default)]
pub(super) struct Names(pub(super) Vec<String>);

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Self(names) = deserializer.deserialize_any(Self::default())?;
        Ok(Self(names.iter().map(|name| name.trim().into()).collect()))
    }
}

impl<'de> Visitor<'de> for Names {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name or a list of names")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Self, E> {
        if name.contains(',') {
            return Err(E::custom("several names are written as a list: [\"a\", \"b\"]"));
        }
        Ok(Self(vec![name.into()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Self, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(names)).map(Self)
    }
}
