//! Finds the few rules that can apply to an action, however many there are.

use std::collections::HashMap;

use super::Selector;
use crate::Action;

/// Rules or limits, filed under the names, name prefixes or labels that they select.
pub(super) struct Index<T> {
    items: Vec<T>,
    by_name: HashMap<String, Vec<usize>>,
    /// Patterns, under the text before their first `*`.
    by_prefix: HashMap<String, Vec<usize>>,
    /// The lengths of the keys of `by_prefix`.
    prefix_lengths: Vec<usize>,
    by_label: HashMap<String, Vec<usize>>,
}

impl<T: AsRef<Selector>> Index<T> {
    pub(super) fn new(items: Vec<T>) -> Self {
        let [mut by_name, mut by_prefix, mut by_label] = <[HashMap<_, Vec<_>>; 3]>::default();
        for (place, item) in items.iter().enumerate() {
            let file = |map: &mut HashMap<String, Vec<usize>>, key: &str| {
                map.entry(key.into()).or_default().push(place);
            };
            match item.as_ref() {
                Selector { actions: Some(patterns), .. } => {
                    for pattern in patterns {
                        match pattern.split_once('*') {
                            Some((prefix, _)) => file(&mut by_prefix, prefix),
                            None => file(&mut by_name, pattern),
                        }
                    }
                }
                Selector { labels: Some(labels), .. } => {
                    labels.iter().for_each(|label| file(&mut by_label, label));
                }
                _ => file(&mut by_prefix, ""),
            }
        }
        let mut prefix_lengths = Vec::from_iter(by_prefix.keys().map(String::len));
        prefix_lengths.sort_unstable();
        prefix_lengths.dedup();
        Self { items, by_name, by_prefix, prefix_lengths, by_label }
    }

    pub(super) fn all(&self) -> &[T] {
        &self.items
    }

    /// A superset of the items that select `action`, in their own order.
    pub(super) fn candidates(&self, action: &Action) -> impl Iterator<Item = &T> + use<'_, T> {
        let prefixes = self.prefix_lengths.iter().filter_map(|length| action.name.get(..*length));
        let filed = (self.by_name.get(&action.name).into_iter())
            .chain(prefixes.filter_map(|prefix| self.by_prefix.get(prefix)))
            .chain(action.labels.iter().filter_map(|label| self.by_label.get(label)));
        let mut places: Vec<usize> = Vec::new();
        filed.for_each(|more| places.extend(more));
        places.sort_unstable();
        places.dedup();
        places.into_iter().filter_map(|place| self.items.get(place))
    }
}
