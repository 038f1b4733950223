//! A turn's two steps in a chat window, each handing over to the person only what relay cannot do.

use std::time::Duration;

use super::{
    poll_schedule::{PollSchedule, THAW},
    reply_watch::ReplyWatch,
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
    model::{Attachment, Failure, Problem, TurnEvent},
};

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
    /// The last turn that was answered, and its reply.
    answered: Option<(WindowTurn, String)>,
    /// See [`super::end_detector::EndDetector::proven`].
    proven: bool,
    was_raised: bool,
}

impl Driver {
    pub fn new(chat: Chat) -> Self {
        Self { chat, turn: None, answered: None, proven: false, was_raised: false }
    }

    /// Checks that the window could take a prompt, without touching it.
    pub fn check(&self) -> WindowResult<()> {
        let chat = &self.chat;
        let can_tell = match chat.window.is_tab() {
            // A seat's own tab is still loading, and may yet ask the person to sign in.
            true => !chat.profile.has_own_tabs(),
            // A window that is out of sight, or has never had the focus, may not have built its tree yet.
            false => {
                !chat.state()?.1
                    && (cfg!(target_os = "linux") || chat.actor.person_idle(&chat.window)?.is_some())
            }
        };
        if can_tell && !chat.profile.blind_paste && chat.await_composer(PATIENCE / 2)?.is_none() {
            return Err(self.no_composer()?.into());
        }
        Ok(())
    }

    /// An error means that nothing was sent.
    pub fn deliver(
        &mut self,
        text: &str,
        media: &[Attachment],
        submit: bool,
        new_chat: bool,
    ) -> WindowResult<Delivered> {
        self.turn = None;
        let mut earlier = self.answered.take().filter(|_| self.chat.profile.has_own_tabs());
        log::debug!("`{}`: delivering {} bytes", self.chat.name, text.len());
        let chat = &self.chat;
        let (_hold, tracker) = loop {
            if chat.window.is_tab() {
                chat.await_sign_in()?;
            }
            earlier.iter_mut().try_for_each(|(turn, _)| check_same_chat(chat, &mut turn.tracker))?;
            let hold = chat.hold()?;
            if !std::mem::replace(&mut self.was_raised, true) {
                chat.forget();
            }
            let patience = if chat.profile.blind_paste { PATIENCE / 4 } else { PATIENCE };
            if chat.await_composer(patience)?.is_none() {
                return self.deliver_blind(text, submit);
            }
            match self.prepare(text, new_chat)? {
                Some(tracker) => break (hold, tracker),
                None => drop(hold),
            }
            self.await_free()?;
        };
        let turn = self.turn.insert(WindowTurn::new(tracker, Stage::Unpasted));
        let mut was_sent = false;
        let mut files = None;
        let pasted = chat.attach(media).and_then(|attached| {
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
    fn prepare(&self, text: &str, new_chat: bool) -> WindowResult<Option<Tracker>> {
        let chat = &self.chat;
        let begin = || {
            let begun = chat.until(PATIENCE, || {
                let (tracker, signs) = Tracker::begin(chat, text)?;
                Ok(Some(obstacle(chat, &signs)?.is_none().then_some(tracker)))
            })?;
            begun.ok_or(WindowError::Gone)
        };
        let tracker = begin()?;
        if !new_chat
            || chat.profile.new_chat.is_empty()
            || tracker.as_ref().is_none_or(|tracker| tracker.baseline.is_new_chat())
        {
            return Ok(tracker);
        }
        let button = chat.controls(&chat.profile.new_chat)?.into_iter().next();
        chat.check_stop()?;
        chat.actor
            .press(&button.ok_or_else(|| chat.misfit("there is no New chat button", "new_chat"))?.node)?;
        let has_opened = || {
            let (now, _) = Tracker::begin(chat, text)?;
            Ok((chat.composer()?.is_some() && tracker.as_ref().is_none_or(|old| !old.ends_as(&now)))
                .then_some(()))
        };
        // Where nothing marks a reply, a chat that was new already cannot be told from one that has not changed.
        let may_be_new = !chat.profile.thread.is_empty();
        if chat.until(if may_be_new { PATIENCE / 4 } else { PATIENCE }, has_opened)?.is_none() && !may_be_new
        {
            return Err(chat.misfit("no new chat opened", "new_chat").into());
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
                chat.misfit("the profile does not say which elements are replies", "reply"),
            ));
        }
        let reply = ReplyWatch::watch(chat, turn, &mut self.proven);
        if !matches!(reply, Err(Failure::Stopped)) {
            self.answered = self.turn.take().zip(reply.as_ref().ok().cloned());
        }
        reply
    }

    /// The whole of the last reply, if the app has added to it since it was taken.
    pub fn grown(&mut self) -> WindowResult<Option<String>> {
        let (chat, Some((turn, taken))) = (&self.chat, &mut self.answered) else { return Ok(None) };
        // Where no sign of work vouched for the end, it is worth raising a hidden window for a look.
        let hold = if !self.proven && chat.state()?.1 { Some(chat.hold()?) } else { None };
        if hold.is_some() {
            chat.pause(THAW)?;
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
            return Ok(None);
        }
        log::debug!("`{}`: the last reply goes on", chat.name);
        let text = match ReplyWatch::watch(chat, turn, &mut self.proven) {
            Ok(text) if has_grown(&turn.shown) => text,
            Err(Failure::Partial { text, .. }) if has_grown(&now) => text,
            _ => return Ok(None),
        };
        Ok((text.len() > taken.len()).then(|| taken.clone_from(&text)).map(|()| text))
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

/// A seat's own tab must still show its last turn. The person may have opened one of their own chats in it.
fn check_same_chat(chat: &Chat, last_turn: &mut Tracker) -> WindowResult<()> {
    chat.until(PATIENCE / 2, || Ok(last_turn.look(chat)?.reply.map(drop)))?.ok_or_else(|| {
        let cause = format!("the tab of `{}` no longer shows the seat's conversation", chat.name);
        WindowError::new(cause, "go back to that conversation")
    })
}

/// An app may show a file at first, and then find that it cannot take it.
fn check_uploads(chat: &Chat, files: &AttachedFiles, tracker: &mut Tracker) -> WindowResult<()> {
    chat.await_uploads(files)?;
    let signs = tracker.look(chat)?.signs;
    match [NoticeKind::Error, NoticeKind::Question, NoticeKind::Aside]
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
    let has_draft = !chat.draft(&composer)?.is_empty()
        || chat
            .reader
            .find(
                chat.path(&composer.node)?.iter().rev().nth(2).map(std::slice::from_ref).unwrap_or_default(),
                &chat.profile.attachment,
                Some(1),
            )?
            .len()
            == 1;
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
