//! Arguments, and the digests that stored approvals are found by.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tulip_core::store::{Record, Stored, Version};
use tulip_core::{Arguments, Digest, StoreError};

fn digest(text: &str) -> Digest {
    Digest::builder("test").json(&serde_json::from_str(text).unwrap()).finish()
}

#[test]
fn the_encoding_never_changes() {
    let text = r#"{"z": [1.0, -2, 0.5, null, true], "a": {"y": "é", "x": 18446744073709551615}}"#;
    assert_eq!(
        digest(text).to_string(),
        "babcda67d5f90e1a9723e511472a475ee195a27fe97e85f801d4e6cdc9224444"
    );
}

#[test]
fn spellings_of_one_value_are_alike_and_near_values_are_not() {
    for (a, b) in [("1", "1.0"), ("-0.0", "0"), ("1e18", "1000000000000000000"), ("-3", "-3.0")] {
        assert_eq!(digest(a), digest(b), "{a} {b}");
    }
    for (a, b) in [
        ("9007199254740993", "9007199254740992"),
        ("18446744073709551615", "18446744073709551616"),
        ("1", "-1"),
        ("1", "\"1\""),
        (r#"["ab", "c"]"#, r#"["a", "bc"]"#),
        ("[[1], 2]", "[[1, 2]]"),
        ("{}", r#"{"a": null}"#),
    ] {
        assert_ne!(digest(a), digest(b), "{a} {b}");
    }
}

#[test]
fn a_float_that_may_have_been_rounded_never_passes_for_an_integer() {
    let id = |text| Arguments::parse(text).unwrap().get("id").and_then(Value::as_u64);
    assert_eq!(id(r#"{"id": 9007199254740993}"#), Some(9_007_199_254_740_993));
    assert_eq!(id(r#"{"id": 9.007199254740993e15, "note": "a\" 18446744073709551616 \\"}"#), None);
    for rounded in ["9007199254740993.0", "18446744073709551616", "-9223372036854775809"] {
        let text = format!(r#"{{"note": "\\", "ids": [1e300, {rounded}]}}"#);
        assert!(Arguments::parse(&text).unwrap_err().cause().contains("kept exactly"), "{text}");
        assert!(Arguments::from_parsed(json!({"id": rounded.parse::<Value>().unwrap()})).is_err());
    }
    assert_eq!(id(r#"{"id": 42.0}"#), Some(42));
}

#[test]
fn arguments_past_their_limits_are_refused() {
    let nested = |depth| format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    assert!(Arguments::parse(&nested(Arguments::MAX_DEPTH)).is_ok());
    assert!(
        Arguments::parse(&nested(Arguments::MAX_DEPTH + 1)).unwrap_err().cause().contains("deep")
    );
    let large = json!({"a": "x".repeat(Arguments::MAX_BYTES)});
    let ways = [
        Arguments::parse(&large.to_string()),
        Arguments::new(&large),
        Arguments::from_parsed(large),
    ];
    assert!(ways.into_iter().all(|way| way.unwrap_err().cause().contains("8 MiB")));
    for (count, fits) in [(Arguments::MAX_VALUES - 2, true), (Arguments::MAX_VALUES - 1, false)] {
        let many = json!({"a": vec![0; count]});
        for way in [Arguments::parse(&many.to_string()), Arguments::from_parsed(many)] {
            assert_eq!(way.err().map(|it| it.cause().contains("250,000")), (!fits).then_some(true));
        }
    }
    assert!(
        Arguments::parse(r#"{"a": [{"b": 1, "b": 1}]}"#).unwrap_err().cause().contains("repeated")
    );
}

#[test]
fn a_record_from_a_later_release_is_refused() {
    #[derive(Debug, serde::Serialize, serde::Deserialize)]
    struct Count(u8);
    impl Stored for Count {
        const FORMAT: u32 = 1;
    }
    let read = |text: &str| {
        Record { key: "k".into(), version: Version(0), value: text.into() }.decode::<Count>()
    };
    assert_eq!(read(r#"{"format": 1, "data": 7}"#).unwrap().value.0, 7);
    assert!(matches!(read(r#"{"format": 2, "data": 7}"#), Err(StoreError::NewerFormat { .. })));
    assert!(matches!(read("7"), Err(StoreError::Unreadable { .. })));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..Default::default() })]

    #[test]
    fn key_order_never_matters(
        (members, shuffled) in prop::collection::btree_map(".{0,3}", any::<i64>(), 0..6)
            .prop_map(|all| Vec::from_iter(all.iter().map(|(k, v)| format!("{}:{v}", json!(k)))))
            .prop_flat_map(|members| (Just(members.clone()), Just(members).prop_shuffle()))
    ) {
        let object = |members: &[String]| digest(&format!("{{{}}}", members.join(",")));
        prop_assert_eq!(object(&members), object(&shuffled));
    }
}
