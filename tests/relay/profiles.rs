//! The built-in desktop profiles, against reconstructions of their apps, and the commands that check a profile.
//!
//! In a reconstruction, `is` names the profile key that should match an element, and a pair of names is English and
//! Japanese. `page.html` turns one into a working chat.

mod doctor;
mod inspect;

use std::{collections::BTreeSet, sync::Arc, thread};

use relay::{
    config::{DEFAULT_APPS, app::desktop::Desktop},
    desktop::platform::{Element, Node, Rect, Window, WindowId},
};
use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::{
    desktop::support::{desktop, open_window, with_profiles},
    harness::{Sandbox, until},
};

const APPS: [&str; 7] =
    ["claude", "codex", "chatgpt", "antigravity", "claude-web", "chatgpt-web", "gemini-web"];
const LANGUAGES: [&str; 2] = ["en", "ja"];

fn fixture(app: &str) -> Value {
    let source = match app.trim_end_matches("-web") {
        "claude" => include_str!("profiles/claude.json"),
        "codex" => include_str!("profiles/codex.json"),
        "chatgpt" => include_str!("profiles/chatgpt.json"),
        "antigravity" => include_str!("profiles/antigravity.json"),
        _ => include_str!("profiles/gemini.json"),
    };
    serde_json::from_str(source).unwrap()
}

fn profile(app: &str) -> Desktop {
    let mut entry = serde_json::from_str::<Value>(DEFAULT_APPS).unwrap()[app].take();
    entry.as_object_mut().unwrap().remove("route");
    serde_json::from_value(entry).unwrap()
}

fn flatten(nodes: &Value) -> Vec<&Value> {
    let nodes = nodes.as_array().into_iter().flatten();
    nodes.flat_map(|node| [node].into_iter().chain(flatten(&node["children"]))).collect()
}

fn element(node: &Value, language: &str) -> Element {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let name = node["name"].get(usize::from(language == "ja")).unwrap_or(&node["name"]);
    let role = serde_json::from_value(node["role"].clone()).unwrap();
    let class = format!("{} {}", text(&node["class"]), text(&node["blank"]));
    Element { name: text(name), class, id: text(&node["id"]), ..Element::new(Node::new("", ()), role) }
}

#[test]
fn each_selector_matches_its_own_elements_and_no_others() {
    for (app, language) in APPS.iter().flat_map(|app| LANGUAGES.map(|language| (app, language))) {
        let (fixture, profile) = (fixture(app), profile(app));
        let mut matched = BTreeSet::new();
        for node in [flatten(&fixture["page"]), flatten(&fixture["turn"])].concat() {
            for (key, selectors) in profile.selectors() {
                let is_meant = node["is"] == key || key == "empty" && node["blank"].is_string();
                assert_eq!(
                    element(node, language).matches_any(selectors),
                    is_meant,
                    "{app} {language} {key}: {node}"
                );
                matched.extend(is_meant.then_some(key));
            }
        }
        assert!(
            matched.is_superset(&["composer", "send", "stop", "reply", "copy"].into()),
            "{app}: {matched:?}"
        );
    }
}

#[test]
fn each_window_belongs_to_its_own_app_only() {
    let fixture: Value = serde_json::from_str(include_str!("profiles/windows.json")).unwrap();
    for row in fixture["windows"].as_array().unwrap() {
        let (title, path) = (row["title"].as_str().unwrap().into(), row["path"].as_str().unwrap().into());
        let (id, bounds) = (WindowId(1), Rect::default());
        let window = Window {
            hidden: false,
            id,
            title,
            path,
            site: String::new(),
            bounds,
            pid: 1,
            minimised: false,
            overlay: false,
            elevated: false,
        };
        let fits = |app: &&str| profile(app).window.iter().any(|selector| window.matches(selector));
        assert_eq!(json!(APPS.into_iter().filter(fits).collect::<Vec<_>>()), row["apps"], "{row}");
    }
}

/// Every one of these apps has an editor, a terminal or an address bar that could take the paste.
#[test]
fn no_built_in_profile_pastes_or_presses_enter_unseen() {
    for app in APPS {
        assert_eq!((profile(app).blind_paste, profile(app).submit_key), (false, None), "{app}");
    }
}

/// A reconstruction in a browser window, which closes when this is dropped.
struct Replica {
    app: &'static str,
    title: String,
    window: WindowId,
    server: Arc<Server>,
}

impl Replica {
    fn open(app: &'static str, language: &str) -> Self {
        let title = match app {
            "claude-web" => "Claude".into(),
            "chatgpt-web" => "ChatGPT".into(),
            "gemini-web" => "Google Gemini".into(),
            _ => format!("Replica of {app}"),
        };
        let settings = json!({"fixture": fixture(app), "language": language, "title": title});
        let page = include_str!("profiles/page.html").replace("SETTINGS", &settings.to_string());
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let requests = server.clone();
        thread::spawn(move || {
            // The page closes itself once this is answered, which dropping it does.
            let mut farewell = Vec::new();
            for request in requests.incoming_requests() {
                let html = Header::from_bytes("Content-Type", "text/html").unwrap();
                match request.url() {
                    "/farewell" => farewell.push(request),
                    _ => drop(request.respond(Response::from_string(&page).with_header(html))),
                }
            }
        });
        let window = open_window(&format!("http://{}/", server.server_addr()), &title).id;
        Self { app, title, window, server }
    }

    /// The built-in profile with `changes`. That of a web app keeps its own `window` too.
    fn sandbox(&self, mut changes: Value) -> Sandbox {
        if !self.app.ends_with("-web") {
            changes["window"] = json!([{"title": self.title}]);
        }
        with_profiles(json!({self.app: changes})).safety(json!({"mode": "open"}))
    }

    /// Sends `prompt`, and checks that the page got it and that its Markdown came back.
    #[track_caller]
    fn ask(&self, prompt: &str) -> &Self {
        let output =
            self.sandbox(json!({})).relay(&["send", self.app, prompt, "--submit", "--wait"]).exits(0);
        assert_eq!(output.stdout.trim_end(), heard(prompt), "{}", output.stderr);
        self
    }
}

/// What the page answers.
fn heard(prompt: &str) -> String {
    format!("**Heard:**\n\n{prompt}\n\n```\ncode\n```")
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.server.unblock();
        if !thread::panicking() {
            let desktop = desktop();
            until("the window closes", || {
                desktop.windows().unwrap().iter().all(|window| window.id != self.window)
            });
        }
    }
}

#[track_caller]
fn converses(app: &'static str) {
    // The second prompt finds a conversation, and must get its own reply and not the first.
    Replica::open(app, "en").ask("Is it **exact**?\n\n- one").ask("And again?");
    Replica::open(app, "ja").ask("正確ですか？\n二行目です。");
}

/// A run opens a new chat, so the earlier question is gone, and it ends with the app's own summary.
#[test]
#[ignore = "live: run by .ci/live/profiles"]
fn a_run_starts_with_a_new_chat() {
    let replica = Replica::open("chatgpt", "ja");
    replica.ask("An earlier question");
    let sandbox =
        replica.sandbox(json!({})).script(r#"let only = seat("only", "chatgpt"); only.ask("Well?");"#);
    let run = sandbox.run(&["--submit"]).exits(0).json();
    assert_eq!((&run["turns"][0]["reply"], &run["summary"]["by"]), (&json!(heard("Well?")), &json!("only")));
    let tree = sandbox.relay(&["inspect", "chatgpt", "--text"]).prints("Well?").stdout;
    assert!(!tree.contains("An earlier question"), "{tree}");
}

macro_rules! conversations {
    ($($test:ident: $app:literal,)*) => {$(
        #[test]
        #[ignore = "live: run by .ci/live/profiles"]
        fn $test() {
            converses($app);
        }
    )*};
}

conversations! {
    claude_converses_in_both_languages: "claude",
    codex_converses_in_both_languages: "codex",
    chatgpt_converses_in_both_languages: "chatgpt",
    antigravity_converses_in_both_languages: "antigravity",
    claude_web_converses_in_both_languages: "claude-web",
    chatgpt_web_converses_in_both_languages: "chatgpt-web",
    gemini_web_converses_in_both_languages: "gemini-web",
}
