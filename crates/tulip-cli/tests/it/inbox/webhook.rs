//! The webhook, sent to a receiver of the test's own.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use pollster::block_on;
use ring::hmac;
use serde_json::{Value, json};

use super::{Message, Server, World, eventually, refund};

const KEY: &[u8] = b"twenty-four bytes of key";

struct Receiver(TcpListener);

impl Receiver {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn serving(&self, world: &World, scheme: &str) -> Command {
        let url = format!("{scheme}://{}/hook", self.0.local_addr().unwrap());
        let mut command = world.serving(&["--webhook", &url]);
        command.env("TULIP_WEBHOOK_SECRET", format!("whsec_{}\n", BASE64_STANDARD.encode(KEY)));
        command
    }

    fn serve(&self, world: &World) -> Server {
        Server::start(&mut self.serving(world, "http"))
    }

    fn accept(&self) -> TcpStream {
        let (stream, _) = eventually(|| self.0.accept().ok());
        stream.set_nonblocking(false).unwrap();
        stream
    }

    fn take(&self, status: u16) -> (String, Value) {
        answer(self.accept(), status)
    }
}

/// Answers a delivery with this status, having checked its signature.
fn answer(mut stream: impl Read + Write, status: u16) -> (String, Value) {
    let request = Message::read(&mut stream);
    let rest = "location: /elsewhere\r\nconnection: close\r\ncontent-length: 0";
    write!(stream, "HTTP/1.1 {status} Any\r\n{rest}\r\n\r\n").unwrap();

    assert!(request.head.starts_with("POST /hook "), "{request:?}");
    let (id, time) = (request.header("webhook-id"), request.header("webhook-timestamp"));
    let signed = format!("{id}.{time}.{}", request.body);
    let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, KEY), signed.as_bytes());
    assert_eq!(
        request.header("webhook-signature"),
        format!("v1,{}", BASE64_STANDARD.encode(signature))
    );
    (id.into(), request.body.parse().unwrap())
}

#[test]
fn each_hold_edit_and_doubt_is_sent_signed_with_no_secret_in_it() {
    let (world, receiver) = (World::new(), Receiver::new());
    let server = receiver.serve(&world);
    let id = world.waiting("wire", &json!({"amount": 900, "password": "hunter2"}));
    let (_, opened) = receiver.take(204);
    assert_eq!(opened["type"], "hold.opened");
    assert_eq!(opened["url"], format!("http://{}/holds/{id}", server.address));
    assert_eq!(opened["data"], world.run(&["approvals", "show", &id])[0]);
    assert!(!opened.to_string().contains("hunter2"));

    world.run(&["approvals", "approve", &id, "--as", "bob", "--args", r#"{"amount": 5}"#]);
    let (_, edited) = receiver.take(200);
    assert_eq!([&edited["type"], &edited["data"]["args"]], [&json!("hold.edited"), &refund(5)]);
    world.waiting("send_mail", &json!({}));
    assert_eq!(receiver.take(200).1["type"], "doubt.opened");
}

#[test]
fn a_failed_delivery_is_retried_after_the_others_and_a_redirect_is_not_followed() {
    let (world, receiver) = (World::new(), Receiver::new());
    let [first, second] = [1, 2].map(|n| world.waiting("issue_refund", &refund(n)));
    let _server = receiver.serve(&world);
    let ids = [307, 200, 500, 200].map(|status| receiver.take(status).0);
    assert_eq!(ids, [&*first, &second, &first, &first]);
}

#[test]
fn a_restart_repeats_nothing_and_sends_what_it_missed() {
    let (world, receiver) = (World::new(), Receiver::new());
    let marks = || block_on(world.state.store().scan("inbox-sent/", None, 9)).unwrap().len();
    let (server, first) = (receiver.serve(&world), world.waiting("issue_refund", &refund(1)));
    assert_eq!(receiver.take(200).0, first);
    eventually(|| (marks() == 1).then_some(()));
    drop(server);

    let second = world.waiting("issue_refund", &refund(2));
    let _server = receiver.serve(&world);
    assert_eq!(receiver.take(200).0, second);
    for id in [first, second] {
        world.run(&["approvals", "approve", &id, "--as", "bob"]);
    }
    eventually(|| (marks() == 0).then_some(()));
}

/// Only on Linux can a variable add to the system's certificates.
#[test]
#[cfg(target_os = "linux")]
fn an_https_receiver_is_sent_nothing_unless_its_certificate_is_trusted() {
    use rustls::{ServerConfig, ServerConnection, StreamOwned};

    let (world, receiver) = (World::new(), Receiver::new());
    let id = world.waiting("issue_refund", &refund(1));
    let [trusted, stranger] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let roots = world.dir.path().join("roots.pem");
    std::fs::write(&roots, trusted.cert.pem()).unwrap();
    let mut serving = receiver.serving(&world, "https");
    let _server = Server::start(serving.env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR"));

    let accept = |identity: rcgen::CertifiedKey<rcgen::KeyPair>| {
        #[allow(deprecated, reason = "it is the provider that the command is built with")]
        let config =
            ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config =
            config.with_single_cert(vec![identity.cert.into()], identity.signing_key.into());
        StreamOwned::new(ServerConnection::new(config.unwrap().into()).unwrap(), receiver.accept())
    };
    assert!(accept(stranger).read(&mut [0]).is_err());
    assert_eq!(answer(accept(trusted), 200).0, id);
}
