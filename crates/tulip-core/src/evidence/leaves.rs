//! The keys and values of JSON as plain text. No tree is built, which could take ninety times the
//! memory of a tool's result.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// How often JSON inside a JSON string is unwrapped. Each layer can nest 128 deep on the stack.
const MAX_LAYERS: usize = 4;

/// The keys and values of `text`, unescaped and each followed by a NUL, if it is JSON.
pub(super) fn leaves(text: &str) -> Option<String> {
    let mut out = String::new();
    Leaves { out: &mut out, layers: MAX_LAYERS }.open(text).then_some(out)
}

struct Leaves<'a> {
    out: &'a mut String,
    /// How many more may be opened.
    layers: usize,
}

impl Leaves<'_> {
    /// Adds the leaves of `text`, and says so, if it is JSON.
    fn open(&mut self, text: &str) -> bool {
        if self.layers == 0 || !text.trim_start().starts_with(['{', '[', '"']) {
            return false;
        }
        let (start, mut json) = (self.out.len(), serde_json::Deserializer::from_str(text));
        let mut inner = Leaves { out: self.out, layers: self.layers - 1 };
        let is_json = inner.deserialize(&mut json).and_then(|()| json.end()).is_ok();
        if !is_json {
            self.out.truncate(start);
        }
        is_json
    }

    fn add<E>(&mut self, scalar: impl Into<Value>) -> Result<(), E> {
        self.out.extend([&scalar.into().to_string(), "\0"]);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Leaves<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Leaves<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while members.next_key_seed(&mut *self)?.is_some() {
            members.next_value_seed(&mut *self)?;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        if !self.open(text) {
            self.out.extend([text, "\0"]);
        }
        Ok(())
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.add(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.add(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.add(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.add(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.add(value)
    }
}
