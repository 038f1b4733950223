//! The `command` route: a new process for each turn, with the prompt on standard input.

mod screen;
mod script;

use std::{env, path::Path, process::ExitStatus};

use async_trait::async_trait;

use super::{
    excerpts::last_words,
    history::history_before,
    reasoning,
    route::{Capabilities, Delivery, Prompt, Route, Seating, WholeReply},
};
use crate::{
    config::app::command::CommandSettings,
    model::{Facts, Failure, Problem, Status, TurnEvent, text},
    process::{self, Child, Event, Tail},
};

/// How much of the end of a verifier's output reaches the script. Test runners put their verdict last.
const VERIFIER_BYTES: usize = 32 << 10;

/// Output up to this size is shown as soon as it comes.
const LIVE_BYTES: usize = 8 << 10;

pub(super) fn open(
    name: &str,
    settings: &CommandSettings,
    seating: Seating,
) -> Result<Box<dyn Route>, Problem> {
    Ok(Box::new(CommandRoute { name: name.into(), settings: settings.clone(), seating, child: None }))
}

struct CommandRoute {
    name: String,
    settings: CommandSettings,
    seating: Seating,
    child: Option<Child>,
}

#[async_trait]
impl Route for CommandRoute {
    fn capabilities(&self) -> Capabilities {
        Capabilities { resends_history: self.wants_history(), ..Capabilities::default() }
    }

    async fn ready(&mut self) -> Result<String, Problem> {
        let command = self.command()?;
        // A verifier's script is in the seat's `dir`, where another seat may yet write it.
        if !self.settings.verifier {
            script::check(&self.settings.command, self.seating.config.home.path())?;
        }
        Ok(Path::new(command.as_std().get_program()).display().to_string())
    }

    async fn deliver(&mut self, prompt: &Prompt<'_>) -> Result<Delivery, Failure> {
        let command = self.command().map_err(Failure::NotSent)?;
        let history = if self.wants_history() { prompt.history } else { &[] };
        let child = self.child.insert(Child::spawn(command, &self.seating.run).map_err(Failure::NotSent)?);
        history_before(history).for_each(|piece| child.send_shared(piece.into()));
        child.send(prompt.text.as_bytes());
        child.close_input();
        Ok(Delivery::Sent)
    }

    async fn reply(&mut self, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        let lost = || Failure::Unknown(Problem::new(format!("`{}` is no longer running", self.name)));
        let child = self.child.take().ok_or_else(lost)?;
        if self.settings.verifier {
            self.verdict(child, prompt).await
        } else {
            self.answer(child, prompt).await
        }
    }

    async fn cancel(&mut self) -> Option<String> {
        self.child = None;
        None
    }
}

impl CommandRoute {
    fn wants_history(&self) -> bool {
        self.settings.history.unwrap_or(!self.settings.verifier)
    }

    fn command(&self) -> Result<process::Command, Problem> {
        let Seating { config, options, seat, .. } = &self.seating;
        let line = &self.settings.command;
        let mut command = process::command(&line.program, config.home.path())?;
        let folder = if self.settings.verifier { self.seating.dir() } else { config.home.path().into() };
        command.args(script::arguments(line)).current_dir(folder).env("RELAY_SEAT", seat);
        for (name, value) in [("RELAY_MODEL", &options.model), ("RELAY_EFFORT", &options.effort)] {
            command.envs(value.iter().map(|value| (name, value)));
        }
        // On Windows, Python would read the prompt in the system's code page, and garble it without an error.
        if env::var_os("PYTHONIOENCODING").is_none() {
            command.env("PYTHONIOENCODING", "utf-8");
        }
        Ok(command)
    }

    async fn answer(&self, mut child: Child, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        let (mut stdout, mut shown, mut next_look) = (Vec::new(), String::new(), 0);
        let status = loop {
            match child.read().await.map_err(Failure::Unknown)? {
                Event::Stdout(bytes) => stdout.extend(bytes),
                Event::Stderr(_) => continue,
                Event::Exited(status) => break status,
            }
            // The line ending after the reply is not part of it.
            if stdout.len() > prompt.reply_bytes.saturating_add("\r\n".len()) {
                let text = reply_in(whole_characters(&stdout[..prompt.reply_bytes]), prompt);
                return Err(Failure::Oversize { text });
            }
            // A stop is noticed only where a task waits, and a command that prints without a pause gives no cause to.
            tokio::task::yield_now().await;
            // Later output can change what came before. Looking only as it grows by a share keeps the work linear.
            if stdout.len() >= next_look {
                next_look = stdout.len() + stdout.len().saturating_sub(LIVE_BYTES) / 16;
                let draft = reasoning::reply(&screen::render(whole_characters(&stdout))).to_owned();
                if !reasoning::may_open(&draft) {
                    let more = draft.strip_prefix(&shown).map(|more| TurnEvent::Text(more.into()));
                    prompt.watch.signal(more.unwrap_or_else(|| TurnEvent::Draft(draft.clone())));
                    shown = draft;
                }
            }
        };
        if child.left_a_writer() {
            let note =
                "Ended a process that the command left running, and left out what it went on printing.";
            prompt.watch.signal(TurnEvent::Note(note.into()));
        }
        let facts = Facts { exit_code: status.code(), ..Facts::default() };
        if !status.success() {
            prompt.watch.signal(TurnEvent::Facts(Box::new(facts)));
            return Err(self.failure(status, &reply_in(whole_characters(&stdout), prompt), &child.stderr()));
        }
        let output = text::decode(&stdout, &format!("the output of `{}`", self.name))
            .map_err(|problem| Failure::Failed(problem.help("make the command print UTF-8")))?;
        let text = reply_in(&output, prompt);
        if text.trim().is_empty() {
            let what = if output.trim().is_empty() { "printed nothing" } else { "printed no reply" };
            let problem = self.problem(what, &child.stderr());
            return Err(Failure::Failed(problem.help("make it print its reply on standard output")));
        }
        Ok(WholeReply { text: text.trim_end_matches('\n').into(), status: Status::Done, facts })
    }

    fn failure(&self, status: ExitStatus, stdout: &str, stderr: &str) -> Failure {
        let problem = self.problem(&process::ending(status), if stderr.is_empty() { stdout } else { stderr });
        match status.code() {
            Some(_) => Failure::Failed(problem),
            None if stdout.trim().is_empty() => Failure::Unknown(problem),
            None => Failure::Partial { text: stdout.into(), problem },
        }
    }

    fn problem(&self, what: &str, output: &str) -> Problem {
        let home = self.seating.config.home.path().display();
        Problem::new(format!("`{}` {what}{}", self.name, last_words(output)))
            .help(format!("try its command in {home}, with a prompt on standard input"))
    }

    async fn verdict(&self, mut child: Child, prompt: &Prompt<'_>) -> Result<WholeReply, Failure> {
        let mut output = Tail::new(VERIFIER_BYTES.min(prompt.reply_bytes / 4));
        let status = loop {
            match child.read().await.map_err(Failure::Unknown)? {
                Event::Stdout(bytes) | Event::Stderr(bytes) => {
                    prompt.watch.signal(TurnEvent::Text(whole_characters(&bytes).into()));
                    output.push(&bytes);
                }
                Event::Exited(status) => break status,
            }
        };
        let mut text = format!("`{}` {}.", self.name, process::ending(status));
        if output.dropped > 0 {
            text += &format!(" The first {} of its output are left out.", text::size(output.dropped as u64));
        }
        let output = output.text();
        if !output.is_empty() {
            text += &format!("\n\n{}", text::fenced(&output));
        }
        let folder = Some(self.seating.dir().display().to_string());
        let facts = Facts { exit_code: status.code(), folder, ..Facts::default() };
        Ok(WholeReply { text, status: if status.success() { Status::Done } else { Status::Failed }, facts })
    }
}

/// The reply in a command's output. The turn's record says what was left out.
fn reply_in(output: &str, prompt: &Prompt) -> String {
    let shown = screen::render(output);
    if shown != output {
        prompt.watch.signal(TurnEvent::Note("Applied the terminal codes in the command's output.".into()));
    }
    reasoning::remove(&shown, &*prompt.watch).into()
}

/// The start of `bytes`, up to a character that has not arrived in full.
fn whole_characters(bytes: &[u8]) -> &str {
    bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid())
}
