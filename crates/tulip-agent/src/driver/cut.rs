//! Cuts a result that is too long for the model, and says so.

use tulip_core::Outcome;

pub(super) fn bounded(mut outcome: Outcome, max: usize) -> Outcome {
    match &mut outcome {
        Outcome::Done { output, note } => {
            if let Some(said) = cut(output, max) {
                *note = Some(note.take().map_or(said.clone(), |note| format!("{note} {said}")));
            }
        }
        Outcome::Failed { reason } | Outcome::InDoubt { reason, .. } => {
            if let Some(said) = cut(reason, max) {
                *reason += &format!("\n\n{said}");
            }
        }
        _ => {}
    }
    outcome
}

/// Cuts between values where it can. What is kept is evidence, in which `card_7334` cut from
/// `card_73345` would pass for something that the tool had said.
fn cut(text: &mut String, max: usize) -> Option<String> {
    const LONGEST_VALUE: usize = 1024;

    let length = Some(text.len()).filter(|length| *length > max)?;
    let start = text.floor_char_boundary(max.saturating_sub(LONGEST_VALUE));
    let end = text.floor_char_boundary(max);
    let last = text.get(start..end).unwrap_or_default();
    let gap = last.rfind(|c: char| c.is_whitespace() || "\"{}[]".contains(c));
    text.truncate(gap.or_else(|| last.rfind(',')).map_or(end, |gap| start + gap));
    text.shrink_to_fit();
    Some(format!("Only the first {} of this result's {length} bytes are shown.", text.len()))
}
