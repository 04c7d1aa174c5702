//! The suite on PostgreSQL, and what is particular to a server.

use crate::testbed::Postgres;
use pollster::block_on;
use tulip_core::store::{Durability, Store, StoreError, Write};
use tulip_store::PostgresStore;

fn place() -> impl Fn() -> PostgresStore + Sync {
    let server = Postgres::start().unwrap();
    move || PostgresStore::connect(&server.url()).unwrap()
}

conformance!(#[ignore = "needs PostgreSQL's server programs"]);

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn what_was_acknowledged_survives_a_crash_and_the_same_handle_recovers() {
    let server = Postgres::start().unwrap();
    server.query("ALTER ROLE postgres SET synchronous_commit = off").unwrap();
    server.query("ALTER ROLE postgres SET default_transaction_isolation = serializable").unwrap();
    let store = PostgresStore::connect(&server.url()).unwrap();
    let put =
        |key| block_on(store.commit(vec![Write::put(key, None, vec![])], Durability::Written));
    put("before").unwrap();
    server.crash().unwrap();
    assert!(matches!(put("during"), Err(StoreError::Unavailable(_))));
    assert!(block_on(store.get("before")).is_err());
    server.resume().unwrap();
    put("after").unwrap();
    let keys = block_on(store.scan("", None, 9)).unwrap().into_iter().map(|record| record.key);
    assert_eq!(Vec::from_iter(keys), ["after", "before"]);
}

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn tls_needs_a_trusted_certificate_for_the_right_name() {
    let server = Postgres::start().unwrap();
    let by_name = server.url().replace("127.0.0.1", "localhost");
    let roots = format!("sslrootcert={}", server.certificate().display());
    let _store = PostgresStore::connect(&format!("{by_name}?sslmode=verify-full&{roots}")).unwrap();
    let encrypted = "SELECT count(*) FROM pg_stat_ssl WHERE ssl AND pid <> pg_backend_pid()";
    assert_eq!(server.query(encrypted).unwrap(), "1");

    for url in [format!("{by_name}?sslmode=require"), format!("{}?{roots}", server.url())] {
        let error = PostgresStore::connect(&url).unwrap_err().to_string();
        assert!(error.contains("certificate"), "{error}");
    }
}

#[test]
#[ignore = "needs PostgreSQL's server programs"]
fn a_database_from_a_later_release_is_refused() {
    let server = Postgres::start().unwrap();
    drop(PostgresStore::connect(&server.url()).unwrap());
    server.query("UPDATE tulip_meta SET format = 2").unwrap();
    let error = PostgresStore::connect(&server.url()).unwrap_err();
    assert!(matches!(error, StoreError::NewerFormat { found: 2, .. }), "{error}");
}

#[test]
fn a_bad_url_is_refused_without_being_quoted() {
    for query in ["sslmode=maybe", "colour=blue", "sslrootcert=/no/such/file"] {
        let url = format!("postgres://user:hunter2@127.0.0.1:1/db?{query}");
        let error = PostgresStore::connect(&url).unwrap_err().to_string();
        assert!(
            error.contains(query.split('=').next().unwrap()) && !error.contains("hunter2"),
            "{error}"
        );
    }
}
