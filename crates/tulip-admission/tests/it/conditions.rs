//! What CEL means in a policy file.

use serde_json::{Value, json};
use tulip_admission::{Action, ControlPolicy, LoadError, Verdict};

fn allowing(when: &str) -> Result<ControlPolicy, LoadError> {
    format!("[[rule]]\nname = 'r'\nverdict = 'allow'\nwhen = '''\n{when}\n'''").parse()
}

/// Whether the condition holds, or why it denied.
fn check(when: &str, args: Value) -> Result<bool, String> {
    let action = Action::new("refund").args(&args).unwrap().label("Production").asset("db-1");
    let action = action.blast_radius(3).principal("desk").fact("order", json!({"paid": true}));
    let decision = allowing(when).unwrap().evaluate(&action);
    match decision.verdict {
        Verdict::Deny => Err(decision.reason.to_string()),
        verdict => Ok(verdict == Verdict::Allow),
    }
}

fn args() -> Value {
    json!({
        "amount": 50, "price": 0.1, "count": 3, "id": u64::MAX, "to": "Bob@example.com",
        "note": null, "items": [{"n": 1}, {"n": 2}, {"n": 3}], "tags": {"a": 1, "b": 2},
        "at": "2030-01-02T03:04:05Z", "odd key": true,
    })
}

#[test]
fn each_condition_holds_and_its_negation_does_not() {
    for when in [
        "action == 'refund' && asset == 'db-1' && principal == 'desk' && blast_radius == 3",
        "facts.order.paid && args['odd key'] && args.items[1].n == 2",
        "'production' in labels && ' PRODUCTION' in labels && labels.exists(l, l == 'Production')",
        "args.amount - 60 == -10 && -args.amount < 0 && args.amount % 7 == 1",
        "args.count * args.price == 0.3 && 100.1 - 100 == args.price && args.amount / 100 == 0.5",
        "args.amount == 50.0 && args.amount > 49.5 && args.amount == 50u",
        "args.id == 18446744073709551615u && args.id != 18446744073709551614u",
        "9007199254740993 > 9007199254740992.0",
        "args.note == null && args.amount != null && has(args.note) && !has(args.other)",
        "'amount' in args && args.amount in [10, 50] && args.amount in ['x', 50]",
        "args.items.all(i, i.n > 0) && args.items.exists(i, i.n == 3)",
        "args.items.exists_one(i, i.n > 2) && !args.items.exists_one(i, i.n > 1)",
        "args.items.filter(i, i.n > 1).map(i, i.n * 2) == [4, 6]",
        "args.items.map(i, i.n > 1, i.n) + [args.count] == [2, 3, 3]",
        "args.items.all(i, args.items.exists(j, j.n + i.n == 4))",
        "args.tags.all(key, args.tags[key] < 3) && args.tags == {'b': 2, 'a': 1.0}",
        "{'refund': 100}[action] > args.amount && size(args.items) == 3 && 'é'.size() == 1",
        "args.to.endsWith('@example.com') && args.to.startsWith('Bob') && args.to.contains('@')",
        "args.to.matches('^\\\\w+@') && args.to.lowerAscii().split('@')[0] + '!' == 'bob!'",
        "int('5') == 5 && string(args.amount) == '50' && int(7 / 2) == 3 && double('1.5') > 1",
        "timestamp(args.at) + duration('1h') > timestamp('2030-01-02T04:00:00Z')",
        "timestamp(args.at).getFullYear() == 2030",
        "(args.amount > 10 ? 'big' : 'small') == 'big'",
        "type(args.amount) == int && type(args.price) == double && type(args.to) != list",
        "args.?other.orValue(7) == 7 && args.?amount.orValue(7) == 50",
        "args.other > 1 || true",
        "!(args.other > 1 && false)",
    ] {
        assert_eq!(check(when, args()), Ok(true), "{when}");
        assert_eq!(check(&format!("!({when})"), args()), Ok(false), "{when}");
    }
}

#[test]
fn p3_a_missing_value_or_one_of_another_type_denies_and_says_which() {
    let args = json!({"amount": "5000", "list": [1, "x"], "zero": 0, "none": null});
    for (when, cause) in [
        ("args.other > 100", "`args.other` is missing"),
        ("args.amount > 100", "`args.amount` (a string) cannot be compared with a number"),
        ("args.amount == 5000", "`args.amount` (a string) cannot be compared with a number"),
        ("args.amount != 5000", "`args.amount` (a string) cannot be compared with a number"),
        ("args.amount in [5000]", "`args.amount` (a string) is used as a number"),
        ("args.list in ['a']", "`args.list` (a list) is used as a string"),
        ("args.none < 5", "`args.none` (null) cannot be compared with a number"),
        ("args.amount", "`args.amount` (a string) is used as a boolean"),
        ("args.amount * 2 > 1", "`*` cannot be applied to `args.amount` (a string) and a number"),
        ("args.list.all(n, n > 0)", "a string cannot be compared with a number"),
        ("args.list[2] == 1", "`args.list[2]` is missing"),
        ("args.amount.x == 1", "`args.amount` (a string) is used as a map"),
        ("1 / args.zero > 1", "it divides by zero, or a number is too large"),
        ("double('NaN') > 1", "a conversion gave no finite number"),
    ] {
        let reason = format!("The rule `r` could not be evaluated: {cause}.");
        assert_eq!(check(when, args.clone()), Err(reason), "{when}");
    }
}

#[test]
fn loops_over_large_arguments_are_cut_short_and_deny() {
    let args = json!({"all": Vec::from_iter(0..20_000)});
    assert_eq!(check("args.all.all(n, n >= 0)", args.clone()), Ok(true));
    let reason = check("args.all.all(n, n in args.all)", args).unwrap_err();
    assert!(reason.contains("more than ten million steps"), "{reason}");
}

#[test]
fn a_condition_that_can_never_work_does_not_load() {
    for (when, problem) in [
        ("args.amount + 1", "is a number, where a boolean is needed"),
        ("blast_radius == '5'", "`\"5\"` is a string, where a number is needed"),
        ("labels == 'production'", "is a string, where a list is needed"),
        ("args.to.matches('(')", "the pattern for `matches` is invalid: unclosed group"),
        ("args.to.matches(args.pattern)", "`matches` needs a fixed pattern"),
        ("from_tool(args.card)", "did you mean `from_tool(value, 'tool')`?"),
        ("args.a > 1 and args.b > 1", "did you mean `&&`?"),
        ("args.a = 1", "did you mean `==`?"),
        ("amount > 1", "there is no variable `amount`; did you mean `args.amount`?"),
        (" ", "it is blank"),
    ] {
        let error = allowing(when).unwrap_err().to_string();
        assert!(error.contains(problem), "{when}: {error}");
    }
}

#[test]
fn a_huge_or_deeply_nested_condition_is_refused_and_a_long_flat_one_is_not() {
    let chain = |link: &str, times| format!("1{} > 0", link.repeat(times));
    for when in [
        "(".repeat(5000) + "true" + &")".repeat(5000),
        "[".repeat(5000),
        chain("+1", 30_000),
        chain("+1", 500),
        chain(".a", 30_000),
        chain("[0]", 20_000),
        chain(".f()", 10_000),
        chain("<1", 30_000),
        chain("?1:1", 10_000),
        chain("+1", 100_000),
    ] {
        assert!(allowing(&when).is_err(), "{when:.40}");
    }
    let names = Vec::from_iter((0..2000).map(|number| format!("'name-{number}'")));
    let list = format!("args.name in [{}]", names.join(", "));
    let choices = Vec::from_iter(names.iter().take(200).map(|name| format!("args.name == {name}")));
    for when in [list, choices.join(" || ")] {
        assert_eq!(check(&when, json!({"name": "name-199"})), Ok(true));
    }
}

#[test]
fn every_way_of_multiplying_two_large_arguments_is_cut_short() {
    let args =
        json!({"all": vec!["a"; 20_000], "text": "a".repeat(1 << 20), "deep": [vec![0; 20_000]]});
    for when in [
        "args.all.all(it, size(args.text) > 0)",
        "args.all.all(it, args.text == args.text)",
        "args.all.all(it, args.deep == args.deep)",
        "args.all.all(it, args.deep[0] in args.deep)",
        "args.all.map(it, args.text).join('') != ''",
        "args.all.join(args.text) != ''",
        "args.text.replace('a', args.text) != ''",
        "args.text.indexOf(args.text + 'b') > 0",
        "size(args.text.split('')) > 0",
        "from_user(args.all.map(it, args.text))",
    ] {
        let reason = check(when, args.clone()).unwrap_err();
        assert!(reason.contains("more than ten million steps"), "{when}: {reason}");
    }
    assert_eq!(check("args.text.replace('a', 'bc').endsWith('bc')", args), Ok(true));
}

#[test]
fn a_policy_or_a_condition_past_its_size_is_refused_by_name() {
    let large = "#".repeat((16 << 20) + 1).parse::<ControlPolicy>().unwrap_err().to_string();
    let long = allowing(&format!("'{}' == ''", "x".repeat(64 << 10))).unwrap_err().to_string();
    assert!(large.contains("16 MiB") && long.contains("64 KiB"), "{large} {long:.200}");
    let bracketed = |depth| allowing(&format!("{}true{}", "(".repeat(depth), ")".repeat(depth)));
    assert_eq!([32, 33].map(|depth| bracketed(depth).is_ok()), [true, false]);
}

#[test]
fn classes_in_a_pattern_are_ascii_as_cel_says() {
    for (pattern, yes, no) in [
        (r"^\d+$", "42", "٣"),
        (r"^[\w.-]{1,500}$", "a_b.c", "аdmin"),
        (r"^[^\s]\S\D\W$", "\u{a0}é٣é", " é٣é"),
        (r"\brm\b", "érm", "farm"),
        (r"^\\d$", r"\d", r"\1"),
    ] {
        let matches =
            |text| check(&format!("args.text.matches(r'{pattern}')"), json!({"text": text}));
        assert_eq!([matches(yes), matches(no)], [Ok(true), Ok(false)], "{pattern}");
    }
}

#[test]
fn a_name_too_long_to_have_been_typed_is_not_compared_with_others() {
    let name = "a".repeat(30_000);
    let error = allowing(&format!("[1].all({name}, {name}b)")).unwrap_err();
    assert_eq!(error.problems[0].suggestion, Some(format!("args.{name}b")));
}
