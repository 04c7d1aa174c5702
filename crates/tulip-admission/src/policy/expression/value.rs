//! The values of an expression, borrowed from the action wherever they can be.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

use serde_json::{Map, Value};

use super::number::Number;
use crate::RuleError;
use crate::action::fold;

#[derive(Clone)]
pub(super) enum Val<'a> {
    Null,
    Bool(bool),
    Number(Number),
    Text(Cow<'a, str>),
    /// Text that compares without regard to case or surrounding space.
    Label(&'a str),
    Array(&'a [Value]),
    List(Rc<[Self]>),
    Object(&'a Map<String, Value>),
    /// What only the `cel` crate understands: a time, a duration, bytes or an optional.
    Foreign(Rc<cel::Value>),
}

/// The type of a value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Null,
    Bool,
    Number,
    Text,
    List,
    Map,
    Other,
}

impl<'a> From<&'a Value> for Val<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => Self::Number(number.into()),
            Value::String(text) => Self::Text(text.into()),
            Value::Array(items) => Self::Array(items),
            Value::Object(members) => Self::Object(members),
        }
    }
}

impl<'a> Val<'a> {
    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Bool,
            Self::Number(_) => Kind::Number,
            Self::Text(_) | Self::Label(_) => Kind::Text,
            Self::Array(_) | Self::List(_) => Kind::List,
            Self::Object(_) => Kind::Map,
            Self::Foreign(_) => Kind::Other,
        }
    }

    pub(super) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Label(text) => Some(text),
            _ => None,
        }
    }

    /// The items of a list, or the keys of a map. Anything else has none.
    pub(super) fn items(&self) -> impl Iterator<Item = Self> {
        let (array, list, object) = match self {
            Self::Array(items) => (*items, &[][..], None),
            Self::List(items) => (&[][..], &**items, None),
            Self::Object(members) => (&[][..], &[][..], Some(*members)),
            _ => (&[][..], &[][..], None),
        };
        let keys = object.into_iter().flat_map(Map::keys).map(|key| Self::Text(key.into()));
        array.iter().map(Self::from).chain(list.iter().cloned()).chain(keys)
    }

    pub(super) fn size(&self) -> Option<usize> {
        match self {
            Self::Array(items) => Some(items.len()),
            Self::List(items) => Some(items.len()),
            Self::Object(members) => Some(members.len()),
            other => other.text().map(|text| text.chars().count()),
        }
    }

    /// `None` if their types differ. Anything may be compared with null.
    pub(super) fn equals(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => Some(a == b),
            (Self::Label(label), text) | (text, Self::Label(label))
                if text.kind() == Kind::Text =>
            {
                text.text().map(|text| *label == text || *label == fold(text))
            }
            (Self::Null, _) | (_, Self::Null) => Some(self.kind() == other.kind()),
            (Self::Foreign(a), Self::Foreign(b)) => {
                (a.type_of() as u8 == b.type_of() as u8).then(|| a == b)
            }
            (Self::Object(a), Self::Object(b)) if a.len() != b.len() => Some(false),
            (Self::Object(a), Self::Object(b)) => a.iter().try_fold(true, |all, (key, a)| {
                Some(all & b.get(key).map_or(Some(false), |b| Self::from(a).equals(&b.into()))?)
            }),
            _ if self.kind() == Kind::List && other.kind() == Kind::List => {
                let mut pairs = self.items().zip(other.items());
                pairs.try_fold(self.size() == other.size(), |all, (a, b)| Some(all & a.equals(&b)?))
            }
            _ => self.order(other).map(Ordering::is_eq),
        }
    }

    /// `None` if their types differ, or have no order.
    pub(super) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.order(*b),
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::Foreign(a), Self::Foreign(b)) => a.partial_cmp(b),
            _ => Some(self.text()?.cmp(other.text()?)),
        }
    }

    pub(super) fn to_json(&self) -> Result<Value, RuleError> {
        Ok(match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => (*flag).into(),
            Self::Number(number) => number.to_json(),
            Self::Text(_) | Self::Label(_) => self.text().into(),
            Self::Array(items) => items.to_vec().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect::<Result<_, _>>()?,
            Self::Object(members) => (*members).clone().into(),
            Self::Foreign(_) => return Err("it is not a JSON value; use `string(..)`".into()),
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null",
            Self::Bool => "a boolean",
            Self::Number => "a number",
            Self::Text => "a string",
            Self::List => "a list",
            Self::Map => "a map",
            Self::Other => "a time, a duration, bytes or an optional",
        })
    }
}
