//! What the `cel` crate does: parsing, conversions, times and its string functions.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, Expr};
use cel::{Context, Env, IdedExpr};

use super::number::Number;
use super::{Flaw, Kind, Val};
use crate::RuleError;

static LIBRARY: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut library = Env::stdlib();
    // This fails only if a function is declared twice, and then a use of it fails to load.
    _ = library.add_extension(cel::extensions::strings);
    library.into()
});

/// Parses an expression, leaving `has`, `all` and the other macros as calls.
pub(super) fn parse(source: &str) -> Result<IdedExpr, Flaw> {
    if source.trim().is_empty() {
        return Err("it is blank".into());
    }
    let parser = Env::default().with_optional_support(true).parser().max_recursion_depth(32);
    parser.parse(source).map_err(|errors| {
        let first = errors.errors.first();
        let message = first.map_or("", |error| &error.msg).trim_start_matches("Syntax error: ");
        let message = message.split(" expecting {").next().unwrap_or_default();
        let words = || source.split_whitespace();
        let habits = [("and", "&&"), ("or", "||"), ("not", "!"), ("=", "==")];
        let habit = habits.iter().find(|(it, _)| words().any(|word| word.eq_ignore_ascii_case(it)));
        Flaw {
            message: format!("it is not valid CEL: {}", message.replace("'<EOF>'", "at its end")),
            word: None,
            line: first.map_or(0, |error| error.pos.0.unsigned_abs().saturating_sub(1)),
            suggestion: habit.map(|(_, operator)| (*operator).into()),
        }
    })
}

/// Whether the library has a function or method of this name, for this many values. A method's
/// target counts as one of them.
pub(super) fn has(name: &str, is_method: bool, count: Option<usize>) -> bool {
    let mut overloads = LIBRARY.function(name).into_iter().flat_map(|it| it.overloads());
    overloads.any(|overload| {
        overload.is_member_function() == is_method
            && count.is_none_or(|count| overload.arg_types().len() == count)
    })
}

/// A call on `count` variables, for [`evaluate`] to fill in.
pub(super) fn call(name: &str, is_method: bool, count: usize) -> IdedExpr {
    let mut args = (0..count).map(|place| IdedExpr { id: 0, expr: Expr::Ident(variable(place)) });
    let target = is_method.then(|| args.next().map(Box::new)).flatten();
    let call = CallExpr { func_name: name.into(), target, args: args.collect() };
    IdedExpr { id: 0, expr: Expr::Call(call) }
}

pub(super) fn evaluate<'a>(call: &IdedExpr, values: &[Val<'_>]) -> Result<Val<'a>, RuleError> {
    let mut context = Context::with_env(LIBRARY.clone());
    for (place, value) in values.iter().enumerate() {
        context.add_variable_from_value(variable(place), lend(value));
    }
    take(&context.resolve(call)?)
}

/// The steps that a call can take beyond reading what it is given, at 16 bytes a step.
pub(super) fn extra_steps(call: &IdedExpr, values: &[Val<'_>]) -> usize {
    let Expr::Call(CallExpr { func_name, .. }) = &call.expr else { return 0 };
    let size = |value: &Val<'_>| value.text().map(str::len).or(value.size()).unwrap_or(0);
    let places = |text: &Val<'_>, part: &Val<'_>| {
        text.text().zip(part.text()).map_or(0, |(text, part)| text.matches(part).count())
    };
    let (count, bytes) = match (func_name.as_str(), values) {
        ("join" | "indexOf" | "lastIndexOf", [all, part, ..]) => (size(all), size(part)),
        ("replace", [text, old, new, ..]) => (places(text, old), size(new)),
        // About what the library allocates for each piece.
        ("split", [text, separator, ..]) => (places(text, separator), 256),
        _ => return 0,
    };
    count.saturating_mul(bytes) / 16
}

fn variable(place: usize) -> String {
    format!("v{place}")
}

fn lend(value: &Val<'_>) -> cel::Value {
    match value {
        Val::Bool(flag) => cel::Value::Bool(*flag),
        Val::Number(Number::Fraction(float)) => cel::Value::Float(*float),
        Val::Number(Number::Whole(whole)) => (i64::try_from(*whole).map(cel::Value::Int))
            .or(u64::try_from(*whole).map(cel::Value::UInt))
            .unwrap_or(cel::Value::Float(*whole as f64)),
        Val::Object(members) => {
            let members = members.iter().map(|(key, value)| (key.as_str(), lend(&value.into())));
            HashMap::<_, _>::from_iter(members).into()
        }
        Val::Foreign(value) => (**value).clone(),
        list if list.kind() == Kind::List => {
            Vec::from_iter(list.items().map(|it| lend(&it))).into()
        }
        other => other.text().into(),
    }
}

fn take<'a>(value: &cel::Value) -> Result<Val<'a>, RuleError> {
    Ok(match value {
        cel::Value::Null => Val::Null,
        cel::Value::Bool(flag) => Val::Bool(*flag),
        cel::Value::Int(whole) => Val::Number(Number::Whole((*whole).into())),
        cel::Value::UInt(whole) => Val::Number(Number::Whole((*whole).into())),
        cel::Value::Float(float) if float.is_finite() => Val::Number(Number::Fraction(*float)),
        cel::Value::Float(_) => return Err("a conversion gave no finite number".into()),
        cel::Value::String(text) => Val::Text(text.to_string().into()),
        cel::Value::List(items) => Val::List(items.iter().map(take).collect::<Result<_, _>>()?),
        other => Val::Foreign(Rc::new(other.clone())),
    })
}
