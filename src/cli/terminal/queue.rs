//! What the run is asking of the person at the terminal, one thing at a time, and their keys.

use std::collections::VecDeque;

use super::{
    by_hand::{ClipboardWatch, hand_over},
    keyboard::KeyInput,
    remark,
};
use crate::{
    cli::output::{self, bold, say_styled},
    config::Home,
    ledger::Ledger,
    model::{Problem, Request, RequestKind, text},
    runner::{self, Answer, KillSwitch, Question, RunEvent},
};

pub struct RequestQueue {
    home: Home,
    switch: KillSwitch,
    has_keyboard: bool,
    takes_remarks: bool,
    /// The remark that is being typed. While there is one, every key is part of it.
    remark: Option<String>,
    run: String,
    waiting: VecDeque<PersonTask>,
    current: Option<PersonTask>,
    /// The open requests for something in an app's own tab or window.
    in_apps: Vec<u32>,
    /// What the person has typed or pasted for the current task. While there is any, letters are text.
    typed: Option<String>,
    watch: Option<ClipboardWatch>,
}

enum PersonTask {
    Question(Question),
    Request(Request),
}

impl RequestQueue {
    pub fn new(home: &Home, switch: KillSwitch, has_keyboard: bool, takes_remarks: bool) -> Self {
        let (run, waiting) = Default::default();
        Self {
            home: home.clone(),
            switch,
            has_keyboard,
            takes_remarks,
            remark: None,
            run,
            waiting,
            current: None,
            in_apps: Vec::new(),
            typed: None,
            watch: None,
        }
    }

    pub fn take(&mut self, event: Option<RunEvent>) {
        let is_request =
            |task: &PersonTask, id| matches!(task, PersonTask::Request(request) if request.id == id);
        match event {
            Some(RunEvent::Begun { run }) => self.run = run,
            // Relay sees this done by itself, and the desktop route has the clipboard.
            Some(RunEvent::Asked(request)) if request.kind == RequestKind::Act => {
                self.in_apps.push(request.id);
                say_styled(&bold(&format!("▶ {}", request.question)))
            }
            Some(RunEvent::Asked(request)) => self.waiting.push_back(PersonTask::Request(request)),
            Some(RunEvent::Question(question)) => self.waiting.push_back(PersonTask::Question(question)),
            Some(RunEvent::Settled(id)) => {
                self.in_apps.retain(|open| *open != id);
                self.waiting.retain(|task| !is_request(task, id));
                if self.current.as_ref().is_some_and(|task| is_request(task, id)) {
                    self.clear();
                }
            }
            _ => {}
        }
        self.present_next();
    }

    fn clear(&mut self) -> Option<PersonTask> {
        (self.typed, self.watch) = (None, None);
        self.current.take()
    }

    fn present_next(&mut self) {
        if self.current.is_some() || self.switch.stopped_by().is_some() {
            return;
        }
        self.current = self.waiting.pop_front();
        match &self.current {
            None => {}
            Some(PersonTask::Question(Question { text, keys, .. })) => {
                say_styled(&bold(&format!("{text}{}", if *keys == "yn" { " [y/n]" } else { "" })));
                self.typed = keys.is_empty().then(String::new);
            }
            Some(PersonTask::Request(request)) if request.kind == RequestKind::Approve => {
                say_styled(&bold(&format!("\n▶ {} [y/n]", request.question.replace('\n', "\n  "))));
            }
            Some(PersonTask::Request(request)) => self.watch = hand_over(request),
        }
    }

    /// Offers whatever the person has copied since they were asked. Only a key sends it on.
    pub fn watch_clipboard(&mut self) {
        self.watch.iter_mut().for_each(ClipboardWatch::look);
    }

    pub fn press(&mut self, input: KeyInput) {
        if self.remark.is_some() {
            return remark::press(&mut self.remark, input, &self.home, &self.run);
        }
        let keys = match &self.current {
            Some(PersonTask::Question(question)) => question.keys,
            Some(PersonTask::Request(request)) if request.kind == RequestKind::Approve => "yn",
            _ => "",
        };
        let takes_text = self.current.is_some() && keys.is_empty();
        match (input, &mut self.typed) {
            (KeyInput::Key(character), Some(typed)) => typed.push(character),
            (KeyInput::Backspace, Some(typed)) => drop(typed.pop()),
            (KeyInput::End, Some(typed)) => {
                let text = typed.trim_end_matches('\n').to_owned();
                self.answer(Answer::Reply(text), "terminal");
            }
            (KeyInput::Text(text), typed) if takes_text => typed.get_or_insert_default().push_str(&text),
            (input, None) => self.command(&input, keys),
            _ => {}
        }
        let line = self.typed.as_ref().and_then(|typed| Some(typed.strip_suffix('\n')?.trim().to_owned()));
        if let (Some(PersonTask::Question(_)), Some(line)) =
            (&self.current, line.filter(|line| !line.is_empty()))
        {
            self.answer(Answer::Reply(line), "terminal");
        }
        self.present_next();
    }

    fn command(&mut self, input: &KeyInput, keys: &str) {
        let Some(key) = input.command() else { return };
        match (key, self.watch.as_ref().and_then(|watch| watch.offer.clone())) {
            ('q', _) => self.switch.stop("the q key"),
            ('s', _) => self.switch.wrap_up(),
            (key, _) if keys.contains(key) => match self.current {
                Some(PersonTask::Request(_)) => self.answer(Answer::Approve(key == 'y'), "terminal"),
                _ => self.answer(Answer::Reply(key.into()), "terminal"),
            },
            ('\n' | 'y', Some(copied)) => self.answer(Answer::Reply(copied), "clipboard"),
            _ if let KeyInput::Key(typed) = input
                && self.current.is_some()
                && keys.is_empty() =>
            {
                self.typed = Some(typed.to_string().replace('\n', ""))
            }
            ('f', _) if !self.in_apps.is_empty() => self.in_background(runner::raise),
            (remark::KEY, _) if self.can_remark() => self.remark = Some(String::new()),
            _ => {}
        }
    }

    /// While a reply is wanted, a letter begins that reply.
    fn can_remark(&self) -> bool {
        let is_approval = |task: &PersonTask| matches!(task, PersonTask::Request(request) if request.kind == RequestKind::Approve);
        self.takes_remarks && !self.run.is_empty() && self.current.as_ref().is_none_or(is_approval)
    }

    fn answer(&mut self, answer: Answer, how: &'static str) {
        if let Some(PersonTask::Request(request)) = &self.current {
            let id = Some(request.id);
            self.in_background(move |ledger, run| runner::answer(ledger, run, id, answer, how));
        } else if let (Some(PersonTask::Question(question)), Answer::Reply(text)) = (self.clear(), answer) {
            say_styled(&format!("  {}", text::excerpt(&text, 200)));
            // The run may have ended meanwhile.
            let _ = question.answer.send(text);
        }
    }

    /// The ledger and the guard can take long. The run says when a request is settled.
    fn in_background(&self, work: impl FnOnce(&Ledger, &str) -> Result<Request, Problem> + Send + 'static) {
        let (home, run) = (self.home.clone(), self.run.clone());
        tokio::task::spawn_blocking(move || {
            let done = Ledger::open(&home).and_then(|ledger| work(&ledger, &run));
            done.err().iter().for_each(|problem| output::warn(&problem.to_string()));
        });
    }

    /// The live lines that say what the person can do now. The last is how to stop.
    pub fn prompt(&self) -> Vec<String> {
        let offer = self.watch.as_ref().and_then(|watch| watch.offer.as_ref());
        let last_line = |typed: &str| {
            let line = typed.rsplit('\n').next().unwrap_or_default();
            text::printable(&line[line.ceil_char_boundary(line.len().saturating_sub(300))..]).into_owned()
        };
        let mut lines = match (&self.current, &self.typed, offer) {
            _ if let Some(remark) = &self.remark => vec![
                format!("Remark> {}▏", last_line(remark)),
                bold("Press Enter to send it to every seat. An empty line sends nothing."),
            ],
            (Some(PersonTask::Question(_)), Some(typed), _) => vec![format!("> {}▏", last_line(typed))],
            (_, Some(typed), _) => vec![
                format!("> {}▏", last_line(typed)),
                bold(&format!("{}. Press Ctrl-D to send it.", extent(typed))),
            ],
            (_, None, Some(copied)) => vec![
                format!("You copied {}: {}", extent(copied), text::excerpt(copied, 100)),
                bold("Press Enter to use it as the reply, or copy something else."),
            ],
            _ if self.has_keyboard && self.current.is_none() && !self.in_apps.is_empty() => {
                vec![bold("Press f to bring it to the front.")]
            }
            _ => Vec::new(),
        };
        lines.push(match () {
            () if self.switch.stopped_by().is_some() => "stopping".into(),
            () if !self.has_keyboard => "Ctrl-C or `relay stop`: stop now".into(),
            () if self.typed.is_some() || self.remark.is_some() => "Esc or Ctrl-C: stop now".into(),
            () if self.switch.is_wrapping_up() => {
                "wrapping up after this turn · q, Esc or Ctrl-C: stop now".into()
            }
            () if self.can_remark() => "q, Esc or Ctrl-C: stop now · s: wrap up · r: make a remark".into(),
            () => "q, Esc or Ctrl-C: stop now · s: wrap up".into(),
        });
        lines
    }
}

fn extent(text: &str) -> String {
    format!(
        "{} in {}",
        text::count(text.chars().count(), "character"),
        text::count(text.lines().count(), "line")
    )
}
