//! Sends a provider's own list of blocks back to it.

use serde_json::Value;
use tulip_core::ModelError;

use super::{Call, Json, Object, json, parse};

/// The blocks in `raw`, byte for byte. Only a call can change, and only in the fields where
/// `correct` differs from it: a repeated id, an invented name, or arguments that were cut off.
pub(crate) fn replay(
    raw: &str,
    calls: &[Call<'_>],
    correct: impl Fn(&Call<'_>) -> Result<Object, ModelError>,
) -> Result<Vec<Json>, ModelError> {
    let mut calls = calls.iter().map(correct).peekable();
    let mut blocks: Vec<Json> = parse(raw)?;
    for block in &mut blocks {
        let mut fields: Object = parse(block.get())?;
        let same_type = |call: &Result<Object, _>| {
            call.as_ref().map_or(true, |call| call.text("type") == fields.text("type"))
        };
        let Some(call) = calls.next_if(same_type) else { continue };
        let meaning = |json: &str| parse::<Value>(json).ok();
        let mut changed = false;
        for (name, value) in call? {
            if fields.get(&name).is_none_or(|old| meaning(old.get()) != meaning(value.get())) {
                fields.set(&name, &value)?;
                changed = true;
            }
        }
        if changed {
            *block = json(&fields)?;
        }
    }
    Ok(blocks)
}
