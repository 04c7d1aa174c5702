//! Checks calls: operators, loops, provenance and the library's functions.

use std::cmp::Ordering;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, operators as op};
use regex::Regex;
use serde_json::Value;

use super::compile::{Compiler, Typed};
use super::number::Operator;
use super::{Flaw, Kind, Loop, Node, Step, Unary, Val, library};
use crate::policy::file::nearest;

/// How the common functions are written, for suggestions.
const USAGE: [&str; 27] = [
    "from_user(value)",
    "from_tool(value, 'tool')",
    "called('tool')",
    "has(args.name)",
    "size(value)",
    "type(value)",
    "int(value)",
    "double(value)",
    "string(value)",
    "timestamp(text)",
    "duration(text)",
    "list.all(item, condition)",
    "list.exists(item, condition)",
    "list.exists_one(item, condition)",
    "list.filter(item, condition)",
    "list.map(item, value)",
    "list.join(text)",
    "text.contains(part)",
    "text.startsWith(part)",
    "text.endsWith(part)",
    "text.matches('pattern')",
    "text.lowerAscii()",
    "text.upperAscii()",
    "text.trim()",
    "text.split(separator)",
    "text.replace(old, new)",
    "optional.orValue(value)",
];

const TYPES: [(&str, Kind); 8] = [
    ("null_type", Kind::Null),
    ("bool", Kind::Bool),
    ("double", Kind::Number),
    ("int", Kind::Number),
    ("uint", Kind::Number),
    ("string", Kind::Text),
    ("list", Kind::List),
    ("map", Kind::Map),
];

pub(super) fn named_type(name: &str) -> Option<Kind> {
    TYPES.into_iter().find_map(|(known, kind)| (known == name).then_some(kind))
}

pub(super) fn type_name(kind: Kind) -> &'static str {
    TYPES.into_iter().find_map(|(name, known)| (known == kind).then_some(name)).unwrap_or("other")
}

const BOOL: Option<Kind> = Some(Kind::Bool);
const TEXT: Option<Kind> = Some(Kind::Text);
const NUMBER: Option<Kind> = Some(Kind::Number);

impl Compiler {
    pub(super) fn call(&mut self, call: &CallExpr) -> Result<Typed, Flaw> {
        let all = Vec::from_iter(call.target.as_deref().into_iter().chain(&call.args));
        let (name, is_method) = (call.func_name.as_str(), call.target.is_some());
        let arithmetic = Operator::ALL.into_iter().find(|(sign, _)| *sign == name);
        let node = match (name, is_method, &*all) {
            (op::LOGICAL_NOT, _, [it]) => Node::Not(self.expecting(it, BOOL)?.node.into()),
            (op::LOGICAL_AND, _, [a, b]) => Node::Logic(false, self.both([a, b], BOOL)?),
            (op::LOGICAL_OR, _, [a, b]) => Node::Logic(true, self.both([a, b], BOOL)?),
            (op::EQUALS, _, [a, b]) => Node::Equal(true, self.alike([a, b], None)?.0),
            (op::NOT_EQUALS, _, [a, b]) => Node::Equal(false, self.alike([a, b], None)?.0),
            (op::LESS, _, [a, b]) => Node::Order(Ordering::is_lt, self.alike([a, b], None)?.0),
            (op::LESS_EQUALS, _, [a, b]) => {
                Node::Order(Ordering::is_le, self.alike([a, b], None)?.0)
            }
            (op::GREATER, _, [a, b]) => Node::Order(Ordering::is_gt, self.alike([a, b], None)?.0),
            (op::GREATER_EQUALS, _, [a, b]) => {
                Node::Order(Ordering::is_ge, self.alike([a, b], None)?.0)
            }
            (op::IN, _, [value, all]) => self.membership(value, all)?,
            ("startsWith", true, [a, b]) => {
                Node::Text(|a, b| a.starts_with(b), self.both([a, b], TEXT)?)
            }
            ("endsWith", true, [a, b]) => {
                Node::Text(|a, b| a.ends_with(b), self.both([a, b], TEXT)?)
            }
            ("contains", true, [a, b]) => {
                Node::Text(|a, b| a.contains(b), self.both([a, b], TEXT)?)
            }
            ("matches", _, [text, pattern]) => self.matches(text, pattern)?,
            ("has", false, [field]) => match self.expression(field)?.node {
                Node::Field(owner, field, _) => {
                    self.reads.is_guarded = true;
                    Node::Has(owner, field)
                }
                _ => return Err(misuse(name)),
            },
            ("from_user", false, [value]) => {
                self.reads.user = true;
                Node::Unary(Unary::FromUser, self.expression(value)?.node.into())
            }
            ("from_tool", false, [value, tools]) => {
                Node::FromTool([self.expression(value)?.node, self.tools(tools)?].into())
            }
            ("called", false, [tools]) => Node::Unary(Unary::Called, self.tools(tools)?.into()),
            _ => {
                return self.value(name, is_method, &all, arithmetic.map(|(_, operator)| operator));
            }
        };
        Ok(Typed::new(node, BOOL))
    }

    /// A call that need not give true or false.
    fn value(
        &mut self,
        name: &str,
        is_method: bool,
        all: &[&IdedExpr],
        arithmetic: Option<Operator>,
    ) -> Result<Typed, Flaw> {
        if let (Some(operator), [a, b]) = (arithmetic, all) {
            let is_for_numbers = !matches!(operator, Operator::Add | Operator::Subtract);
            let (both, kind) = self.alike([a, b], NUMBER.filter(|_| is_for_numbers))?;
            return Ok(Typed::new(Node::Arithmetic(operator, both), kind));
        }
        Ok(match (name, is_method, all) {
            (op::NEGATE, _, [it]) => {
                let both = [Node::Constant(0.into()), self.expression(it)?.node];
                Typed::new(Node::Arithmetic(Operator::Subtract, both.into()), NUMBER)
            }
            (op::CONDITIONAL, _, [condition, a, b]) => {
                let condition = self.expecting(condition, BOOL)?.node;
                let (a, b) = (self.expression(a)?, self.expression(b)?);
                let kind = a.kind.filter(|_| a.kind == b.kind);
                Typed::new(Node::Choice([condition, a.node, b.node].into()), kind)
            }
            (op::INDEX, _, [owner, key]) => self.index(owner, key)?,
            ("size", _, [it]) => {
                Typed::new(Node::Unary(Unary::Size, self.expression(it)?.node.into()), NUMBER)
            }
            ("type", false, [it]) => {
                (self.reads.asks_type, self.reads.is_guarded) = (true, true);
                let node = Node::Unary(Unary::Type, self.expression(it)?.node.into());
                Typed { written: "type(…)".into(), ..Typed::new(node, Some(Kind::Other)) }
            }
            ("map", true, [range, item, condition, body]) => {
                let range = self.expression(range)?;
                let kept = self.each(Loop::Filter, range, item, condition)?;
                self.each(Loop::Map, kept, item, body)?
            }
            (_, true, [range, item, body]) if let Some(kind) = loop_named(name) => {
                let range = self.expression(range)?;
                self.each(kind, range, item, body)?
            }
            _ => self.library(name, is_method, all)?,
        })
    }

    fn both(&mut self, [a, b]: [&IdedExpr; 2], kind: Option<Kind>) -> Result<Box<[Node; 2]>, Flaw> {
        Ok([self.expecting(a, kind)?.node, self.expecting(b, kind)?.node].into())
    }

    /// Two values that must be of one kind, and that kind if it is known.
    fn alike(
        &mut self,
        [a, b]: [&IdedExpr; 2],
        kind: Option<Kind>,
    ) -> Result<(Box<[Node; 2]>, Option<Kind>), Flaw> {
        let (a, b) = (self.expression(a)?, self.expression(b)?);
        let kind = kind.or(a.kind).or(b.kind);
        self.expect(&a, kind).and(self.expect(&b, kind))?;
        Ok(([a.node, b.node].into(), kind))
    }

    fn membership(&mut self, value: &IdedExpr, all: &IdedExpr) -> Result<Node, Flaw> {
        let (value, all) = (self.expression(value)?, self.expression(all)?);
        if all.kind.is_some_and(|kind| kind != Kind::Map) {
            self.expect(&all, Some(Kind::List))?;
        }
        let items = all.as_constant().and_then(Value::as_array).into_iter().flatten();
        let mut kinds = items.map(|item| Val::from(item).kind());
        let kind = kinds.next().filter(|first| kinds.all(|kind| kind == *first));
        self.expect(&value, kind.filter(|_| value.kind != Some(Kind::Other)))?;
        self.reads.is_guarded |= all.path.is_some();
        Ok(Node::In([value.node, all.node].into()))
    }

    fn matches(&mut self, text: &IdedExpr, pattern: &IdedExpr) -> Result<Node, Flaw> {
        let (text, pattern) = (self.expecting(text, TEXT)?, self.expression(pattern)?);
        let pattern = pattern.as_constant().and_then(Value::as_str);
        let pattern = pattern.ok_or("`matches` needs a fixed pattern, in quotes")?;
        let pattern = Regex::new(&with_ascii_classes(pattern));
        let pattern = pattern.map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit("error: ").next().unwrap_or_default();
            format!("the pattern for `matches` is invalid: {cause}")
        })?;
        Ok(Node::Matches(text.node.into(), pattern))
    }

    fn tools(&mut self, pattern: &IdedExpr) -> Result<Node, Flaw> {
        let pattern = self.expecting(pattern, TEXT)?;
        self.reads.tools.extend(pattern.as_constant().and_then(Value::as_str).map(Into::into));
        Ok(pattern.node)
    }

    fn index(&mut self, owner: &IdedExpr, key: &IdedExpr) -> Result<Typed, Flaw> {
        let (owner, key) = (self.expression(owner)?, self.expression(key)?);
        if let Some(field) = key.as_constant().and_then(Value::as_str) {
            return self.field(owner, field);
        }
        let written = format!("{}[{}]", owner.written, key.written);
        let path = owner.path_to(Step::Item);
        let node = Node::Index([owner.node, key.node].into(), written.clone());
        Ok(Typed { node, kind: None, path, written })
    }

    fn each(
        &mut self,
        kind: Loop,
        range: Typed,
        item: &IdedExpr,
        body: &IdedExpr,
    ) -> Result<Typed, Flaw> {
        let Expr::Ident(item) = &item.expr else {
            return Err("a loop first names its item, as in `list.all(item, item > 0)`".into());
        };
        self.locals.push((item.clone(), range.path_to(Step::Item)));
        let body = self.expecting(body, BOOL.filter(|_| kind != Loop::Map))?;
        self.locals.pop();
        let gives = if matches!(kind, Loop::Filter | Loop::Map) { Kind::List } else { Kind::Bool };
        let path = range.path.filter(|_| kind == Loop::Filter);
        let node = Node::Loop(kind, [range.node, body.node].into());
        Ok(Typed { path, ..Typed::new(node, Some(gives)) })
    }

    fn library(&mut self, name: &str, is_method: bool, all: &[&IdedExpr]) -> Result<Typed, Flaw> {
        let is_optional = matches!(name, op::OPT_SELECT | op::OPT_INDEX);
        if !is_optional && !library::has(name, is_method, Some(all.len())) {
            return Err(misuse(name));
        }
        let values = all.iter().map(|it| self.expression(it)).collect::<Result<Vec<_>, _>>()?;
        if let (true, [owner, field]) = (is_optional, &*values) {
            let field = field.as_constant().and_then(Value::as_str);
            let path = field.and_then(|field| owner.path_to(Step::Field(field.into())));
            self.reads.args.extend(path.map(|path| (path, None)));
            self.reads.is_guarded = true;
        }
        let call = library::call(name, is_method, all.len());
        Ok(Typed::new(Node::Library(call, values.into_iter().map(|it| it.node).collect()), None))
    }
}

/// In CEL `\d`, `\w`, `\s` and `\b` are ASCII. The regex crate's would let `٣` pass for a digit, and
/// take megabytes when repeated.
fn with_ascii_classes(pattern: &str) -> String {
    let (mut out, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('d') => out.push_str("[0-9]"),
            Some('D') => out.push_str("[^0-9]"),
            Some('w') => out.push_str("[0-9A-Za-z_]"),
            Some('W') => out.push_str("[^0-9A-Za-z_]"),
            Some('s') => out.push_str(r"[\t\n\f\r\x20]"),
            Some('S') => out.push_str(r"[^\t\n\f\r\x20]"),
            Some('b') => out.push_str(r"(?-u:\b)"),
            Some('B') => out.push_str(r"(?-u:\B)"),
            escaped => out.extend([character].into_iter().chain(escaped)),
        }
    }
    out
}

fn loop_named(name: &str) -> Option<Loop> {
    Some(match name {
        "all" => Loop::All,
        "exists" => Loop::Exists,
        "exists_one" | "existsOne" => Loop::ExistsOne,
        "filter" => Loop::Filter,
        "map" => Loop::Map,
        _ => return None,
    })
}

/// A function that does not exist, or is not called as it must be.
fn misuse(name: &str) -> Flaw {
    let name_in = |usage: &'static str| usage.split('(').next()?.rsplit('.').next();
    let meant = nearest(name, USAGE.into_iter().filter_map(name_in));
    let exists = meant.as_deref() == Some(name)
        || [true, false].into_iter().any(|is_method| library::has(name, is_method, None));
    let usage = USAGE.into_iter().find(|usage| name_in(usage) == meant.as_deref());
    Flaw {
        message: match exists {
            true => format!("`{name}` is not called like this"),
            false => format!("there is no function `{name}`"),
        },
        word: Some(name.into()),
        line: 0,
        suggestion: usage.map(Into::into),
    }
}
