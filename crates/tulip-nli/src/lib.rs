//! DeBERTa-v3 natural-language inference in pure Rust, as a [`tulip_core::Entailment`].
//!
//! It needs no key, no GPU and no Python, and sends nothing anywhere. The first load downloads the
//! weights from huggingface.co, unless a [folder](NliModelBuilder::folder) is named.
//!
//! ```no_run
//! use tulip_core::Entailment;
//! use tulip_core::entailment::Pair;
//! use tulip_nli::NliModel;
//!
//! # pollster::block_on(async {
//! let model = NliModel::builder().load().await?;
//! let pair = Pair::new("The refund was denied.", "The customer was refunded.");
//! let relations = model.classify(vec![pair]).await?;
//! assert!(relations[0].contradiction > 0.9);
//! # Ok::<(), Box<dyn std::error::Error>>(()) });
//! ```

mod builder;
mod deberta;
mod error;
#[cfg(feature = "hub")]
mod hub;
mod model;

pub use builder::{DEFAULT_MODEL, Download, NliModelBuilder, Precision};
pub use error::NliError;
pub use model::{Logits, MAX_TOKENS, NliModel};
