//! A walk through the steps of a turn in a real window, sending nothing.

use std::{
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    config::app::desktop::Desktop,
    desktop::{
        Chat, Driver, Pasted, WindowError, WindowResult,
        platform::{self, Element, Role, Selector},
        trace::{self, Recorder, TraceFile},
        window::chat::PATIENCE,
    },
    model::{Problem, TurnObserver, text},
};

/// Two lines and two scripts, because editors and encodings fail on those. It asks nothing, should someone send it.
const PROBE: &str = "relay doctor is testing this box.\n貼り付けのテストです。";

#[derive(Debug)]
pub enum StepResult {
    Works(String),
    /// It cannot be seen as the window is now. The text says how to see it.
    Unseen(String),
    Fails(Problem),
}

/// Each step's name and finding. It ends early when a failure leaves nothing to try.
pub fn check(
    name: &str,
    profile: &Desktop,
    trace: Option<TraceFile>,
    observer: Arc<dyn TurnObserver>,
) -> Vec<(&'static str, StepResult)> {
    let mut steps = StepLog { findings: Vec::new(), recorder: None, step_began: Instant::now() };
    // Looking for the composer is the point, even where a run would paste without one.
    let sighted = Desktop { blind_paste: false, ..profile.clone() };
    let opened = (|| {
        let backend = platform::connect(profile, None, &|| observer.stopped())?;
        let (backend, recorder) = trace::record(backend, trace.as_ref(), &sighted);
        steps.recorder = recorder;
        let mut chat = Chat::open(backend, name, &sighted, None)?;
        chat.observer = observer;
        Ok((chat.hold()?, Driver::new(chat)))
    })();
    match opened {
        Ok((_hold, driver)) => steps.walk(&driver, profile.blind_paste),
        Err(error) => _ = steps.step("window", Err(error)),
    }
    steps.findings
}

struct StepLog {
    findings: Vec<(&'static str, StepResult)>,
    recorder: Option<Rc<Recorder>>,
    step_began: Instant,
}

impl StepLog {
    /// Whether the step works.
    fn step(&mut self, name: &'static str, outcome: WindowResult<StepResult>) -> bool {
        // Why no window or page was found may quote a folder or an address.
        let is_private =
            ["window", "tree"].contains(&name) || matches!(outcome, Err(WindowError::Elsewhere(_)));
        let finding = outcome.unwrap_or_else(|error| StepResult::Fails(error.into()));
        let (works, cause) = match &finding {
            StepResult::Works(_) => (Some(true), None),
            StepResult::Unseen(_) => (None, None),
            StepResult::Fails(problem) => (Some(false), (!is_private).then(|| problem.message.clone())),
        };
        if let Some(recorder) = &self.recorder {
            recorder.check(name, works, self.step_began.elapsed(), cause);
        }
        self.step_began = Instant::now();
        self.findings.push((name, finding));
        works == Some(true)
    }

    fn walk(&mut self, driver: &Driver, may_paste_blind: bool) {
        let chat = &driver.chat;
        if !self.step("window", window(chat)) || !self.step("tree", tree(driver, may_paste_blind)) {
            return;
        }
        if self.step("composer", composer(chat)) {
            // Many apps show Send only while there is something to send.
            let mut sending = None;
            let pasted = paste(chat, || {
                let began = Instant::now();
                sending = Some((send(chat), began.elapsed()));
            });
            let unseen = Ok(StepResult::Unseen("it is looked for during the paste".into()));
            let (sending, took) = sending.unwrap_or((unseen, Duration::ZERO));
            self.step_began += took;
            self.step("paste", pasted);
            self.step_began -= took;
            self.step("send", sending);
        }
        self.step("stop", stop(chat));
        let has_reply = self.step("reply", reply(chat));
        self.step("copy", copy(chat, has_reply));
        if !chat.profile.new_chat.is_empty() {
            self.step("new_chat", new_chat(chat));
        }
    }
}

fn window(chat: &Chat) -> WindowResult<StepResult> {
    let window = &chat.window;
    if window.is_tab() {
        return Ok(StepResult::Works(format!("{} at {}, left in the background", chat.place(), window.site)));
    }
    if window.elevated {
        let problem = Problem::new("the app runs as administrator, so Windows keeps relay's keys from it");
        return Err(problem.help("start it without \"Run as administrator\"").into());
    }
    Ok(StepResult::Works(format!("\"{}\" of {}, raised", text::excerpt(&window.title, 60), window.process())))
}

fn tree(driver: &Driver, may_paste_blind: bool) -> WindowResult<StepResult> {
    let chat = &driver.chat;
    if chat.window.is_tab() {
        let Some(what) = chat.in_place_of_chat(PATIENCE)? else {
            return Ok(StepResult::Works("the page shows a chat".into()));
        };
        return Err(WindowError::new(what, format!("open {} in the browser, and sign in", chat.window.site)));
    }
    let content = [Selector::roles(&[Role::Document, Role::Textbox])];
    let awake = chat.until(if may_paste_blind { PATIENCE / 4 } else { PATIENCE }, || {
        chat.forget_elements();
        Ok(chat.find(&content, Some(1))?.pop())
    })?;
    if awake.is_none() && may_paste_blind {
        let fallback = "there is none, so a run pastes unseen (`blind_paste`), and you bring back each reply";
        return Ok(StepResult::Unseen(fallback.into()));
    }
    if awake.is_none() {
        driver.check()?;
        return Err(chat.profile_problem("there is no page or text box", "window").into());
    }
    Ok(StepResult::Works("the window shows its accessibility tree".into()))
}

fn composer(chat: &Chat) -> WindowResult<StepResult> {
    let composer = chat.await_composer(PATIENCE / 2)?;
    Ok(StepResult::Works(label(&composer.ok_or_else(|| chat.no_composer())?)))
}

/// Calls `meanwhile` while the probe is in the composer.
fn paste(chat: &Chat, meanwhile: impl FnOnce()) -> WindowResult<StepResult> {
    let composer = chat.composer()?.ok_or(WindowError::Gone)?;
    if !chat.draft(&composer)?.is_empty() {
        let why = "the composer holds a draft, which relay leaves alone; if it looks empty, set `empty` in apps.json";
        return Ok(StepResult::Unseen(why.into()));
    }
    if !matches!(chat.paste(PROBE)?, Pasted::Exact | Pasted::Reformatted(_)) {
        // The person may have typed too, so it is not relay's to remove.
        return Err(chat.profile_problem("the test text arrived changed, and is still", "composer").into());
    }
    meanwhile();
    chat.clear()?;
    Ok(StepResult::Works("a test text arrived whole, and was removed again".into()))
}

fn send(chat: &Chat) -> WindowResult<StepResult> {
    let profile = &chat.profile;
    let usable = |send: &Element| !send.disabled && !send.matches_any(&profile.stop);
    let patience = if profile.send.is_empty() { PATIENCE / 100 } else { PATIENCE / 2 };
    match chat.until(patience, || Ok(chat.controls(&profile.send)?.pop().filter(usable)))? {
        Some(send) => Ok(StepResult::Works(format!("{}, not pressed", label(&send)))),
        None if profile.submit_key.is_some() => {
            Ok(StepResult::Unseen("there is no Send button, so relay would press `submit_key`".into()))
        }
        None if !chat.controls(&profile.stop)?.is_empty() => {
            Ok(StepResult::Unseen("the app is answering; check again when it has finished".into()))
        }
        None if profile.send.is_empty() => Ok(StepResult::Unseen(
            "the profile has no `send` or `submit_key`, so you send each prompt".into(),
        )),
        None => Err(chat.profile_problem("there is no Send button to press", "send").into()),
    }
}

fn stop(chat: &Chat) -> WindowResult<StepResult> {
    Ok(match chat.controls(&chat.profile.stop)?.pop() {
        Some(stop) => StepResult::Works(format!(
            "{}; if the app is not answering now, `stop` fits too much",
            label(&stop)
        )),
        None if chat.profile.stop.is_empty() => {
            StepResult::Unseen("the profile has no `stop`, so a reply ends when it stands still".into())
        }
        None => {
            StepResult::Unseen("it shows only while the app answers; check again during a long reply".into())
        }
    })
}

fn reply(chat: &Chat) -> WindowResult<StepResult> {
    let replies = chat.find(&chat.profile.reply, None)?.len();
    if replies > 0 {
        return Ok(StepResult::Works(format!("{replies} in this conversation")));
    }
    if !chat.controls(&chat.profile.copy)?.is_empty() {
        return Err(chat.profile_problem("there is a Copy button but no reply", "reply").into());
    }
    Ok(StepResult::Unseen(
        "none found; open a conversation that has one, and if this stays, correct `reply`".into(),
    ))
}

fn copy(chat: &Chat, has_reply: bool) -> WindowResult<StepResult> {
    let profile = &chat.profile;
    let from_tree = "replies are rebuilt from the tree, which can lose formatting";
    let button = match chat.controls(&profile.copy)?.pop() {
        Some(button) if button.matches_any(&profile.send) => {
            return Err(chat.profile_problem("the Copy button is also the Send button", "copy").into());
        }
        Some(button) if has_reply => button,
        _ if profile.copy.is_empty() => {
            return Ok(StepResult::Unseen(format!("the profile has no `copy`, so {from_tree}")));
        }
        _ if !has_reply => return Ok(StepResult::Unseen("it needs a reply".into())),
        _ => {
            let why =
                format!("none shows; unless it appears under the pointer, correct `copy`, or {from_tree}");
            return Ok(StepResult::Unseen(why));
        }
    };
    let copied = chat.copy(&button.node, |_| true)?;
    let copied = copied.ok_or_else(|| chat.profile_problem("the Copy button copied nothing", "copy"))?;
    Ok(StepResult::Works(format!(
        "{} copied {}",
        label(&button),
        text::count(copied.chars().count(), "character")
    )))
}

fn new_chat(chat: &Chat) -> WindowResult<StepResult> {
    let button = chat.controls(&chat.profile.new_chat)?.pop();
    let button = button.ok_or_else(|| chat.profile_problem("there is no New chat button", "new_chat"))?;
    Ok(StepResult::Works(format!("{}, not pressed", label(&button))))
}

fn label(element: &Element) -> String {
    format!("{} \"{}\"", element.role, text::excerpt(&element.name, 60))
}
