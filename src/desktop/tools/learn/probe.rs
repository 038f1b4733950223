//! Sending a probe to a window whose profile is not known yet, and recording what the window does.

use std::time::Duration;

use super::{
    composer, controls,
    flat_tree::{self, FlatTree},
    layout::ProbeReply,
    naming::{self, STOP},
    options::WAIT_FOR_PERSON,
    recording::{Recording, SendMethod, size},
};
use crate::{
    desktop::{
        Chat, Pasted, WindowError, WindowResult,
        platform::{Element, ElementAction, Role},
        text_match::{self, PasteChange, TextMatch},
        window::chat::PATIENCE,
    },
    model::{Problem, TurnEvent, text},
};

/// How long a probe's reply may take.
const REPLY: Duration = Duration::from_secs(300);

pub struct Prober {
    pub chat: Chat,
    pub submit: bool,
    pub recordings: Vec<Recording>,
}

impl Prober {
    pub fn probe(&mut self, prompt: &str) -> WindowResult<()> {
        drop(self.chat.hold()?);
        let composer = composer::find(&mut self.chat, self.recordings.last().map(|last| &last.composer))?;
        let chat = &self.chat;
        let title = text::excerpt(&chat.window.title, 60);
        chat.tell(TurnEvent::Progress(format!(
            "Probe {} for {title:?}: {prompt}",
            self.recordings.len() + 1
        )));
        let hold = chat.hold()?;
        let before = FlatTree::take(chat)?;
        if chat.paste(prompt)? == Pasted::Garbled {
            let problem = Problem::new("the text box does not hold the probe as it was pasted");
            return Err(problem.help("clear it, and check that it is where prompts go").into());
        }
        // Send may be enabled a moment after the text shows.
        chat.pause(Duration::from_millis(400))?;
        let typed = FlatTree::take(chat)?;
        let after = typed.clone();
        let mut recording = Recording {
            prompt: prompt.into(),
            composer,
            before,
            typed,
            send_method: None,
            frames: Vec::new(),
            after,
            title,
        };
        if self.submit {
            recording.send_method = self.send(&recording)?;
        }
        drop(hold);
        if recording.send_method.is_none() {
            chat.tell(TurnEvent::NeedsPerson("The probe is in the composer. Send it as it is.".into()));
            if !has_left(chat, &recording, WAIT_FOR_PERSON)? {
                return Err(Problem::new("the probe was not sent")
                    .help("clear it, and run `relay learn` again")
                    .into());
            }
        }
        watch(chat, &mut recording)?;
        recording.title = chat.window_now()?.title;
        self.recordings.push(recording);
        Ok(())
    }

    /// Tries one way after another, for as long as the probe is still in the composer and not in the thread.
    fn send(&self, recording: &Recording) -> WindowResult<Option<SendMethod>> {
        let chat = &self.chat;
        for send_method in controls::send_methods(recording, &self.recordings) {
            let composer = chat.composer()?.ok_or(WindowError::Gone)?;
            if text_match::paste_change(&recording.prompt, &chat.draft(&composer)?) == PasteChange::Different
            {
                break;
            }
            chat.check_stop()?;
            match &send_method {
                // A press that reports an error may still have gone through.
                SendMethod::Button(button) => drop(chat.actor.press(&button.node)),
                SendMethod::Key(key) => chat.act(&composer.node, ElementAction::Submit(*key))?,
            }
            if has_left(chat, recording, PATIENCE / 2)? {
                return Ok(Some(send_method));
            }
        }
        Ok(None)
    }
}

/// Whether the probe leaves the composer within `patience`. Some apps keep it there while they answer.
fn has_left(chat: &Chat, recording: &Recording, patience: Duration) -> WindowResult<bool> {
    let prompt = TextMatch::new(&recording.prompt);
    let showings = |elements: &[Element]| {
        elements.iter().filter(|element| element.role == Role::Text && prompt.is(&element.name)).count()
    };
    let mut checked = chat.now();
    chat.within(patience, || {
        chat.window_now()?;
        let Some(composer) = chat.composer()?.filter(|composer| !composer.disabled) else { return Ok(true) };
        let is_empty = chat.draft(&composer)?.is_empty();
        if is_empty || chat.since(checked) < Duration::from_secs(1) {
            return Ok(is_empty);
        }
        let is_shown = showings(&flat_tree::all_elements(chat)?) > showings(&recording.typed.elements);
        checked = chat.now();
        Ok(is_shown)
    })
}

/// Records frames until a reply is there and the page has come to rest.
fn watch(chat: &Chat, recording: &mut Recording) -> WindowResult<()> {
    let (start, mut changed, mut saw_work) = (chat.now(), chat.now(), false);
    // A covered window's tree freezes, so one that relay has raised stays in front until the reply has ended.
    let mut in_sight = None;
    while chat.since(start) < REPLY {
        let began = chat.now();
        if chat.window_now()?.hidden {
            // If the person has covered it again, they get a moment with their own window.
            if in_sight.take().is_some() {
                chat.pause(Duration::from_secs(2))?;
            }
            in_sight = Some(chat.hold()?);
            changed = chat.now();
        }
        let frame =
            chat.until(PATIENCE, || flat_tree::all_elements(chat).map(Some))?.ok_or(WindowError::Gone)?;
        let is_working = is_working(recording, &frame);
        saw_work |= is_working;
        let is_changed = recording.frames.last().is_none_or(|last| {
            (size(last), last.len(), self::is_working(recording, last))
                != (size(&frame), frame.len(), is_working)
        });
        let has_grown = size(&frame) > size(&recording.before.elements) + recording.prompt.len() + 40;
        let stillness = match () {
            () if is_working => 60,
            () if saw_work => 1,
            () if has_grown && controls::are_back(recording, &frame) => 3,
            () => 10,
        };
        if is_changed {
            changed = chat.now();
            recording.frames.push(frame);
        } else if chat.since(changed) >= Duration::from_secs(stillness) {
            recording.after = FlatTree::take(chat)?;
            if ProbeReply::of(recording).is_some() {
                return Ok(());
            }
            if chat.since(changed) >= Duration::from_secs(if saw_work { 15 } else { 60 }) {
                break;
            }
            chat.pause(Duration::from_millis(500))?;
        }
        chat.pause((chat.since(began) / 2).clamp(Duration::from_millis(30), Duration::from_millis(500)))?;
    }
    let problem = Problem::new("the window does not show the probe with a finished reply after it");
    Err(problem.help("check that the app answers when you write to it yourself").into())
}

/// Whether the frame has a sign of work that is plain in any app.
fn is_working(recording: &Recording, frame: &[Element]) -> bool {
    let is_sign = |element: &&Element| {
        element.busy
            || element.role == Role::Button && !element.disabled && naming::mentions(element, STOP)
            || element.node == recording.composer.node && element.disabled
    };
    frame.iter().filter(is_sign).count() > recording.before.elements.iter().filter(is_sign).count()
}
