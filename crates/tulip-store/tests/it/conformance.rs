//! What every store must do. Each check gets a function that opens one new, empty store, and can
//! call it again for another handle.

use std::collections::BTreeMap;

use pollster::block_on;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use tulip_core::store::Durability::{Synced, Written};
use tulip_core::store::{Store, StoreError, Version, Write};

/// Declares the suite's tests over the `place` function that is in scope.
macro_rules! conformance {
    ($(#[$attribute:meta])*) => {
        conformance!(@each [$(#[$attribute])*]
            a_commit_is_all_or_nothing
            a_record_written_again_is_not_the_old_one
            bytes_and_keys_come_back_exactly
            a_scan_is_ordered_bounded_and_literal
            a_commit_that_nobody_awaits_is_made_in_order
            handles_share_an_id_and_never_lose_an_update
            it_agrees_with_a_map
        );
    };
    (@each $attributes:tt $($name:ident)*) => { $(conformance!(@one $attributes $name);)* };
    (@one [$($attribute:tt)*] $name:ident) => {
        #[test]
        $($attribute)*
        fn $name() {
            crate::conformance::$name(place());
        }
    };
}

fn put(store: &impl Store, key: &str, expected: Option<Version>, value: &[u8]) -> Version {
    let write = Write::put(key, expected, value.to_vec());
    let version = write.version().unwrap();
    block_on(store.commit(vec![write], Written)).unwrap();
    version
}

fn value(store: &impl Store, key: &str) -> Option<Vec<u8>> {
    block_on(store.get(key)).unwrap().map(|record| record.value)
}

fn keys(store: &impl Store, prefix: &str, after: Option<&str>, limit: usize) -> Vec<String> {
    block_on(store.scan(prefix, after, limit)).unwrap().into_iter().map(|r| r.key).collect()
}

pub(crate) fn a_commit_is_all_or_nothing<S: Store>(open: impl Fn() -> S) {
    let store = open();
    let version = put(&store, "b", None, b"1");
    let stale = Some(Version(version.0 ^ 1));
    for (bad, key) in [
        (Write::put("b", None, vec![]), "b"),
        (Write::put("b", stale, vec![]), "b"),
        (Write::check("b", None), "b"),
        (Write::check("b", stale), "b"),
        (Write::delete("absent", version), "absent"),
        (Write::put("absent", Some(version), vec![]), "absent"),
    ] {
        let writes = vec![Write::put("a", None, vec![]), bad, Write::put("c", None, vec![])];
        let conflict = StoreError::Conflict { key: key.into() };
        assert_eq!(block_on(store.commit(writes, Synced)), Err(conflict));
        assert_eq!(keys(&store, "", None, 9), ["b"]);
    }
    let writes = vec![Write::check("b", Some(version)), Write::check("a", None)];
    block_on(store.commit(writes, Synced)).unwrap();
    block_on(store.commit(vec![], Synced)).unwrap();
    assert_eq!(block_on(store.get("b")).unwrap().unwrap().version, version);
    assert_eq!(keys(&store, "", None, 9), ["b"]);
}

pub(crate) fn a_record_written_again_is_not_the_old_one<S: Store>(open: impl Fn() -> S) {
    let store = open();
    let old = put(&store, "k", None, b"same");
    block_on(store.commit(vec![Write::delete("k", old)], Written)).unwrap();
    assert_eq!(value(&store, "k"), None);
    put(&store, "k", None, b"same");
    assert!(block_on(store.commit(vec![Write::delete("k", old)], Written)).is_err());
}

pub(crate) fn bytes_and_keys_come_back_exactly<S: Store>(open: impl Fn() -> S) {
    let store = open();
    let all_bytes = Vec::from_iter((0..=255).cycle().take(1 << 20));
    let records: [(&str, &[u8]); 6] = [
        ("", b""),
        ("K", br#"{"b":1e2,"a":1,"a":2}"#),
        ("k", &all_bytes),
        ("k ", b"space"),
        ("k\0x", b"nul"),
        ("'; DROP TABLE records; -- 🌷", b"text"),
    ];
    for (key, bytes) in records {
        put(&store, key, None, bytes);
    }
    for (key, bytes) in records {
        assert_eq!(value(&open(), key).as_deref(), Some(bytes), "{key:?}");
    }
}

pub(crate) fn a_scan_is_ordered_bounded_and_literal<S: Store>(open: impl Fn() -> S) {
    let store = open();
    for key in ["a/é", "a/b", "a/B", "a/", "a0", "a", "a/\u{10ffff}", "A/b", "%/x", "b"] {
        put(&store, key, None, b"");
    }
    let all = ["a/", "a/B", "a/b", "a/é", "a/\u{10ffff}"];
    assert_eq!(keys(&store, "a/", None, usize::MAX), all);
    assert_eq!(keys(&store, "a/", Some("A"), 2), all[..2]);
    assert_eq!(keys(&store, "a/", Some("a/B"), 2), all[2..4]);
    assert_eq!(keys(&store, "a/", Some("b"), 9), all[..0]);
    assert_eq!(keys(&store, "a/", None, 0), all[..0]);
    assert_eq!(keys(&store, "%", None, 9), ["%/x"]);
}

pub(crate) fn a_commit_that_nobody_awaits_is_made_in_order<S: Store>(open: impl Fn() -> S) {
    let store = open();
    let mut version = None;
    for n in 0..50 {
        let write = Write::put("k", version, vec![n]);
        version = write.version();
        drop(store.commit(vec![write], Synced));
        drop(store.commit(vec![Write::put("k", None, vec![255])], Written));
    }
    assert_eq!(value(&store, "k"), Some(vec![49]));
    drop(store.commit(vec![Write::put("k", version, vec![50])], Written));
    drop(store);
    assert_eq!(value(&open(), "k"), Some(vec![50]));
}

pub(crate) fn handles_share_an_id_and_never_lose_an_update<S: Store>(open: impl Fn() -> S + Sync) {
    let count = || {
        let store = open();
        for _ in 0..30 {
            while let found = block_on(store.get("n")).unwrap()
                && let next = found.as_ref().map_or(1, |record| record.value[0] + 1)
                && let write = Write::put("n", found.map(|record| record.version), vec![next])
                && let Err(error) = block_on(store.commit(vec![write], Written))
            {
                assert_eq!(error, StoreError::Conflict { key: "n".into() });
            }
        }
        store.id()
    };
    let ids = std::thread::scope(|s| [(); 8].map(|()| s.spawn(count)).map(|t| t.join().unwrap()));
    assert_eq!(value(&open(), "n"), Some(vec![240]));
    assert_eq!(ids, [open().id(); 8]);
}

pub(crate) fn it_agrees_with_a_map<S: Store>(open: impl Fn() -> S) {
    let store = open();
    let model = std::cell::RefCell::new(BTreeMap::<String, (Version, Vec<u8>)>::new());
    let commit = prop::collection::btree_map("[ab]{1,2}", (0..3, prop::bool::weighted(0.9)), 0..4);
    let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() };
    let checked = TestRunner::new(config).run(&(commit, any::<u8>()), |(changes, byte)| {
        let mut model = model.borrow_mut();
        let (mut next, mut writes) = (model.clone(), Vec::new());
        for (key, &(kind, is_current)) in &changes {
            let current = model.get(key).map(|(version, _)| *version);
            let expected = if is_current { current } else { Some(Version(0)) };
            writes.push(match (kind, expected) {
                (0, Some(version)) => Write::delete(key, version),
                (1, _) => Write::check(key, expected),
                _ => Write::put(key, expected, vec![byte]),
            });
            match writes.last().unwrap().version() {
                _ if kind == 1 => None,
                Some(version) => next.insert(key.clone(), (version, vec![byte])),
                None => next.remove(key),
            };
        }
        let applies = changes.values().all(|(_, is_current)| *is_current);
        prop_assert_eq!(block_on(store.commit(writes, Written)).is_ok(), applies);
        if applies {
            *model = next;
        }
        let found = block_on(store.scan("", None, 99)).unwrap();
        let found = BTreeMap::from_iter(found.into_iter().map(|r| (r.key, (r.version, r.value))));
        prop_assert_eq!(&found, &*model);
        Ok(())
    });
    checked.unwrap();
}
