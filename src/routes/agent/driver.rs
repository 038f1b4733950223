//! What a vendor's driver is given, and what it gives back.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::{access::Grant, advice, codex::Installation};
use crate::{
    config::{
        Home,
        app::{
            agent::{Agent, Kind},
            command::CommandLine,
        },
    },
    model::{Access, Facts, Problem, Setting, TurnEvent},
    process::{self, Command},
    routes::{Seating, command::quote},
};

/// One vendor's side of one process.
pub(super) trait Driver: Send {
    /// Adds the arguments and the environment.
    fn launch(&mut self, command: &mut Command) -> Result<(), Problem>;

    /// Opens the exchange that gets the CLI ready. That too runs until [`TurnReader::end`] is set.
    fn greet(&mut self, reading: &mut TurnReader) {
        reading.succeed();
    }

    fn prompt(&mut self, text: &str, reading: &mut TurnReader);

    /// Decodes a line of JSON from standard output.
    fn event(&mut self, event: &Value, reading: &mut TurnReader);

    /// Decodes a line that is no event, from either stream.
    fn complaint(&mut self, _line: &str, _reading: &mut TurnReader) {}

    /// Whether the process reads its input to the end, answers, and exits.
    fn takes_one_prompt(&self) -> bool {
        false
    }
}

/// All that decides how a seat's CLI is started.
pub(super) struct Setup {
    pub(super) app: String,
    pub(super) kind: Kind,
    pub(super) run: String,
    pub(super) model: Option<String>,
    pub(super) effort: Option<String>,
    pub(super) grant: Grant,
    pub(super) codex: OnceCell<Installation>,
    line: CommandLine,
    home: Home,
    /// The seat's own files. They stay put across `resume`, because CLIs file sessions by working folder.
    scratch: PathBuf,
}

impl Setup {
    pub(super) fn new(app: &str, settings: &Agent, seating: &Seating) -> Result<Self, Problem> {
        let line = match (&settings.command, settings.agent) {
            (Some(line), _) => line.clone(),
            (None, Kind::Acp) => {
                return Err(Problem::new(format!("the ACP agent `{app}` has no command"))
                    .help(r#"add one to its entry in apps.json, such as "command": ["opencode", "acp"]"#));
            }
            (None, kind) => CommandLine { program: kind.name().into(), arguments: Vec::new() },
        };
        let (home, options) = (seating.config.home.clone(), &seating.options);
        // A seat's name can hold what a file's cannot.
        let seat: String =
            Sha256::digest(&seating.seat).iter().take(6).map(|byte| format!("{byte:02x}")).collect();
        let scratch = seating.scratch.join(format!("seat-{seat}"));
        let folder = if options.access == Access::None { scratch.join("empty") } else { seating.dir() };
        let model = options.model.clone().or(settings.model.clone());
        let effort = options.effort.clone().or(settings.effort.clone());
        // As an argument, it could become a flag that widens the seat's access.
        if let Some(word) =
            [&model, &effort, &seating.session].into_iter().flatten().find(|word| word.starts_with('-'))
        {
            return Err(Problem::new(format!("`{word}` is not a model, an effort or a session"))
                .help("remove its leading `-`"));
        }
        Ok(Self {
            app: app.into(),
            kind: settings.agent,
            run: seating.run.clone(),
            model,
            effort,
            grant: Grant::new(options.access, folder),
            codex: OnceCell::new(),
            line,
            home,
            scratch,
        })
    }

    /// The CLI with its configured arguments, in the seat's folder.
    pub(super) fn command(&self) -> Result<Command, Problem> {
        let mut command = process::command(&self.line.program, self.home.path())
            .map_err(|problem| problem.help(advice::how_to_install(self)))?;
        // A CLI that nvm installed needs the `node` beside it, even when that folder is not on PATH.
        let beside = Path::new(command.as_std().get_program()).parent().map(PathBuf::from);
        let path = env::var_os("PATH").unwrap_or_default();
        command.envs(env::join_paths(env::split_paths(&path).chain(beside)).map(|path| ("PATH", path)));
        // The CLI runs elsewhere, so a script named in the config must be found from here.
        let locate = |word: &String| Some(self.home.resolve(word.as_ref())).filter(|path| path.is_file());
        command.args(self.line.arguments.iter().map(|word| locate(word).unwrap_or_else(|| word.into())));
        command.current_dir(&self.grant.folder);
        Ok(command)
    }

    pub(super) fn make_folders(&self) -> Result<(), Problem> {
        self.home.folder(self.scratch.join("empty")).map(drop)
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.scratch.join(name)
    }

    pub(super) fn write(&self, name: &str, content: &str) -> Result<PathBuf, Problem> {
        let path = self.file(name);
        fs::write(&path, content).map_err(|error| {
            Problem::new(format!("cannot write {}: {error}", path.display()))
                .help("check the free disk space")
        })?;
        Ok(path)
    }

    /// What is known of every turn before the CLI has said anything.
    pub(super) fn facts(&self) -> Facts {
        Facts {
            model: Setting { requested: self.model.clone(), observed: None },
            effort: Setting { requested: self.effort.clone(), observed: None },
            folder: Some(self.grant.folder.display().to_string()),
            ..Facts::default()
        }
    }
}

/// The arguments for those of `flags` that have a value.
pub(super) fn flags<'a>(flags: impl IntoIterator<Item = (&'a str, &'a Option<String>)>) -> Vec<&'a str> {
    flags.into_iter().filter_map(|(name, value)| Some([name, value.as_deref()?])).flatten().collect()
}

pub(super) fn string(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

/// The text of a value, or nothing.
pub(super) fn words(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The elements of an array, or none.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What has been read of a turn so far.
#[derive(Default)]
pub(super) struct TurnReader {
    /// The reply. What the agent says before a tool call is not part of it.
    pub(super) text: String,
    pub(super) facts: Facts,
    pub(super) used_tools: bool,
    /// Whether the agent reached for something beyond its access.
    pub(super) was_denied: bool,
    /// Set when the CLI says that the turn is over, with its own words for any error.
    pub(super) end: Option<Result<(), String>>,
    /// Bytes to write to the CLI.
    pub(super) outbox: Vec<u8>,
    pub(super) signals: Vec<TurnEvent>,
}

impl TurnReader {
    pub(super) fn send(&mut self, message: Value) {
        self.outbox.extend(format!("{message}\n").as_bytes());
    }

    pub(super) fn append(&mut self, more: &str) {
        self.text += more;
        self.signals.push(TurnEvent::Text(more.into()));
    }

    pub(super) fn replace(&mut self, text: &str) {
        if self.text != text {
            self.text = text.into();
            self.signals.push(TurnEvent::Draft(text.into()));
        }
    }

    pub(super) fn progress(&mut self, what: &str) {
        self.signals.push(TurnEvent::Progress(quote(what, 200)));
    }

    pub(super) fn note(&mut self, what: &str) {
        self.signals.push(TurnEvent::Note(what.into()));
    }

    pub(super) fn tool(&mut self, what: &str) {
        self.used_tools = true;
        self.replace("");
        self.progress(&format!("using {what}"));
    }

    pub(super) fn deny(&mut self, what: &str) {
        if !std::mem::replace(&mut self.was_denied, true) {
            self.note(&format!("Denied, as beyond the seat's access: {}", quote(what, 200)));
        }
    }

    /// Adds to the turn's token counts the numbers under these keys of `usage`.
    pub(super) fn count(&mut self, usage: &Value, input: &[&str], output: &[&str]) {
        let known = &mut self.facts.usage;
        for (total, keys) in [(&mut known.input_tokens, input), (&mut known.output_tokens, output)] {
            let counts = keys.iter().filter_map(|key| usage[key].as_u64()).filter(|count| *count > 0);
            *total = counts.chain(*total).reduce(u64::saturating_add);
        }
    }

    /// Adds to the turn's cost. CLIs report zero for a model whose price they do not know.
    pub(super) fn charge(&mut self, cost: Option<f64>) {
        let known = &mut self.facts.usage.cost;
        let total = cost.filter(|cost| *cost > 0.0).into_iter().chain(*known).reduce(|a, b| a + b);
        // JSON has no infinity, so the ledger would keep it as a cost that is unknown.
        *known = total.map(|total| total.min(f64::MAX));
    }

    pub(super) fn succeed(&mut self) {
        self.end.get_or_insert(Ok(()));
    }

    pub(super) fn fail(&mut self, error: &str) {
        self.end = Some(Err(quote(error, 600)));
    }

    /// Ends the turn for the reason that the model gave, which is a success only if it is among `whole`.
    pub(super) fn stop(&mut self, reason: &str, whole: &[&str]) {
        if whole.contains(&reason) {
            self.succeed()
        } else {
            self.fail(&format!("the reply stopped early ({reason})"))
        }
    }
}
