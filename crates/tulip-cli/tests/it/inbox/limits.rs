//! Requests that are too large or too slow.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use super::{World, refund};

#[test]
fn a_request_past_its_limit_is_refused_and_decides_nothing() {
    let world = World::new();
    let path = format!("/holds/{}", world.waiting("issue_refund", &refund(500)));
    let (token, server) = (world.token("alice"), world.serve());
    let session = server.sign_in(&token);
    let (bearer, form) = (format!("Bearer {token}"), "application/x-www-form-urlencoded");
    let headers =
        [("Authorization", &*bearer), ("Cookie", &session.cookie), ("Content-Type", form)];
    for (path, limit) in
        [("/sign-in", 16 << 10), (&format!("/api{path}/approve"), 8 << 20), (&path, 32 << 20)]
    {
        let reply = server.send(&format!("POST {path}"), &headers, &" ".repeat(limit + 1));
        assert_eq!(reply.status(), 413, "{path}");
    }
    assert!(world.recorded("vote").is_empty());

    let mut stream = TcpStream::connect(&server.address).unwrap();
    stream
        .write_all(&format!("GET / HTTP/1.1\r\nA: {}", "a".repeat(64 << 10)).as_bytes()[..64 << 10])
        .unwrap();
    assert_eq!(super::Message::read(stream).status(), 431);
}

#[test]
fn silent_connections_are_closed_and_make_room_for_others() {
    let world = World::new();
    let server = world.serve();
    let silent = [(); 512].map(|()| TcpStream::connect(&server.address).unwrap());
    assert_eq!(server.send("GET /", &[], "").status(), 401);
    assert_eq!((&silent[0]).read(&mut [0]).unwrap(), 0);
}

#[test]
fn a_page_grows_no_faster_than_deeply_nested_arguments() {
    let world = World::new();
    let nested = (0..50).fold(json!(vec![0; 50_000]), |inner, _| json!([inner]));
    let path = format!("/holds/{}", world.waiting("issue_refund", &json!({ "a": nested })));
    let (token, server) = (world.token("alice"), world.serve());
    let length = server.sign_in(&token).get(&path).body.len();
    assert!((200_000..250_000).contains(&length), "{length}");
}
