//! Labels, and how names are compared.

use serde::{Deserialize, Serialize};

/// A set of labels, which compare without regard to case or surrounding space.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Labels(Vec<String>);

impl Labels {
    /// Whether `label` is among them.
    pub fn contains(&self, label: &str) -> bool {
        self.0.binary_search(&fold(label)).is_ok()
    }

    /// The labels in lower case, sorted.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn insert(&mut self, label: &str) {
        let label = fold(label);
        if let Err(place) = self.0.binary_search(&label) {
            self.0.insert(place, label);
        }
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|label| other.0.binary_search(label).is_ok())
    }
}

impl From<Vec<String>> for Labels {
    fn from(labels: Vec<String>) -> Self {
        let mut set = Self::default();
        labels.iter().for_each(|label| set.insert(label));
        set
    }
}

/// The form in which labels and people's names are compared.
pub(crate) fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
