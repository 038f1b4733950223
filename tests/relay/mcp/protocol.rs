//! What the server does with requests that are wrong, cancelled or never read.

use serde_json::json;

use super::Session;
use crate::harness::{Sandbox, column, eventually};

#[test]
fn a_malformed_request_gets_an_error_and_the_server_lives() {
    let sandbox = Sandbox::new();
    let mut session = Session::start(&sandbox, &[]);
    let nested = "[".repeat(100_000);
    let cases: [(&[u8], _, i64); 9] = [
        (b"hello", None, -32700),
        (b"{\"jsonrpc\":\"2.0\",\"id\":7,\"meth", None, -32700),
        (b"\xff\xfe\x00", None, -32700),
        (nested.as_bytes(), None, -32700),
        (b"[]", None, -32600),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, None, -32600),
        (br#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#, Some(7), -32600),
        (br#"{"jsonrpc":"2.0","id":7,"method":"ping","params":{"half":"\ud83d"}}"#, Some(7), -32700),
        (br#"{"jsonrpc":"2.0","id":7,"method":"nonsense"}"#, Some(7), -32601),
    ];
    for (line, id, code) in cases {
        session.write(line);
        let response = session.next_message().unwrap();
        assert_eq!((response["id"].as_i64(), &response["error"]["code"]), (id, &json!(code)), "{response}");
    }
    session.write("\r");
    session.write(r#"{"jsonrpc":"2.0","method":"notifications/nonsense"}"#);
    session.write(r#"{"jsonrpc":"2.0","id":9,"result":{}}"#);
    assert_eq!(session.request("ping", json!({}))["result"], json!({}));
}

#[test]
fn an_oversized_request_gets_an_error_and_the_server_lives() {
    let sandbox = Sandbox::new();
    let mut session = Session::start(&sandbox, &[]);
    session.write(format!(
        r#"{{"method":"ping","params":{{"a":"{}"}},"jsonrpc":"2.0","id":"big"}}"#,
        "x".repeat(16 << 20)
    ));
    let response = session.next_message().unwrap();
    assert_eq!(response["id"], "big");
    assert!(response["error"]["message"].as_str().unwrap().contains("16 MiB"));
    assert_eq!(session.send("code", "still here"), 1);
}

#[test]
fn wrong_tools_and_arguments_are_named() {
    let sandbox = Sandbox::new();
    let mut session = Session::start(&sandbox, &[]);
    let response = session.request("tools/call", json!({ "name": "relay_sned" }));
    assert!(response["error"]["message"].as_str().unwrap().contains("did you mean `relay_send`"));
    assert!(session.refusal("relay_send", json!({ "sender": "code" })).contains("`message`"));
    assert!(session.refusal("relay_send", json!({ "message": "a" })).contains("give `sender`"));
    assert!(session.refusal("relay_fetch", json!({ "limit": "many" })).contains("limit"));
    assert!(session.refusal("relay_fetch", json!({ "reader": "a]: b" })).contains("client's name"));
    assert!(
        session.refusal("relay_send", json!({ "message": "a", "sender": "Relay" })).contains("kept for runs")
    );
}

#[test]
fn every_argument_has_a_plain_type_and_a_description() {
    let sandbox = Sandbox::new();
    let listed = Session::start(&sandbox, &[]).request("tools/list", json!({}));
    assert_eq!(column(&listed["result"]["tools"], "name").len(), 13);
    for tool in listed["result"]["tools"].as_array().unwrap() {
        assert_ne!(tool["description"], "", "{tool}");
        for argument in tool["inputSchema"]["properties"].as_object().unwrap().values() {
            assert!(argument["type"].is_string() && argument["description"] != "", "{tool}");
        }
    }
}

#[test]
fn broken_config_is_an_error_of_the_call() {
    let sandbox = Sandbox::new().safety(json!({ "mode": "bold" }));
    let mut session = Session::start(&sandbox, &["--client", "code"]);
    assert!(session.refusal("relay_send", json!({ "message": "a" })).contains("safety.json"));
    sandbox.write(sandbox.home().join("config/safety.json"), "{}");
    assert_eq!(session.send("code", "a"), 1);
}

#[test]
fn a_cancelled_fetch_takes_no_mail() {
    let sandbox = Sandbox::new();
    let mut session = Session::start(&sandbox, &[]);
    let id = session.begin("relay_fetch", json!({ "reader": "code", "timeout_sec": 45 }));
    let cancel =
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } });
    session.write(cancel.to_string());
    session.send("desktop", "later");
    assert_eq!(session.receive("code")["message"], "later");
}

#[test]
fn the_server_ends_with_its_input_even_while_a_fetch_waits() {
    let sandbox = Sandbox::new();
    let mut session = Session::start(&sandbox, &["--client", "code"]);
    session.begin("relay_fetch", json!({ "reader": "code", "timeout_sec": 45 }));
    drop(session.child.stdin.take());
    assert_eq!(session.next_message().unwrap()["result"]["content"], json!([]));
    assert!(eventually("it ends", || session.child.try_wait().unwrap()).success());
}

#[cfg(unix)]
#[test]
fn mail_that_could_not_be_written_to_the_client_stays_unread() {
    use std::{
        io::{BufRead, BufReader, Write},
        process::Stdio,
    };

    let sandbox = Sandbox::new();
    sandbox.relay(&["mail", "send", "--from", "desktop", "keep me"]).exits(0);
    let mut server = sandbox.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    writeln!(
        input,
        "{}",
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": Session::hello() })
    )
    .unwrap();
    BufReader::new(server.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    let fetch = json!({ "name": "relay_fetch", "arguments": { "reader": "code" } });
    writeln!(input, "{}", json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": fetch }))
        .unwrap();
    drop(input);
    server.wait().unwrap();
    sandbox.relay(&["mail", "fetch", "--as", "code"]).exits(0).prints("keep me");
}
