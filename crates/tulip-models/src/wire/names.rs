//! Tool names that every provider accepts.

use std::borrow::Cow;
use std::collections::HashMap;

use tulip_core::model::{ModelError, ModelErrorKind};
use tulip_core::{Digest, ToolSpec};

const MAX_LENGTH: usize = 64;
const DIGEST_LENGTH: usize = 8;

/// The name itself if it matches `^[a-zA-Z0-9_-]{1,64}$`, and otherwise a likeness that ends in a
/// digest of it. It depends on nothing but the name, so a history reads the same in every request.
pub(super) fn alias(name: &str) -> Cow<'_, str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    if (1..=MAX_LENGTH).contains(&name.len()) && name.chars().all(allowed) {
        return name.into();
    }
    let likeness = name.chars().map(|c| if allowed(c) { c } else { '_' });
    let digest = Digest::of(name.as_bytes()).hex();
    let suffix = ['_'].into_iter().chain(digest.chars().take(DIGEST_LENGTH));
    likeness.take(MAX_LENGTH - DIGEST_LENGTH - 1).chain(suffix).collect()
}

/// Each tool under its alias. Two tools with one alias could be mistaken for each other.
pub(super) fn by_alias(tools: &[ToolSpec]) -> Result<HashMap<Cow<'_, str>, &ToolSpec>, ModelError> {
    let mut found = HashMap::with_capacity(tools.len());
    for tool in tools {
        if let Some(other) = found.insert(alias(&tool.name), tool) {
            let (first, second) = (&other.name, &tool.name);
            return Err(ModelError::new(
                ModelErrorKind::InvalidRequest,
                format!(
                    "the tools {first:?} and {second:?} would be sent under one name; rename one"
                ),
            ));
        }
    }
    Ok(found)
}
