//! What a run has changed in its seats' folders, apart from work that was there before it.

mod baseline;

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use futures_util::FutureExt;

use self::baseline::FolderSnapshot;
use super::{context::Context, error::ActionError, record::Record};
use crate::{
    config::Home,
    model::{Access, Cause, Ending, Outcome, Problem, RouteKind, Seat, text},
};

/// A diff goes into prompts and approvals, so a longer one is cut.
const DIFF_BYTES: usize = 256 << 10;
/// How long a stopped run may go on comparing files. Its seats have ended by then, and git only reads their folders.
const AFTER_A_STOP: Duration = Duration::from_secs(3);
const MOST_FILES_NAMED: usize = 50;

pub struct FolderChanges {
    context: Arc<Context>,
    /// Each folder that is watched, and whether its start could be kept.
    folders: Vec<(FolderSnapshot, Result<(), Problem>)>,
    /// How many diffs the script has asked for.
    asked: u32,
}

impl FolderChanges {
    pub fn new(context: Arc<Context>) -> Self {
        Self { context, folders: Vec::new(), asked: 0 }
    }

    /// Keeps the seat's folder as it is now, unless an earlier part of this run has.
    pub async fn watch(&mut self, seat: &Seat) -> Result<(), Outcome> {
        let (context, Some(Ok(folder))) = (&self.context, self.folder_of(seat)) else { return Ok(()) };
        if seat.route == RouteKind::StandIn || self.folders.iter().any(|(known, _)| known.folder == folder) {
            return Ok(());
        }
        let store = self.path(&format!("{}.git", self.folders.len() + 1));
        let baseline = FolderSnapshot { folder, store, run: context.run.clone() };
        let kept = if baseline.exists() {
            Ok(())
        } else if context.is_replaying() {
            Err(Problem::new("there is no record of how it was at the start"))
        } else {
            self.write(".gitignore", "*\n")?;
            context.unless_ended(baseline.take()).await?
        };
        self.folders.push((baseline, kept));
        Ok(())
    }

    /// The diff of the seat's folder with any secret masked, or a line that says why there is none.
    pub async fn diff(&mut self, seat: &Seat, record: &mut Record) -> Result<String, ActionError> {
        let folder = self.folder_of(seat).ok_or_else(|| {
            let problem = Problem::new(format!("the seat `{}` has no folder to compare", seat.name));
            ActionError::Misuse(problem.help("give it the option `dir`"))
        })?;
        if seat.route == RouteKind::StandIn {
            return Ok(String::new());
        }
        self.asked += 1;
        let (context, name) = (&self.context, format!("{}.diff", self.asked));
        // A replay must ask what the run asked, and the folder has moved on since.
        if context.is_replaying() || context.replay.only_summary {
            return Ok(fs::read_to_string(self.path(&name)).unwrap_or_default());
        }
        let compared = async {
            let folder = folder?;
            let watched = self.folders.iter().find(|(known, _)| known.folder == folder);
            let (baseline, kept) = watched.ok_or_else(|| Problem::new("its start was not kept"))?;
            kept.clone()?;
            baseline.compare("--patch").await
        };
        let diff = match context.unless_ended(compared).await? {
            Ok(diff) => {
                let masked = context.guard.mask("the diff", &shortened(diff))?;
                masked.notes.iter().try_for_each(|note| record.notice(note))?;
                masked.to_string()
            }
            Err(problem) => {
                let why = format!("Relay cannot tell what `{}` has changed: {}.", seat.name, problem.message);
                record.notice(&why)?;
                why
            }
        };
        self.write(&name, &diff)?;
        Ok(diff)
    }

    /// Where a run has not finished, says what it leaves changed and how to undo that.
    pub async fn conclude(&self, ending: Ending, record: &mut Record) -> Result<(), Outcome> {
        let context = &self.context;
        let given_up = context.front.switch.stopped().then(|()| tokio::time::sleep(AFTER_A_STOP)).shared();
        for (baseline, _) in
            self.folders.iter().filter(|(_, kept)| kept.is_ok() && !context.replay.only_summary)
        {
            if ending == Ending::Finished {
                baseline.discard();
                continue;
            }
            let files = tokio::select! {
                files = baseline.compare("--name-status") => files,
                () = given_up.clone() => Err(Problem::new("it was stopped, and comparing them took too long")),
            };
            let folder = baseline.folder.display();
            record.notice(&match files {
                Ok(files) if files.is_empty() => format!("The run has changed no file in {folder}."),
                Ok(files) => format!(
                    "The run leaves these files changed in {folder}:\n{}\nTo undo that, and keep what was there before:\n{}",
                    first_lines(&files.replace('\t', " ")),
                    baseline.undo_command()
                ),
                Err(problem) => format!("The run may have changed files in {folder}: {}.", problem.message),
            })?;
        }
        Ok(())
    }

    /// `None` for a seat that works in no folder.
    fn folder_of(&self, seat: &Seat) -> Option<Result<PathBuf, Problem>> {
        let dir = seat.options.dir.clone().or((seat.options.access != Access::None).then(PathBuf::new))?;
        let is_remote = self.context.config.app(&seat.app).is_ok_and(|app| app.host.is_some());
        Some(match is_remote || seat.route == RouteKind::Handoff {
            true => Err(Problem::new("it works on another machine")),
            false => Ok(Home::resolve_in(&self.context.plan.folder, &dir)),
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.context.config.home.scratch(&self.context.run).join("changes").join(name)
    }

    fn write(&self, name: &str, content: &str) -> Result<(), Outcome> {
        let written = fs::create_dir_all(self.path("")).and_then(|()| fs::write(self.path(name), content));
        written.map_err(|error| Outcome::failed(Cause::Ledger, Problem::unwritable(&self.path(name), &error)))
    }
}

/// Cuts a long diff at a line's end, and names the files of the rest.
fn shortened(diff: String) -> String {
    if diff.len() <= DIFF_BYTES {
        return diff.trim_end_matches('\n').into();
    }
    let (shown, rest) = diff.split_at(diff[..diff.floor_char_boundary(DIFF_BYTES)].rfind('\n').unwrap_or(0));
    let files: Vec<&str> = rest.lines().filter_map(|line| line.strip_prefix("diff --git ")).collect();
    let size = text::size(rest.len() as u64);
    format!(
        "{shown}\n[The diff is cut here. {size} more are not shown, with these files:]\n{}",
        first_lines(&files.join("\n"))
    )
}

fn first_lines(list: &str) -> String {
    let mut lines: Vec<String> = list.lines().take(MOST_FILES_NAMED).map(Into::into).collect();
    lines.extend(
        list.lines().count().checked_sub(MOST_FILES_NAMED + 1).map(|more| format!("and {} more", more + 1)),
    );
    lines.join("\n")
}
