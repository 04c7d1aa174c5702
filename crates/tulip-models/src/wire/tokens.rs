//! Token counts as OpenAI's two APIs give them, where the totals include their details.

use serde::Deserialize;
use tulip_core::model::Usage;

#[derive(Deserialize)]
pub(crate) struct Tokens {
    prompt_tokens: Option<u64>,
    prompt_tokens_details: Option<Details>,
    completion_tokens: Option<u64>,
    completion_tokens_details: Option<Details>,
    input_tokens: Option<u64>,
    input_tokens_details: Option<Details>,
    output_tokens: Option<u64>,
    output_tokens_details: Option<Details>,
}

#[derive(Default, Deserialize)]
struct Details {
    cached_tokens: Option<u64>,
    cache_write_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
}

impl Tokens {
    /// `None` unless both totals are there, as a missing count is unknown and not zero.
    pub(crate) fn usage(self) -> Option<Usage> {
        let input = self.prompt_tokens_details.or(self.input_tokens_details).unwrap_or_default();
        let output = self.completion_tokens_details.or(self.output_tokens_details);
        Some(Usage {
            input_tokens: self.prompt_tokens.or(self.input_tokens)?,
            output_tokens: self.completion_tokens.or(self.output_tokens)?,
            cache_read_tokens: input.cached_tokens.unwrap_or(0),
            cache_write_tokens: input.cache_write_tokens.unwrap_or(0),
            reasoning_tokens: output.and_then(|output| output.reasoning_tokens).unwrap_or(0),
        })
    }
}
