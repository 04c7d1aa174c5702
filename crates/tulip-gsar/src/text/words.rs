//! English words: which ones carry meaning, and when two are the same.

use std::sync::OnceLock;

use foldhash::HashSet;

/// A fixed set of lower-case words, written with spaces between them.
pub(crate) struct WordSet {
    words: &'static str,
    set: OnceLock<HashSet<&'static str>>,
}

impl WordSet {
    pub(crate) const fn new(words: &'static str) -> Self {
        Self { words, set: OnceLock::new() }
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.set.get_or_init(|| self.words.split_whitespace().collect()).contains(word)
    }
}

/// Words that say nothing about a subject.
pub(crate) static STOP: WordSet = WordSet::new(
    "a an the and or but if then so as of at by for from in into on onto to with without is are \
     was were be been being has have had do does did will would can could may might should it its \
     this that these those there here i me my we our us you your he his she her they them their \
     which who what when where while than not no yes also all any each per s t ll ve d m re",
);

/// Words that deny. `t` is what remains of "n't".
pub(crate) static NEGATION: WordSet =
    WordSet::new("not no never none neither nor t cannot without except unlike nothing");

/// Words for "a figure", which do not tell one field from another.
pub(crate) static GENERIC: WordSet = WordSet::new(
    "price prices amount amounts cost costs total value fee charge count number num time date \
     usd eur percent pct usage current",
);

/// Words that introduce an identifier, or name the field that holds one.
pub(crate) static IDENTITY: WordSet = WordSet::new("id ids code reference ref number uuid sku");

/// Words that look like identifiers, and name no particular thing.
pub(crate) static VOCABULARY: WordSet = WordSet::new(
    "ipv4 ipv6 sha1 sha256 sha512 sha-1 sha-256 sha-512 md5 base64 utf-8 utf8 2fa 3d 2d b2b k8s \
     x86 x64 x86_64 arm64 oauth2 2xx 3xx 4xx 5xx p50 p90 p95 p99 q1 q2 q3 q4 h1 h2 v1 v2 v3 v4 s3 ec2 c2 co2",
);

/// A word without its inflection, so that "arrives" meets "arrival".
pub(crate) fn stem(word: &str) -> &str {
    const ENDINGS: [&str; 13] =
        ["ions", "ures", "ing", "ion", "ure", "ies", "ied", "al", "ed", "es", "e", "s", "y"];
    let shorter = |ending| word.strip_suffix(ending).filter(|stem: &&str| stem.len() >= 3);
    let stem = ENDINGS.into_iter().find_map(shorter).unwrap_or(word);
    let mut end = stem.floor_char_boundary(7);
    if let Some([_, _, .., a, b]) = stem.as_bytes().get(..end)
        && a == b
        && a.is_ascii()
    {
        end -= 1;
    }
    &stem[..end]
}

/// Whether two words are the same but for inflection or shortening, as "mem" and "memory" are.
pub(crate) fn akin(one: &str, other: &str) -> bool {
    let (one, other) = (stem(one), stem(other));
    let (short, long) = if one.len() < other.len() { (one, other) } else { (other, one) };
    short == long || (short.len() >= 3 && long.starts_with(short))
}

/// Whether a word looks like a plural noun.
pub(crate) fn is_plural(word: &str) -> bool {
    let singular = ["ss", "us", "is"].iter().any(|ending| word.ends_with(ending));
    word.len() > 2 && word.ends_with('s') && !singular && !STOP.has(word)
}

/// The lower-case words of a key or a tool's name, in snake, kebab or camel case.
pub(crate) fn of_key(key: &str) -> Vec<String> {
    let mut spaced = String::with_capacity(key.len() + 4);
    let mut after_lower = false;
    for c in key.chars() {
        if after_lower && c.is_uppercase() {
            spaced.push(' ');
        }
        after_lower = c.is_lowercase();
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(str::to_owned).collect()
}
