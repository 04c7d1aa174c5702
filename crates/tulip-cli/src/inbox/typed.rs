//! Reads what a person typed, or a bot sent.

use std::collections::HashSet;

use serde_json::Value;
use tulip::core::Arguments;

use super::problem::Problem;

/// A JSON object, in which no number was rounded by reading it.
pub(super) fn object(text: &str) -> Result<Arguments, Problem> {
    let object = Arguments::parse(text.trim_start_matches('\u{feff}'))?;
    let mut huge = Vec::new();
    find_huge(object.as_value(), &mut huge);
    if huge.is_empty() {
        return Ok(object);
    }
    // One that is spelt as it will be shown is no surprise to whoever wrote it.
    let words: HashSet<_> =
        text.split(|c: char| c.is_whitespace() || ",:[]{}".contains(c)).collect();
    match huge.iter().find(|shown| !words.contains(shown.as_str())) {
        Some(rounded) => Err(Problem::invalid(format_args!(
            "a number is too large to be kept exactly, and would become {rounded}; \
             write it as a whole number that fits in 64 bits, or in quotes"
        ))),
        None => Ok(object),
    }
}

/// Collects the floats that are too large to tell one whole number from the next.
fn find_huge(value: &Value, found: &mut Vec<String>) {
    const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

    match value {
        Value::Array(items) => items.iter().for_each(|item| find_huge(item, found)),
        Value::Object(members) => members.values().for_each(|member| find_huge(member, found)),
        _ if value.is_f64() && value.as_f64().is_some_and(|float| float.abs() >= EXACT) => {
            found.push(value.to_string());
        }
        _ => {}
    }
}

/// The reason for a rejection, which the model will read.
pub(super) fn reason(text: &str) -> Result<String, Problem> {
    const MAX_CHARACTERS: usize = 4000;

    // A browser sends each line break as CRLF.
    let reason = text.trim().replace("\r\n", "\n");
    match reason.chars().count() {
        0 => Err(Problem::invalid("a rejection needs a reason")),
        1..=MAX_CHARACTERS => Ok(reason),
        _ => Err(Problem::invalid("a reason can have at most 4,000 characters")),
    }
}
