//! Reading the files and folders that a person names.

use std::{fs::File, io::Read, path::Path};

use crate::model::{Attachment, MEDIA_BYTES, Problem};

/// One byte more than any file may have, so that a larger one is refused without being read to its end.
const WHOLE: u64 = MEDIA_BYTES + 1;

/// Adds the file at `path`, or a folder's text files without hidden ones and those that git ignores. Gives the names
/// of a folder's other files, which are left out.
pub fn add_files(files: &mut Vec<Attachment>, path: &Path) -> Result<Vec<String>, Problem> {
    let mut add = |file| {
        files.push(file);
        Attachment::check_limits(files)
    };
    // A seat is told as much of the path as the person's last word for it, and nothing of the folders above.
    let top = Path::new(path.file_name().unwrap_or_default());
    if !path.is_dir() {
        let file = Attachment::new(&top.to_string_lossy(), &read(path, WHOLE)?)?.unless_empty()?;
        return add(file).map(|()| Vec::new());
    }
    let (mut left_out, mut added) = (Vec::new(), 0);
    for entry in ignore::WalkBuilder::new(path).require_git(false).sort_by_file_name(Ord::cmp).build() {
        let entry = entry.map_err(|error| unreadable(path, &error))?;
        let name = top.join(entry.path().strip_prefix(path).unwrap_or(entry.path()));
        let name = name.iter().map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        if entry.path().is_dir() && !entry.path_is_symlink() || entry.depth() == 0 {
            continue;
        }
        // A link could lead out of the folder.
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
        let bytes = (is_file && may_be_text(entry.path())?).then(|| read(entry.path(), WHOLE)).transpose()?;
        match bytes.and_then(|bytes| Attachment::new(&name, &bytes).ok()).filter(Attachment::is_text) {
            Some(file) => added += add(file).map(|()| 1)?,
            None => left_out.push(name),
        }
    }
    if added == 0 {
        let problem = Problem::new(format!(
            "{} holds no text file that is neither hidden nor ignored by git",
            path.display()
        ));
        return Err(problem.help("name the files themselves"));
    }
    Ok(left_out)
}

/// Tells most other files by their start, so that a folder's programs and archives are not read whole.
fn may_be_text(path: &Path) -> Result<bool, Problem> {
    let start = read(path, 8 << 10)?;
    Ok(!start.contains(&0) || encoding_rs::Encoding::for_bom(&start).is_some())
}

fn read(path: &Path, most_bytes: u64) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most_bytes).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(path, &error))?;
    Ok(bytes)
}

fn unreadable(path: &Path, error: &dyn std::error::Error) -> Problem {
    Problem::new(format!("cannot read {}: {error}", path.display()))
        .help("check the path and its permissions")
}
