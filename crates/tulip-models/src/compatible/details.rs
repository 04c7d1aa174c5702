//! OpenRouter's `reasoning_details`. A stream sends each one's text in pieces, and its signature
//! holds only for the whole.

use serde_json::value::RawValue;
use tulip_core::ModelError;

use crate::wire::{Json, Object, json, parse};

#[derive(Default)]
pub(super) struct Details(Vec<Detail>);

struct Detail {
    /// As it was written, unless a second piece arrived.
    intact: Option<Json>,
    fields: Object,
    text: String,
}

impl Details {
    pub(super) fn add(&mut self, piece: Json, streamed: bool) -> Result<(), ModelError> {
        let fields: Object = parse(piece.get())?;
        let text = text_field(&fields).map(|name| fields.text(name)).unwrap_or_default();
        let Some(last) = self.0.last_mut().filter(|last| streamed && last.goes_on_with(&fields))
        else {
            self.0.push(Detail { intact: Some(piece), fields, text });
            return Ok(());
        };
        last.intact = None;
        last.text.push_str(&text);
        let mut given =
            fields.into_iter().filter(|(_, value)| !matches!(value.get(), "null" | "\"\""));
        given.try_for_each(|(name, value)| last.fields.set(&name, &value))
    }

    pub(super) fn finish(self) -> Result<Vec<Json>, ModelError> {
        let whole = |Detail { intact, mut fields, text }| {
            if let Some(name) = text_field(&fields) {
                fields.set(name, &text)?;
            }
            intact.map_or_else(|| json(&fields), Ok)
        };
        self.0.into_iter().map(whole).collect()
    }
}

impl Detail {
    fn goes_on_with(&self, piece: &Object) -> bool {
        let same =
            |name| self.fields.get(name).map(RawValue::get) == piece.get(name).map(RawValue::get);
        let signed = !self.fields.text("signature").is_empty();
        text_field(piece).is_some() && same("type") && same("index") && !signed
    }
}

fn text_field(fields: &Object) -> Option<&'static str> {
    match fields.text("type").as_str() {
        "reasoning.text" => Some("text"),
        "reasoning.summary" => Some("summary"),
        _ => None,
    }
}
