use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::times;
use crate::{
    harness::{Sandbox, column, secret},
    model_server::ModelServer,
};

/// One pixel.
pub const PNG: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
pub const PDF: &str = "%PDF-1.4\n1 0 obj<</Type/Catalog>>endobj\ntrailer<</Root 1 0 R>>\n%%EOF\n";

pub fn png() -> Vec<u8> {
    BASE64_STANDARD.decode(PNG).unwrap()
}

#[test]
fn each_seat_gets_each_file_once_and_a_folder_only_its_visible_texts() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"for i in 0..2 { a.respond("x"); b.ask("y"); }"#);
    sandbox.write(
        "仕様 1.txt",
        "\u{feff}zqx-spec\r\n```".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    for (name, text) in
        [("lib/a.rs", "zqx-code"), (".env", "HIDDEN"), ("out/b.js", "IGNORED"), (".gitignore", "out")]
    {
        sandbox.write(format!("src/{name}"), text);
    }
    sandbox.write("src/logo.png", png());
    sandbox.write("src/wide.txt", b"\xff\xfew\0");
    let run =
        sandbox.run(&["t", "--file", "仕様 1.txt", "--file", "src"]).exits(0).says("src/logo.png").json();
    assert_eq!(column(&run["files"], "name"), ["仕様 1.txt", "src/lib/a.rs", "src/wide.txt"]);
    assert!(server.calls()[0].prompt().contains("File 仕様 1.txt:\n````\nzqx-spec\n```\n````"));
    for seat in ["a", "b"] {
        assert_eq!(
            ["zqx-spec", "zqx-code", "HIDDEN", "IGNORED"].map(|text| times(&server, seat, text)),
            [1, 1, 0, 0]
        );
    }
    sandbox.relay(&["forget", "last"]).exits(0);
    assert!(sandbox.files_holding("zqx").iter().all(|path| path.starts_with(sandbox.work().join("src"))));
}

#[test]
fn images_and_pdfs_go_in_each_protocols_own_form() {
    let pdf = BASE64_STANDARD.encode(PDF);
    for (protocol, image, document) in [
        ("openai", "/messages/0/content/0/image_url/url", "/messages/0/content/1/file/file_data"),
        ("anthropic", "/messages/0/content/0/source/data", "/messages/0/content/1/source/data"),
        ("gemini", "/contents/0/parts/0/inlineData/data", "/contents/0/parts/1/inlineData/data"),
    ] {
        let server = ModelServer::counting();
        let mut app = server.app("m");
        app["protocol"] = protocol.into();
        let sandbox = Sandbox::new().apps(json!({ "a": app })).script(r#"seat("a", "a").ask("1");"#);
        sandbox.write("shot.dat", png());
        sandbox.write("paper.pdf", PDF);
        let run = sandbox.run(&["--file", "shot.dat", "--file", "paper.pdf"]).exits(0).json();
        assert_eq!(column(&run["files"], "media_type"), ["image/png", "application/pdf"]);
        sandbox.relay(&["continue", "last", "More?"]).exits(0);
        for call in server.calls() {
            assert!(call.body.pointer(image).unwrap().as_str().unwrap().ends_with(PNG), "{protocol}");
            assert!(call.body.pointer(document).unwrap().as_str().unwrap().ends_with(&pdf), "{protocol}");
            assert_eq!(call.body.to_string().matches(PNG).count(), 1);
        }
    }
}

#[test]
fn a_file_that_cannot_go_refuses_the_run_before_anything_is_sent() {
    let server = ModelServer::counting();
    let apps = json!({ "a": server.app("a"), "b": { "route": "mailbox", "client": "desk" } });
    let sandbox = Sandbox::new().apps(apps).pair(r#"a.ask("1"); b.ask("2");"#);
    for (name, bytes, code, why) in [
        ("shot.png", png(), 2, "`b` (b) cannot take shot.png"),
        ("sheet.xlsx", b"PK\x03\x04\0\0".to_vec(), 2, "or a PDF"),
        ("empty.txt", Vec::new(), 2, "empty.txt is empty"),
        ("huge.txt", vec![b'x'; 9 << 20], 2, "at most 8 MiB"),
        ("keys.txt", secret().into_bytes(), 1, "the file keys.txt was blocked"),
    ] {
        sandbox.write(name, bytes);
        sandbox.run(&["--file", name]).exits(code).says(why);
    }
    sandbox.run(&["--file", "missing.txt"]).exits(2).says("cannot read missing.txt");
    assert_eq!(
        (server.calls().len(), sandbox.files_holding(&secret())),
        (0, vec![sandbox.work().join("keys.txt")])
    );
}

#[test]
fn a_person_is_given_an_image_to_attach() {
    let sandbox = Sandbox::new().script(r#"seat("me", "human").ask("1");"#);
    sandbox.write("shot.png", png());
    sandbox.run(&["--file", "shot.png", "--detach"]).exits(0);
    let run = sandbox.await_run(|run| run["waiting_for"][0].is_object());
    let path = run["waiting_for"][0]["question"].as_str().unwrap().split("first attach ").nth(1).unwrap();
    assert_eq!(std::fs::read(path.trim_end_matches(')')).unwrap(), png());
    sandbox.relay(&["stop"]).exits(0);
}

#[test]
fn a_file_that_is_named_twice_goes_once_and_an_empty_pipe_is_refused() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("1");"#);
    sandbox.write("a.txt", "zqx");
    sandbox.run(&["--file", "-"]).exits(2).says("standard input is empty");
    sandbox.run(&["--file", "a.txt", "--file", "./a.txt"]).exits(0);
    assert_eq!(times(&server, "a", "zqx"), 1);
}

#[test]
fn japanese_that_powershell_5_has_garbled_is_not_sent() {
    let server = ModelServer::counting();
    let sandbox = Sandbox::new().served_by(&server).pair(r#"a.ask("1");"#);
    for command in [&["send", "a"][..], &["send", "a", "Read"], &["run", "test.rhai"], &["mail", "send"]] {
        for garbled in ["README????????\r\n", "Title\r\n??\r\n"] {
            sandbox.relay_with_input(command, garbled).exits(2).says("$OutputEncoding");
        }
    }
    assert_eq!(server.calls().len(), 0);
    for meant in ["a ?? b\r\n?? new.txt\r\n", "What???\n", "本当???\r\n", "\u{feff}What???\r\n"] {
        sandbox.relay_with_input(&["send", "a"], meant).exits(0);
    }
}
