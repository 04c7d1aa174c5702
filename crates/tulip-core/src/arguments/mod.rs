//! The one value that is judged, shown, hashed and executed.

mod survey;

use std::fmt;
use std::sync::{Arc, LazyLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use survey::Survey;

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
    /// The most values, at any depth. A small one can take ninety times its text in memory.
    pub const MAX_VALUES: usize = 250_000;
    /// The deepest nesting of objects and arrays that is accepted.
    pub const MAX_DEPTH: usize = 64;

    /// Reads JSON text. Anything but one whole object with no repeated key is refused, and so is
    /// an integer beyond 64 bits. Nothing is repaired or rounded.
    pub fn parse(text: &str) -> Result<Self, InvalidArguments> {
        if text.len() > Self::MAX_BYTES {
            return Err(InvalidArguments::new(TOO_LARGE));
        }
        let read = serde_json::from_str::<Survey>(text).and_then(|_| serde_json::from_str(text));
        let value: Value = read.map_err(|error| match error.is_data() {
            true => InvalidArguments::new(error),
            false => InvalidArguments(format!("not a whole JSON object ({error})")),
        })?;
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
            (_, size) if size.bytes > Self::MAX_BYTES => Err(InvalidArguments::new(TOO_LARGE)),
            (_, size) if size.values > Self::MAX_VALUES => Err(InvalidArguments::new(TOO_MANY)),
            (arguments, _) => Ok(arguments),
        }
    }

    fn measured(mut value: Value) -> Result<(Self, Size), InvalidArguments> {
        let found = match value {
            Value::Object(_) => {
                let mut size = Size::default();
                normalise(&mut value, 0, &mut size)?;
                return Ok((Self(Arc::new(value)), size));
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
const TOO_MANY: &str = "they hold more than 250,000 values";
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

#[derive(Default)]
struct Size {
    /// Of keys and strings.
    bytes: usize,
    values: usize,
}

/// Makes whole numbers integers, and adds the value to `size`.
fn normalise(value: &mut Value, depth: usize, size: &mut Size) -> Result<(), InvalidArguments> {
    size.values += 1;
    match value {
        Value::Array(_) | Value::Object(_) if depth == Arguments::MAX_DEPTH => {
            return Err(InvalidArguments::new("they are nested more than 64 deep"));
        }
        Value::Array(items) => {
            items.iter_mut().try_for_each(|it| normalise(it, depth + 1, size))?
        }
        Value::Object(members) => {
            for (key, member) in members {
                size.bytes += key.len();
                normalise(member, depth + 1, size)?;
            }
        }
        Value::String(text) => size.bytes += text.len(),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|f| f.fract() == 0.0 && f.abs() < EXACT) {
                *number = (whole as i64).into();
            }
        }
        _ => {}
    }
    Ok(())
}
