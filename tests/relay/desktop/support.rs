//! Real browser windows, the chat page of `tests/pages`, and a stand-in for the person at the keyboard.
//!
//! All of it needs a desktop of its own, as `.ci/with-desktop` gives, and one test at a time.

use std::{
    collections::VecDeque,
    env, fs,
    ops::Deref,
    path::PathBuf,
    process::{Command, Stdio},
    rc::Rc,
    sync::{
        Arc, LazyLock, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
};

use relay::desktop::platform::{self, Key, System, Window, WindowId};
use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::harness::{Sandbox, eventually, until};

pub fn desktop() -> Rc<dyn System> {
    platform::system().unwrap()
}

/// The folder of the one browser that all windows belong to.
static PROFILE: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap().keep();
    let allowed = json!({"http://127.0.0.1:*,*": {"setting": 1}});
    let preferences = json!({"profile": {"content_settings": {"exceptions": {"clipboard": allowed}}}});
    fs::create_dir(folder.join("Default")).unwrap();
    fs::write(folder.join("Default/Preferences"), preferences.to_string()).unwrap();
    folder
});

/// Whether `RELAY_TEST_DEVTOOLS` has relay reach these windows over the DevTools protocol, and see no desktop.
pub fn is_through_devtools() -> bool {
    env::var_os("RELAY_TEST_DEVTOOLS").is_some()
}

/// A sandbox with these desktop apps, reached through the back end that is being tested.
pub fn with_profiles(mut apps: Value) -> Sandbox {
    if !is_through_devtools() {
        return Sandbox::new().on_desktop().apps(apps);
    }
    for profile in apps.as_object_mut().unwrap().values_mut() {
        (profile["devtools"], profile["url"]) = (json!(*PROFILE), Value::Null);
    }
    Sandbox::new().apps(apps)
}

/// What has `relay learn` use the back end that is being tested.
pub fn learn_flags() -> Vec<&'static str> {
    if is_through_devtools() { vec!["--devtools", PROFILE.to_str().unwrap()] } else { Vec::new() }
}

/// Opens `url` in a window of its own, and waits until that has a title containing `title`.
///
/// The browser starts with the first window and lasts as long as the desktop.
pub fn open_window(url: &str, title: &str) -> Window {
    let desktop = desktop();
    let before: Vec<WindowId> = desktop.windows().unwrap().iter().map(|window| window.id).collect();
    let mut command = Command::new(env::var("RELAY_TEST_BROWSER").unwrap_or("chromium".into()));
    let flags = env::var("CHROMIUM_FLAGS").expect("run this under .ci/with-desktop");
    let for_devtools = flags.replace("--force-renderer-accessibility", "--remote-debugging-port=0");
    command.args(if is_through_devtools() { for_devtools } else { flags }.split_whitespace());
    command.args([
        &format!("--user-data-dir={}", PROFILE.display()),
        "--keep-alive-for-test",
        "--disable-background-timer-throttling",
        &format!("--app={url}"),
    ]);
    let mut browser = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    thread::spawn(move || browser.wait());
    eventually(&format!("a window is titled {title}"), || {
        desktop
            .windows()
            .unwrap()
            .into_iter()
            .find(|window| window.title.contains(title) && !before.contains(&window.id))
    })
}

/// Brings a window to the front, as the person would.
pub fn activate(window: WindowId) {
    let desktop = desktop();
    desktop.activate(window).unwrap();
    until("the window has the focus", || desktop.focused_window().unwrap() == Some(window));
}

/// Presses Enter in a window, as the person would.
pub fn press_enter(window: WindowId) {
    activate(window);
    desktop().key(Key::Enter).unwrap();
}

/// A sandbox in `open` mode with these pages as apps.
pub fn sandbox(pages: &[(&str, &ChatPage)]) -> Sandbox {
    let apps = pages.iter().map(|(name, page)| (name.to_string(), page.profile())).collect();
    with_profiles(Value::Object(apps)).safety(json!({"mode": "open"}))
}

/// A window that shows a [`ChatSite`]. It closes when dropped.
pub struct ChatPage {
    pub window: Window,
    site: ChatSite,
}

/// Serves `tests/pages/chat.js`, which lists its options and steps.
pub struct ChatSite {
    options: Value,
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
}

#[derive(Default)]
struct State {
    in_place: Option<String>,
    answers: VecDeque<Value>,
    prompts: Vec<Value>,
    replies: Vec<String>,
    events: Vec<Value>,
    steps: Vec<Value>,
    /// Steps go to the tab that asked last.
    polls: Vec<Request>,
}

impl ChatPage {
    pub fn open(options: Value) -> Self {
        let site = ChatSite::serve(options);
        let window = open_window(&site.url(), site.options["title"].as_str().unwrap());
        site.await_event("ready");
        Self { window, site }
    }
}

impl Deref for ChatPage {
    type Target = ChatSite;

    fn deref(&self) -> &ChatSite {
        &self.site
    }
}

impl ChatSite {
    pub fn serve(mut options: Value) -> Self {
        static OPENED: AtomicUsize = AtomicUsize::new(0);
        if options["title"].is_null() {
            options["title"] = format!("Chat {:03}", OPENED.fetch_add(1, Ordering::Relaxed)).into();
        }
        let (server, state) =
            (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::<Mutex<State>>::default());
        let (requests, shared, given) = (server.clone(), state.clone(), options.clone());
        thread::spawn(move || {
            requests.incoming_requests().for_each(|request| shared.lock().unwrap().serve(request, &given))
        });
        Self { options, state, server }
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.server.server_addr())
    }

    /// Serves this in place of the chat, until it is taken back with `None`.
    pub fn shows(&self, html: Option<&str>) {
        self.state.lock().unwrap().in_place = html.map(Into::into);
    }

    /// The entry for `apps.json` that a user would write.
    pub fn profile(&self) -> Value {
        let named = |role: &str, key: &str, label: &str| json!({"role": role, "name": self.options["labels"][key].as_str().unwrap_or(label)});
        let mut profile = json!({
            "route": "desktop",
            "window": {"title": self.options["title"]},
            "composer": named("textbox", "composer", "Message"),
            "send": named("button", "send", "Send"),
            "reply": {"name": self.options["labels"]["reply"].as_str().unwrap_or("Assistant*")},
        });
        for (key, label) in [("stop", "Stop"), ("copy", "Copy")] {
            if self.options[key] != "none" {
                profile[key] = named("button", key, label);
            }
        }
        profile
            .as_object_mut()
            .unwrap()
            .extend(self.options["profile"].as_object().cloned().unwrap_or_default());
        profile
    }

    /// Queues the steps of one reply. With none queued, the page streams some Markdown that differs each time.
    pub fn answers(&self, steps: Value) -> &Self {
        self.state.lock().unwrap().answers.push_back(steps);
        self
    }

    /// Runs steps now.
    pub fn run(&self, steps: Value) {
        let mut state = self.state.lock().unwrap();
        state.steps.extend(steps.as_array().unwrap().iter().cloned());
        state.flush();
    }

    /// What the app was sent, each with `text`, `how` and `at`.
    pub fn submissions(&self) -> Value {
        self.state.lock().unwrap().prompts.clone().into()
    }

    pub fn prompts(&self) -> Vec<String> {
        crate::harness::column(&self.submissions(), "text").into_iter().map(Into::into).collect()
    }

    /// What the app answered.
    pub fn replies(&self) -> Vec<String> {
        self.state.lock().unwrap().replies.clone()
    }

    /// The events of this name so far, each with `detail` and `at`.
    pub fn events(&self, name: &str) -> Vec<Value> {
        self.state.lock().unwrap().events.iter().filter(|event| event["event"] == name).cloned().collect()
    }

    #[track_caller]
    pub fn await_event(&self, name: &str) -> Value {
        eventually(&format!("the page reports {name}"), || self.events(name).pop())
    }

    pub fn draft(&self) -> String {
        let asked = self.events("draft").len();
        self.run(json!([{"report": "draft"}]));
        eventually("the page reports its draft", || {
            Some(self.events("draft").get(asked)?["detail"].as_str()?.into())
        })
    }
}

impl Drop for ChatPage {
    fn drop(&mut self) {
        self.run(json!([{"close": null}]));
        if !thread::panicking() {
            let desktop = desktop();
            until("the window closes", || {
                desktop.windows().unwrap().iter().all(|window| window.id != self.window.id)
            });
            self.server.unblock();
        }
    }
}

impl State {
    fn serve(&mut self, mut request: Request, options: &Value) {
        let body: Value = serde_json::from_reader(request.as_reader()).unwrap_or_default();
        let answer = match request.url() {
            "/" => {
                return respond(
                    request,
                    "text/html",
                    self.in_place.as_deref().unwrap_or(include_str!("../../pages/chat.html")),
                );
            }
            "/chat.js" => return respond(request, "text/javascript", include_str!("../../pages/chat.js")),
            "/steps" => {
                self.polls.push(request);
                return self.flush();
            }
            "/slow" => {
                return drop(thread::spawn(|| {
                    thread::sleep(std::time::Duration::from_millis(90));
                    respond(request, "application/json", "null");
                }));
            }
            "/options" => options.clone(),
            "/prompt" => self.answer(body, options),

            _ => {
                self.events.push(body);
                Value::Null
            }
        };
        respond(request, "application/json", &answer.to_string());
    }

    fn answer(&mut self, prompt: Value, options: &Value) -> Value {
        self.prompts.push(prompt);
        let opening =
            format!("## Reply {} of {}\n\n", self.prompts.len(), options["title"].as_str().unwrap());
        let steps = self
            .answers
            .pop_front()
            .unwrap_or_else(|| json!([{"say": opening}, {"wait": 350}, {"say": MARKDOWN}]));
        self.replies.push(steps.as_array().unwrap().iter().filter_map(|step| step["say"].as_str()).collect());
        steps
    }

    fn flush(&mut self) {
        if let Some(poll) = self.polls.pop_if(|_| !self.steps.is_empty()) {
            respond(poll, "application/json", &Value::from_iter(self.steps.drain(..)).to_string());
        }
    }
}

pub const MARKDOWN: &str = "It is **bold**, has `code` and [a link](https://example.com/page). 日本語も 🙂\n\n\
    - one\n- two\n\n1. first\n2. second\n\n```rust\nfn main() {\n\tlet a = 1 < 2;\n\n}\n```\n\nThe end.";

fn respond(request: Request, kind: &str, body: &str) {
    let header = Header::from_bytes("Content-Type", format!("{kind}; charset=utf-8")).unwrap();
    // The window may have closed.
    let _ = request.respond(Response::from_string(body).with_header(header));
}

/// Moves `cover` to lie exactly over `page`.
pub fn stack(cover: &ChatPage, page: &ChatPage) {
    [cover, page].iter().for_each(|page| page.run(json!([{"place": [40, 40, 700, 600]}])));
    until("the windows are in one place", || {
        let windows = desktop().windows().unwrap();
        let bounds =
            |page: &ChatPage| windows.iter().find(|window| window.id == page.window.id).unwrap().bounds;
        bounds(cover) == bounds(page)
    });
}

#[cfg(target_os = "linux")]
pub fn xdotool(commands: &str) {
    assert!(Command::new("xdotool").args(commands.split_whitespace()).status().unwrap().success());
}
