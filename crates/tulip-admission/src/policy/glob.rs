//! Patterns for names, in which `*` stands for any text.

/// Whether `name` fits `pattern`. Every character but `*` stands for itself.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let Some((prefix, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, suffix) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(prefix).and_then(|name| name.strip_suffix(suffix));
    let after = |inner: &'_ str, piece: &str| inner.find(piece).map(|at| at + piece.len());
    inner.is_some_and(|inner| {
        middle
            .split('*')
            .try_fold(inner, |inner, piece| inner.get(after(inner, piece)?..))
            .is_some()
    })
}
