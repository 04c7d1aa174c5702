//! The one value that is judged, shown, hashed and executed.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::de::{self, DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::redact::Secrets;

/// The arguments of a call: always a JSON object, and cheap to clone.
///
/// A whole number is held as an integer however it was spelt, so `1.0` is `1`. `Debug` hides
/// values whose names look [secret](crate::redact).
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct Arguments(Arc<Value>);

/// Why some arguments were refused. The message is written for the model that sent them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid arguments: {0}")]
pub struct InvalidArguments(String);

impl InvalidArguments {
    /// An error that names its cause.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }

    /// What is wrong, without the words "invalid arguments".
    pub fn cause(&self) -> &str {
        &self.0
    }
}

impl Arguments {
    /// The most text that arguments may hold: 8 MiB.
    pub const MAX_BYTES: usize = 8 << 20;
    /// The deepest nesting of objects and arrays that is accepted.
    pub const MAX_DEPTH: usize = 64;

    /// Reads JSON text. Anything but one whole object with no repeated key is refused, and so is
    /// an integer beyond 64 bits. Nothing is repaired or rounded.
    pub fn parse(text: &str) -> Result<Self, InvalidArguments> {
        if text.len() > Self::MAX_BYTES {
            return Err(InvalidArguments::new(TOO_LARGE));
        }
        let value: Value = serde_json::from_str(text)
            .map_err(|error| InvalidArguments(format!("not a whole JSON object ({error})")))?;
        // serde_json keeps the last of two equal keys, where another reader may keep the first.
        serde_json::from_str::<UniqueKeys>(text).map_err(InvalidArguments::new)?;
        // An exponent shows that its writer meant a float, and not a long id or an exact amount.
        let is_rounded = |number: &str| {
            !number.contains(['e', 'E']) && number.parse().is_ok_and(|it| may_be_rounded(&it))
        };
        if may_be_rounded(&value) && outside_strings(text).any(is_rounded) {
            return Err(InvalidArguments::new(ROUNDED));
        }
        value.try_into()
    }

    /// Takes JSON that something else has parsed. A float from 2⁵³ up is refused, because it may
    /// have been written as an integer and rounded.
    pub fn from_parsed(value: Value) -> Result<Self, InvalidArguments> {
        let arguments = Self::bounded(value)?;
        if may_be_rounded(&arguments.0) {
            Err(InvalidArguments::new(ROUNDED))
        } else {
            Ok(arguments)
        }
    }

    /// Serialises a struct or a map.
    pub fn new(value: &(impl Serialize + ?Sized)) -> Result<Self, InvalidArguments> {
        Self::bounded(serde_json::to_value(value).map_err(InvalidArguments::new)?)
    }

    /// The arguments as a typed struct.
    pub fn to<T: DeserializeOwned>(&self) -> Result<T, InvalidArguments> {
        T::deserialize(&*self.0).map_err(InvalidArguments::new)
    }

    /// One argument, by name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.as_object().is_none_or(Map::is_empty)
    }

    /// The whole object.
    pub fn as_value(&self) -> &Value {
        &self.0
    }

    fn bounded(value: Value) -> Result<Self, InvalidArguments> {
        match Self::measured(value)? {
            (_, bytes) if bytes > Self::MAX_BYTES => Err(InvalidArguments::new(TOO_LARGE)),
            (arguments, _) => Ok(arguments),
        }
    }

    /// The arguments, and the least that they take up as JSON.
    fn measured(mut value: Value) -> Result<(Self, usize), InvalidArguments> {
        let found = match value {
            Value::Object(_) => {
                let bytes = normalise(&mut value, 0)?;
                return Ok((Self(Arc::new(value)), bytes));
            }
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
        };
        Err(InvalidArguments(format!("expected a JSON object, found {found}")))
    }
}

impl Default for Arguments {
    /// No arguments: `{}`.
    fn default() -> Self {
        static EMPTY: LazyLock<Arc<Value>> = LazyLock::new(|| Arc::new(Map::new().into()));
        Self(EMPTY.clone())
    }
}

impl TryFrom<Value> for Arguments {
    type Error = InvalidArguments;

    /// Takes an object of any size, because redacting arguments can make them larger.
    fn try_from(value: Value) -> Result<Self, Self::Error> {
        Ok(Self::measured(value)?.0)
    }
}

impl fmt::Debug for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Secrets::default().redact(&self.0))
    }
}

/// From here up a float may be a rounded integer, and must not pass for an exact one.
const EXACT: f64 = (1_u64 << 53) as f64;
const TOO_LARGE: &str = "they are larger than 8 MiB";
const ROUNDED: &str =
    "a number is too large to be kept exactly; write an integer that fits in 64 bits, or a string";

fn may_be_rounded(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(may_be_rounded),
        Value::Object(members) => members.values().any(may_be_rounded),
        _ => value.is_f64() && value.as_f64().is_some_and(|float| float.abs() >= EXACT),
    }
}

/// The numbers and keywords of valid JSON, as they are written.
fn outside_strings(json: &str) -> impl Iterator<Item = &str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let is_apart = move |c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_quoted || c.is_whitespace() || "\",:[]{}".contains(c)
    };
    json.split(is_apart).filter(|word| !word.is_empty())
}

/// Makes whole numbers integers, and gives the least that the value takes up as JSON.
fn normalise(value: &mut Value, depth: usize) -> Result<usize, InvalidArguments> {
    let member = |key: usize, value| normalise(value, depth + 1).map(|bytes| key + bytes + 1);
    match value {
        Value::Array(_) | Value::Object(_) if depth == Arguments::MAX_DEPTH => {
            Err(InvalidArguments::new("they are nested more than 64 deep"))
        }
        Value::Array(items) => items.iter_mut().map(|item| member(0, item)).sum(),
        Value::Object(map) => map.iter_mut().map(|(key, value)| member(key.len(), value)).sum(),
        Value::String(text) => Ok(text.len()),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|f| f.fract() == 0.0 && f.abs() < EXACT) {
                *number = (whole as i64).into();
            }
            Ok(1)
        }
        _ => Ok(1),
    }
}

/// Deserialises from any JSON in which no object repeats a key.
struct UniqueKeys;

#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self, A::Error> {
        let mut keys = Vec::new();
        while let Some((key, Self)) = map.next_entry::<Key<'de>, _>()? {
            keys.push(key);
        }
        keys.sort_unstable();
        match keys.array_windows().find(|[a, b]| a == b) {
            Some([Key(key), _]) => Err(de::Error::custom(format!("the key {key:?} is repeated"))),
            None => Ok(self),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_str<E>(self, _: &str) -> Result<Self, E> {
        Ok(self)
    }
}
