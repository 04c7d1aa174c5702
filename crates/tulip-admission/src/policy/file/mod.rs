//! Policies written in TOML, with conditions in CEL.

mod cases;
mod document;
mod loader;
mod problem;
mod schema;
mod tools;

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use problem::Source;
pub(super) use problem::nearest;
pub use problem::{LoadError, Problem};

use super::expression::Reads;
use super::{ControlPolicy, Selector};

/// What is known of a policy because it came from a file.
pub(super) struct Origin {
    source: Source,
    parts: Vec<Part>,
    tests: usize,
}

/// A rule, a limit or a classification, as it stands in the file.
struct Part {
    /// Such as "the rule `refunds`".
    title: String,
    at: usize,
    /// Its names and labels, without its conditions.
    selector: Selector,
    expressions: Vec<(Range<usize>, Reads)>,
    secrets: Vec<String>,
}

impl ControlPolicy {
    /// Reads a policy file, checks it, and runs its tests. To read text, [`parse`](str::parse) it.
    ///
    /// ```
    /// use serde_json::json;
    /// use tulip_admission::{Action, ControlPolicy, Verdict};
    ///
    /// let policy: ControlPolicy = r#"
    ///     [[rule]]
    ///     name = "small-refunds"
    ///     action = "refund"
    ///     when = "args.amount > 0 && args.amount <= 100"
    ///     verdict = "allow"
    /// "#.parse()?;
    ///
    /// let refund = Action::new("refund").args(&json!({"amount": 20}))?;
    /// assert_eq!(policy.evaluate(&refund).verdict, Verdict::Allow);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn load(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let (name, mut text) = (path.as_ref().display().to_string(), String::new());
        let file = std::fs::File::open(path);
        match file.and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_string(&mut text)) {
            Ok(_) => read(&name, &text),
            Err(error) => Err(unusable(&name, &format!("cannot read it: {error}"))),
        }
    }

    /// How many `[[test]]` tables passed when the policy was loaded.
    pub fn tests_passed(&self) -> usize {
        self.0.origin.as_ref().map_or(0, |origin| origin.tests)
    }

    /// Where the policy's file first calls `from_user`, if it does. A caller that never sees the
    /// user's words can refuse the policy with this. Closures cannot be looked into.
    pub fn uses_from_user(&self) -> Option<Problem> {
        let Origin { source, parts, .. } = self.0.origin.as_ref()?;
        parts.iter().find_map(|part| {
            let (span, _) = part.expressions.iter().find(|(_, reads)| reads.user)?;
            let at = source.find(span, "from_user");
            Some(source.problem(Some(at), format!("{} uses `from_user`", part.title)))
        })
    }

    /// Whether it may look at tools' results. If not, a caller need not keep them for it.
    pub fn may_consult_tools(&self) -> bool {
        self.0.origin.as_ref().is_none_or(|origin| {
            let mut expressions = origin.parts.iter().flat_map(|part| &part.expressions);
            expressions.any(|(_, reads)| !reads.tools.is_empty())
        })
    }
}

impl FromStr for ControlPolicy {
    type Err = LoadError;

    /// Reads the text of a policy file, as [`load`](Self::load) does.
    fn from_str(text: &str) -> Result<Self, LoadError> {
        read("policy", text)
    }
}

const MAX_BYTES: usize = 16 << 20;

fn read(name: &str, text: &str) -> Result<ControlPolicy, LoadError> {
    if text.len() > MAX_BYTES {
        return Err(unusable(name, "it is larger than 16 MiB"));
    }
    loader::load(Source::new(name, text))
}

fn unusable(name: &str, message: &str) -> LoadError {
    LoadError::new(vec![Source::new(name, "").problem(None, message)])
}
