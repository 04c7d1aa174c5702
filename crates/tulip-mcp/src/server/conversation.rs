//! The results that a client has been given, for rules to consult.

use std::sync::Arc;

use parking_lot::Mutex;
use tulip_core::{Arguments, Evidence, Outcome, Source};

const MAX_BYTES: usize = 256 << 20;

/// With its size. It is given up whole once it outgrows the limit: a part would mislead a rule.
pub(super) struct Conversation(Mutex<Option<(Evidence, usize)>>);

impl Conversation {
    pub(super) fn new(is_kept: bool) -> Self {
        Self(Mutex::new(is_kept.then(Default::default)))
    }

    pub(super) fn evidence(&self) -> Option<Evidence> {
        self.0.lock().as_ref().map(|(evidence, _)| evidence.clone())
    }

    pub(super) fn add(&self, tool: &str, arguments: &Arguments, outcome: &Outcome) {
        let mut kept = self.0.lock();
        let Some((evidence, bytes)) = &mut *kept else { return };
        let (name, arguments) = (tool.into(), Arc::<str>::from(arguments.as_value().to_string()));
        let beside_text = arguments.len() + size_of::<Source>();
        let (source, text) = match outcome {
            Outcome::Done { output, .. } => (Source::Tool { name, arguments }, output),
            Outcome::Failed { reason } => (Source::ToolError { name, arguments }, reason),
            _ => return,
        };
        *bytes += text.len() + beside_text;
        if *bytes <= MAX_BYTES {
            evidence.push(source, text.as_str());
        } else {
            *kept = None;
            tracing::warn!("a session's results passed 256 MiB; rules that consult them now deny");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_its_limit_it_is_given_up_whole_and_for_good() {
        let conversation = Conversation::new(true);
        let lengths = [1, 1, MAX_BYTES, 1].map(|bytes| {
            conversation.add("read", &Arguments::default(), &Outcome::done("x".repeat(bytes)));
            conversation.evidence().map(|evidence| evidence.items().len())
        });
        assert_eq!(lengths, [Some(1), Some(2), None, None]);
    }
}
