//! The `desktop` route. The driver blocks, so each seat has a thread for it, and the runtime only ever waits for that.

use std::{
    rc::Rc,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use async_trait::async_trait;
use tokio::{sync::oneshot, time::timeout};
use tokio_util::sync::CancellationToken;

use super::route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply};
use crate::{
    config::app::desktop::{Browser, Desktop},
    desktop::{
        Bookmark, Chat, Delivered, Driver, EXCHANGES, WindowError, WindowPrompt, WindowResult, platform,
        trace::{self, DriverStep, Recorder, StepOutcome, TraceFile},
    },
    model::{Facts, Failure, MediaSupport, Problem, TurnEvent, TurnObserver, text},
};

/// How long a stop waits for the thread to give back the clipboard and press Stop. A hung app must not hold it up.
const WIND_DOWN: Duration = Duration::from_secs(2);

type DriverJob = Box<dyn FnOnce(&mut DriverState) + Send>;

struct DesktopRoute {
    name: String,
    /// The browser that has the chat, unless it is in a window.
    browser: Option<Browser>,
    jobs: mpsc::Sender<DriverJob>,
}

/// What lives on the seat's thread.
struct DriverState {
    name: String,
    profile: Desktop,
    session: Option<String>,
    wants_new_chat: bool,
    driver: Option<Driver>,
    trace: Option<TraceFile>,
    recorder: Option<Rc<Recorder>>,
}

pub(super) fn open(name: &str, settings: &Desktop, seating: Seating) -> Result<Box<dyn Route>, Problem> {
    let trace = seating.trace.map(|path| TraceFile::open(&path, &seating.seat)).transpose()?;
    let (jobs, queue) = mpsc::channel::<DriverJob>();
    let (own_name, profile) = (name.to_owned(), settings.clone());
    let (session, wants_new_chat) = (seating.session, seating.options.fresh && !seating.continued);
    let work = move || {
        let mut state = DriverState {
            name: own_name,
            profile,
            session,
            wants_new_chat,
            driver: None,
            trace,
            recorder: None,
        };
        queue.into_iter().for_each(|job| job(&mut state));
    };
    thread::Builder::new()
        .spawn(work)
        .map_err(|error| Problem::new(format!("cannot start a thread: {error}")))?;
    Ok(Box::new(DesktopRoute { name: name.into(), browser: settings.browser(), jobs }))
}

impl DriverState {
    /// The driver of the leased window. If that has closed, another is leased.
    fn driver(&mut self, observer: Arc<dyn TurnObserver>) -> WindowResult<&mut Driver> {
        let driver = match self.driver.take().filter(|driver| driver.chat.window_now().is_ok()) {
            Some(driver) => driver,
            None => {
                // The old recorder holds the old lease.
                self.recorder = None;
                let mut backend =
                    platform::connect(&self.profile, self.session.as_deref(), &|| observer.stopped())?;
                (backend, self.recorder) = trace::record(backend, self.trace.as_ref(), &self.profile);
                Driver::new(Chat::open(backend, &self.name, &self.profile, self.session.as_deref())?)
            }
        };
        let driver = self.driver.insert(driver);
        driver.chat.observer = observer;
        Ok(driver)
    }

    fn deliver(&mut self, turn: Arc<StepObserver>, mut prompt: WindowPrompt) -> WindowResult<Delivery> {
        let (new_chat, earlier) = (self.wants_new_chat, self.session.clone());
        let chat = &self.driver(turn.clone())?.chat;
        let session = chat.window.session();
        let kind = chat.window.kind();
        if earlier.is_none() || !chat.profile.has_own_tabs() {
            prompt.history.clear();
        }
        let lost = match earlier {
            _ if new_chat => None,
            Some(earlier) if earlier != session && chat.profile.has_own_tabs() => return Err(lost_tab(chat)),
            Some(earlier) => (earlier != session).then(|| {
                format!("The seat's {kind} was closed, and this one may not hold its conversation.")
            }),
            None => chat
                .profile
                .has_own_tabs()
                .then(|| "The seat has a tab of its own, so it did not go on in an open chat.".into()),
        };
        lost.into_iter().for_each(|note| turn.signal(TurnEvent::Note(note)));
        turn.signal(TurnEvent::Facts(Box::new(facts(chat))));
        let step = DriverStep::Deliver { prompt: prompt.text.clone(), submit: prompt.submit, new_chat };
        let deliver = |driver: &mut Driver| driver.deliver(&WindowPrompt { new_chat, ..prompt });
        let outcome = |delivered: &WindowResult<_>| delivered.is_err().then_some(StepOutcome::NotSent);
        let delivered = self.run(turn, step, deliver, outcome).ok_or(WindowError::Gone)??;
        (self.wants_new_chat, self.session) = (false, Some(session));
        Ok(match delivered {
            Delivered::Sent => Delivery::Sent,
            Delivered::Pasted => {
                Delivery::Pasted { place: self.driver.as_ref().ok_or(WindowError::Gone)?.chat.place() }
            }
            Delivered::Not(problem) => Delivery::ByHand(problem),
        })
    }

    fn reply(
        &mut self,
        turn: Arc<StepObserver>,
        text: &str,
        bookmark: Option<Bookmark>,
    ) -> Result<WholeReply, Failure> {
        self.wants_new_chat = false;
        if let Some(bookmark) = bookmark {
            self.session = Some(bookmark.session.clone());
            let driver = self.driver(turn.clone()).map_err(|error| Failure::Unknown(error.into()))?;
            // Another window may show the same conversation, but a new tab cannot.
            if driver.chat.profile.has_own_tabs() && driver.chat.window.session() != bookmark.session {
                return Err(Failure::Unknown(lost_tab(&driver.chat).into()));
            }
            driver.resume(text, bookmark);
        }
        let step = self.run(turn, DriverStep::Reply, Driver::reply, |reply| Some(reply.into()));
        let (Some(reply), Some(driver)) = (step, &self.driver) else {
            return Err(Failure::Unknown(Problem::new(format!(
                "relay has no window of `{}` to watch",
                self.name
            ))));
        };
        Ok(WholeReply { text: reply?, facts: facts(&driver.chat), ..WholeReply::default() })
    }

    /// Does `work` for `turn`, with its `step` and `outcome` in the trace. `None` if there is no window.
    fn run<T>(
        &mut self,
        turn: Arc<StepObserver>,
        step: DriverStep,
        work: impl FnOnce(&mut Driver) -> T,
        outcome: impl FnOnce(&T) -> Option<StepOutcome>,
    ) -> Option<T> {
        let driver = self.driver.as_mut()?;
        driver.chat.observer = turn;
        let Some(recorder) = &self.recorder else { return Some(work(driver)) };
        recorder.begin(step);
        let result = work(driver);
        if let Some(Err(error)) = outcome(&result).map(|outcome| recorder.end(outcome)) {
            driver
                .chat
                .tell(TurnEvent::Note(format!("The trace has gaps, as it could not be written: {error}.")));
        }
        Some(result)
    }
}

fn lost_tab(chat: &Chat) -> WindowError {
    WindowError::new(
        format!("the tab of `{}` that had the conversation is gone", chat.name),
        "open the conversation again",
    )
}

fn facts(chat: &Chat) -> Facts {
    Facts { session: Some(chat.window.session()), ..Facts::default() }
}

impl DesktopRoute {
    async fn on_thread<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut DriverState) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let (done, outcome) = oneshot::channel();
        // If the thread has died the job is dropped, and `outcome` says so.
        let _ = self.jobs.send(Box::new(move |state| drop(done.send(job(state)))));
        outcome.await.map_err(|_| {
            Problem::new(format!("the driver of `{}` crashed", self.name)).help("please report this")
        })
    }

    /// Runs one step of a turn, which ends as soon as this future is dropped.
    async fn step<T: Send + 'static>(
        &self,
        prompt: &Prompt<'_>,
        job: impl FnOnce(&mut DriverState, Arc<StepObserver>) -> T + Send + 'static,
    ) -> Result<T, Failure> {
        let turn = Arc::new(StepObserver { watch: prompt.watch.clone(), dropped: CancellationToken::new() });
        let _guard = turn.dropped.clone().drop_guard();
        self.on_thread(move |state| job(state, turn)).await.map_err(Failure::Unknown)
    }
}

#[async_trait]
impl Route for DesktopRoute {
    fn capabilities(&self) -> Capabilities {
        let media = if self.browser.is_some() { MediaSupport::ImagesAndPdfs } else { MediaSupport::None };
        Capabilities { by_hand: true, composer: true, outlives: true, media, ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        let check = |state: &mut DriverState| -> WindowResult<String> {
            let driver = state.driver(Arc::new(()))?;
            driver.check()?;
            let Chat { window, profile, .. } = &driver.chat;
            Ok(match profile.has_own_tabs() {
                true => format!("a background tab at {}", window.site),
                false => format!("{} \"{}\"", window.kind(), text::excerpt(&window.title, 60)),
            })
        };
        Ok(self.on_thread(check).await??)
    }

    /// A list of apps opens no tab, and has the browser ask the person nothing.
    async fn check_up(&mut self) -> Result<String, Problem> {
        let Some(browser) = self.browser.clone() else { return self.ready().await };
        self.on_thread(move |_| {
            platform::is_listening(&browser).map(|()| format!("the browser `{browser}` listens"))
        })
        .await?
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        let history = prompt.history[prompt.history.len().saturating_sub(EXCHANGES)..].to_vec();
        let (text, media, submit) = (prompt.text.to_string(), prompt.media.to_vec(), prompt.submit);
        let own = WindowPrompt { text, media, submit, history, new_chat: false };
        let delivery = self.step(prompt, move |state, turn| state.deliver(turn, own)).await?;
        delivery.map_err(|error| match error {
            WindowError::Stopped => Failure::Stopped,
            error => Failure::NotSent(error.into()),
        })
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        let bookmark = prompt.bookmark.clone().and_then(|bookmark| serde_json::from_value(bookmark).ok());
        let text = prompt.text.to_string();
        match self.step(prompt, move |state, turn| state.reply(turn, &text, bookmark)).await? {
            Ok(WholeReply { mut text, .. }) if text.len() > prompt.reply_bytes => {
                text.truncate(text.floor_char_boundary(prompt.reply_bytes));
                Err(Failure::Oversize { text })
            }
            Ok(answer) => Ok(answer),
            // The prompt may have gone, so this is not `Failure::Stopped`. The engine is about to drop this future.
            Err(Failure::Stopped) => std::future::pending().await,
            Err(failure) => Err(failure),
        }
    }

    async fn grown(&mut self) -> Option<String> {
        let turn = Arc::new(StepObserver { watch: Arc::new(()), dropped: CancellationToken::new() });
        let _guard = turn.dropped.clone().drop_guard();
        // A window that has closed or hangs has nothing to add, and the next turn will say what is wrong.
        let look = |driver: &mut Driver| driver.grown().ok().flatten();
        let outcome = |text: &Option<String>| Some(StepOutcome::Grown(text.clone()));
        self.on_thread(move |state| state.run(turn, DriverStep::Grown, look, outcome)).await.ok()??
    }

    async fn cancel(&mut self) -> Option<String> {
        let cancelled = timeout(WIND_DOWN, self.on_thread(|state| state.driver.as_mut()?.cancel())).await;
        cancelled
            .ok()
            .and_then(Result::ok)
            .unwrap_or_else(|| Some(format!("`{}` is not responding, and may still be answering", self.name)))
    }

    async fn tidy_up(&mut self) {
        let tidy = |state: &mut DriverState| {
            state.recorder = None;
            state.driver.take().map(Driver::tidy_up)
        };
        let _ = timeout(WIND_DOWN, self.on_thread(tidy)).await;
    }

    async fn close(&mut self) {
        // The lease also ends with the process.
        let _ = timeout(WIND_DOWN / 4, self.on_thread(|state| (state.driver, state.recorder) = (None, None)))
            .await;
    }
}

/// The engine's observer, which also counts as stopped once the step's future is dropped.
struct StepObserver {
    watch: Arc<dyn TurnObserver>,
    dropped: CancellationToken,
}

impl TurnObserver for StepObserver {
    fn stopped(&self) -> bool {
        self.dropped.is_cancelled() || self.watch.stopped()
    }

    fn signal(&self, event: TurnEvent) {
        self.watch.signal(event);
    }

    fn wants_raising(&self) -> bool {
        self.watch.wants_raising()
    }
}
