//! A seat's settings, folders and command line.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use super::{access::Grant, advice};
use crate::{
    config::{
        Home,
        app::{
            agent::{AgentKind, AgentSettings},
            command::CommandLine,
        },
    },
    model::{Access, Facts, Problem, Setting, text},
    process::{self, Command},
    routes::route::Seating,
};

/// Where a seat without access runs, among its own files.
pub(super) const EMPTY_FOLDER: &str = "empty";

/// All that decides how a seat's CLI is started.
pub(super) struct AgentSeat {
    pub(super) app: String,
    pub(super) kind: AgentKind,
    pub(super) run: String,
    pub(super) model: Option<String>,
    pub(super) effort: Option<String>,
    pub(super) grant: Grant,
    pub(super) home: Home,
    line: CommandLine,
    /// The seat's own files. They stay put across `resume`, because CLIs file sessions by working folder.
    scratch: PathBuf,
}

impl AgentSeat {
    pub(super) fn new(app: &str, settings: &AgentSettings, seating: &Seating) -> Result<Self, Problem> {
        let line = match (&settings.command, settings.agent) {
            (Some(line), _) => line.clone(),
            (None, AgentKind::Acp) => {
                return Err(Problem::new(format!("the ACP agent `{app}` has no command"))
                    .help(r#"add one to its entry in apps.json, such as "command": ["opencode", "acp"]"#));
            }
            (None, kind) => CommandLine { program: kind.name().into(), arguments: Vec::new() },
        };
        if let Some(flag) = ignored_codex_flag(&line).filter(|_| settings.agent == AgentKind::Codex) {
            return Err(Problem::new(format!(
                "the command of `{app}` has `{flag}`, which `codex app-server` does not apply"
            ))
            .help(r#"use the app's `model`, or a setting such as "-c", "model_provider=ollama""#));
        }
        let (home, options) = (seating.config.home.clone(), &seating.options);
        // A seat's name can hold what a file's cannot.
        let scratch = seating.scratch.join(format!("seat-{}", text::hex_digest(&seating.seat, 6)));
        let folder = if options.access == Access::None { scratch.join(EMPTY_FOLDER) } else { seating.dir() };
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
            line,
            home,
            scratch,
        })
    }

    /// The CLI with its configured arguments, in the seat's folder.
    pub(super) fn command(&self) -> Result<Command, Problem> {
        let mut command = process::command(&self.line.program, self.home.path())
            .map_err(|problem| problem.help(advice::how_to_install(self.kind, &self.app)))?;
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

    /// What happened to the app, with the next step.
    pub(super) fn problem(&self, what: &str) -> Problem {
        Problem::new(format!("`{}` {what}", self.app)).help(advice::next_step(self.kind, what))
    }

    /// Makes a folder among the seat's own files, which only the user can open.
    pub(super) fn make_folder(&self, name: &str) -> Result<PathBuf, Problem> {
        self.home.folder(self.scratch.join(name))
    }

    pub(super) fn write(&self, name: &str, content: &str) -> Result<PathBuf, Problem> {
        let path = self.scratch.join(name);
        fs::write(&path, content).map_err(|error| Problem::unwritable(&path, &error))?;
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

/// Codex accepts flags such as `--oss` before `app-server`, and then sends the prompt to its usual model.
fn ignored_codex_flag(line: &CommandLine) -> Option<&String> {
    let is_codex =
        |word: &&String| Path::new(word).file_stem().is_some_and(|name| name.eq_ignore_ascii_case("codex"));
    let is_setting =
        |word: &str| ["-c", "--config", "--enable", "--disable"].iter().any(|flag| word.starts_with(flag));
    let mut words = [&line.program].into_iter().chain(&line.arguments).skip_while(|word| !is_codex(word));
    words.find(|word| word.starts_with('-') && !is_setting(word))
}
