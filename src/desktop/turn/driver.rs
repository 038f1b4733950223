//! A turn's two steps in a chat window, each handing over to the person only what relay cannot do.

use std::time::{Duration, Instant};

use super::{
    poll_schedule::{PollSchedule, TREE_REFRESH},
    reply_watch::ReplyWatch,
    same_chat,
    state::{Bookmark, Stage, WindowTurn},
};
use crate::{
    desktop::{
        Chat, WindowError, WindowResult,
        platform::{Element, Role, Selector},
        thread::{
            signs::{NoticeKind, Signs},
            tracker::Tracker,
            view::{ReadFrom, ThreadView},
        },
        window::{attach::AttachedFiles, chat::PATIENCE, compose::Pasted},
    },
    model::{Attachment, Exchange, Failure, Problem, TurnEvent},
};

/// For how long a look at the last turn stands in for another.
const FRESH: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct WindowPrompt {
    pub text: String,
    pub media: Vec<Attachment>,
    pub submit: bool,
    pub new_chat: bool,
    /// The end of the conversation that the window must still show. Empty where any will do.
    pub history: Vec<Exchange>,
}

/// How far a prompt got.
#[derive(Debug)]
pub enum Delivered {
    Sent,
    /// It is in the composer, for the person to send.
    Pasted,
    /// It could not be pasted, but relay can still watch for it.
    Not(Problem),
}

pub struct Driver {
    pub chat: Chat,
    turn: Option<WindowTurn>,
    /// The last turn that was seen in the thread.
    last: Option<WindowTurn>,
    /// When [`Driver::grown`] found that turn unchanged, and what it read.
    last_seen: Option<(Instant, ThreadView)>,
    /// See [`super::end_detector::EndDetector::has_reliable_sign`].
    has_reliable_sign: bool,
    was_raised: bool,
}

impl Driver {
    pub fn new(chat: Chat) -> Self {
        Self { chat, turn: None, last: None, last_seen: None, has_reliable_sign: false, was_raised: false }
    }

    /// Checks that the window could take a prompt, without touching it.
    pub fn check(&self) -> WindowResult<()> {
        let chat = &self.chat;
        let can_tell = match chat.window.is_tab() {
            // A seat's own tab is still loading, and may yet ask the person to sign in.
            true => !chat.profile.has_own_tabs(),
            // A window that is out of sight, or has never had the focus, may not have built its tree yet.
            false => {
                !chat.window_now()?.hidden
                    && (cfg!(target_os = "linux") || chat.actor.person_idle(&chat.window)?.is_some())
            }
        };
        if can_tell && !chat.profile.blind_paste && chat.await_composer(PATIENCE / 2)?.is_none() {
            return Err(self.no_composer()?.into());
        }
        Ok(())
    }

    /// An error means that nothing was sent.
    pub fn deliver(&mut self, prompt: &WindowPrompt) -> WindowResult<Delivered> {
        let (chat, &WindowPrompt { ref text, submit, .. }) = (&self.chat, prompt);
        log::debug!("`{}`: delivering {} bytes", chat.name, text.len());
        self.turn = None;
        self.last.iter_mut().for_each(|last| last.taken = None);
        let (_hold, tracker) = loop {
            if chat.window.is_tab() {
                chat.await_sign_in()?;
            }
            let hold = chat.hold()?;
            let seen = self.last_seen.take().filter(|(at, _)| chat.since(*at) < FRESH).map(|(_, view)| view);
            if seen.is_none() && !prompt.history.is_empty() {
                same_chat::check(chat, self.last.as_mut().map(|last| &mut last.tracker), &prompt.history)?;
            }
            if !std::mem::replace(&mut self.was_raised, true) {
                chat.forget_elements();
            }
            let patience = if chat.profile.blind_paste { PATIENCE / 4 } else { PATIENCE };
            if chat.await_composer(patience)?.is_none() {
                return self.deliver_blind(text, submit);
            }
            match self.prepare(prompt, seen)? {
                Some(tracker) => break (hold, tracker),
                None => drop(hold),
            }
            self.await_free()?;
        };
        let turn = self.turn.insert(WindowTurn::new(tracker, Stage::Unpasted));
        let mut was_sent = false;
        let mut files = None;
        let pasted = chat.attach(&prompt.media).and_then(|attached| {
            files = attached;
            chat.paste_unless(text, || {
                let snapshot = turn.tracker.look(chat)?;
                turn.tracker.saw_busy |= snapshot.signs.stop.is_some();
                was_sent = snapshot.signs.stop.is_some()
                    || snapshot.reply.is_some_and(|reply| !reply.parts.is_empty());
                Ok(was_sent)
            })
        });
        let pasted = match pasted {
            Ok(pasted) => pasted,
            Err(WindowError::Stopped) => return Err(WindowError::Stopped),
            Err(error) => {
                turn.bookmark(chat);
                return Ok(Delivered::Not(error.into()));
            }
        };
        turn.record(chat, &pasted);
        if was_sent || !submit && pasted != Pasted::Garbled {
            return Ok(Delivered::Pasted);
        }
        let uploaded = files.map_or(Ok(()), |files| check_uploads(chat, &files, &mut turn.tracker));
        match uploaded.and_then(|()| chat.submit(text, &pasted)) {
            Ok(()) => turn.stage = Stage::Pressed,
            Err(WindowError::Stopped) => return Err(WindowError::Stopped),
            Err(error) => turn.refusal = Some(error.into()),
        }
        Ok(if turn.refusal.is_some() { Delivered::Pasted } else { Delivered::Sent })
    }

    /// Opens a new chat if asked, and notes how the thread ends. `None` if the window is not free for a prompt.
    fn prepare(&self, prompt: &WindowPrompt, seen: Option<ThreadView>) -> WindowResult<Option<Tracker>> {
        let (chat, text) = (&self.chat, &prompt.text);
        let mut last = self.last.as_ref().map(|last| &last.tracker).zip(seen);
        let mut begin = || {
            let begun = chat.until(PATIENCE, || {
                let (tracker, signs) = Tracker::begin(chat, text, last.take())?;
                Ok(Some(obstacle(chat, &signs)?.is_none().then_some(tracker)))
            })?;
            begun.ok_or(WindowError::Gone)
        };
        let tracker = begin()?;
        if !prompt.new_chat
            || chat.profile.new_chat.is_empty()
            || tracker.as_ref().is_none_or(|tracker| tracker.baseline.is_new_chat())
        {
            return Ok(tracker);
        }
        let button = chat.controls(&chat.profile.new_chat)?.into_iter().next();
        chat.check_stop()?;
        chat.actor.press(
            &button.ok_or_else(|| chat.profile_problem("there is no New chat button", "new_chat"))?.node,
        )?;
        let has_opened = || {
            let (now, _) = Tracker::begin(chat, text, None)?;
            Ok(chat.composer()?.is_some() && tracker.as_ref().is_none_or(|old| !old.ends_as(&now)))
        };
        // Where nothing marks a reply, a chat that was new already cannot be told from one that has not changed.
        let may_be_new = !chat.profile.thread.is_empty();
        if !chat.within(if may_be_new { PATIENCE / 4 } else { PATIENCE }, has_opened)? && !may_be_new {
            return Err(chat.profile_problem("no new chat opened", "new_chat").into());
        }
        begin()
    }

    /// Waits, without holding the desktop, until nothing stands in the way of a prompt.
    fn await_free(&self) -> WindowResult<()> {
        let (chat, mut schedule, mut asked) = (&self.chat, PollSchedule::new(&self.chat), false);
        // The tree may still show what the last turn left.
        let ask_at = chat.now() + Duration::from_secs(1);
        loop {
            schedule.wait()?;
            let start = chat.now();
            let look =
                || obstacle(chat, &Signs::read(chat, &ThreadView::take(chat, ReadFrom::Nowhere)?)?).map(Some);
            match chat.until(PATIENCE, look)?.flatten() {
                None => break,
                Some(Obstacle::Person(what)) if !asked && start >= ask_at => {
                    asked = true;
                    chat.tell(TurnEvent::NeedsPerson(what));
                }
                Some(Obstacle::Work) => {
                    chat.tell(TurnEvent::Progress("waiting for the app to finish its earlier work".into()))
                }
                Some(Obstacle::Person(_)) => {}
            }
            schedule.plan(chat.since(start), None, false, Some(ask_at).filter(|ask_at| start < *ask_at));
        }
        if asked {
            chat.tell(TurnEvent::CarriesOn);
        }
        Ok(())
    }

    fn deliver_blind(&self, text: &str, submit: bool) -> WindowResult<Delivered> {
        let chat = &self.chat;
        // Where text boxes show and none is the composer, the paste would land in one of them.
        if !chat.profile.blind_paste || !chat.profile.composer.is_empty() && self.shows_text_boxes()? {
            return Err(self.no_composer()?.into());
        }
        let sent = chat.paste_blind(text, submit)?;
        chat.tell(TurnEvent::Note(
            "The prompt was pasted without sight of the composer, so it was not checked.".into(),
        ));
        Ok(if sent { Delivered::Sent } else { Delivered::Pasted })
    }

    fn shows_text_boxes(&self) -> WindowResult<bool> {
        self.chat.shows(&[Selector::roles(&[Role::Textbox])])
    }

    fn no_composer(&self) -> WindowResult<Problem> {
        let chat = &self.chat;
        if chat.shows(&[Selector::roles(&[Role::Textbox, Role::Document])])? {
            return Ok(chat.no_composer());
        }
        let variable =
            if cfg!(target_os = "linux") { "ACCESSIBILITY_ENABLED=1 in its environment and " } else { "" };
        Ok(Problem::new(format!("the window of `{}` shows no accessibility tree", chat.name)).help(format!(
            "start the app with {variable}--force-renderer-accessibility, or set `blind_paste` in apps.json"
        )))
    }

    /// Takes up a turn that an earlier process delivered.
    pub fn resume(&mut self, text: &str, bookmark: Bookmark) {
        self.turn = Some(WindowTurn::resume(text, bookmark));
    }

    pub fn reply(&mut self) -> Result<String, Failure> {
        let chat = &self.chat;
        let Some(turn) = &mut self.turn else {
            let problem =
                Problem::new(format!("relay cannot see this turn in the window of `{}`", chat.name));
            return Err(Failure::Unknown(
                problem.help("send the prompt if it is still there, and bring back the reply"),
            ));
        };
        if chat.profile.reply.is_empty() && chat.profile.thread.is_empty() {
            return Err(Failure::Unknown(
                chat.profile_problem("the profile does not say which elements are replies", "reply"),
            ));
        }
        let reply = ReplyWatch::watch(chat, turn, &mut self.has_reliable_sign);
        if !matches!(reply, Err(Failure::Stopped)) {
            turn.taken = reply.as_ref().ok().cloned();
            self.last = self.turn.take().filter(|turn| turn.stage == Stage::Sent).or(self.last.take());
        }
        reply
    }

    /// The whole of the last reply, if the app has added to it since it was taken.
    pub fn grown(&mut self) -> WindowResult<Option<String>> {
        let chat = &self.chat;
        let Some(turn) = self.last.as_mut().filter(|last| last.taken.is_some()) else { return Ok(None) };
        // Where no sign of work vouched for the end, it is worth raising a hidden window for a look.
        let hold =
            if !self.has_reliable_sign && chat.window_now()?.hidden { Some(chat.hold()?) } else { None };
        if hold.is_some() {
            chat.pause(TREE_REFRESH)?;
        }
        let Some(snapshot) = chat.until(PATIENCE, || turn.tracker.look(chat).map(Some))? else {
            return Ok(None);
        };
        drop(hold);
        let (then, Some(now)) = (turn.shown.clone(), snapshot.reply.map(|reply| reply.text())) else {
            return Ok(None);
        };
        // A time at its end may change, and the person may have asked for another answer.
        let has_grown = |now: &str| {
            now.len() > then.len() && now.starts_with(&then[..then.floor_char_boundary(then.len() / 2)])
        };
        if !has_grown(&now) && snapshot.signs.stop.is_none() {
            self.last_seen = (now == then).then(|| (chat.now(), snapshot.view));
            return Ok(None);
        }
        log::debug!("`{}`: the last reply goes on", chat.name);
        let text = match ReplyWatch::watch(chat, turn, &mut self.has_reliable_sign) {
            Ok(text) if has_grown(&turn.shown) => text,
            Err(Failure::Partial { text, .. }) if has_grown(&now) => text,
            _ => return Ok(None),
        };
        let shorter = turn.taken.as_mut().filter(|taken| taken.len() < text.len());
        Ok(shorter.map(|taken| taken.clone_from(&text)).map(|()| text))
    }

    /// Closes the seat's own tab, unless its last turn went unanswered.
    pub fn tidy_up(self) {
        if self.last.is_some_and(|last| last.taken.is_some()) {
            self.chat.actor.close_afterwards();
        }
    }

    /// Presses Stop on an abandoned turn, and names what is left.
    pub fn cancel(&mut self) -> Option<String> {
        let (chat, turn) = (&self.chat, self.turn.take()?);
        let name = &chat.name;
        if matches!(turn.stage, Stage::Unpasted | Stage::Pasted) {
            let draft = chat.composer().ok()??;
            return (!chat.draft(&draft).ok()?.is_empty())
                .then(|| format!("the unsent prompt is still in the composer of `{name}`"));
        }
        let is_stop = |element: &Element| !element.disabled && element.matches_any(&chat.profile.stop);
        let known = turn.stop.and_then(|stop| chat.reader.element(&stop.node).ok()).filter(is_stop);
        // Just after Send, the button is this turn's although it has not been seen yet.
        let fresh = || chat.find(&chat.profile.stop, Some(1)).ok()?.pop().filter(is_stop);
        match known.or_else(|| (turn.stage == Stage::Pressed).then(fresh)?) {
            Some(stop) if chat.actor.press(&stop.node).is_ok() => None,
            _ => Some(format!("`{name}` may still be answering in its window")),
        }
    }
}

/// An app may show a file at first, and then find that it cannot take it.
fn check_uploads(chat: &Chat, files: &AttachedFiles, tracker: &mut Tracker) -> WindowResult<()> {
    chat.await_uploads(files)?;
    let signs = tracker.look(chat)?.signs;
    match [NoticeKind::Error, NoticeKind::Question, NoticeKind::SideNote]
        .into_iter()
        .find_map(|kind| signs.first(kind))
    {
        Some(error) => {
            Err(WindowError::new(format!("`{}` shows: {}", chat.name, error.text), "check the files there"))
        }
        None => Ok(()),
    }
}

enum Obstacle {
    Work,
    /// What the person must do.
    Person(String),
}

fn obstacle(chat: &Chat, signs: &Signs) -> WindowResult<Option<Obstacle>> {
    let name = &chat.name;
    let asks = signs.notices.iter().find(|notice| {
        notice.kind == NoticeKind::Question && notice.element.matches_any(&chat.profile.permission)
    });
    let composer = chat.composer()?.ok_or(WindowError::Gone)?;
    let attachment = &chat.profile.attachment;
    let has_attachment = || {
        let around = Vec::from_iter(chat.path(&composer.node)?.into_iter().rev().nth(2));
        chat.reader.find(&around, attachment, Some(1)).map(|found| !found.is_empty())
    };
    let has_draft = !chat.draft(&composer)?.is_empty() || !attachment.is_empty() && has_attachment()?;
    Ok(match asks {
        Some(question) => Some(Obstacle::Person(format!("Answer `{name}` in its window: {}", question.text))),
        None if signs.stop.is_some() => Some(Obstacle::Work),
        None if has_draft => Some(Obstacle::Person(format!(
            "The composer of `{name}` holds a draft. Send or clear it, and relay will go on."
        ))),
        None if composer.disabled => Some(Obstacle::Person(format!(
            "The composer of `{name}` is disabled. Relay will go on once it takes text."
        ))),
        None => None,
    })
}
