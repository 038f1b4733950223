//! Headless Chromium, driven over its DevTools pipe.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Duration,
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::until;

pub struct Browser {
    child: Child,
    commands: ChildStdin,
    messages: Receiver<Value>,
    session: Value,
    calls: u64,
    events: Vec<Value>,
    _profile: TempDir,
}

impl Browser {
    pub fn open(address: &str) -> Self {
        let profile = TempDir::new().unwrap();
        // Chromium takes commands on descriptor 3 and answers on 4.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1"#, "sh"])
            .args(["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage"])
            .args(["--remote-debugging-pipe", "--no-first-run", "--disable-background-networking"])
            .args([
                "--host-resolver-rules=MAP desk.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--window-size=1200,900",
            ])
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (commands, answers) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, messages) = mpsc::channel();
        thread::spawn(move || {
            let messages = answers.split(0).map_while(|message| serde_json::from_slice(&message.ok()?).ok());
            messages.take_while(|message: &Value| sender.send(message.clone()).is_ok()).count()
        });
        let mut browser = Self {
            child,
            commands,
            messages,
            session: Value::Null,
            calls: 0,
            events: Vec::new(),
            _profile: profile,
        };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        browser.call("Page.enable", json!({}));
        browser.call("Network.enable", json!({}));
        browser.call("Emulation.setFocusEmulationEnabled", json!({ "enabled": true }));
        browser.visit(address);
        browser
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.attempt(method, parameters).unwrap_or_else(|error| panic!("{method}: {error}"))
    }

    fn attempt(&mut self, method: &str, parameters: Value) -> Result<Value, Value> {
        self.calls += 1;
        let mut command = json!({ "id": self.calls, "method": method, "params": parameters });
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        self.commands.write_all(format!("{command}\0").as_bytes()).expect("Chromium is not running");
        loop {
            let mut message =
                self.messages.recv_timeout(Duration::from_secs(120)).expect("Chromium did not answer");
            match message.get("error") {
                _ if message["id"] != self.calls => self.events.push(message),
                Some(error) => return Err(error.clone()),
                None => return Ok(message["result"].take()),
            }
        }
    }

    #[track_caller]
    pub fn visit(&mut self, address: &str) {
        self.value("window.isLeft = true");
        self.call("Page.navigate", json!({ "url": address }));
        self.wait("!window.isLeft");
    }

    /// The value of a JavaScript expression, or null if it throws or the page is being replaced.
    pub fn value(&mut self, expression: &str) -> Value {
        let parameters = json!({ "expression": expression, "returnByValue": true, "awaitPromise": true });
        self.attempt("Runtime.evaluate", parameters).unwrap_or_default()["result"]["value"].clone()
    }

    /// Waits until the page has loaded and `condition` holds in it.
    #[track_caller]
    pub fn wait(&mut self, condition: &str) {
        let expression = format!("document.readyState == 'complete' && Boolean({condition})");
        until(condition, || self.value(&expression) == true);
    }

    /// Waits until something that matches `selector` holds `text`.
    #[track_caller]
    pub fn sees(&mut self, selector: &str, text: &str) {
        self.wait(&find(selector, text));
    }

    pub fn count(&mut self, selector: &str) -> u64 {
        self.value(&format!("document.querySelectorAll({}).length", json!(selector))).as_u64().unwrap()
    }

    /// Presses Tab until the focus is on what matches `selector` and holds `text`.
    #[track_caller]
    pub fn tab_to(&mut self, selector: &str, text: &str) {
        self.wait(&format!("{} && !document.querySelector('[inert]')", find(selector, text)));
        let has_focus = format!("document.activeElement === {}", find(selector, text));
        for _ in 0..100 {
            if self.value(&has_focus) == true {
                return;
            }
            self.press("Tab", 9, "");
        }
        panic!("Tab never reaches `{text}` in {selector}");
    }

    /// Follows a link or presses a button, by keyboard.
    #[track_caller]
    pub fn choose(&mut self, text: &str) {
        self.tab_to("a, button, summary", text);
        self.enter();
    }

    /// The middle of the button that holds `text`.
    pub fn place_of(&mut self, text: &str) -> Value {
        self.sees("button", text);
        self.value(&format!(
            "(button = {}, button.scrollIntoView({{ block: 'center' }}), box = button.getBoundingClientRect(), \
             [box.x + box.width / 2, box.y + box.height / 2])",
            find("button", text)
        ))
    }

    pub fn click(&mut self, place: &Value) {
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({ "type": kind, "x": place[0], "y": place[1], "button": "left", "clickCount": 1 });
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types into a field, reached by keyboard.
    #[track_caller]
    pub fn fill(&mut self, name: &str, text: &str) {
        self.tab_to(&format!("[name='{name}']"), "");
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// Chooses files in the page's file field.
    pub fn upload(&mut self, files: &[std::path::PathBuf]) {
        let field =
            self.call("Runtime.evaluate", json!({ "expression": "document.querySelector('[type=file]')" }));
        self.call(
            "DOM.setFileInputFiles",
            json!({ "objectId": field["result"]["objectId"], "files": files }),
        );
    }

    pub fn enter(&mut self) {
        self.press("Enter", 13, "\r");
    }

    pub fn press(&mut self, key: &str, code: u32, text: &str) {
        for (kind, text) in [("keyDown", text), ("keyUp", "")] {
            let event = json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Every address that the tab has asked for, whether or not it was allowed to.
    pub fn requests(&mut self) -> Vec<String> {
        self.value("new Promise(requestAnimationFrame)");
        let requests = self.events.iter().filter(|event| event["method"] == "Network.requestWillBeSent");
        requests.map(|event| event["params"]["request"]["url"].as_str().unwrap().into()).collect()
    }
}

fn find(selector: &str, text: &str) -> String {
    let (selector, text) = (json!(selector), json!(text));
    format!("[...document.querySelectorAll({selector})].find((each) => each.textContent.includes({text}))")
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Closing it this way ends its helper processes too.
        let _ = self.commands.write_all(b"{\"id\":0,\"method\":\"Browser.close\"}\0");
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
