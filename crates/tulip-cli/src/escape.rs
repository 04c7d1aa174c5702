//! Makes text from models, tools and files safe to show, so that a reader sees all of it.

use std::borrow::Cow;
use std::fmt::Write;

use icu_properties::CodePointSetData;
use icu_properties::props::DefaultIgnorableCodePoint;

/// `text` on one line, with control, bidirectional and invisible characters spelt as JSON spells
/// them. Compact JSON therefore keeps its meaning.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 16);
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ if is_hidden(character) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    _ = write!(shown, "\\u{unit:04x}");
                }
            }
            _ => shown.push(character),
        }
    }
    shown.into()
}

pub(crate) fn is_hidden(character: char) -> bool {
    character.is_control()
        || !character.is_ascii()
            && (matches!(character, '\u{2028}' | '\u{2029}' | '\u{fff9}'..='\u{fffb}')
                || CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character))
}
