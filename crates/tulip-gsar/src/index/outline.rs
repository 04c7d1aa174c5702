//! Fields that are nested by indentation, as in YAML and in what many commands print.
//!
//! Nothing is resolved or converted: each value stays the text that it was.

use serde_json::Value;

use super::build::MAX_DEPTH;
use super::lines::key_and_value;

/// How far a line is indented, and the rest of it.
type Line<'a> = (usize, &'a str);

/// The same fields as JSON, if every line is a field, an item or a comment, and some are nested.
pub(super) fn as_json(text: &str) -> Option<String> {
    (text.contains(":\n") || text.contains(":\r\n")).then_some(())?;
    let lines = text.lines().filter(|line| !["", "---"].contains(&line.trim()));
    let lines: Vec<_> = lines.map(|it| (it.len() - it.trim_start().len(), it.trim())).collect();
    let mut json = String::new();
    write(&lines, 0, &mut json).map(|()| json)
}

fn write(lines: &[Line<'_>], depth: usize, json: &mut String) -> Option<()> {
    let &(indent, first) = lines.first().filter(|_| depth < MAX_DEPTH)?;
    let is_list = first.starts_with("- ");
    json.push(if is_list { '[' } else { '{' });
    // The items of a field's list need not be indented.
    let goes_on = |_: &Line<'_>, &(at, text): &Line<'_>| {
        at > indent || (at == indent && !is_list && text.starts_with("- "))
    };
    for (n, entry) in lines.chunk_by(goes_on).enumerate() {
        let (&(_, head), under) = entry.split_first().filter(|((at, _), _)| *at == indent)?;
        json.push_str(if n > 0 { "," } else { "" });
        if is_list {
            match (head.strip_prefix("- ")?, under) {
                (item, []) if key_and_value(item).is_none() => quote(item, json),
                (item, _) => write(&[&[(indent + 2, item)], under].concat(), depth + 1, json)?,
            }
            continue;
        }
        let spaced = format!("{head} ");
        let (key, value) = match head.strip_prefix('#') {
            Some(comment) => ("comment", comment),
            None => key_and_value(&spaced)?,
        };
        quote(key, json);
        json.push(':');
        match (value, under) {
            (value, []) => quote(value.trim().trim_matches(['"', '\'']), json),
            ("", under) => write(under, depth + 1, json)?,
            ("|" | "|-" | ">" | ">-", under) => {
                quote(&Vec::from_iter(under.iter().map(|line| line.1)).join("\n"), json);
            }
            _ => return None,
        }
    }
    json.push(if is_list { ']' } else { '}' });
    Some(())
}

fn quote(text: &str, json: &mut String) {
    json.push_str(&Value::from(text).to_string());
}
