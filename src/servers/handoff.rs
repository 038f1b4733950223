//! `relay handoff serve` takes requests one at a time: note it, move it to `done/`, run it, reply.
//!
//! Only one party can make that move, and only one run can have a request's key, so neither a second server
//! nor a copy of the file nor a restart runs a request again.

mod state;

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Duration};

use state::{PendingRequest, ServerState};
use tokio::runtime::Handle;

use crate::{
    config::{Config, Home, app::handoff::Party},
    guard::Guard,
    ledger::Ledger,
    model::{
        Access, Ending, Job, Origin, Plan, Problem, RouteKind, SeatOptions, SingleSend, Status, TurnState,
        text,
    },
    routes::{
        handoff::{
            compose::Envelope,
            folder::{DONE, HandoffFile, HandoffFolder},
            git::{Git, GitError},
            message::{HandoffMessage, HeaderKey},
        },
        remote::wire::RemoteResult,
    },
    runner::{self, Audience, Frontend, KillSwitch, RunEvent, StopListener},
};

/// How long a stopped server goes on trying to post the reply that says so.
const LAST_REPLY_TIME: Duration = Duration::from_secs(6);

pub struct ServerSettings {
    /// The handoff folder.
    pub folder: PathBuf,
    /// The party whose requests are answered.
    pub name: Party,
    pub app: String,
    /// The folder that the app works in.
    pub dir: PathBuf,
    pub sync: SyncMode,
    pub max_requests: Option<u64>,
    /// The most access that a request is granted.
    pub allow: Access,
    pub submit: bool,
    pub confirm_token: Option<String>,
}

/// Whether requests come through git.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum SyncMode {
    Auto,
    Git,
    None,
}

/// What the server has to tell the person who started it.
pub enum HandoffEvent {
    Progress(String),
    Warning(String),
}

pub struct HandoffServer {
    settings: ServerSettings,
    config: Arc<Config>,
    ledger: Ledger,
    switch: KillSwitch,
    listener: StopListener,
    folder: HandoffFolder,
    state: ServerState,
    show: fn(HandoffEvent),
    shown_warnings: HashSet<String>,
}

impl HandoffServer {
    /// Checks the app and the folders. Gives the server, and a sentence that says what it will answer.
    pub async fn open(
        home: &Home,
        settings: ServerSettings,
        switch: KillSwitch,
        show: fn(HandoffEvent),
    ) -> Result<(Self, String), Problem> {
        runner::refuse_inside_a_run()?;
        let ServerSettings { folder: path, name, app, dir, allow, .. } = &settings;
        let (config, ledger) = (Arc::new(Config::load(home)?), Ledger::open(home)?);
        let listener = StopListener::for_process(&config, "handoff", &switch)?;
        let found = runner::readiness(&config, &ledger, config.app(app)?).await?;
        if let Some(missing) = [dir, path.parent().unwrap_or(dir)].into_iter().find(|folder| !folder.is_dir())
        {
            return Err(
                Problem::new(format!("there is no folder {}", missing.display())).help("correct the path")
            );
        }
        let git = match settings.sync {
            SyncMode::Auto => Git::open(path, "handoff").await.ok(),
            SyncMode::Git => Some(Git::open(path, "handoff").await?),
            SyncMode::None => None,
        };
        let description = format!(
            "Answering {}, {}, with {app} ({found}) and access up to `{allow}` in {}.",
            path.join(name.inbox()).display(),
            git.as_ref().map_or("on this disk only".into(), |git| format!("here and on {}", git.name())),
            dir.display(),
        );
        let (folder, state) =
            (HandoffFolder::open(path, &[name.inbox()], git)?, ServerState::open(&ledger, path, name)?);
        let shown_warnings = HashSet::new();
        Ok((
            Self { settings, config, ledger, switch, listener, folder, state, show, shown_warnings },
            description,
        ))
    }

    /// Answers requests until it is stopped, or has answered as many as it may.
    pub async fn serve(self) -> Result<(), Problem> {
        let switch = self.switch.clone();
        // On a thread of its own, a wait for the ledger or the folder cannot hold up the end.
        let serving = tokio::task::spawn_blocking(|| Handle::current().block_on(self.answer_requests()));
        let given_up = async {
            switch.stopped().await;
            tokio::time::sleep(LAST_REPLY_TIME + Duration::from_secs(1)).await;
        };
        tokio::select! {
            served = serving => served.unwrap_or_else(|_| Err(Problem::new("the server crashed"))),
            () = given_up => Ok(()),
        }
    }

    async fn answer_requests(mut self) -> Result<(), Problem> {
        let (switch, mut served) = (self.switch.clone(), 0);
        while !self.is_stopped() && self.settings.max_requests.is_none_or(|most| served < most) {
            let (request, message) = tokio::select! {
                biased;
                () = switch.stopped() => break,
                next = self.next() => next?,
            };
            self.say(format!("{} asks: {}", request.envelope.asker, request.envelope.subject));
            let refusal = self.perform(&request, &message).await.err();
            let time_is_up = async {
                switch.stopped().await;
                tokio::time::sleep(LAST_REPLY_TIME).await;
            };
            tokio::select! {
                replied = self.reply(&request, refusal) => replied?,
                () = time_is_up => {}
            }
            served += 1;
        }
        let Some(request) = self.state.pending() else { return Ok(()) };
        let owed = format!("{} gets its reply at the next start", request.path);
        switch.stopped_by().map(|_| self.say(format!("{owed}."))).ok_or_else(|| Problem::new(owed))
    }

    fn is_stopped(&self) -> bool {
        self.switch.obey(&self.listener.orders);
        self.switch.stopped_by().is_some()
    }

    /// Waits for a request, and takes it.
    async fn next(&mut self) -> Result<(PendingRequest, HandoffMessage), Problem> {
        loop {
            let synced = self.folder.sync().await;
            let is_current = self.warn_if_passing(synced)?.is_some();
            self.folder.conflict().into_iter().for_each(|conflict| self.warn(conflict));
            if let Some(request) = self.state.pending().filter(|request| is_current || !request.upstream) {
                self.recover(&request).await?;
            }
            for file in self.folder.files(&self.settings.name.inbox()).await {
                if self.state.pending().is_none()
                    && let Some(taken) = self.take(&file).await?
                {
                    return Ok(taken);
                }
            }
            self.folder.wait().await;
        }
    }

    async fn take(
        &mut self,
        file: &HandoffFile,
    ) -> Result<Option<(PendingRequest, HandoffMessage)>, Problem> {
        let message = (*file.message).as_ref().map_err(Problem::to_string);
        let (request, message) =
            match message.and_then(|message| Ok((self.read_request(file, message)?, message))) {
                Ok(taken) => taken,
                Err(why) => {
                    self.warn(format!("{} is left where it is: {why}", file.path));
                    return Ok(None);
                }
            };
        let is_new = self.ledger.run_with_key(&request.key)?.is_none();
        self.state.set_pending(is_new.then_some(&request))?;
        let moved = self.folder.move_to_done(&[file.place()], "").await;
        match self.warn_if_passing(moved)? {
            Some(true) if is_new => return Ok(Some((request, message.clone()))),
            Some(true) => {
                self.say(format!("{} repeats an earlier request, and was moved to {DONE}/.", file.path))
            }
            Some(false) => self.state.set_pending(None)?,
            None => {}
        }
        Ok(None)
    }

    /// Where the reply goes, or why the file is no request.
    fn read_request(&self, file: &HandoffFile, message: &HandoffMessage) -> Result<PendingRequest, String> {
        let guard = Guard::new(&self.config.safety);
        let (id, status) = (message.id(), message.status());
        if !message.is_message() {
            return Err("it has neither a heading such as `# me → you：request` nor a list of fields".into());
        }
        // Answering replies would let two servers talk for ever.
        if status.is_some_and(|status| status != Status::Question || id.is_some()) {
            return Err("it is a reply, not a request; a new one has the kind `request`".into());
        }
        let asker = message.sender().ok_or("its heading and its name give no sender")?;
        let field = |key| guard.scrub(message.field(key).unwrap_or("-"));
        // All of the stated id counts, since two requests may differ only at its end.
        let id = message.field(HeaderKey::Id).map_or_else(|| message.hash(), |id| guard.scrub(id));
        let key = format!("handoff {} {} {id}", asker.inbox(), self.settings.name.inbox());
        let (reader, subject, target) =
            (self.settings.name.clone(), field(HeaderKey::Subject), field(HeaderKey::Target));
        Ok(PendingRequest {
            thread: message.field(HeaderKey::Thread).map(|thread| format!("{asker} {}", guard.scrub(thread))),
            envelope: Envelope { asker, reader, id, subject, target, language: message.language },
            path: file.path.clone(),
            upstream: file.blob.is_some(),
            wants_reply: message.wants_reply(),
            key,
        })
    }

    /// An error means that the app was sent nothing.
    async fn perform(&self, request: &PendingRequest, message: &HandoffMessage) -> Result<(), Problem> {
        let ServerSettings { app, allow, submit, confirm_token, .. } = &self.settings;
        if self.is_stopped() {
            return Err(Problem::new("the server was stopped"));
        }
        let access = message
            .field(HeaderKey::Access)
            .map_or(Ok(*allow), |access| access.to_lowercase().parse::<Access>());
        let access = access.map_err(|error| Problem::new(format!("its access {error}")))?;
        if access > *allow {
            let message = format!("it asks for `{access}` access, and this server allows `{allow}`");
            return Err(Problem::new(message).help(format!("start the server with `--allow {access}`")));
        }
        let setting = |key| message.field(key).map(String::from);
        let options = SeatOptions {
            access,
            model: setting(HeaderKey::Model),
            effort: setting(HeaderKey::Effort),
            ..Default::default()
        };
        let earlier = self.state.conversation(request.thread.as_deref());
        let send =
            SingleSend { app: app.clone(), text: message.prompt().into(), wait: true, options, ..earlier };
        let plan = Plan {
            key: Some(request.key.clone()),
            allow: *allow,
            submit: *submit,
            confirm_token: confirm_token.clone(),
            ..Plan::new(Job::Send(Box::new(send)), Origin::Handoff, self.settings.dir.clone())
        };
        let is_by_hand = matches!(self.config.app(app)?.route(), RouteKind::Desktop | RouteKind::Human);
        let (front, mut events) =
            Frontend::new(if is_by_hand { Audience::Elsewhere } else { Audience::Nobody });
        let switch = front.switch.clone();
        let mut run = std::pin::pin!(runner::start(self.ledger.home(), plan, front));
        loop {
            tokio::select! {
                biased;
                () = self.switch.stopped(), if switch.stopped_by().is_none() => {
                    switch.stop(self.switch.stopped_by().unwrap_or_default());
                }
                Some(event) = events.recv() => match event {
                    RunEvent::Warning(warning) => (self.show)(HandoffEvent::Warning(warning)),
                    RunEvent::Asked(request) => self.say(format!("{} `relay reply last` answers.", request.question)),
                    _ => {}
                },
                ended = &mut run => {
                    if ended?.report.run.ending == Some(Ending::Stopped) {
                        self.switch.stop("the kill switch");
                    }
                    return Ok(());
                }
            }
        }
    }

    /// Finishes with a request that was pending when a server, or its link, failed.
    async fn recover(&mut self, request: &PendingRequest) -> Result<(), Problem> {
        match self.ledger.run_with_key(&request.key)? {
            Some(_) => self.reply(request, None).await,
            None if self.folder.has(&request.path, request.upstream) => self.state.set_pending(None),
            None => {
                self.reply(request, Some(Problem::new("the server was cut off as it took the request"))).await
            }
        }
    }

    async fn reply(&mut self, request: &PendingRequest, refusal: Option<Problem>) -> Result<(), Problem> {
        let run = runner::close_key(&self.ledger, &request.key, Origin::Handoff)?;
        let outcome = RemoteResult::of(runner::look(&self.ledger, &run)?);
        request.thread.iter().try_for_each(|thread| self.state.remember(thread, &run))?;
        let (status, body) = self.status_and_body(&outcome, refusal);
        let draft = request.envelope.reply(status, outcome.facts.model.observed.as_deref(), &body);
        let path = self.folder.path_for(&draft);
        if request.wants_reply {
            let posted = self.folder.post(&path, &draft.text, request.upstream, || {}).await;
            if self.warn_if_passing(posted)?.is_none() {
                return Ok(());
            }
        }
        let sent = if request.wants_reply { &path } else { "no reply was wanted" };
        self.say(format!("  {status} (run {run}): {}\n  {sent}", text::excerpt(&body, 160)));
        self.state.set_pending(None)
    }

    fn status_and_body(&self, outcome: &RemoteResult, refusal: Option<Problem>) -> (Status, String) {
        let (app, problem) = (&self.settings.app, refusal.unwrap_or_else(|| outcome.problem.clone()));
        let body = match outcome.state {
            Some(TurnState::Answered) if matches!(outcome.status, Status::Done | Status::Question) => {
                return (outcome.status, outcome.text.clone());
            }
            Some(TurnState::Answered) => outcome.text.clone(),
            Some(TurnState::Failed) => format!("`{app}` failed: {problem}"),
            Some(_) => {
                format!("It is unknown how much `{app}` has done, and it will not be asked again: {problem}")
            }
            None => format!("`{app}` was not asked: {problem}"),
        };
        (Status::Aborted, Guard::new(&self.config.safety).scrub(&body))
    }

    /// Gives `None`, with a warning, for an error that may pass.
    fn warn_if_passing<T>(&mut self, result: Result<T, GitError>) -> Result<Option<T>, Problem> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(GitError::Lasting(problem))
                if self.settings.sync != SyncMode::Auto || self.folder.git.is_none() =>
            {
                return Err(Guard::new(&self.config.safety).scrub_problem(problem));
            }
            Err(error) => self.warn(format!("still trying: {}", error.problem())),
        }
        Ok(None)
    }

    fn say(&self, text: String) {
        (self.show)(HandoffEvent::Progress(text));
    }

    fn warn(&mut self, warning: String) {
        if self.shown_warnings.insert(warning.clone()) {
            (self.show)(HandoffEvent::Warning(Guard::new(&self.config.safety).scrub(&warning)));
        }
    }
}
