//! Reads what a person typed, or a bot sent.

use tulip::core::Arguments;

use super::problem::Problem;

pub(super) fn object(text: &str) -> Result<Arguments, Problem> {
    Ok(Arguments::parse(text.trim_start_matches('\u{feff}'))?)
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
