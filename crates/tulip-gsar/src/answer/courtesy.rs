//! Tells questions, courtesies and labels from claims. When in doubt, a piece is a claim.

use crate::text::Token;
use crate::text::words::{NEGATION, WordSet};

/// A clause made only of these is a courtesy.
static POLITE: WordSet = WordSet::new(
    "hi hello hey dear thanks thank you your for the a an and very much so again welcome sure \
     certainly of course ok okay alright great good morning afternoon evening day night have nice \
     wonderful lovely goodbye bye sorry apologies apologize apologise i m am we re any \
     inconvenience confusion trouble wait waiting patience understanding understand understood \
     glad happy to help helps hope this that hear best kind regards take care my pleasure \
     unfortunately however also meanwhile otherwise alternatively first next now one moment just \
     reaching out contacting us information providing confirming details question absolutely \
     hola gracias bonjour merci hallo danke ciao grazie olá obrigado",
);

/// A clause that starts with one of these asks, offers or supposes.
const OPENINGS: [&str; 33] = [
    "please",
    "kindly",
    "let me",
    "feel free",
    "don t hesitate",
    "do not hesitate",
    "if",
    "once",
    "to",
    "in order to",
    "before",
    "should you",
    "i ll",
    "i will",
    "we ll",
    "i need",
    "i would",
    "i d",
    "i can help",
    "i can assist",
    "i can look",
    "i can check",
    "i can t help",
    "i cannot help",
    "i m here",
    "i m happy",
    "i m glad",
    "thank you",
    "thanks",
    "enjoy",
    "have a",
    "i don t know",
    "i do not know",
];

static ASKING: WordSet = WordSet::new(
    "what which who whom whose when where why how is are was were do does did can could would \
     will shall should may have has",
);
/// Verbs that state something.
static STATING: WordSet = WordSet::new("is are was were has had been did went got ve");
/// After one of these, a verb only supposes.
static SUPPOSING: WordSet = WordSet::new("if whether which what when where how once anything");
/// Words that slip a statement into a request.
static SMUGGLING: WordSet = WordSet::new("note aware advised because since assured remember");
static JOINING: WordSet = WordSet::new("and or so then just also but");
/// Words that make a heading say something.
static STATES: WordSet = WordSet::new(
    "down up offline online clean safe secure healthy unhealthy vulnerable malicious broken \
     stolen lost sent paid done complete successful clear fine",
);

/// Whether a piece with no identifier or figure is a question or a courtesy.
pub(super) fn asserts_nothing(text: &str, tokens: &[Token]) -> bool {
    let is_question = text.trim_end_matches(['"', ')', '_', '*']).ends_with('?');
    let clauses: Vec<Vec<&str>> = tokens
        .chunk_by(|a, b| !text[a.span.end..b.span.start].contains([',', ';', ':', '—', '–', '(']))
        .map(|clause| clause.iter().map(|t| &*t.text).skip_while(|w| JOINING.has(w)).collect())
        .collect();
    // Once a question or a request has begun, what follows with no verb continues it.
    let mut asking = false;
    clauses.iter().enumerate().all(|(at, words)| {
        let opening = format!("{} ", words.iter().take(4).copied().collect::<Vec<_>>().join(" "));
        let opens = |with: &&str| opening.strip_prefix(with).is_some_and(|r| r.starts_with(' '));
        let asks = words.first().is_some_and(|word| ASKING.has(word));
        if is_question && (asks || at + 1 == clauses.len()) {
            asking = true;
            return !words.iter().any(|word| ["because", "since"].contains(word));
        }
        if OPENINGS.iter().any(opens) {
            asking = !["if", "once", "to", "in order to", "before"].iter().any(opens);
            return !states(words, false);
        }
        words.iter().all(|word| POLITE.has(word))
            || ((asking || is_question) && words.len() <= 5 && !states(words, true))
    })
}

fn states(words: &[&str], strictly: bool) -> bool {
    let mut stated = words.iter().take_while(|word| !SUPPOSING.has(word));
    words.iter().any(|word| SMUGGLING.has(word))
        || stated.any(|w| STATING.has(w) || (strictly && (w.ends_with("ed") || STATES.has(w))))
}

/// Whether a heading or a lead-in only names what follows.
pub(super) fn is_label(tokens: &[Token]) -> bool {
    let words: Vec<&str> = tokens.iter().map(|token| &*token.text).collect();
    if tokens.iter().any(|token| token.number().is_some_and(|number| number.spelt)) {
        return false;
    }
    let denies = words.iter().any(|word| NEGATION.has(word));
    match words.as_slice() {
        ["here" | "below", "is" | "are" | "s", rest @ ..] => !denies && !states(rest, false),
        [.., "is" | "are", "as", "follows"] if words.len() <= 8 => !denies,
        ["i", "found", "the", "following", ..] | ["the", .., "is" | "are"] => words.len() <= 6,
        [first, rest @ ..] => {
            words.len() <= 5 && !denies && !STATES.has(first) && !states(rest, true)
        }
        [] => true,
    }
}
