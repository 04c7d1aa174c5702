//! Turns a policy file into the same rules, limits and classifications that code builds.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use toml::Spanned;

use super::document::{ActionEntry, Document, Entry, Names, Word};
use super::problem::distance;
use super::{LoadError, Origin, Part, Problem, Source};
use crate::action::fold;
use crate::policy::expression::{Expression, Kind};
use crate::policy::{Classification, ControlPolicy, Ruling, Selector};
use crate::{Amount, Limit, Rule, Verdict};

pub(super) fn load(source: Source) -> Result<ControlPolicy, LoadError> {
    let document = Document::read(&source).map_err(|problem| LoadError::new(vec![problem]))?;
    let whole = source.problem(None, "");
    let stack = Expression::stack_for(document.longest_expression());
    let loaded = std::thread::scope(|scope| {
        let roomy = std::thread::Builder::new().stack_size(stack);
        let loading = roomy.spawn_scoped(scope, || build(source, &document));
        loading.map_err(|error| error.to_string())?.join().or(Err("the parser failed".to_owned()))
    });
    let unread = |cause| Problem { message: format!("cannot read it: {cause}"), ..whole };
    loaded.map_err(|cause| LoadError::new(vec![unread(cause)]))?
}

fn build(source: Source, document: &Document) -> Result<ControlPolicy, LoadError> {
    let mut loader = Loader::new(&source, document);
    let mut builder = ControlPolicy::builder();
    if let Some(version) = document.version.as_ref().filter(|version| *version.get_ref() != 1) {
        loader.fault(version, "this release reads only policies with `version = 1`");
    }
    if let Some(Word(verdict)) = document.default {
        builder = builder.otherwise(verdict);
    }
    for (name, Names(people)) in &document.groups {
        builder = builder.group(name.get_ref(), people);
    }
    for (pattern, entry) in &document.actions {
        builder = builder.classify(loader.classification(pattern, entry));
    }
    builder = document.rule.iter().fold(builder, |all, entry| all.rule(loader.rule(entry)));
    builder = document.limit.iter().fold(builder, |all, entry| all.limit(loader.limit(entry)));

    let mut tests = Vec::new();
    for test in &document.test {
        loader.claim_name("test", &test.name);
        match test.action() {
            Ok(action) => tests.push((test, action)),
            Err(error) => loader.fault(&test.name, format!("the test `{}`: {error}", test.name)),
        }
    }
    let Loader { mut problems, parts, .. } = loader;
    if !problems.is_empty() {
        return Err(LoadError::new(problems));
    }
    let mut compiled = builder.compile().map_err(|error| {
        let mut entries = document.rule.iter().chain(&document.limit);
        let at = entries.find(|entry| *entry.name.get_ref() == error.name).map(|entry| {
            let quorum =
                entry.quorum.as_ref().filter(|_| error.problem.starts_with("has a quorum"));
            quorum.map_or(entry.name.span(), Spanned::span).start
        });
        LoadError::new(vec![source.problem(at, format!("`{}` {}", error.name, error.problem))])
    })?;

    let at =
        Vec::from_iter(tests.iter().map(|(it, _)| source.problem(Some(it.name.span().start), "")));
    compiled.origin = Some(Origin { source, parts, tests: tests.len() });
    let policy = ControlPolicy(Arc::new(compiled));
    for ((test, action), at) in tests.iter().zip(at) {
        let message =
            test.failure(&policy, action).map(|it| format!("the test `{}` {it}", test.name));
        problems.extend(message.map(|message| Problem { message, ..at }));
    }
    if problems.is_empty() { Ok(policy) } else { Err(LoadError { problems, tests_failed: true }) }
}

/// Goes on after a problem, so that one load reports them all.
struct Loader<'a> {
    source: &'a Source,
    problems: Vec<Problem>,
    parts: Vec<Part>,
    /// The names taken so far, each with whether it is a test's.
    names: HashSet<(bool, &'a str)>,
    groups: BTreeSet<String>,
    members: HashSet<String>,
}

impl<'a> Loader<'a> {
    fn new(source: &'a Source, document: &Document) -> Self {
        let members = document.groups.values().flat_map(|it| &it.0).map(|it| fold(it)).collect();
        let (problems, parts, names, groups) = Default::default();
        let mut loader = Self { source, problems, parts, names, groups, members };
        for name in document.groups.keys() {
            if !loader.groups.insert(fold(name.get_ref())) {
                loader.fault(name, format!("the group `{name}` is named twice"));
            }
        }
        loader
    }

    fn fault<T>(&mut self, at: &Spanned<T>, message: impl Into<String>) {
        self.problems.push(self.source.problem(Some(at.span().start), message));
    }

    fn claim_name(&mut self, what: &str, name: &'a Spanned<String>) {
        if !self.names.insert((what == "test", name.get_ref())) {
            self.fault(name, format!("the name `{name}` is used twice; give this {what} its own"));
        }
    }

    fn classification(&mut self, pattern: &Spanned<String>, entry: &ActionEntry) -> Classification {
        let mut class = Classification::of(pattern.get_ref().trim());
        self.begin(format!("[actions.{pattern}]"), pattern, &class.selector);
        self.parts.iter_mut().rev().take(1).for_each(|it| it.secrets.clone_from(&entry.secret.0));
        class = entry.labels.0.iter().fold(class, Classification::label);
        class = entry.secret.0.iter().fold(class, Classification::secret);
        class = entry.read_only.into_iter().fold(class, Classification::read_only);
        class.once = self.expression("once", &entry.once, None).map(|once| once.reading(Ok));
        class
    }

    fn rule(&mut self, entry: &'a Entry) -> Rule {
        let name = &entry.name;
        let for_limits = [
            ("per", entry.per.as_ref().map(Spanned::span)),
            ("sum", entry.sum.as_ref().map(Spanned::span)),
            ("max", entry.max.as_ref().map(Spanned::span)),
            ("window", entry.window.as_ref().map(Spanned::span)),
        ];
        for (key, span) in for_limits.into_iter().filter_map(|(key, span)| Some((key, span?))) {
            let message = format!("the rule `{name}` has `{key}`, which belongs in a [[limit]]");
            self.fault(&Spanned::new(span, ()), message);
        }
        if entry.verdict.is_none() {
            self.fault(name, format!("the rule `{name}` needs a `verdict`: allow, hold or deny"));
        }
        let mut rule = Rule::deny(name.get_ref());
        rule.selector = self.common("rule", entry, &mut rule.ruling);
        rule
    }

    fn limit(&mut self, entry: &'a Entry) -> Limit {
        let (name, mut limit) = (&entry.name, Limit::count(entry.name.get_ref(), 0));
        limit.selector = self.common("limit", entry, &mut limit.ruling);
        if let Some(verdict) = entry.verdict.as_ref().filter(|it| it.get_ref().0 == Verdict::Allow)
        {
            self.fault(verdict, format!("past the limit `{name}`, the verdict is deny or hold"));
        }
        match &entry.max {
            Some(max) => limit.max = max.get_ref().clone().into(),
            None => self.fault(name, format!("the limit `{name}` needs a `max`")),
        }
        limit.window = entry.window.as_ref().map(|window| window.get_ref().0);
        limit.per = self.expression("per", &entry.per, None).map(|per| per.reading(Ok));
        let sum = self.expression("sum", &entry.sum, Some(Kind::Number));
        limit.sum = sum.map(|sum| sum.reading(|amount| Ok(Amount::try_from(&amount)?)));
        limit
    }

    /// Reads what rules and limits share.
    fn common(&mut self, what: &str, entry: &'a Entry, ruling: &mut Ruling) -> Selector {
        self.claim_name(what, &entry.name);
        ruling.verdict = entry.verdict.as_ref().map_or(Verdict::Deny, |word| word.get_ref().0);
        ruling.reason = entry.reason.as_deref().unwrap_or_default().trim().into();
        ruling.quorum = entry.quorum.as_ref().map(|quorum| *quorum.get_ref());
        ruling.expires = entry.expires.map(|length| length.0);
        ruling.approvers = entry.approvers.as_ref().map(|names| self.approvers(names));
        let mut selector = Selector {
            actions: entry.action.as_ref().map(|names| names.0.clone()),
            labels: entry.labels.as_ref().map(|names| names.0.clone().into()),
            conditions: Vec::new(),
        };
        self.begin(format!("the {ruling}"), &entry.name, &selector);
        let when = self.expression("when", &entry.when, Some(Kind::Bool));
        selector.conditions.extend(when.map(Expression::condition));
        selector
    }

    /// A misspelt group would be taken for a person, and then nobody could approve.
    fn approvers(&mut self, names: &Spanned<Names>) -> BTreeSet<String> {
        let folded = BTreeSet::from_iter(names.get_ref().0.iter().map(|name| fold(name)));
        for name in
            folded.iter().filter(|it| !self.groups.contains(*it) && !self.members.contains(*it))
        {
            let is_near = |group: &&String| group.len() > 4 && distance(name, group) == Some(1);
            if let Some(group) = self.groups.iter().find(is_near) {
                let message = format!("the approver `{name}` is not a group, nor in one");
                let problem = self.source.problem(Some(names.span().start), message);
                self.problems.push(problem.suggesting(Some(group.clone())));
            }
        }
        folded
    }

    fn begin(&mut self, title: String, at: &Spanned<String>, selector: &Selector) {
        // Taken as a name, it would match nothing, and switch its rule off without a word.
        let mut patterns = selector.actions.iter().flatten();
        if let Some(pattern) = patterns.find(|it| it.contains(['?', '[', '{', '|'])) {
            self.fault(
                at,
                format!("in `{pattern}`, only `*` can stand for other text; list the names"),
            );
        }
        let (at, selector) = (at.span().start, selector.clone());
        self.parts.push(Part { title, at, selector, expressions: Vec::new(), secrets: Vec::new() });
    }

    /// Checks an expression of the part that was last begun.
    fn expression(
        &mut self,
        key: &str,
        text: &Option<Spanned<String>>,
        wanted: Option<Kind>,
    ) -> Option<Expression> {
        let (text, part) = (text.as_ref()?, self.parts.last_mut()?);
        let flaw = match Expression::new(text.get_ref(), wanted) {
            Ok((expression, reads)) => {
                part.expressions.push((text.span(), reads));
                return Some(expression);
            }
            Err(flaw) => flaw,
        };
        let line = text.get_ref().lines().nth(flaw.line).unwrap_or_default().trim();
        let at = self.source.find(&text.span(), flaw.word.as_deref().unwrap_or(line));
        let message = format!("in `{key}` of {}, {}", part.title, flaw.message);
        self.problems.push(self.source.problem(Some(at), message).suggesting(flaw.suggestion));
        None
    }
}
