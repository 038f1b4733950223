//! Chats in a browser's background tabs.
//!
//! What both back ends must do is in `desktop`, which `.ci/live/devtools` runs again through this one.

pub mod browser;
#[cfg(target_os = "linux")]
mod headed;
mod portable;

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::harness::Sandbox;

fn with_chat(mut profile: Value) -> Sandbox {
    profile["route"] = "desktop".into();
    Sandbox::new().apps(json!({ "chat": profile }))
}

#[test]
fn a_browser_that_does_not_listen_is_named_with_the_step_that_mends_it() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for (devtools, step) in [
        (json!(closed), format!("--remote-debugging-port={}", closed.port())),
        (json!("~"), "--user-data-dir".into()),
        (json!("firefox"), "a browser's name (chrome, edge".into()),
    ] {
        let sandbox = with_chat(json!({"devtools": devtools, "url": "http://127.0.0.1:1/"}));
        sandbox.relay(&["doctor", "chat"]).exits(1).prints(&step);
        sandbox.relay(&["send", "chat", "Hello"]).says(&step);
    }
}

#[cfg(unix)]
#[test]
fn on_wayland_and_macos_the_web_profiles_use_chrome() {
    let sandbox = Sandbox::new().env("WAYLAND_DISPLAY", "wayland-0").env("XDG_CONFIG_HOME", "");
    for app in ["claude-web", "chatgpt-web", "gemini-web"] {
        sandbox.relay(&["doctor", app]).exits(1).prints("chrome://inspect/#remote-debugging");
    }
}

#[test]
fn a_profile_must_name_this_machine_and_a_page() {
    for (profile, cause) in [
        (json!({"devtools": "192.0.2.1:9222", "url": "http://127.0.0.1:1/"}), "loopback address"),
        (json!({"devtools": "chrome", "url": "javascript:alert(1)"}), "expected an address"),
        (json!({"devtools": "chrome", "window": {"process": "chat"}}), "needs a `url`"),
        (json!({}), "missing field `window`"),
    ] {
        with_chat(profile).relay(&["doctor", "chat"]).exits(2).says(cause);
    }
}

#[test]
fn learn_needs_one_place_for_the_chat() {
    let sandbox = with_chat(json!({"url": "http://127.0.0.1:1/"}));
    sandbox.relay(&["learn", "chat", "--window", "Chat"]).exits(2).says("leave out --window");
    sandbox.relay(&["learn", "other", "--devtools", "chrome"]).exits(2).says("--url URL");
}
