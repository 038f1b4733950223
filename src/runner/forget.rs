//! Deleting a run, so that none of its words is left.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::recover;
use crate::{
    engine::transcript_file,
    ledger::Ledger,
    model::{Origin, Problem, Remedy, Report, RouteKind, text},
    orders::Orders,
    routes::handoff::folder::DONE,
};

/// Deletes a run that has ended from the ledger and the disk, and gives its id. The run stays listed until nothing
/// else is left of it, so that a `forget` that fails can be repeated.
pub fn forget(ledger: &Ledger, run: &str) -> Result<String, Problem> {
    let run = ledger.find_run(run)?;
    let live = || Problem::new(format!("run {run} is live")).remedy(Remedy::Stop { run: run.clone() });
    let (lock, _ownership) = recover::take_over(ledger, &run)?.ok_or_else(live)?;
    drop(lock);
    // A run that cannot be read can still be forgotten.
    let letters =
        ledger.report(&run).map(|report| letters(ledger.home().path(), &report)).unwrap_or_default();
    letters.iter().try_for_each(|path| delete(path))?;
    delete_files(ledger, &run)?;
    Orders::of(ledger.home(), &run).close();
    ledger.empty_run(&run)?;
    ledger.purge().map_err(|problem| {
        let message =
            format!("some of the words of run {run} may be left in the ledger's files: {}", problem.message);
        Problem { message, ..problem }.remedy(Remedy::Forget { run: run.clone() })
    })?;
    ledger.delete_run(&run).map(|()| run)
}

/// Deletes a run's transcript with whatever stands beside it, and its routes' files.
pub(super) fn delete_files(ledger: &Ledger, run: &str) -> Result<(), Problem> {
    let transcript = ledger.transcript(run)?;
    let files = transcript
        .iter()
        .flat_map(|path| transcript_file::with_companions(path))
        .filter(|path| path.is_file());
    files.chain([ledger.home().scratch(run)]).try_for_each(|path| delete(&path))
}

/// The run's requests and replies in handoff folders under `home`. Those elsewhere are shared with someone.
fn letters(home: &Path, report: &Report) -> Vec<PathBuf> {
    if report.run.origin != Origin::Handoff
        && report.every_turn().all(|turn| turn.route != RouteKind::Handoff)
    {
        return Vec::new();
    }
    // A letter need not name the run: one that a person wrote, or that another relay sent. Its text then tells.
    let written =
        report.every_turn().flat_map(|turn| [turn.reply.as_deref().unwrap_or_default(), &turn.instruction]);
    let written: Vec<&str> = written.map(str::trim).filter(|text| !text.is_empty()).collect();
    let is_letter = |path: &Path| {
        let mut folders = path
            .strip_prefix(home)
            .into_iter()
            .flat_map(Path::parent)
            .flatten()
            .flat_map(|name| name.to_str());
        folders.any(|name| name.starts_with("to_") || name == DONE)
    };
    let is_ours = |text: String| {
        text.contains(&report.run.id)
            || written.iter().any(|own| text.trim_end().ends_with(&format!("\n{own}")) || text.trim() == *own)
    };
    let (mut found, mut paths) = (Vec::new(), vec![home.to_path_buf()]);
    while let Some(path) = paths.pop() {
        match fs::read_dir(&path) {
            Ok(_) if path.is_symlink() && path != home || path == home.join("scratch") => {}
            Ok(entries) => paths.extend(entries.flatten().map(|entry| entry.path())),
            Err(_) => found.extend(
                (is_letter(&path) && text::read(&path, text::INPUT_BYTES).is_ok_and(is_ours)).then_some(path),
            ),
        }
    }
    found
}

fn delete(path: &Path) -> Result<(), Problem> {
    match if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) } {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Problem::new(format!("cannot delete {}: {error}", path.display()))
                .help("delete it by hand, then try again"))
        }
        _ => Ok(()),
    }
}
