//! Opening a state.

use tulip::{State, StateError};

#[test]
fn a_directory_that_has_lost_its_store_does_not_start_again_from_nothing() {
    let dir = tempfile::tempdir().unwrap();
    drop(State::open(&dir).unwrap());
    std::fs::remove_file(dir.path().join("state.db")).unwrap();
    assert!(matches!(State::open(&dir), Err(StateError::StoreMissing(_))));
    std::fs::rename(dir.path().join("audit.jsonl"), dir.path().join("old.jsonl")).unwrap();
    State::open(&dir).unwrap();
}

#[test]
fn a_directory_that_has_lost_its_trail_does_not_start_another_under_the_same_key() {
    let dir = tempfile::tempdir().unwrap();
    let keys = || State::open(&dir).map(|state| state.trail().verify().unwrap().keys);
    let first = keys().unwrap();
    std::fs::write(dir.path().join("audit.jsonl"), "").unwrap();
    assert!(matches!(keys(), Err(StateError::TrailMissing(_))));
    std::fs::remove_file(dir.path().join("audit.jsonl")).unwrap();
    assert!(matches!(keys(), Err(StateError::TrailMissing(_))));
    std::fs::remove_file(dir.path().join("audit.key")).unwrap();
    assert_ne!(keys().unwrap(), first);
}

#[test]
fn many_can_open_a_new_directory_at_once_and_only_then_does_it_exist() {
    let dir = tempfile::tempdir().unwrap();
    assert!(matches!(State::open_existing(&dir), Err(StateError::NotFound(_))));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| State::open(&dir).unwrap());
        }
    });
    State::open_existing(&dir).unwrap().trail().verify().unwrap();
}

#[test]
fn a_mistyped_url_does_not_become_a_directory() {
    for location in ["", "postgres:/localhost/db", "mysql://localhost/db"] {
        assert!(matches!(State::open(location), Err(StateError::Location)), "{location}");
    }
}

#[cfg(feature = "postgres")]
mod postgres {
    use tulip::audit::SigningKey;

    use super::{State, StateError};
    use crate::desk::block_on;
    use crate::testbed::Postgres;

    #[test]
    #[ignore = "needs PostgreSQL's server programs"]
    fn a_trail_is_signed_from_its_start_and_can_move_to_a_key_kept_elsewhere() {
        let server = Postgres::start().unwrap();
        let trail = || State::open(server.url()).map(|state| state.trail());
        let keys = trail().unwrap().verify().unwrap().keys;
        assert_eq!((keys.len(), trail().unwrap().verify().unwrap().keys), (1, keys));

        let own = SigningKey::generate();
        block_on(trail().unwrap().rotate_key(own.clone())).unwrap();
        assert!(matches!(trail(), Err(StateError::NeedsKey(key)) if key == own.public()));
    }
}
