//! Watching a window from the moment a prompt is in it until its reply is in hand, or is known not to be coming.

use std::time::{Duration, Instant};

use super::{
    copy::{self, Copied},
    end_detector::{self, EndDetector, Observation, ReplyState},
    poll_schedule::PollSchedule,
    proof::EndedReply,
    reply_so_far::ReplySoFar,
    state::{Stage, WindowTurn},
};
use crate::{
    desktop::{
        Chat, WindowError, WindowResult,
        platform::Element,
        thread::{reply::ShownReply, signs::NoticeKind, tracker::Snapshot, wording},
        window::chat::PATIENCE,
    },
    model::{Failure, Problem, TurnEvent, text::excerpt},
};

/// How long an anomaly must last before relay acts on it. Pages pass through odd states while they redraw.
const GRACE: Duration = Duration::from_secs(2);

pub struct ReplyWatch<'a> {
    chat: &'a Chat,
    turn: &'a mut WindowTurn,
    detector: EndDetector,
    start: Instant,
    /// What the person has been asked to do.
    asked: Option<String>,
    anomaly: Option<(Anomaly, Instant)>,
    /// The look before this one.
    earlier: Option<Snapshot>,
    so_far: ReplySoFar,
}

#[derive(Clone, Copy, PartialEq)]
enum Anomaly {
    Question,
    Error,
    /// The prompt is neither in the composer nor in the thread.
    Missing,
    /// The prompt should have gone, and is still in the composer.
    Unsent,
    Interrupted,
    /// The reply has ended, but breaks off or has no Copy button. Either may yet change.
    Unproven,
}

enum AfterLook {
    Look { by: Option<Instant> },
    End(Result<String, Failure>),
}

impl<'a> ReplyWatch<'a> {
    pub fn watch(
        chat: &'a Chat,
        turn: &'a mut WindowTurn,
        has_reliable_sign: &mut bool,
    ) -> Result<String, Failure> {
        let quiet = chat
            .profile
            .quiet_seconds
            .map_or(end_detector::QUIET, |seconds| Duration::from_secs(seconds.into()));
        let detector = EndDetector::new(!chat.profile.stop.is_empty(), *has_reliable_sign, quiet);

        let (start, so_far) = (chat.now(), ReplySoFar::default());
        let mut watch =
            Self { chat, turn, detector, start, so_far, asked: None, anomaly: None, earlier: None };
        let refusal = watch
            .turn
            .refusal
            .take()
            .map(|why| format!("The prompt is pasted, but relay did not send it: {why}."));
        watch.ask(refusal);
        let outcome = watch.run();
        *has_reliable_sign = watch.detector.has_reliable_sign;
        watch.ask(None);
        outcome.unwrap_or_else(|error| Err(watch.so_far.failure(error)))
    }

    fn run(&mut self) -> WindowResult<Result<String, Failure>> {
        let (mut schedule, mut last_read) = (PollSchedule::new(self.chat), self.chat.now());
        loop {
            let looked = schedule.wait().and_then(|()| {
                let began = self.chat.now();
                self.turn.follow_edits(self.chat)?;
                // This comes first, or a timer could fire unseen between the look and the question.
                let at_rest = match self.chat.root()? {
                    Some(root) => self.chat.windows.is_at_rest(&root, end_detector::BATCH)?,
                    None => None,
                };
                let snapshot = self.turn.tracker.look(self.chat)?;
                let cost = self.chat.since(began);
                let activity = snapshot.signs.first(NoticeKind::Activity).map(|notice| &notice.element);
                let sign =
                    snapshot.signs.stop.as_ref().or(snapshot.signs.lock.as_ref()).or(activity).cloned();
                let next = self.consider(began, &snapshot, at_rest)?;
                self.earlier = Some(snapshot);
                Ok((next, cost, sign))
            });
            match looked {
                Ok((AfterLook::End(outcome), ..)) => return Ok(outcome),
                Ok((AfterLook::Look { by }, cost, sign)) => {
                    last_read = self.chat.now();
                    // The first words are what tells this reply from another chat's, so they are read at once.
                    let is_early = self.so_far.text.is_empty() && self.chat.since(self.start) < PATIENCE;
                    let urgent = is_early
                        || sign.is_none() && (self.detector.has_reliable_sign || !self.turn.is_sent());
                    schedule.plan(cost, sign, urgent, by);
                }
                Err(WindowError::Gone) => {
                    // Some pages rebuild the thread with every word, and cannot be read until they have done.
                    self.chat.window_now()?;
                    let stop = self.find_stop().ok().and_then(|mut found| found.pop());
                    if stop.is_some() {
                        last_read = self.chat.now();
                    } else if self.chat.since(last_read) > PATIENCE * 15 {
                        return Err(WindowError::Gone);
                    }
                    let retry = self.chat.now() + if stop.is_some() { GRACE / 4 } else { GRACE / 50 };
                    schedule.plan(GRACE, stop, false, Some(retry));
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Looks first where the controls were, since a search of the whole window passes every message.
    fn find_stop(&self) -> WindowResult<Vec<Element>> {
        let (chat, stop) = (self.chat, &self.chat.profile.stop);
        let controls = self.earlier.as_ref().map_or(&[][..], |earlier| &earlier.view.controls);
        let found = chat.reader.find(controls, stop, Some(1))?;
        if found.is_empty() { chat.find(stop, Some(1)) } else { Ok(found) }
    }

    fn consider(
        &mut self,
        now: Instant,
        snapshot: &Snapshot,
        at_rest: Option<bool>,
    ) -> WindowResult<AfterLook> {
        let name = &self.chat.name;
        let seen = self.observation(snapshot, at_rest);
        self.turn.tracker.saw_busy |= seen.stop || seen.locked && self.turn.is_sent();
        self.turn.stop = snapshot
            .signs
            .stop
            .clone()
            .filter(|_| snapshot.reply.is_some() || self.turn.stage == Stage::Pressed);
        let draft = snapshot.view.composer.as_ref().map(|composer| self.chat.draft(composer)).transpose()?;
        let draft = draft.unwrap_or_default();
        match &snapshot.reply {
            Some(reply) if self.turn.stage == Stage::Sent || draft.is_empty() || !reply.parts.is_empty() => {
                self.turn.confirm_sent(self.chat, reply);
                self.so_far.check_continuity(&mut self.turn.tracker, snapshot, &seen);
                self.so_far.update(self.chat, reply);
                if let Some(Snapshot { signs, reply: Some(then), .. }) = &self.earlier
                    && seen.stop
                    && then.text().len() < seen.text.len()
                {
                    self.turn.tracker.baseline.add_harmless(signs, then);
                }
            }
            _ => {}
        }
        let is_busy = seen.is_busy();
        let has_stop = seen.stop;
        let length = seen.text.len();
        let state = self.detector.observe(now - self.start, seen);
        log::debug!("`{name}`: {:?}, {length} bytes shown, {state:?}", self.turn.stage);
        // A word on the allowance matters only as the reason why no reply comes.
        let is_absent = self.so_far.text.is_empty()
            && !is_busy
            && (!self.chat.profile.stop.is_empty() || state == ReplyState::Silent);
        let side_note = snapshot.signs.first(NoticeKind::SideNote).filter(|_| is_absent);
        if let Some(question) = snapshot.signs.first(NoticeKind::Question).filter(|_| self.turn.is_sent()) {
            let what = format!("Answer `{name}` in its window: {}", question.text);
            return Ok(self.after(Anomaly::Question, GRACE / 4, |watch| watch.ask(Some(what))));
        }
        if let Some(error) = snapshot
            .signs
            .first(NoticeKind::Error)
            .or(side_note)
            .filter(|_| !has_stop && (draft.is_empty() || self.turn.is_sent()))
        {
            let problem =
                Problem::new(format!("`{name}` shows: {}", error.text)).help("see to it in the window");
            let failure = if self.so_far.text.is_empty() {
                Failure::Failed(problem)
            } else {
                self.so_far.failure(problem)
            };
            return Ok(self.end_after(Anomaly::Error, GRACE, failure));
        }
        match snapshot.reply.as_ref().filter(|_| self.turn.stage == Stage::Sent) {
            Some(reply) => self.conclude(state, reply, snapshot),
            None => Ok(self.without_reply(is_busy, !draft.is_empty())),
        }
    }

    fn observation(&self, snapshot: &Snapshot, at_rest: Option<bool>) -> Observation {
        let (signs, baseline) = (&snapshot.signs, &self.turn.tracker.baseline);
        let last = snapshot.reply.as_ref().and_then(|reply| reply.parts.last());
        let lost_send = signs.send < baseline.send;
        // A new chat's opening page often has other buttons than the thread that follows.
        let is_sure = !baseline.is_new_chat() || self.chat.profile.stop.is_empty();
        let status = signs.first(NoticeKind::Status).map(|status| status.text.clone());
        Observation {
            text: snapshot.reply.as_ref().map(ShownReply::text).unwrap_or_default(),
            stop: signs.stop.is_some(),
            locked: signs.lock.is_some() || lost_send && is_sure,
            active: signs.first(NoticeKind::Activity).is_some(),
            hint: status.or(lost_send.then(String::new)),
            send: signs.send.is_some(),
            copy: last.filter(|_| !baseline.hides_copy).map(|part| !part.copies.is_empty()),
            at_rest,
        }
    }

    fn without_reply(&mut self, is_busy: bool, has_draft: bool) -> AfterLook {
        let name = &self.chat.name;
        match self.turn.stage {
            // A look that falls in the middle of a redraw can miss the turn, so one alone proves nothing.
            Stage::Sent if self.earlier.as_ref().is_some_and(|earlier| earlier.reply.is_some()) => {
                AfterLook::Look { by: Some(self.chat.now()) }
            }
            Stage::Sent => {
                self.so_far.interrupted = Some("its window showed something else for a while");
                let problem = Problem::new(format!("the window of `{name}` no longer shows this turn"));
                let failure = self
                    .so_far
                    .failure(problem.help("go back to the conversation, and bring back the reply"));
                self.end_after(Anomaly::Missing, if is_busy { PATIENCE * 4 } else { PATIENCE }, failure)
            }
            Stage::Pressed if has_draft && !is_busy => self.after(Anomaly::Unsent, PATIENCE, |watch| {
                watch.turn.stage = Stage::Pasted;
                watch.ask(Some(format!("`{name}` did not take the prompt. Press Send in its window.")));
            }),
            Stage::Pasted if has_draft && self.turn.is_resumed => {
                self.after(Anomaly::Unsent, GRACE, |watch| {
                    watch.ask(Some(format!(
                        "The prompt is still in the composer of `{name}`. Press Send in its window."
                    )));
                })
            }
            Stage::Pressed if !is_busy => {
                let problem = self
                    .chat
                    .profile_problem("the prompt was sent, but it and its reply do not show", "reply");
                self.end_after(Anomaly::Missing, PATIENCE * 2, Failure::Unknown(problem))
            }
            Stage::Pasted if !has_draft && !is_busy && self.turn.tracker.baseline.attachment.is_none() => {
                // It may also have been sent in a chat that is no longer on show, so it is not known to be unsent.
                let problem = Problem::new(format!(
                    "the prompt left the composer of `{name}`, and is not in its thread"
                ));
                self.end_after(
                    Anomaly::Missing,
                    PATIENCE,
                    Failure::Unknown(problem.help("if you cleared it, paste it again or give a reply")),
                )
            }
            _ => {
                self.anomaly = None;
                AfterLook::Look { by: None }
            }
        }
    }

    fn conclude(
        &mut self,
        state: ReplyState,
        reply: &ShownReply,
        snapshot: &Snapshot,
    ) -> WindowResult<AfterLook> {
        self.ask(None);
        // A reply that is all formula or picture shows no text.
        let has_copy = reply.parts.last().is_some_and(|last| !last.copies.is_empty());
        let doubt = match (state, self.so_far.interrupted) {
            _ if reply.overtaken => "another prompt was sent before relay had read the reply",
            (ReplyState::Stalled, _) => "it has looked busy for minutes and written nothing",
            (ReplyState::Finished | ReplyState::Silent, Some(cause)) => cause,
            (ReplyState::Silent, None) if !has_copy => {
                return Ok(AfterLook::End(Err(Failure::Unknown(
                    self.chat.profile_problem("no reply came", "reply"),
                ))));
            }
            (ReplyState::Finished | ReplyState::Silent, None) => return self.read(reply, snapshot),
            (ReplyState::Working | ReplyState::Settling(_), _) => {
                self.anomaly = None;
                let by = if let ReplyState::Settling(due) = state { Some(self.start + due) } else { None };
                return Ok(AfterLook::Look { by });
            }
        };
        let failure = self.so_far.failure(self.doubtful(doubt));
        Ok(self.end_after(Anomaly::Interrupted, GRACE, failure))
    }

    /// Takes the reply that has ended, if it proves to be the whole answer.
    fn read(&mut self, reply: &ShownReply, snapshot: &Snapshot) -> WindowResult<AfterLook> {
        let chat = self.chat;
        let later = AfterLook::Look { by: Some(chat.now() + GRACE / 2) };
        if wording::breaks_off(&self.so_far.text) && !self.has_lasted(Anomaly::Unproven, GRACE / 2) {
            return Ok(later);
        }
        let has_copy = !chat.profile.copy.is_empty();
        let taken = match has_copy {
            true => copy::copy_reply(chat, &mut self.turn.tracker, reply)?,
            false => Some((reply.clone(), vec![Copied::NoButton; reply.parts.len()])),
        };
        let Some((reply, copied)) = taken else {
            return Ok(AfterLook::Look { by: Some(chat.now() + GRACE / 10) });
        };
        self.turn.shown = reply.text();
        if has_copy && copied.last() == Some(&Copied::NoButton) {
            if !self.has_lasted(Anomaly::Unproven, GRACE * 2) {
                return Ok(later);
            }
            let what = format!("the message \"{}\" has no Copy button", excerpt(&self.so_far.text, 120));
            return Err(chat.profile_problem(&what, "copy").into());
        }
        let ended = EndedReply {
            chat,
            tracker: &self.turn.tracker,
            snapshot,
            reply: &reply,
            copied: &copied,
            has_replaced_text: self.so_far.has_replaced_text,
        };
        let (text, doubt) = (ended.text(), ended.doubt()?);
        log::debug!("`{}`: took {} bytes, in doubt: {}", chat.name, text.len(), doubt.is_some());
        if let Some(doubt) = doubt {
            self.so_far.text = text;
            return Err(self.doubtful(&doubt).into());
        }
        if !matches!(copied.last(), Some(Copied::Text(_))) {
            let note =
                "The reply was read from the window, not copied, so its Markdown may differ from the app's.";
            chat.tell(TurnEvent::Note(note.into()));
        }
        if let Some(side_note) = snapshot.signs.first(NoticeKind::SideNote) {
            chat.tell(TurnEvent::Note(format!("The app also showed: {}", side_note.text)));
        }
        Ok(AfterLook::End(Ok(text)))
    }

    fn doubtful(&self, doubt: &str) -> Problem {
        let help = "check the reply in the window; `harmless` in apps.json excuses what an app shows with \
                    good replies";
        Problem::new(format!("the reply of `{}` may not be whole: {doubt}", self.chat.name)).help(help)
    }

    fn has_lasted(&mut self, anomaly: Anomaly, grace: Duration) -> bool {
        let (_, since) = *self.anomaly.insert(
            self.anomaly.filter(|(known, _)| *known == anomaly).unwrap_or((anomaly, self.chat.now())),
        );
        self.chat.since(since) >= grace
    }

    fn after(&mut self, anomaly: Anomaly, grace: Duration, act: impl FnOnce(&mut Self)) -> AfterLook {
        if self.has_lasted(anomaly, grace) {
            act(self);
            return AfterLook::Look { by: None };
        }
        self.look_after(grace)
    }

    fn look_after(&self, grace: Duration) -> AfterLook {
        AfterLook::Look { by: self.anomaly.map(|(_, since)| (since + grace).min(self.chat.now() + GRACE)) }
    }

    fn end_after(&mut self, anomaly: Anomaly, grace: Duration, failure: Failure) -> AfterLook {
        if self.has_lasted(anomaly, grace) { AfterLook::End(Err(failure)) } else { self.look_after(grace) }
    }

    fn ask(&mut self, what: Option<String>) {
        match (&self.asked, &what) {
            (Some(_), None) => self.chat.tell(TurnEvent::CarriesOn),
            (None, Some(what)) => self.chat.tell(TurnEvent::NeedsPerson(what.clone())),
            _ => {}
        }
        self.asked = what;
    }
}
