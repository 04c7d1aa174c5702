//! A note of how far a trail had got, to be kept out of its writer's reach.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tulip_core::Digest;

/// A trail's id, length and latest hash at one moment.
///
/// A chain cannot show that its own end was cut off, and an anchor kept elsewhere can. It still
/// verifies the trail after that has grown. It prints as, and parses from, one line of JSON.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "Wire", try_from = "Wire")]
pub struct Anchor {
    /// The id in the trail's first record.
    pub trail: Digest,
    /// How many records there were.
    pub length: u64,
    /// The hash of the last of them.
    pub head: Digest,
}

#[derive(Serialize, Deserialize)]
struct Wire {
    format: u32,
    trail: Digest,
    length: u64,
    head: Digest,
}

impl From<Anchor> for Wire {
    fn from(Anchor { trail, length, head }: Anchor) -> Self {
        Self { format: 1, trail, length, head }
    }
}

impl TryFrom<Wire> for Anchor {
    type Error = String;

    fn try_from(Wire { format, trail, length, head }: Wire) -> Result<Self, String> {
        match (format, length) {
            (1, 0) => Err("an anchor covers at least one record".into()),
            (1, _) => Ok(Self { trail, length, head }),
            _ => Err(format!("this release cannot read anchors in format {format}")),
        }
    }
}

impl fmt::Display for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for Anchor {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
    }
}
