//! Evaluates a checked expression.

use std::cell::Cell;

use serde_json::Value;

use super::number::{Number, Operator};
use super::{Kind, Loop, Node, Unary, Val, Variable, library};
use crate::policy::Missing;
use crate::{Action, RuleError};

/// Loops over a model's arguments can nest, so the work of one expression is bounded.
const MAX_STEPS: usize = 10_000_000;

#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 's> {
    action: &'a Action,
    steps: &'s Cell<usize>,
    /// The variable of the innermost loop, and the scope outside it.
    local: Option<(&'s Val<'a>, &'s Self)>,
}

/// Evaluates a node into JSON of its own.
pub(super) fn to_json(node: &Node, action: &Action) -> Result<Value, RuleError> {
    run(action, |scope| {
        let value = node.eval(scope)?;
        scope.read(&value).and_then(|()| value.to_json())
    })
}

pub(super) fn run<'a, T>(action: &'a Action, evaluate: impl FnOnce(&Scope<'a, '_>) -> T) -> T {
    evaluate(&Scope { action, steps: &Cell::new(0), local: None })
}

impl<'a> Scope<'a, '_> {
    fn spend(&self, steps: usize) -> Result<(), RuleError> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > MAX_STEPS {
            return Err("it takes more than ten million steps".into());
        }
        Ok(())
    }

    /// Pays for going through all of a value.
    fn read(&self, value: &Val<'_>) -> Result<(), RuleError> {
        let part = |part: Val<'_>| self.spend(1).and_then(|()| self.read(&part));
        match value {
            Val::Text(text) => self.spend(text.len() / 16),
            Val::Array(_) | Val::List(_) => value.items().try_for_each(part),
            Val::Object(members) => {
                value.items().chain(members.values().map(Val::from)).try_for_each(part)
            }
            _ => Ok(()),
        }
    }

    /// A value to look for in the conversation, which costs a search of it.
    fn traced(&self, value: &Val<'_>) -> Result<Value, RuleError> {
        self.spend(100).and_then(|()| self.read(value))?;
        value.to_json()
    }

    fn variable(&self, variable: Variable) -> Val<'a> {
        let action = self.action;
        match variable {
            Variable::Action => Val::Text((&action.name).into()),
            Variable::Args => action.args.as_value().into(),
            Variable::Asset => action.asset.as_ref().map_or(Val::Null, |it| Val::Text(it.into())),
            Variable::Labels => Val::List(action.labels.iter().map(Val::Label).collect()),
            Variable::BlastRadius => Val::Number(Number::Whole(action.blast_radius.into())),
            Variable::Principal => Val::Text((&action.principal).into()),
            Variable::Facts => Val::Object(&action.facts),
        }
    }

    fn found(&self, value: Option<&'a Value>, written: &str) -> Result<Val<'a>, RuleError> {
        match value {
            Some(value) if self.action.hides(value) => Err(Missing::Secret.into()),
            Some(value) => Ok(value.into()),
            None => Err(format!("`{written}` is missing").into()),
        }
    }
}

impl Node {
    /// Evaluates what must be true or false.
    pub(super) fn test<'a>(&'a self, scope: &Scope<'a, '_>) -> Result<bool, RuleError> {
        match self {
            Self::Not(inner) => Ok(!inner.test(scope)?),
            Self::Logic(settling, both) => settle(*settling, both.iter().map(|it| it.test(scope))),
            Self::Equal(wanted, both) => Ok(compare(both, scope, |a, b| a.equals(b))? == *wanted),
            Self::Order(is_wanted, both) => Ok(is_wanted(compare(both, scope, |a, b| a.order(b))?)),
            Self::In(both) => is_in(both, scope),
            Self::Has(owner, field) => match owner.eval(scope)? {
                Val::Object(members) => Ok(members.contains_key(field)),
                other => Err(owner.is_not(&other, Kind::Map)),
            },
            Self::Text(holds, both) => {
                let [text, part] = &**both;
                text.with_text(scope, |text| part.with_text(scope, |part| Ok(holds(text, part))))
            }
            Self::Matches(text, pattern) => {
                text.with_text(scope, |text| Ok(pattern.is_match(text)))
            }
            Self::FromTool(both) => {
                let [value, tools] = &**both;
                let value = scope.traced(&value.eval(scope)?)?;
                tools.with_text(scope, |tools| scope.action.from_tool(value, tools))
            }
            _ => match self.eval(scope)? {
                Val::Bool(flag) => Ok(flag),
                other => Err(self.is_not(&other, Kind::Bool)),
            },
        }
    }

    pub(super) fn eval<'a>(&'a self, scope: &Scope<'a, '_>) -> Result<Val<'a>, RuleError> {
        match self {
            Self::Constant(value) => Ok(value.into()),
            Self::Variable(variable) => Ok(scope.variable(*variable)),
            Self::Local(depth) => {
                let mut locals = std::iter::successors(scope.local, |(_, outer)| outer.local);
                Ok(locals.nth(*depth).map_or(Val::Null, |(value, _)| value.clone()))
            }
            Self::Field(owner, field, written) => match owner.eval(scope)? {
                Val::Object(members) => scope.found(members.get(field), written),
                other => Err(owner.is_not(&other, Kind::Map)),
            },
            Self::Index(both, written) => index(both, written, scope),
            Self::List(items) => {
                Ok(Val::List(items.iter().map(|item| item.eval(scope)).collect::<Result<_, _>>()?))
            }
            Self::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                if condition.test(scope)? { then } else { otherwise }.eval(scope)
            }
            Self::Arithmetic(operator, both) => arithmetic(*operator, both, scope),
            Self::Loop(kind, parts) => each(*kind, parts, scope),
            Self::Unary(function, argument) => unary(*function, argument, scope),
            Self::Library(call, arguments) => {
                let values: Result<Vec<_>, _> = arguments.iter().map(|it| it.eval(scope)).collect();
                let values = values?;
                for value in &values {
                    scope.spend(16).and_then(|()| scope.read(value))?;
                }
                scope.spend(library::extra_steps(call, &values))?;
                library::evaluate(call, &values)
            }
            Self::Not(_)
            | Self::Logic(..)
            | Self::Equal(..)
            | Self::Order(..)
            | Self::In(_)
            | Self::Has(..)
            | Self::Text(..)
            | Self::Matches(..)
            | Self::FromTool(_) => self.test(scope).map(Val::Bool),
        }
    }

    fn with_text<'a, T>(
        &'a self,
        scope: &Scope<'a, '_>,
        then: impl FnOnce(&str) -> Result<T, RuleError>,
    ) -> Result<T, RuleError> {
        let value = self.eval(scope)?;
        let text = value.text().ok_or_else(|| self.is_not(&value, Kind::Text))?;
        scope.spend(text.len() / 64)?;
        then(text)
    }

    #[cold]
    fn is_not(&self, value: &Val<'_>, wanted: Kind) -> RuleError {
        format!("{} is used as {wanted}", self.describe(value)).into()
    }
}

/// CEL's `&&` and `||`: one `settling` value decides, even beside errors, so order never matters.
fn settle(
    settling: bool,
    parts: impl Iterator<Item = Result<bool, RuleError>>,
) -> Result<bool, RuleError> {
    let mut result = Ok(!settling);
    for part in parts {
        match part {
            Ok(flag) if flag == settling => return Ok(settling),
            Err(error) if result.is_ok() => result = Err(error),
            _ => {}
        }
    }
    result
}

fn compare<'a, T>(
    [left, right]: &'a [Node; 2],
    scope: &Scope<'a, '_>,
    compare: impl Fn(&Val<'a>, &Val<'a>) -> Option<T>,
) -> Result<T, RuleError> {
    let (a, b) = (left.eval(scope)?, right.eval(scope)?);
    if a.kind() == b.kind() {
        scope.read(&a)?;
    }
    compare(&a, &b).ok_or_else(|| {
        format!("{} cannot be compared with {}", left.describe(&a), right.describe(&b)).into()
    })
}

fn is_in<'a>([left, right]: &'a [Node; 2], scope: &Scope<'a, '_>) -> Result<bool, RuleError> {
    let (value, all) = (left.eval(scope)?, right.eval(scope)?);
    match (&all, value.text()) {
        (Val::Object(members), Some(key)) => return Ok(members.contains_key(key)),
        (Val::Object(_), None) => return Err(left.is_not(&value, Kind::Text)),
        (Val::Array(_) | Val::List(_), _) => scope.read(&all)?,
        _ => return Err(right.is_not(&all, Kind::List)),
    }
    // A list may mix types, but a value of none of them would pass every deny list.
    let (mut other_kind, mut is_comparable) = (None, false);
    for item in all.items() {
        match value.equals(&item) {
            Some(true) => return Ok(true),
            Some(false) => is_comparable |= item.kind() != Kind::Null,
            None => other_kind = Some(item.kind()),
        }
    }
    other_kind.filter(|_| !is_comparable).map_or(Ok(false), |kind| Err(left.is_not(&value, kind)))
}

fn index<'a>(
    [owner, key]: &'a [Node; 2],
    written: &str,
    scope: &Scope<'a, '_>,
) -> Result<Val<'a>, RuleError> {
    let place = || match key.eval(scope)? {
        Val::Number(Number::Whole(place)) => Ok(usize::try_from(place).unwrap_or(usize::MAX)),
        other => Err(format!("{} is used as a place in a list", key.describe(&other)).into()),
    };
    match owner.eval(scope)? {
        Val::Object(members) => key.with_text(scope, |key| scope.found(members.get(key), written)),
        Val::Array(items) => place().and_then(|place| scope.found(items.get(place), written)),
        Val::List(items) => {
            items.get(place()?).cloned().map_or_else(|| scope.found(None, written), Ok)
        }
        other => Err(owner.is_not(&other, Kind::List)),
    }
}

fn arithmetic<'a>(
    operator: Operator,
    [left, right]: &'a [Node; 2],
    scope: &Scope<'a, '_>,
) -> Result<Val<'a>, RuleError> {
    let (a, b) = (left.eval(scope)?, right.eval(scope)?);
    scope.spend(a.size().unwrap_or(0) + b.size().unwrap_or(0))?;
    match (&a, &b, a.kind(), b.kind()) {
        (Val::Number(a), Val::Number(b), ..) => (a.apply(operator, *b).map(Val::Number))
            .ok_or_else(|| "it divides by zero, or a number is too large".into()),
        (.., Kind::Text, Kind::Text) if operator == Operator::Add => {
            Ok(Val::Text(a.text().into_iter().chain(b.text()).collect()))
        }
        (.., Kind::List, Kind::List) if operator == Operator::Add => {
            Ok(Val::List(a.items().chain(b.items()).collect()))
        }
        (.., Kind::Other, Kind::Other) => {
            library::evaluate(&library::call(operator.name(), false, 2), &[a, b])
        }
        _ => {
            let (sign, a, b) =
                (operator.name().trim_matches('_'), left.describe(&a), right.describe(&b));
            Err(format!("`{sign}` cannot be applied to {a} and {b}").into())
        }
    }
}

fn each<'a>(
    kind: Loop,
    [range, body]: &'a [Node; 2],
    scope: &Scope<'a, '_>,
) -> Result<Val<'a>, RuleError> {
    let all = range.eval(scope)?;
    if !matches!(all.kind(), Kind::List | Kind::Map) {
        return Err(range.is_not(&all, Kind::List));
    }
    scope.spend(all.size().unwrap_or(0))?;
    let test = |item: &Val<'a>| body.test(&Scope { local: Some((item, scope)), ..*scope });
    let kept =
        || all.items().filter_map(|item| test(&item).map(|it| it.then_some(item)).transpose());
    Ok(match kind {
        Loop::All | Loop::Exists => {
            Val::Bool(settle(kind == Loop::Exists, all.items().map(|item| test(&item)))?)
        }
        Loop::ExistsOne => Val::Bool(kept().try_fold(0_usize, |n, it| it.map(|_| n + 1))? == 1),
        Loop::Filter => Val::List(kept().collect::<Result<_, _>>()?),
        Loop::Map => {
            let map = |item| body.eval(&Scope { local: Some((&item, scope)), ..*scope });
            Val::List(all.items().map(map).collect::<Result<_, _>>()?)
        }
    })
}

fn unary<'a>(
    function: Unary,
    argument: &'a Node,
    scope: &Scope<'a, '_>,
) -> Result<Val<'a>, RuleError> {
    let value = argument.eval(scope)?;
    Ok(match function {
        Unary::Size => match value.size() {
            Some(size) => {
                scope.spend(value.text().map_or(0, str::len) / 64)?;
                Val::Number(Number::Whole(size as i128))
            }
            None => return Err(format!("{} has no size", argument.describe(&value)).into()),
        },
        Unary::Type => Val::Text(super::functions::type_name(value.kind()).into()),
        Unary::FromUser => Val::Bool(scope.action.from_user(scope.traced(&value)?)?),
        Unary::Called => {
            let tools = value.text().ok_or_else(|| argument.is_not(&value, Kind::Text))?;
            Val::Bool(scope.action.called(tools)?)
        }
    })
}
