//! Takes requests one at a time: note it, move it to `done/`, run it, reply.
//!
//! Only one party can make that move, and only one run can have a request's key, so neither a second server
//! nor a copy of the file nor a restart runs a request again.

use std::{collections::HashSet, path::PathBuf, sync::Arc, time::Duration};

use super::{
    Serve, StopWatch, Sync,
    state::{InHand, ServerState},
};
use crate::{
    cli::output,
    config::Config,
    guard::Guard,
    ledger::Ledger,
    model::{
        Access, Ending, Job, Origin, Plan, Problem, RouteKind, SeatOptions, SingleSend, Status, TurnState,
        text,
    },
    routes::{
        handoff::{
            compose::Envelope,
            folder::{DONE, Folder, Letter},
            git::GitError,
            message::{Key, Message},
        },
        remote::wire::RemoteResult,
    },
    runner::{self, Audience, Event, Frontend},
};

/// How long a stopped server goes on trying to say so.
const LAST_WORD: Duration = Duration::from_secs(6);

pub struct Server {
    pub serve: Serve,
    /// The folder that the app works in.
    pub dir: PathBuf,
    pub config: Arc<Config>,
    pub ledger: Ledger,
    pub stop: StopWatch,
    pub folder: Folder,
    pub state: ServerState,
    /// The warnings that have been shown.
    pub said: HashSet<String>,
}

impl Server {
    pub async fn run(&mut self) -> Result<u8, Problem> {
        let (switch, mut served) = (self.stop.switch.clone(), 0);
        while !self.stop.is_stopped() && self.serve.max_requests.is_none_or(|most| served < most) {
            let (request, message) = tokio::select! {
                biased;
                () = switch.stopped() => break,
                next = self.next() => next?,
            };
            output::say(&format!("{} asks: {}", request.envelope.asker, request.envelope.subject));
            let refusal = self.perform(&request, &message).await.err();
            let last_word = async {
                switch.stopped().await;
                tokio::time::sleep(LAST_WORD).await;
            };
            tokio::select! {
                replied = self.reply(&request, refusal) => replied?,
                () = last_word => {}
            }
            served += 1;
        }
        switch.stopped_by().into_iter().for_each(|by| output::say(&format!("Stopped by {by}.")));
        match self.state.in_hand() {
            Some(request) => output::say(&format!("{} gets its reply at the next start.", request.path)),
            None if switch.stopped_by().is_none() => return Ok(0),
            None => {}
        }
        Ok(if switch.stopped_by().is_some() { 130 } else { 1 })
    }

    /// Waits for a request, and takes it.
    async fn next(&mut self) -> Result<(InHand, Message), Problem> {
        loop {
            let synced = self.folder.sync().await;
            let is_current = self.bear(synced)?.is_some();
            self.folder.conflict().into_iter().for_each(|conflict| self.warn(conflict));
            if let Some(request) = self.state.in_hand().filter(|request| is_current || !request.upstream) {
                self.recover(&request).await?;
            }
            for letter in self.folder.letters(&self.serve.name.inbox()).await {
                if self.state.in_hand().is_none()
                    && let Some(taken) = self.take(&letter).await?
                {
                    return Ok(taken);
                }
            }
            self.folder.wait().await;
        }
    }

    async fn take(&mut self, letter: &Letter) -> Result<Option<(InHand, Message)>, Problem> {
        let message = (*letter.message).as_ref().map_err(Problem::to_string);
        let (request, message) =
            match message.and_then(|message| Ok((self.address(letter, message)?, message))) {
                Ok(taken) => taken,
                Err(why) => {
                    self.warn(format!("{} is left where it is: {why}", letter.path));
                    return Ok(None);
                }
            };
        let is_new = self.ledger.run_with_key(&request.key)?.is_none();
        self.state.hold(is_new.then_some(&request))?;
        let moved = self.folder.file_away(&[letter.place()], "").await;
        match self.bear(moved)? {
            Some(true) if is_new => return Ok(Some((request, message.clone()))),
            Some(true) => {
                output::say(&format!("{} repeats an earlier request, and was moved to {DONE}/.", letter.path))
            }
            Some(false) => self.state.hold(None)?,
            None => {}
        }
        Ok(None)
    }

    /// Where the reply goes, or why the file is no request.
    fn address(&self, letter: &Letter, message: &Message) -> Result<InHand, String> {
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
        let id = message.field(Key::Id).map_or_else(|| message.hash(), |id| guard.scrub(id));
        let key = format!("handoff {} {} {id}", asker.inbox(), self.serve.name.inbox());
        let (reader, subject, target) = (self.serve.name.clone(), field(Key::Subject), field(Key::Target));
        Ok(InHand {
            thread: message.field(Key::Thread).map(|thread| format!("{asker} {}", guard.scrub(thread))),
            envelope: Envelope { asker, reader, id, subject, target, language: message.language },
            path: letter.path.clone(),
            upstream: letter.blob.is_some(),
            wants_reply: message.wants_reply(),
            key,
        })
    }

    /// An error means that the app was sent nothing.
    async fn perform(&self, request: &InHand, message: &Message) -> Result<(), Problem> {
        let Serve { app, allow, leave, .. } = &self.serve;
        if self.stop.is_stopped() {
            return Err(Problem::new("the server was stopped"));
        }
        let access =
            message.field(Key::Access).map_or(Ok(*allow), |access| access.to_lowercase().parse::<Access>());
        let access = access.map_err(|error| Problem::new(format!("its access {error}")))?;
        if access > *allow {
            let message = format!("it asks for `{access}` access, and this server allows `{allow}`");
            return Err(Problem::new(message).help(format!("start the server with `--allow {access}`")));
        }
        let setting = |key| message.field(key).map(String::from);
        let options = SeatOptions {
            access,
            model: setting(Key::Model),
            effort: setting(Key::Effort),
            ..Default::default()
        };
        let earlier = self.state.conversation(request.thread.as_deref());
        let send =
            SingleSend { app: app.clone(), text: message.prompt().into(), wait: true, options, ..earlier };
        let plan = Plan {
            key: Some(request.key.clone()),
            allow: *allow,
            submit: leave.submit,
            confirm_token: leave.confirm_token.clone(),
            ..Plan::new(Job::Send(Box::new(send)), Origin::Handoff, self.dir.clone())
        };
        let is_by_hand = matches!(self.config.app(app)?.route(), RouteKind::Desktop | RouteKind::Human);
        let (front, mut events) =
            Frontend::new(if is_by_hand { Audience::Elsewhere } else { Audience::Nobody });
        let switch = front.switch.clone();
        let mut run = std::pin::pin!(runner::start(self.ledger.home(), plan, front));
        loop {
            tokio::select! {
                biased;
                () = self.stop.switch.stopped(), if switch.stopped_by().is_none() => {
                    switch.stop(self.stop.switch.stopped_by().unwrap_or_default());
                }
                Some(event) = events.recv() => match event {
                    Event::Warning(warning) => output::say_styled(&output::warning(&warning)),
                    Event::Asked(request) => output::say(&format!("{} `relay reply last` answers.", request.question)),
                    _ => {}
                },
                ended = &mut run => {
                    if ended?.report.run.ending == Some(Ending::Stopped) {
                        self.stop.switch.stop("the kill switch");
                    }
                    return Ok(());
                }
            }
        }
    }

    /// Finishes with a request that was in hand when a server, or its link, failed.
    async fn recover(&mut self, request: &InHand) -> Result<(), Problem> {
        match self.ledger.run_with_key(&request.key)? {
            Some(_) => self.reply(request, None).await,
            None if self.folder.has(&request.path, request.upstream) => self.state.hold(None),
            None => {
                self.reply(request, Some(Problem::new("the server was cut off as it took the request"))).await
            }
        }
    }

    async fn reply(&mut self, request: &InHand, refusal: Option<Problem>) -> Result<(), Problem> {
        let run = runner::close_key(&self.ledger, &request.key, Origin::Handoff)?;
        let outcome = RemoteResult::of(runner::look(&self.ledger, &run)?);
        request.thread.iter().try_for_each(|thread| self.state.remember(thread, &run))?;
        let (status, body) = self.verdict(&outcome, refusal);
        let draft = request.envelope.reply(status, outcome.facts.model.observed.as_deref(), &body);
        let path = self.folder.path_for(&draft);
        if request.wants_reply {
            let posted = self.folder.post(&path, &draft.text, request.upstream, || {}).await;
            if self.bear(posted)?.is_none() {
                return Ok(());
            }
        }
        let sent = if request.wants_reply { &path } else { "no reply was wanted" };
        output::say(&format!("  {status} (run {run}): {}\n  {sent}", text::excerpt(&body, 160)));
        self.state.hold(None)
    }

    fn verdict(&self, outcome: &RemoteResult, refusal: Option<Problem>) -> (Status, String) {
        let (app, problem) = (&self.serve.app, refusal.unwrap_or_else(|| outcome.problem.clone()));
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

    /// Outlasts a trouble that may pass, and gives `None` for it.
    fn bear<T>(&mut self, result: Result<T, GitError>) -> Result<Option<T>, Problem> {
        match result {
            Ok(value) => return Ok(Some(value)),
            Err(GitError::Lasting(problem)) if self.serve.sync != Sync::Auto || self.folder.git.is_none() => {
                return Err(Guard::new(&self.config.safety).scrub_problem(problem));
            }
            Err(trouble) => self.warn(format!("still trying: {}", trouble.problem())),
        }
        Ok(None)
    }

    fn warn(&mut self, warning: String) {
        if self.said.insert(warning.clone()) {
            output::say_styled(&output::warning(&Guard::new(&self.config.safety).scrub(&warning)));
        }
    }
}
