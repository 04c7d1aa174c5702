//! Signatures and key rotation.

use std::fs;

use pollster::block_on;
use serde_json::json;
use tulip_audit::{AuditTrail, Fault, PublicKey, SigningKey, TrailError, Verifier};
use tulip_core::store::{Durability, MemoryStore, Store, Write};

use crate::{events, fault, fill, rebuild, text};

fn signed(key: &SigningKey) -> AuditTrail {
    let trail = AuditTrail::builder().key(key.clone()).in_memory();
    fill(&trail, 3);
    trail
}

#[test]
fn t2_a_rebuilt_chain_fails_against_the_public_key() {
    let (key, other) = (SigningKey::generate(), SigningKey::generate());
    let original = text(&signed(&key));
    let verify = |text: &str| Verifier::new().key(key.public()).verify(text.as_bytes());
    assert_eq!(verify(&original).unwrap().keys, [key.public()]);

    let edited = original.replace(r#""n":1"#, r#""n":9"#);
    assert_eq!(fault(verify(&rebuild(edited.lines()))), Some((8, Fault::BadSignature)));

    let stripped = rebuild(edited.lines().filter(|line| !line.contains("trail.signed")));
    assert_eq!(fault(verify(&stripped)), Some((1, Fault::Unsigned)));
    let keyless = stripped.replace(&format!("\"{}\"", key.public()), "null");
    assert_eq!(fault(verify(&rebuild(keyless.lines()))), Some((1, Fault::Unsigned)));

    let forged = text(&signed(&other));
    assert_eq!(fault(verify(&forged)), Some((1, Fault::OtherKey)));
    let renamed = forged.replacen(&other.public().to_string(), &key.public().to_string(), 1);
    assert_eq!(fault(verify(&rebuild(renamed.lines()))), Some((8, Fault::BadSignature)));

    let extended = rebuild(original.lines().chain(original.lines().nth(2)));
    assert_eq!(fault(verify(&extended)), Some((9, Fault::Unsigned)));
}

#[test]
fn a_rotated_trail_verifies_against_the_old_key_and_the_new() {
    let (old, new) = (SigningKey::generate(), SigningKey::generate());
    let trail = signed(&old);
    block_on(trail.rotate_key(new.clone())).unwrap();
    fill(&trail, 1);
    for key in [&old, &new] {
        let verified = Verifier::new().key(key.public()).verify(trail.export().unwrap());
        assert_eq!(verified.unwrap().keys, [old.public(), new.public()]);
    }
}

#[test]
fn a_forger_cannot_borrow_a_key_by_handing_over_to_it() {
    let (forger, honest) = (SigningKey::generate(), SigningKey::generate());
    let trail = signed(&forger);
    block_on(trail.rotate_key(honest.clone())).unwrap();
    // All but the last signature can be made with the honest key's public half alone.
    let forged = rebuild(text(&trail).lines().take(9));
    let verified = Verifier::new().key(honest.public()).verify(forged.as_bytes());
    assert_eq!(fault(verified), Some((9, Fault::Unsigned)));
}

#[test]
fn a_signed_trail_opens_only_with_its_current_key() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    let (old, new) = (SigningKey::generate(), SigningKey::generate());
    let open = |key: &SigningKey| AuditTrail::builder().key(key.clone()).open(&path);
    let (first, second) = (open(&old).unwrap(), open(&old).unwrap());
    block_on(first.rotate_key(new.clone())).unwrap();

    let stale = block_on(second.record("late", &json!({}))).unwrap_err();
    assert!(stale.to_string().contains(&new.public().to_string()), "{stale}");
    assert!(matches!(open(&old), Err(TrailError::WrongKey { .. })));
    assert!(matches!(AuditTrail::open(&path), Err(TrailError::WrongKey { .. })));
    fill(&open(&new).unwrap(), 1);
    assert_eq!(Verifier::new().key(old.public()).verify_file(&path).unwrap().records, 6);
}

#[test]
fn a_signer_never_vouches_for_records_that_it_did_not_sign() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    let key = SigningKey::generate();
    let open = || AuditTrail::builder().key(key.clone()).open(&path);
    let original = text(&signed(&key));

    fs::write(&path, rebuild(original.replace(r#""n":1"#, r#""n":9"#).lines())).unwrap();
    assert!(matches!(open(), Err(TrailError::Damaged(_))));
    fs::write(&path, rebuild(original.lines().filter(|l| !l.contains("trail.signed")))).unwrap();
    assert!(matches!(open(), Err(TrailError::Damaged(_))));

    let planted = original.lines().nth(2).unwrap().replace("step", "planted");
    fs::write(&path, rebuild(original.lines().chain([&*planted]))).unwrap();
    let trail = open().unwrap();
    assert_eq!(events(&trail)[8..], ["trail.repaired", "trail.signed"]);
    assert!(fs::read_to_string(path.with_added_extension("torn")).unwrap().contains("planted"));
}

#[test]
fn a_key_file_is_private_kept_once_and_never_shown() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.key");
    let key = SigningKey::load_or_generate(&path).unwrap();
    assert!(SigningKey::generate().save(&path).is_err());
    let secret = fs::read_to_string(&path).unwrap();
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777, 0o600);
    assert!(!format!("{key:?}").contains(secret.trim().rsplit(':').next().unwrap()));
    assert!(secret.parse::<PublicKey>().is_err());

    fs::write(&path, format!("\u{feff}{}\r\n", secret.trim())).unwrap();
    assert_eq!(SigningKey::load_or_generate(&path).unwrap().public(), key.public());
}

#[test]
fn a_signer_never_vouches_for_a_forgery_that_is_handed_over_to_it() {
    let (forger, honest) = (SigningKey::generate(), SigningKey::generate());
    let trail = signed(&forger);
    block_on(trail.rotate_key(honest.clone())).unwrap();
    let forged = rebuild(text(&trail).lines().take(9));
    let open = || AuditTrail::builder().key(honest.clone());

    let store = MemoryStore::new();
    let ends = [forged.lines().next().unwrap(), forged.lines().last().unwrap()].join("\n");
    let batch = Write::put(format!("trail/{:020}", 1), None, forged.clone().into());
    let writes = vec![batch, Write::put("trail-ends", None, ends.into())];
    block_on(store.commit(writes, Durability::Synced)).unwrap();
    assert!(matches!(open().in_store(store), Err(TrailError::Damaged(_))));

    // In a file it looks like a rotation that a crash cut short, so the old key still signs.
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    fs::write(&path, forged).unwrap();
    assert!(matches!(open().open(&path), Err(TrailError::WrongKey { .. })));
    let reopened = AuditTrail::builder().key(forger.clone()).open(&path).unwrap();
    assert_eq!(reopened.verify().unwrap().keys, [forger.public()]);
}

#[test]
fn a_store_makes_one_key_for_a_new_trail_and_none_for_a_trail_that_has_begun() {
    let kept = |store: &MemoryStore| SigningKey::kept_in(store).unwrap();
    let store = MemoryStore::new();
    let key = kept(&store).unwrap();
    assert_eq!(kept(&store).unwrap().public(), key.public());
    AuditTrail::builder().key(key.clone()).in_store(store.clone()).unwrap();
    assert_eq!(kept(&store).unwrap().public(), key.public());

    let store = MemoryStore::new();
    AuditTrail::builder().key(key).in_store(store.clone()).unwrap();
    assert!(kept(&store).is_none());
}

#[cfg(unix)]
#[test]
fn a_key_file_with_no_end_is_refused() {
    assert!(matches!(SigningKey::load("/dev/zero"), Err(tulip_audit::KeyError::NotSecret)));
}

#[test]
fn the_last_signature_record_cannot_be_edited_without_the_key() {
    let key = SigningKey::generate();
    let text = text(&signed(&key));
    let (before, last) = text.trim_end().rsplit_once('\n').unwrap();
    for (old, new) in [
        (r#""time":"2"#, r#""time":"1"#),
        (r#""data":{"#, r#""data":{"note":1,"#),
        (r#""signature":""#, r#""signature":"0x"#),
    ] {
        let forged = rebuild(before.lines().chain([&*last.replace(old, new)]));
        let verified = Verifier::new().key(key.public()).verify(forged.as_bytes());
        assert_eq!(fault(verified), Some((8, Fault::BadSignature)), "{new}");
    }
}
