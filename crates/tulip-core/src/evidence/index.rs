//! Finds where a value came from, at a cost that does not grow with the conversation.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use serde_json::Value;

use super::tokens::{Haystack, Needle};
use super::{EvidenceItem, Source};

/// The items of each origin. An origin is read only once a question is asked about it.
#[derive(Default)]
pub(super) struct Index {
    /// How many items have been sorted by origin.
    sorted: usize,
    pub(super) user: Origin,
    pub(super) tools: HashMap<Arc<str>, Origin>,
}

/// What the user wrote, or what one tool returned.
#[derive(Default)]
pub(super) struct Origin {
    /// Contents, each with its call's arguments.
    unread: Vec<(Arc<str>, Option<Arc<str>>)>,
    /// The same, with the arguments in lower case.
    read: Vec<(Haystack, Option<Haystack>)>,
    /// The places in `read` at which a token with this hash occurs.
    places: HashMap<u64, Vec<usize>>,
    hasher: RandomState,
}

impl Index {
    pub(super) fn catch_up(&mut self, items: &[EvidenceItem]) -> &mut Self {
        for EvidenceItem { source, content, .. } in items.get(self.sorted..).unwrap_or_default() {
            match source {
                Source::User => self.user.unread.push((content.clone(), None)),
                Source::Tool { name, arguments } => {
                    let origin = self.tools.entry(name.clone()).or_default();
                    origin.unread.push((content.clone(), Some(arguments.clone())));
                }
                Source::System | Source::ToolError { .. } | Source::Gate { .. } => {}
            }
        }
        self.sorted = items.len();
        self
    }
}

impl Origin {
    /// Whether a string or a number occurs here, other than as an echo of a call's arguments.
    pub(super) fn gave(&mut self, value: &Value) -> bool {
        let text = match value {
            Value::String(text) => text,
            Value::Number(number) => &number.to_string(),
            _ => return false,
        };
        self.read_the_rest();
        let (needle, lower) = (Needle::new(text, value.is_number()), text.to_lowercase());
        let places = |token| self.places.get(&self.hasher.hash_one(token)).map_or(&[][..], |it| it);
        let rarest = needle.tokens().map(places).min_by_key(|places| places.len());
        let mut found = rarest.into_iter().flatten().filter_map(|place| self.read.get(*place));
        // A tool may echo a value in another case, or a number as text.
        let is_echo = |arguments: &Haystack| arguments.holds(&Needle::new(&lower, true));
        found.any(|(content, own)| !own.as_ref().is_some_and(is_echo) && content.holds(&needle))
    }

    fn read_the_rest(&mut self) {
        for (content, arguments) in self.unread.drain(..) {
            let (content, place) = (Haystack::new(&content), self.read.len());
            for token in content.tokens() {
                let places = self.places.entry(self.hasher.hash_one(token)).or_default();
                if places.last() != Some(&place) {
                    places.push(place);
                }
            }
            self.read.push((content, arguments.map(|it| Haystack::new(&it).into_lowercase())));
        }
    }
}
