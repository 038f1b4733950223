//! `relay remote`: the far end of an app with a `host`, which `ssh` starts.
//!
//! It keeps nothing. Each turn is a detached run, keyed by the turn's id, and what is told of it is read from
//! the ledger, so this process and its connection may end at any moment.

use std::{
    env,
    io::{self, BufRead, Read, Write},
    path::{Component, Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::sync::mpsc;

use crate::{
    config::{App, Config, Home, RouteSettings},
    ledger::{self, Ledger},
    model::{Access, Budget, Job, Origin, Plan, Problem, RouteKind, SeatOptions, SingleSend},
    orders::Order,
    routes::remote::wire::{self, FromHost, GREETING, Placement, RemoteResult, RemoteWork, ToHost, VERSION},
    runner,
};

/// The near side's own deadline comes first, and names the limit. This one is for when that side is gone.
const DEADLINE_MARGIN: Duration = Duration::from_secs(1);

/// The turn that is being reported on.
struct FollowedTurn {
    id: String,
    since: Instant,
    /// Why its run did not start.
    refusal: Option<Problem>,
    is_announced: bool,
    draft: String,
}

/// Serves the relay at the other end of standard input and output, until it disconnects.
pub async fn serve(home: &Home) -> Result<(), Problem> {
    let ledger = Ledger::open(home)?;
    write(format!("\n{GREETING}{VERSION} {}\n", ledger_name(home)?).as_bytes())?;
    let (mut asks, mut followed) = (read_asks(Ledger::open(home)?), None::<FollowedTurn>);
    loop {
        // A short turn is noticed at once, and a long one costs next to nothing.
        let pause = followed.as_ref().map(|turn| (turn.since.elapsed() / 20).min(ledger::POLL));
        tokio::select! {
            ask = asks.recv() => {
                let Some(ask) = ask else { return Ok(()) };
                followed = answer(ask?, &ledger).await?.or(followed);
            }
            () = tokio::time::sleep(pause.unwrap_or_default()), if pause.is_some() => {}
        }
        if let Some(turn) = &mut followed
            && !report(turn, &ledger)?
        {
            followed = None;
        }
    }
}

async fn answer(ask: ToHost, ledger: &Ledger) -> Result<Option<FollowedTurn>, Problem> {
    let (id, refusal) = match ask {
        ToHost::Check(placement) => {
            return tell(&check(&placement, ledger).await.unwrap_or_else(FromHost::NotReady)).map(|()| None);
        }
        ToHost::Start { id, work } => {
            let refusal = start(&id, *work, ledger).await.err();
            (id, refusal)
        }
        ToHost::Follow { id } | ToHost::Stop { id } => (id, None),
    };
    Ok(Some(FollowedTurn { id, since: Instant::now(), refusal, is_announced: false, draft: String::new() }))
}

async fn check(placement: &Placement, ledger: &Ledger) -> Result<FromHost, Problem> {
    let config = Arc::new(Config::load(ledger.home())?);
    let app = App::from_entry(&placement.app, &placement.entry)?;
    let (options, folder) = place(placement, &app)?;
    let (found, capabilities) =
        runner::examine(&config, ledger, &app, options, &folder, placement.has_media).await?;
    Ok(FromHost::Ready {
        found,
        media: capabilities.media,
        resends_history: capabilities.resends_history,
        enforces_access: capabilities.enforces_access,
    })
}

async fn start(id: &str, work: RemoteWork, ledger: &Ledger) -> Result<(), Problem> {
    if ledger.run_with_key(&key(id))?.is_some() {
        return Ok(());
    }
    let RemoteWork { placement, text, media, history, session, first_run, time_left } = work;
    let (options, folder) = place(&placement, &App::from_entry(&placement.app, &placement.entry)?)?;
    let (allow, entry) = (options.access, Some(placement.entry));
    let first_run = first_run.and_then(|run| ledger.find_run(&run).ok());
    let send = SingleSend {
        app: placement.app,
        other_apps: Vec::new(),
        entry,
        text,
        wait: true,
        options,
        history,
        session,
        first_run,
    };
    let minutes = Some(time_left.saturating_add(DEADLINE_MARGIN).as_secs_f64() / 60.0);
    let plan = Plan {
        key: Some(key(id)),
        budget: Budget { minutes, ..Budget::default() },
        allow,
        files: media,
        ..Plan::new(Job::Send(Box::new(send)), Origin::Remote, folder)
    };
    runner::detach(ledger.home(), plan).await.map(drop)
}

/// The seat's options and working folder on this machine. As with `scp`, a `dir` such as `shop` starts at the
/// home folder. `.` and no `dir` mean the near side's own path, and never the home folder.
fn place(placement: &Placement, app: &App) -> Result<(SeatOptions, PathBuf), Problem> {
    let (options, user_home) = (&placement.options, env::home_dir().unwrap_or_default());
    let is_verifier = matches!(&app.settings, RouteSettings::Command(command) if command.verifier);
    if options.access == Access::None && !is_verifier && options.dir.as_ref().is_none_or(|dir| dir == ".") {
        return Ok((SeatOptions { dir: None, ..options.clone() }, user_home));
    }
    let dir = options.dir.as_deref().unwrap_or(Path::new(""));
    let is_near = matches!(dir.components().next(), None | Some(Component::CurDir | Component::ParentDir));
    let folder = Home::resolve_in(if is_near { &placement.folder } else { &user_home }, dir);
    if !folder.is_absolute() || !folder.is_dir() {
        return Err(Problem::new(format!("there is no folder {}", folder.display()))
            .help("set the seat's `dir` to a folder on that host, such as ~/project"));
    }
    Ok((SeatOptions { dir: Some(folder.clone()), ..options.clone() }, folder))
}

/// Tells what is new about the turn, and says whether more will follow.
fn report(turn: &mut FollowedTurn, ledger: &Ledger) -> Result<bool, Problem> {
    let (id, run) = (turn.id.clone(), runner::close_key(ledger, &key(&turn.id), Origin::Remote)?);
    let is_live = runner::is_live(ledger, &run)?;
    if !turn.is_announced && !ledger.turns(&run)?.is_empty() {
        turn.is_announced = true;
        tell(&FromHost::Accepted { id: id.clone(), run: run.clone() })?;
    }
    if !is_live {
        let report = ledger.report(&run)?;
        let is_command = report.turns.iter().any(|turn| turn.route == RouteKind::Command);
        let mut outcome = RemoteResult::of(report);
        if is_command {
            outcome.facts.folder.get_or_insert_with(|| ledger.home().path().display().to_string());
        }
        outcome.problem = turn.refusal.take().filter(|_| outcome.state.is_none()).unwrap_or(outcome.problem);
        tell(&FromHost::Ended { id, outcome: Box::new(outcome) })?;
    } else if let Some((_, text)) = ledger.drafts(&run)?.pop().filter(|(_, text)| *text != turn.draft) {
        turn.draft.clone_from(&text);
        tell(&FromHost::Draft { id, text })?;
    }
    Ok(is_live)
}

fn key(id: &str) -> String {
    format!("remote {id}")
}

/// A random name, by which the near side knows that a host name still leads to the same ledger.
fn ledger_name(home: &Home) -> Result<String, Problem> {
    let (mut file, mut name) = (home.file("ledger-name")?, String::new());
    let named = file.lock().and_then(|()| file.read_to_string(&mut name)).and_then(|length| {
        if length == 0 {
            name = format!("{:016x}", getrandom::u64().map_err(io::Error::other)?);
            file.write_all(name.as_bytes())?;
        }
        Ok(name)
    });
    named.map_err(|error| Problem::unwritable(home.path(), &error))
}

/// Reads the near side's messages, and carries out each stop at once, whatever the reporting is waiting for.
fn read_asks(ledger: Ledger) -> mpsc::UnboundedReceiver<Result<ToHost, Problem>> {
    let (sender, asks) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        loop {
            let mut line = String::new();
            let read = io::stdin().lock().take(wire::LINE_BYTES as u64).read_line(&mut line);
            // A line with no end is a message that the connection cut short.
            if read.is_err() || !line.ends_with('\n') || sender.send(receive(&line, &ledger)).is_err() {
                return;
            }
        }
    });
    asks
}

fn receive(line: &str, ledger: &Ledger) -> Result<ToHost, Problem> {
    let ask = serde_json::from_str(line).map_err(|error| {
        Problem::new(format!("cannot read the message: {error}"))
            .help("another relay runs this command through ssh; install the same build on both")
    })?;
    if let ToHost::Stop { id } = &ask {
        runner::stop(
            ledger.home(),
            Some(&runner::close_key(ledger, &key(id), Origin::Remote)?),
            Order::Stop,
        )?;
    }
    Ok(ask)
}

fn tell(message: &FromHost) -> Result<(), Problem> {
    write(&wire::line(message))
}

fn write(bytes: &[u8]) -> Result<(), Problem> {
    let mut output = io::stdout().lock();
    let written = output.write_all(bytes).and_then(|()| output.flush());
    written.map_err(|error| Problem::new(format!("the connection has ended: {error}")))
}
