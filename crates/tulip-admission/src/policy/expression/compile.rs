//! Checks a parsed expression's names and types, and notes what it reads.

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, LiteralValue, MapExpr};
use serde_json::Value;

use super::{Flaw, Kind, Node, Reads, Step, Val, Variable, functions};
use crate::policy::file::nearest;

const VARIABLES: [(&str, Variable, Option<Kind>); 7] = [
    ("action", Variable::Action, Some(Kind::Text)),
    ("args", Variable::Args, Some(Kind::Map)),
    ("asset", Variable::Asset, Some(Kind::Text)),
    ("labels", Variable::Labels, Some(Kind::List)),
    ("blast_radius", Variable::BlastRadius, Some(Kind::Number)),
    ("principal", Variable::Principal, Some(Kind::Text)),
    ("facts", Variable::Facts, Some(Kind::Map)),
];

pub(super) fn compile(parsed: &IdedExpr, wanted: Option<Kind>) -> Result<(Node, Reads), Flaw> {
    let mut compiler = Compiler::default();
    let root = compiler.expecting(parsed, wanted)?.node;
    Ok((root, compiler.reads))
}

#[derive(Default)]
pub(super) struct Compiler {
    pub(super) reads: Reads,
    /// The variables of the loops around this place, with their paths into `args`.
    pub(super) locals: Vec<(String, Option<Vec<Step>>)>,
    depth: usize,
}

/// A node, with what is known of it before there is an action.
pub(super) struct Typed {
    pub(super) node: Node,
    pub(super) kind: Option<Kind>,
    /// Where in `args` its value lies.
    pub(super) path: Option<Vec<Step>>,
    /// How to write it in a message.
    pub(super) written: String,
}

impl Typed {
    pub(super) fn new(node: Node, kind: Option<Kind>) -> Self {
        Self { node, kind, path: None, written: "(…)".into() }
    }

    fn constant(value: impl Into<Value>) -> Self {
        let value = value.into();
        let (kind, written) = (Val::from(&value).kind(), value.to_string());
        Self { written, ..Self::new(Node::Constant(value), Some(kind)) }
    }

    pub(super) fn as_constant(&self) -> Option<&Value> {
        if let Node::Constant(value) = &self.node { Some(value) } else { None }
    }

    pub(super) fn path_to(&self, step: Step) -> Option<Vec<Step>> {
        self.path.as_ref().map(|path| [path, &[step][..]].concat())
    }
}

impl Compiler {
    pub(super) fn expression(&mut self, parsed: &IdedExpr) -> Result<Typed, Flaw> {
        const MAX_DEPTH: usize = 64;

        self.depth += 1;
        let typed = match &parsed.expr {
            _ if self.depth > MAX_DEPTH => Err("it is nested more than 64 deep".into()),
            Expr::Literal(literal) => Ok(match literal {
                LiteralValue::Boolean(flag) => Typed::constant(**flag),
                LiteralValue::Double(number) => Typed::constant(**number),
                LiteralValue::Int(number) => Typed::constant(**number),
                LiteralValue::UInt(number) => Typed::constant(**number),
                LiteralValue::String(text) => Typed::constant(text.inner()),
                LiteralValue::Null => Typed::constant(()),
                LiteralValue::Bytes(_) => Typed::new(Node::Library(parsed.clone(), vec![]), None),
            }),
            Expr::Ident(name) => self.name(name),
            Expr::Select(select) => {
                self.expression(&select.operand).and_then(|it| self.field(it, &select.field))
            }
            Expr::List(list) if list.optional_indices.is_empty() => self.list(&list.elements),
            Expr::Map(map) => self.map(map),
            Expr::Call(call) => self.call(call),
            _ => Err("messages and optional items cannot be written in a policy".into()),
        };
        self.depth -= 1;
        typed
    }

    pub(super) fn expecting(
        &mut self,
        parsed: &IdedExpr,
        kind: Option<Kind>,
    ) -> Result<Typed, Flaw> {
        let typed = self.expression(parsed)?;
        self.expect(&typed, kind)?;
        Ok(typed)
    }

    /// Refuses a value that is known to be of another kind, and notes what an argument must be.
    pub(super) fn expect(&mut self, typed: &Typed, wanted: Option<Kind>) -> Result<(), Flaw> {
        let Some(wanted) = wanted.filter(|kind| *kind != Kind::Null) else { return Ok(()) };
        if let Some(kind) = typed.kind.filter(|kind| ![wanted, Kind::Null].contains(kind)) {
            let written = &typed.written;
            return Err(format!("`{written}` is {kind}, where {wanted} is needed").into());
        }
        self.reads.args.extend(typed.path.clone().map(|path| (path, Some(wanted))));
        Ok(())
    }

    pub(super) fn field(&mut self, owner: Typed, field: &str) -> Result<Typed, Flaw> {
        self.expect(&owner, Some(Kind::Map))?;
        let path = owner.path_to(Step::Field(field.into()));
        let written = format!("{}.{field}", owner.written);
        self.reads.args.extend(path.clone().map(|path| (path, None)));
        let node = Node::Field(owner.node.into(), field.into(), written.clone());
        Ok(Typed { node, kind: None, path, written })
    }

    fn name(&mut self, name: &str) -> Result<Typed, Flaw> {
        let written = name.into();
        let mut locals = self.locals.iter().rev().enumerate();
        if let Some((depth, (_, path))) = locals.find(|(_, (local, _))| local == name) {
            return Ok(Typed { node: Node::Local(depth), kind: None, path: path.clone(), written });
        }
        if let Some((_, variable, kind)) = VARIABLES.into_iter().find(|(it, ..)| *it == name) {
            self.reads.is_guarded |= matches!(variable, Variable::Action | Variable::Labels);
            let path = matches!(variable, Variable::Args).then(Vec::new);
            return Ok(Typed { node: Node::Variable(variable), kind, path, written });
        }
        if let Some(kind) = functions::named_type(name) {
            return Ok(Typed {
                kind: Some(Kind::Other),
                ..Typed::constant(functions::type_name(kind))
            });
        }
        let variables = VARIABLES.map(|(name, ..)| name);
        let locals = self.locals.iter().map(|(local, _)| local.as_str());
        let known = variables.into_iter().chain(locals).chain(["true", "false", "null"]);
        Err(Flaw {
            message: format!("there is no variable `{name}`"),
            word: Some(name.into()),
            line: 0,
            suggestion: Some(nearest(name, known).unwrap_or_else(|| format!("args.{name}"))),
        })
    }

    fn list(&mut self, items: &[IdedExpr]) -> Result<Typed, Flaw> {
        let items =
            items.iter().map(|item| self.expression(item)).collect::<Result<Vec<_>, _>>()?;
        Ok(match items.iter().map(|item| item.as_constant().cloned()).collect::<Option<Value>>() {
            Some(constant) => Typed::constant(constant),
            None => Typed::new(
                Node::List(items.into_iter().map(|it| it.node).collect()),
                Some(Kind::List),
            ),
        })
    }

    fn map(&mut self, map: &MapExpr) -> Result<Typed, Flaw> {
        const FIXED: &str = "a map must have fixed values, under fixed and different strings";

        let mut members = serde_json::Map::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { return Err(FIXED.into()) };
            let (key, value) = (self.expression(&entry.key)?, self.expression(&entry.value)?);
            let (key, value) = (key.as_constant().and_then(Value::as_str), value.as_constant());
            let (key, value) = key.zip(value).ok_or(FIXED)?;
            if members.insert(key.into(), value.clone()).is_some() {
                return Err(FIXED.into());
            }
        }
        Ok(Typed::constant(members))
    }
}
