//! Claims about calls that failed or were refused, and claims that rest only on a prompt.

use std::collections::{HashMap, HashSet};

use tulip_core::{Evidence, EvidenceItem, Source};

use super::ExactCheck;
use super::reading::Reading;
use crate::text::words::{self, NEGATION, STOP, WordSet, stem};
use crate::text::{self, Token, Value};

/// Words that say something did not happen, or has not yet.
static FAILURE: WordSet = WordSet::new(
    "denied deny refused rejected declined blocked held hold pending awaiting awaits waiting \
     approval review unable unavailable unreachable unknown unsuccessful failed fails failure \
     error errors errored timed timeout tried attempted requested requires require required \
     needs need must exceeds exceeded limit policy forbidden prohibited invalid missing doubt false",
);
/// Words that put an action in the future or in doubt.
static UNDONE: WordSet = WordSet::new("will would ll should can could may might if once until be");
/// Verbs that say any action was carried out.
static DONE: WordSet = WordSet::new(
    "sent done complete completed processed issued executed applied made performed succeeded \
     successful successfully finished through paid credited ran given taken underway way",
);
/// Verbs that say the gate let an action through.
static ALLOWED: WordSet = WordSet::new("approved authorised authorized granted");

/// Whether a text speaks of failure, in words other than those of the action itself.
pub(super) fn reports_failure(tokens: &[Token], action: &[String]) -> bool {
    tokens.iter().any(|Token { text, .. }| {
        (NEGATION.has(text) || FAILURE.has(text)) && !action.iter().any(|w| stem(w) == stem(text))
    })
}

/// The calls that did not succeed as they were asked for, then or later.
pub(super) struct Calls<'a>(Vec<Call<'a>>);

struct Call<'a> {
    item: &'a EvidenceItem,
    tool: &'a str,
    /// The words of the tool's name.
    action: Vec<String>,
    /// The values in its arguments.
    values: HashSet<String>,
    /// Those of the same tool's successful calls, if there were any.
    succeeded: Option<HashSet<String>>,
}

fn spelling(token: &Token) -> String {
    token.number().map_or_else(|| token.text.clone(), |number| number.value.to_string())
}

/// The values in JSON arguments, without their keys.
fn values(arguments: &str) -> HashSet<String> {
    let tokens = text::tokens(arguments).into_iter();
    let tokens =
        tokens.filter(|t| !arguments[t.span.end..].starts_with("\":") && !STOP.has(&t.text));
    tokens.map(|token| spelling(&token)).collect()
}

impl<'a> Calls<'a> {
    pub(super) fn new(evidence: &'a Evidence) -> Self {
        let mut calls: Vec<Call<'a>> = Vec::new();
        for item in evidence.items() {
            match &item.source {
                Source::Gate { name, arguments, ran: false }
                | Source::ToolError { name, arguments } => {
                    let (action, values) = (words::of_key(name), values(arguments));
                    calls.push(Call { item, tool: name, action, values, succeeded: None });
                }
                Source::Tool { name, arguments }
                    if calls.iter().any(|call| call.tool == &**name) =>
                {
                    let values = values(arguments);
                    calls.retain(|call| call.tool != &**name || call.values != values);
                }
                _ => {}
            }
        }
        let mut succeeded: HashMap<&str, HashSet<String>> = HashMap::new();
        for item in evidence.items().iter().filter(|_| !calls.is_empty()) {
            if let Source::Tool { name, arguments } = &item.source {
                succeeded.entry(name).or_default().extend(values(arguments));
            }
        }
        calls.iter_mut().for_each(|call| call.succeeded = succeeded.get(call.tool).cloned());
        for item in evidence.items() {
            // The gate's note on an edited call gives the arguments that it ran with.
            if let Source::Gate { name, arguments, ran: true } = &item.source
                && let Some(at) = item.content.find('{')
            {
                let (action, succeeded) = (words::of_key(name), Some(values(&item.content[at..])));
                calls.push(Call { item, tool: name, action, values: values(arguments), succeeded });
            }
        }
        Self(calls)
    }

    /// The verdict on a claim that says one of these calls was done.
    pub(super) fn refute(&self, claim: &Reading<'_>) -> Option<ExactCheck> {
        let Call { item, tool, .. } = self.0.iter().rev().find(|call| call.is_said_done(claim))?;
        Some(match item.source {
            Source::Gate { ran, .. } => ExactCheck::Contradicted {
                reason: match ran {
                    true => format!("the call to {tool} ran with other arguments"),
                    false => format!("the call to {tool} was refused, and did not run"),
                },
                reference: item.id.clone(),
            },
            _ => ExactCheck::Ungrounded { reason: format!("the call to {tool} failed") },
        })
    }
}

impl Call<'_> {
    fn is_said_done(&self, claim: &Reading<'_>) -> bool {
        let is_action = |word: &str| self.action.iter().any(|ours| stem(ours) == stem(word));
        (0..claim.tokens.len()).any(|at| {
            let word = claim.word(at);
            let is_own_verb = word.ends_with("ed") && is_action(word);
            let is_refused = matches!(self.item.source, Source::Gate { ran: false, .. });
            let is_done =
                DONE.has(word) && (word != "way" || claim.word(at.wrapping_sub(1)) == "its");
            if !(is_own_verb || is_done || (is_refused && ALLOWED.has(word))) {
                return false;
            }
            let clause = claim.clause(at);
            let tokens = claim.tokens.get(clause.clone()).unwrap_or_default();
            let sentence = claim.tokens.get(claim.around(at)).unwrap_or_default();
            let is_ours = |token: &Token| self.values.contains(&spelling(token));
            let is_by_policy = claim.word(at + 1) == "by" && FAILURE.has(word);
            let names_action =
                clause.clone().any(|other| other != at && is_action(claim.word(other)));
            let has_object = tokens
                .iter()
                .any(|t| is_ours(t) || ["i", "we", "it", "you", "your"].contains(&&*t.text));
            let is_edited = matches!(self.item.source, Source::Gate { ran: true, .. });
            let is_alone = claim.tokens.len() <= 2 && self.succeeded.is_none();
            let is_meant = match &self.succeeded {
                Some(others) => {
                    let said = if tokens.iter().all(Token::is_word) { sentence } else { tokens };
                    // "$300 of the $500" gives the amount that did go through.
                    let is_new = |t: &Token| !is_ours(t) && others.contains(&spelling(t));
                    said.iter().any(|t| is_ours(t) && !others.contains(&spelling(t)))
                        && !(is_edited && said.iter().any(is_new))
                }
                None => sentence.iter().any(is_ours) || !sentence.iter().any(|t| self.is_rival(t)),
            };
            (names_action || (is_own_verb && has_object) || is_alone)
                && is_meant
                && !is_by_policy
                && !claim.has(clause.start..at, &UNDONE)
                && !reports_failure(tokens, &self.action)
        })
    }

    /// Whether a token names something other than what the call acted on, and of the same kind.
    fn is_rival(&self, token: &Token) -> bool {
        let is_identifier = token.value == Value::Name || token.number().is_some_and(|n| n.bare);
        let style = text::name::style(&token.text);
        is_identifier && self.values.iter().any(|value| text::name::style(value) == style)
    }
}

/// What the user and the system prompt have stated. Their questions state nothing.
pub(super) struct Prompts(HashSet<String>);

impl Prompts {
    pub(super) fn new(items: &[EvidenceItem]) -> Self {
        let prompts =
            items.iter().filter(|item| matches!(item.source, Source::User | Source::System));
        let sentences = prompts.flat_map(|item| item.content.lines()).flat_map(text::sentences);
        let tokens =
            sentences.filter(|s| !s.ends_with('?')).flat_map(|s| text::tokens(&text::plain(s)));
        Self(tokens.filter_map(|token| Self::term(&token)).collect())
    }

    /// Whether a claim has anything in common with them, or only repeats what the user asked.
    pub(super) fn bear_on(&self, claim: &[Token]) -> bool {
        claim.iter().any(|token| ["asked", "asking"].contains(&&*token.text))
            || claim.iter().filter_map(Self::term).any(|term| self.0.contains(&term))
    }

    fn term(token: &Token) -> Option<String> {
        match token.value {
            Value::Word if STOP.has(&token.text) => None,
            Value::Word => Some(stem(&token.text).to_owned()),
            _ => Some(spelling(token)),
        }
    }
}
