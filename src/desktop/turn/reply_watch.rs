//! Watching a window from the moment a prompt is in it until its reply is in hand, or is known not to be coming.

use std::time::{Duration, Instant};

use super::{
    end_detector::{self, EndDetector, Observation, Verdict},
    poll_schedule::PollSchedule,
    state::{Stage, Turn},
};
use crate::{
    desktop::{
        Chat, WindowError, WindowResult,
        text_match::{self, Arrival, TextMatch, skeleton},
        thread::{error_text, exchange::Exchange, markdown, signs::NoticeKind, tracker::Sight},
        window::chat::PATIENCE,
    },
    model::{Failure, Problem, TurnEvent},
};

/// How long something amiss must last before relay acts on it. Pages pass through odd states while they redraw.
const GRACE: Duration = Duration::from_secs(2);

pub struct ReplyWatch<'a> {
    chat: &'a Chat,
    turn: &'a mut Turn,
    detector: EndDetector,
    start: Instant,
    /// The prompt as pasted, while the tracker's follows the person's edits.
    pasted: String,
    /// What the person has been asked to do.
    asked: Option<String>,
    amiss: Option<(Amiss, Instant)>,

    /// The reply so far.
    draft: String,

    /// Why the reply may have been cut off. Seeing the app at work on it again clears this.
    interrupted: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Amiss {
    Question,
    Error,
    /// The prompt is neither in the composer nor in the thread.
    Missing,
    /// The prompt should have gone, and is still in the composer.
    Unsent,
    Interrupted,
    NoCopy,
}

enum Next {
    Look { by: Option<Instant> },
    End(Result<String, Failure>),
}

impl<'a> ReplyWatch<'a> {
    pub fn keep(chat: &'a Chat, turn: &'a mut Turn, proven: &mut bool) -> Result<String, Failure> {
        let quiet = chat
            .profile
            .quiet_seconds
            .map_or(end_detector::QUIET, |seconds| Duration::from_secs(seconds.into()));
        let detector = EndDetector::new(!chat.profile.stop.is_empty(), *proven, quiet);
        let (start, pasted) = (Instant::now(), turn.tracker.prompt.text().to_owned());
        let (asked, amiss, draft, interrupted) = Default::default();
        let mut watch = Self { chat, turn, detector, start, pasted, asked, amiss, draft, interrupted };
        let refusal = watch
            .turn
            .refusal
            .take()
            .map(|why| format!("The prompt is pasted, but relay did not send it: {why}."));
        watch.ask(refusal);
        let outcome = watch.run();
        *proven = watch.detector.proven;
        watch.ask(None);
        outcome.unwrap_or_else(|error| Err(watch.miss(error)))
    }

    fn run(&mut self) -> WindowResult<Result<String, Failure>> {
        let (mut schedule, mut last_read) = (PollSchedule::new(self.chat), Instant::now());
        loop {
            let looked = schedule.wait().and_then(|()| {
                let began = Instant::now();
                self.follow_edits()?;
                let sight = self.turn.tracker.look(self.chat)?;
                let cost = began.elapsed();
                let activity = sight.signs.first(NoticeKind::Activity).map(|notice| &notice.element);
                let sign = sight.signs.stop.as_ref().or(sight.signs.lock.as_ref()).or(activity).cloned();
                Ok((self.consider(began, sight)?, cost, sign))
            });
            match looked {
                Ok((Next::End(outcome), ..)) => return Ok(outcome),
                Ok((Next::Look { by }, cost, sign)) => {
                    last_read = Instant::now();
                    // The first words are what tells this reply from another chat's, so they are read at once.
                    let is_early = self.draft.is_empty() && self.start.elapsed() < PATIENCE;
                    let urgent = is_early || sign.is_none() && (self.detector.proven || !self.is_sent());
                    schedule.plan(cost, sign, urgent, by);
                }
                Err(WindowError::Gone) => {
                    // Some pages rebuild the thread with every word, and cannot be read until they have done.
                    self.chat.state()?;
                    let stop = self
                        .chat
                        .find(&self.chat.profile.stop, Some(1))
                        .ok()
                        .and_then(|mut found| found.pop());
                    if stop.is_some() {
                        last_read = Instant::now();
                    } else if last_read.elapsed() > PATIENCE * 15 {
                        return Err(WindowError::Gone);
                    }
                    let retry = Instant::now() + if stop.is_some() { GRACE / 4 } else { GRACE / 50 };
                    schedule.plan(GRACE, stop, false, Some(retry));
                }
                Err(error) => return Err(error),
            }
        }
    }

    fn is_sent(&self) -> bool {
        matches!(self.turn.stage, Stage::Pressed | Stage::Sent)
    }

    /// The composer's last content is the best record of what the person goes on to send.
    fn follow_edits(&mut self) -> WindowResult<()> {
        self.turn.tracker.may_differ = !self.is_sent();
        let Some(composer) = self.chat.composer()?.filter(|_| !self.is_sent()) else { return Ok(()) };
        let draft = self.chat.draft(&composer)?;
        if !draft.is_empty() {
            self.turn.stage = Stage::Pasted;
            self.turn.tracker.prompt = TextMatch::new(&draft);
        }
        Ok(())
    }

    fn consider(&mut self, now: Instant, sight: Sight) -> WindowResult<Next> {
        let name = &self.chat.name;
        let seen = self.observation(&sight);
        self.turn.tracker.saw_busy |= seen.stop || seen.locked && self.is_sent();
        self.turn.stop = sight
            .signs
            .stop
            .clone()
            .filter(|_| sight.exchange.is_some() || self.turn.stage == Stage::Pressed);
        let draft = sight
            .composer
            .as_ref()
            .map(|composer| self.chat.draft(composer))
            .transpose()?
            .unwrap_or_default();
        match &sight.exchange {
            Some(exchange)
                if self.turn.stage == Stage::Sent || draft.is_empty() || !exchange.parts.is_empty() =>
            {
                self.confirm_sent(exchange);
                self.track(&sight, exchange, &seen);
            }
            _ => {}
        }
        let is_busy = seen.is_busy();
        let has_stop = seen.stop;
        let verdict = self.detector.observe(now - self.start, seen);
        if let Some(question) = sight.signs.first(NoticeKind::Question).filter(|_| self.is_sent()) {
            let what = format!("Answer `{name}` in its window: {}", question.text);
            return Ok(self.after(Amiss::Question, GRACE / 4, |watch| watch.ask(Some(what))));
        }
        if let Some(error) =
            sight.signs.first(NoticeKind::Error).filter(|_| !has_stop && (draft.is_empty() || self.is_sent()))
        {
            let problem =
                Problem::new(format!("`{name}` shows: {}", error.text)).help("see to it in the window");
            let miss =
                if self.draft.is_empty() { Failure::Failed(problem) } else { self.miss(problem.into()) };
            return Ok(self.end_after(Amiss::Error, GRACE, miss));
        }
        match sight.exchange.filter(|_| self.turn.stage == Stage::Sent) {
            Some(exchange) => self.conclude(verdict, &exchange),
            None => Ok(self.without_exchange(is_busy, !draft.is_empty())),
        }
    }

    fn observation(&self, sight: &Sight) -> Observation {
        let (signs, baseline) = (&sight.signs, &self.turn.tracker.baseline);
        let last = sight.exchange.as_ref().and_then(|exchange| exchange.parts.last());
        let lost_send = signs.send < baseline.send;
        // A new chat's opening page often has other buttons than the thread that follows.
        let is_sure = !baseline.is_new_chat() || self.chat.profile.stop.is_empty();
        let status = signs.first(NoticeKind::Status).map(|status| status.text.clone());
        Observation {
            text: sight.exchange.as_ref().map(Exchange::text).unwrap_or_default(),
            stop: signs.stop.is_some(),
            locked: signs.lock.is_some() || lost_send && is_sure,
            active: signs.first(NoticeKind::Activity).is_some(),
            hint: status.or(lost_send.then(String::new)),
            send: signs.send.is_some(),
            copy: last.filter(|_| !baseline.hides_copy).map(|part| !part.copies.is_empty()),
        }
    }

    fn confirm_sent(&mut self, exchange: &Exchange) {
        if !self.is_sent() {
            let tracker = &mut self.turn.tracker;
            let text = exchange.edited.clone().unwrap_or_else(|| tracker.prompt.text().into());
            tracker.prompt = TextMatch::new(&text);
            let is_edited = text_match::arrival(&self.pasted, &text) == Arrival::Different;
            self.chat.tell(TurnEvent::Submitted(is_edited.then_some(text)));
        }
        if std::mem::replace(&mut self.turn.stage, Stage::Sent) != Stage::Sent {
            self.turn.bookmark(self.chat);
        }
    }

    /// Keeps the draft, and notices when the page has been pulled from under the reply.
    fn track(&mut self, sight: &Sight, exchange: &Exchange, seen: &Observation) {
        if self.turn.tracker.page.replace(sight.page.clone()).is_some_and(|page| page != sight.page) {
            self.interrupted = Some("its page was reloaded");
        } else if sight.replaced {
            self.interrupted = Some("its reply was replaced, or is another chat's");
        }
        if seen.stop || seen.locked {
            self.interrupted = None;
        }
        let draft: Vec<_> = exchange.parts.iter().map(|part| markdown::rebuild(&part.message)).collect();
        let draft = draft.join("\n\n");
        if draft != self.draft && (self.interrupted.is_none() || self.draft.is_empty()) {
            self.chat.tell(TurnEvent::Draft(draft.clone()));
            self.draft = draft;
        }
    }

    fn without_exchange(&mut self, is_busy: bool, has_draft: bool) -> Next {
        let name = &self.chat.name;
        match self.turn.stage {
            Stage::Sent => {
                self.interrupted = Some("its window showed something else for a while");
                let problem = Problem::new(format!("the window of `{name}` no longer shows this turn"));
                let miss =
                    self.miss(problem.help("go back to the conversation, and bring back the reply").into());
                self.end_after(Amiss::Missing, if is_busy { PATIENCE * 4 } else { PATIENCE }, miss)
            }
            Stage::Pressed if has_draft && !is_busy => self.after(Amiss::Unsent, PATIENCE, |watch| {
                watch.turn.stage = Stage::Pasted;
                watch.ask(Some(format!("`{name}` did not take the prompt. Press Send in its window.")));
            }),
            Stage::Pasted if has_draft && self.turn.is_resumed => self.after(Amiss::Unsent, GRACE, |watch| {
                watch.ask(Some(format!(
                    "The prompt is still in the composer of `{name}`. Press Send in its window."
                )));
            }),
            Stage::Pressed if !is_busy => {
                let problem =
                    self.chat.misfit("the prompt was sent, but it and its reply do not show", "reply");
                self.end_after(Amiss::Missing, PATIENCE * 2, Failure::Unknown(problem))
            }
            Stage::Pasted if !has_draft && !is_busy && self.turn.tracker.baseline.attachment.is_none() => {
                // It may also have been sent in a chat that is no longer on show, so it is not known to be unsent.
                let problem = Problem::new(format!(
                    "the prompt left the composer of `{name}`, and is not in its thread"
                ));
                self.end_after(
                    Amiss::Missing,
                    PATIENCE,
                    Failure::Unknown(problem.help("if you cleared it, paste it again or give a reply")),
                )
            }
            _ => {
                self.amiss = None;
                Next::Look { by: None }
            }
        }
    }

    fn conclude(&mut self, verdict: Verdict, exchange: &Exchange) -> WindowResult<Next> {
        let name = &self.chat.name;
        self.ask(None);
        let is_error = || exchange.parts.last().is_some_and(|part| error_text::is_error(&part.message));
        let doubt = match (verdict, self.interrupted) {
            _ if exchange.overtaken => "another prompt was sent before relay had read the reply",
            (Verdict::Stalled, _) => "it has looked busy for minutes and written nothing",
            (Verdict::Finished | Verdict::Silent, Some(cause)) => cause,
            (Verdict::Silent, None) => {
                return Ok(Next::End(Err(Failure::Unknown(self.chat.misfit("no reply came", "reply")))));
            }
            (Verdict::Finished, None) if is_error() => "it looks like the app's own error message",
            (Verdict::Finished, None) => return self.read(exchange),
            (Verdict::Working | Verdict::Settling(_), _) => {
                self.amiss = None;
                let by = if let Verdict::Settling(due) = verdict { Some(self.start + due) } else { None };
                return Ok(Next::Look { by });
            }
        };
        let problem = Problem::new(format!("the reply of `{name}` may not be whole: {doubt}"));
        let miss = self.miss(problem.help("check the reply in the window").into());
        Ok(self.end_after(Amiss::Interrupted, GRACE, miss))
    }

    /// Takes the finished reply: through Copy where that works, and from the tree where it does not.
    fn read(&mut self, exchange: &Exchange) -> WindowResult<Next> {
        let chat = self.chat;
        let copied = if chat.profile.copy.is_empty() {
            Some(vec![None; exchange.parts.len()])
        } else {
            chat.copy_reply(&mut self.turn.tracker, exchange)?
        };
        let copied = match copied {
            Some(copied) => copied,
            // The button may be missing because the reply is not over, or is an error message.
            None if !self.has_lasted(Amiss::NoCopy, GRACE * 2) => {
                return Ok(Next::Look { by: Some(Instant::now() + GRACE) });
            }
            None if self.turn.tracker.baseline.hides_copy || self.turn.tracker.baseline.is_new_chat() => {
                vec![None; exchange.parts.len()]
            }
            None => {
                return Err(chat
                    .misfit("the reply lacks the Copy button that the last one had", "copy")
                    .into());
            }
        };
        if copied.contains(&None) {
            chat.tell(TurnEvent::Note(
                "The reply was read from the window, not copied, so its Markdown may differ from the app's."
                    .into(),
            ));
        }
        let texts = copied
            .into_iter()
            .zip(&exchange.parts)
            .map(|(text, part)| text.unwrap_or_else(|| markdown::rebuild(&part.message)));
        let mut texts: Vec<_> = texts.filter(|text| !text.is_empty()).collect();
        // One button may copy all the parts.
        if let Some(last) =
            texts.last().filter(|last| texts.iter().all(|text| skeleton(last).contains(&skeleton(text))))
        {
            texts = vec![last.clone()];
        }
        Ok(Next::End(Ok(texts.join("\n\n"))))
    }

    fn has_lasted(&mut self, amiss: Amiss, grace: Duration) -> bool {
        let (_, since) = *self
            .amiss
            .insert(self.amiss.filter(|(known, _)| *known == amiss).unwrap_or((amiss, Instant::now())));
        since.elapsed() >= grace
    }

    fn after(&mut self, amiss: Amiss, grace: Duration, act: impl FnOnce(&mut Self)) -> Next {
        if self.has_lasted(amiss, grace) {
            act(self);
            return Next::Look { by: None };
        }
        Next::Look { by: self.amiss.map(|(_, since)| (since + grace).min(Instant::now() + GRACE)) }
    }

    fn end_after(&mut self, amiss: Amiss, grace: Duration, miss: Failure) -> Next {
        let mut ended = None;
        let next = self.after(amiss, grace, |_| ended = Some(miss));
        ended.map_or(next, |miss| Next::End(Err(miss)))
    }

    fn ask(&mut self, what: Option<String>) {
        match (&self.asked, &what) {
            (Some(_), None) => self.chat.tell(TurnEvent::CarriesOn),
            (None, Some(what)) => self.chat.tell(TurnEvent::NeedsPerson(what.clone())),
            _ => {}
        }
        self.asked = what;
    }

    fn miss(&self, error: WindowError) -> Failure {
        match error {
            WindowError::Stopped => Failure::Stopped,
            error if self.draft.is_empty() => Failure::Unknown(error.into()),
            error => Failure::Partial { text: self.draft.clone(), problem: error.into() },
        }
    }
}
