//! CEL expressions over an action.
//!
//! The `cel` crate parses them and supplies its library of functions. Variables, operators and
//! loops are evaluated here, on the action's own JSON, because a gate needs them to differ: values
//! of different types are an error to compare, and there is one kind of number.

mod compile;
mod eval;
mod functions;
mod library;
mod number;
mod value;

use cel::IdedExpr;
use regex::Regex;
use serde_json::Value;
pub(super) use value::Kind;
use value::Val;

use super::{Reading, RuleError};

/// A checked expression.
pub(super) struct Expression {
    source: String,
    root: Node,
}

/// What an expression reads.
#[derive(Debug, Clone, Default)]
pub(super) struct Reads {
    /// Paths into `args`, each with the kind of value that is needed there, if that is known.
    pub(super) args: Vec<(Vec<Step>, Option<Kind>)>,
    /// The patterns given to `from_tool` and `called`.
    pub(super) tools: Vec<String>,
    pub(super) user: bool,
    /// Whether it may find out which action it has, or what is in its arguments, before reading.
    pub(super) is_guarded: bool,
    /// Whether it asks for a value's type.
    pub(super) asks_type: bool,
}

/// One step of a path into some arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Step {
    Field(String),
    Item,
}

/// Why an expression cannot be used.
pub(super) struct Flaw {
    pub(super) message: String,
    /// The word at fault, to find its line by.
    pub(super) word: Option<String>,
    /// How many lines into the expression it is.
    pub(super) line: usize,
    pub(super) suggestion: Option<String>,
}

impl<T: Into<String>> From<T> for Flaw {
    fn from(message: T) -> Self {
        Self { message: message.into(), word: None, line: 0, suggestion: None }
    }
}

impl Expression {
    const MAX_BYTES: usize = 64 << 10;

    /// The stack that [`new`](Self::new) needs for a source of this length. The parser recurses
    /// once for each link of a chain such as `1+1+1`, with no bound.
    pub(super) fn stack_for(length: usize) -> usize {
        (8 << 20) + length.min(Self::MAX_BYTES) * (8 << 10)
    }

    /// Parses and checks `source`, which must give a value of the kind `wanted`.
    pub(super) fn new(source: &str, wanted: Option<Kind>) -> Result<(Self, Reads), Flaw> {
        if source.len() > Self::MAX_BYTES {
            return Err("it is longer than 64 KiB; split the rule".into());
        }
        let (root, reads) = compile::compile(&library::parse(source)?, wanted)?;
        Ok((Self { source: source.trim().into(), root }, reads))
    }

    pub(super) fn condition(self) -> Reading<bool> {
        let Self { source, root } = self;
        Reading::new(&source, move |action| eval::run(action, |scope| root.test(scope)))
    }

    /// Its value as JSON, given a type by `convert`.
    pub(super) fn reading<T: 'static>(
        self,
        convert: fn(Value) -> Result<T, RuleError>,
    ) -> Reading<T> {
        let Self { source, root } = self;
        Reading::new(&source, move |action| convert(eval::to_json(&root, action)?))
    }
}

enum Node {
    Constant(Value),
    Variable(Variable),
    /// The variable of a loop, counting outwards from 0.
    Local(usize),
    /// A field or an item, with how it is written.
    Field(Box<Self>, String, String),
    Index(Box<[Self; 2]>, String),
    Has(Box<Self>, String),
    List(Vec<Self>),
    Not(Box<Self>),
    /// `&&` if the flag is false, and `||` if it is true: the value that settles it.
    Logic(bool, Box<[Self; 2]>),
    Choice(Box<[Self; 3]>),
    /// Whether two values are equal, or with a false flag, unequal.
    Equal(bool, Box<[Self; 2]>),
    Order(fn(std::cmp::Ordering) -> bool, Box<[Self; 2]>),
    In(Box<[Self; 2]>),
    Arithmetic(number::Operator, Box<[Self; 2]>),
    /// A range and a body.
    Loop(Loop, Box<[Self; 2]>),
    Unary(Unary, Box<Self>),
    Text(fn(&str, &str) -> bool, Box<[Self; 2]>),
    Matches(Box<Self>, Regex),
    FromTool(Box<[Self; 2]>),
    /// A call of the `cel` crate's, on variables that stand for these arguments.
    Library(IdedExpr, Vec<Self>),
}

#[derive(Clone, Copy)]
enum Variable {
    Action,
    Args,
    Asset,
    Labels,
    BlastRadius,
    Principal,
    Facts,
}

#[derive(Clone, Copy, PartialEq)]
enum Loop {
    All,
    Exists,
    ExistsOne,
    Filter,
    Map,
}

#[derive(Clone, Copy)]
enum Unary {
    Size,
    Type,
    FromUser,
    Called,
}

impl Node {
    /// Names a value for an error, without giving it away.
    fn describe(&self, value: &Val<'_>) -> String {
        match self {
            Self::Field(.., written) | Self::Index(_, written) => {
                format!("`{written}` ({})", value.kind())
            }
            _ => value.kind().to_string(),
        }
    }
}
