//! Identifiers: addresses, hashes, paths, versions, and any token that mixes letters and digits.

use std::net::IpAddr;

/// The identifiers that a longer one contains whole: a URL's host, a path's file, a host's first
/// label. `web-01` is not among those of `web-01-canary`, nor `10.0.0.1` of `10.0.0.12`.
pub(crate) fn parts(name: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut rest = name;
    if let Some((_, address)) = name.split_once("://") {
        rest = address.split(['?', '#']).next().unwrap_or(address);
        parts.push(name.split(['?', '#']).next().unwrap_or(name));
        parts.extend(rest.find('/').map(|at| &rest[at..]));
    }
    if name.contains(['/', '\\', '@']) {
        if rest == name {
            parts.extend(name.match_indices(['/', '\\']).take(16).map(|(at, _)| &name[..at]));
        }
        let pieces = name.split(['/', '\\', '@', ':', '?', '&', '=', '#']);
        parts.extend(pieces.flat_map(|piece| [piece, piece.trim_start_matches("www.")]));
    } else if name.parse::<IpAddr>().is_err() {
        let is_digit = |c: char| c.is_ascii_digit();
        if let Some((first, domain)) =
            name.split_once('.').filter(|(_, d)| !d.starts_with(is_digit))
        {
            parts.push(first);
            parts.extend((first == "www").then_some(domain));
        }
        parts.extend(name.match_indices('_').take(8).map(|(at, _)| &name[at + 1..]));
        // A version, as in `openssl-3.0.2-r1` or `tlsv1.2`.
        if let Some(version) = name.find(is_digit).map(|at| &name[at..])
            && version
                .trim_start_matches(is_digit)
                .strip_prefix('.')
                .is_some_and(|v| v.starts_with(is_digit))
        {
            parts.push(version);
            parts.extend(version.split('-').next());
        }
    }
    parts.retain(|part| !part.is_empty() && *part != name);
    parts.dedup();
    parts
}

/// What identifiers of one series share: `web-#` for `web-01` and `web-02`.
pub(crate) fn series(name: &str) -> String {
    family(name).map_or_else(|| outline(name, false), str::to_owned)
}

/// What identifiers of one style share: `a-#` for `web-01` and `db-7`.
pub(crate) fn style(name: &str) -> String {
    family(name).map_or_else(|| outline(name, true), str::to_owned)
}

fn family(name: &str) -> Option<&'static str> {
    Some(if name.contains("://") {
        "url"
    } else if name.contains('@') {
        "email"
    } else if name.contains(['/', '\\']) {
        "path"
    } else if name.parse::<IpAddr>().is_ok() {
        "ip"
    } else if name.len() >= 32 && name.chars().all(|c| c.is_ascii_hexdigit() || c == '-') {
        if name.contains('-') { "uuid" } else { "hash" }
    } else {
        return None;
    })
}

fn outline(name: &str, hide_letters: bool) -> String {
    let mut outline: Vec<char> = name
        .chars()
        .map(|c| match c {
            c if c.is_numeric() => '#',
            c if c.is_alphabetic() && hide_letters => 'a',
            c => c,
        })
        .collect();
    outline.dedup();
    outline.into_iter().collect()
}
