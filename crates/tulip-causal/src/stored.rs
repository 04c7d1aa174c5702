//! The stored form of a chain: `{"version", "nodes", "links"}`. Reading one checks it as building does.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{CausalChain, Node, Relation};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored<N, L> {
    version: u32,
    nodes: Vec<N>,
    links: Vec<L>,
}

#[derive(Deserialize)]
struct StoredLink {
    from: String,
    relation: Relation,
    to: String,
}

impl Serialize for CausalChain {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (nodes, links) = (self.nodes().collect(), self.links().collect());
        Stored { version: VERSION, nodes, links }.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for CausalChain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Stored::<Node, StoredLink> { version, nodes, links } =
            Stored::deserialize(deserializer)?;
        if version != VERSION {
            return Err(D::Error::custom(format!(
                "this chain has format version {version}; only {VERSION} can be read"
            )));
        }
        let mut chain = Self::new();
        for node in nodes {
            chain.insert(node).map_err(D::Error::custom)?;
        }
        for StoredLink { from, relation, to } in links {
            let find = |label| chain.find(label).map_err(D::Error::custom);
            let (from, to) = (find(&from)?, find(&to)?);
            chain.connect(from, relation, to);
        }
        Ok(chain)
    }
}
