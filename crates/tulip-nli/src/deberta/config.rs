//! The shape of a model, from its `config.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::NliError;

#[derive(Debug, Clone, Deserialize)]
pub(crate) struct Config {
    pub(super) hidden_size: usize,
    pub(super) intermediate_size: usize,
    pub(super) num_attention_heads: usize,
    pub(super) num_hidden_layers: usize,
    pub(super) layer_norm_eps: f32,
    pub(super) position_buckets: u16,
    max_position_embeddings: u16,
    id2label: BTreeMap<usize, String>,
    /// Where entailment, neutral and contradiction are among the outputs. Models differ.
    #[serde(skip)]
    pub(super) labels: [usize; 3],
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self, NliError> {
        let text = std::fs::read_to_string(path).map_err(|error| NliError::file(path, error))?;
        Self::parse(text.trim_start_matches('\u{feff}')).map_err(|why| NliError::file(path, why))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let value: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
        // Each of these changes the arithmetic. Null stands for a default that is right.
        let supported = [
            ("model_type", json!(["deberta-v2"])),
            ("relative_attention", json!([true])),
            ("share_att_key", json!([true])),
            ("position_biased_input", json!([false])),
            ("norm_rel_ebd", json!(["layer_norm"])),
            ("pos_att_type", json!([["p2c", "c2p"], ["c2p", "p2c"], "p2c|c2p", "c2p|p2c"])),
            ("hidden_act", json!(["gelu", null])),
            ("pooler_hidden_act", json!(["gelu", null])),
            ("max_relative_positions", json!([-1, null])),
            ("type_vocab_size", json!([0, null])),
            ("conv_kernel_size", json!([0, null])),
        ];
        for (key, allowed) in supported {
            let found = value.get(key).unwrap_or(&Value::Null);
            if !allowed.as_array().is_some_and(|allowed| allowed.contains(found)) {
                return Err(format!("it is not a DeBERTa-v3 classifier: {key} is {found}"));
            }
        }
        let mut config = Self::deserialize(value).map_err(|error| error.to_string())?;
        let sizes = [config.hidden_size, config.intermediate_size, config.num_hidden_layers];
        if sizes.iter().any(|size| !(1..=1 << 16).contains(size))
            || config.hidden_size.checked_rem(config.num_attention_heads) != Some(0)
            || !(4..config.max_position_embeddings).contains(&config.position_buckets)
        {
            return Err("its sizes do not fit together".to_owned());
        }
        let at = |name| {
            (0..3).find(|n| config.id2label.get(n).is_some_and(|l| l.eq_ignore_ascii_case(name)))
        };
        let (Some(entailment), Some(neutral), Some(contradiction)) =
            (at("entailment"), at("neutral"), at("contradiction"))
        else {
            let labels: Vec<_> = config.id2label.values().collect();
            return Err(format!(
                "its labels are {labels:?}, not entailment, neutral and contradiction"
            ));
        };
        config.labels = [entailment, neutral, contradiction];
        Ok(config)
    }

    /// The row of the position table for a query `distance` tokens after its key. Near distances
    /// have a row each, and far ones share rows on a logarithmic scale.
    pub(super) fn bucket(&self, distance: isize) -> usize {
        let buckets = self.position_buckets as isize;
        let (near, far) = ((buckets / 2) as f32, f32::from(self.max_position_embeddings - 1));
        let mut size = distance.abs() as f32;
        if size > near {
            size = ((size / near).ln() / (far / near).ln() * (near - 1.0)).ceil() + near;
        }
        (size as isize * distance.signum() + buckets).clamp(0, 2 * buckets - 1) as usize
    }
}
