//! What a seat's access allows. Every agent that asks before using a tool gets its answer from here.

use std::path::{Component, Path, PathBuf};

use crate::{
    config::Home,
    model::{Access, Problem},
};

/// Folders whose files make git or an agent run commands, so that to edit them would be to have `full`.
const PROTECTED: &[&str] = &[".git", ".agents", ".claude", ".codex", ".gemini", ".pi", ".relay"];

/// What a model is told of a call that was refused.
pub(super) const DENIAL: &str = "This is beyond the access that you were given.";

/// The tools that a CLI is offered below `full`, with what each needs.
pub(super) struct ToolAccess(pub(super) &'static [(&'static str, Access)]);

impl ToolAccess {
    pub(super) fn needs(&self, tool: &str) -> Access {
        self.0.iter().find(|(name, _)| *name == tool).map_or(Access::Full, |(_, needed)| *needed)
    }

    pub(super) fn within(&self, access: Access) -> Vec<&'static str> {
        self.0.iter().filter(|(_, needed)| *needed <= access).map(|(name, _)| *name).collect()
    }
}

/// A seat's access, and the folder in which it holds.
#[derive(Clone)]
pub(super) struct Grant {
    pub(super) access: Access,
    pub(super) folder: PathBuf,
}

impl Grant {
    pub(super) fn new(access: Access, folder: PathBuf) -> Self {
        // Both get rid of `..`. On Windows the canonical form is one in which a `.cmd` file cannot start.
        let plain = if cfg!(windows) { std::path::absolute(&folder) } else { folder.canonicalize() };
        Self { access, folder: plain.ok().filter(|_| access > Access::None).unwrap_or(folder) }
    }

    pub(super) fn check_folder(&self) -> Result<(), Problem> {
        if self.access == Access::None || self.folder.is_dir() {
            return Ok(());
        }
        Err(Problem::new(format!("there is no folder {}", self.folder.display()))
            .help("correct the seat's `dir`"))
    }

    /// Whether a tool that needs the access `needed` may be used on `paths`.
    pub(super) fn permits(&self, needed: Access, paths: &[&str]) -> bool {
        let is_protected = |part: Component| {
            // Windows ignores the case of a name, and any dots and spaces at its end.
            let name = part.as_os_str().to_string_lossy().to_lowercase();
            PROTECTED.contains(&name.trim_end_matches(['.', ' ']))
        };
        let allows = |path: &&str| {
            self.inside(path)
                .is_some_and(|path| needed < Access::Edit || !path.components().any(is_protected))
        };
        let is_aimed = needed < Access::Edit || !paths.is_empty();
        self.access == Access::Full || needed <= self.access && is_aimed && paths.iter().all(allows)
    }

    /// Where `path` really is, relative to the folder, if it is in there.
    fn inside(&self, path: &str) -> Option<PathBuf> {
        // Agents resolve a `file:` address or a path with spaces around it differently, so neither can be checked.
        if path.starts_with("file:") || path != path.trim() {
            return None;
        }
        let path = Home::resolve_in(&self.folder, Path::new(path));
        // On Windows, merely to look at a path on another machine would send it the user's credentials.
        if path.components().next() != self.folder.components().next() {
            return None;
        }
        // After a link, `..` means one thing to Node and another to the system.
        let plain = path.components().all(|part| part != Component::ParentDir).then_some(&path)?;
        let existing = plain.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok())?;
        let real = existing.canonicalize().ok()?.join(plain.strip_prefix(existing).ok()?);
        real.strip_prefix(self.folder.canonicalize().ok()?).ok().map(PathBuf::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grant(access: Access) -> (tempfile::TempDir, Grant) {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("作業 folder");
        std::fs::create_dir(&folder).unwrap();
        (root, Grant::new(access, folder.join("../作業 folder")))
    }

    #[test]
    fn each_access_allows_the_lesser_ones_only() {
        let levels = [Access::None, Access::Read, Access::Edit, Access::Full];
        for access in levels {
            let (_root, grant) = grant(access);
            for needed in &levels[1..] {
                assert_eq!(grant.permits(*needed, &["new/file"]), *needed <= access, "{access} {needed}");
            }
        }
    }

    #[test]
    fn edits_stay_in_the_folder_and_out_of_what_runs_commands() {
        let (root, grant) = grant(Access::Edit);
        let (inside, beside) = (grant.folder.join("a"), root.path().join("作業 folder 2/a"));
        assert!(grant.permits(Access::Edit, &[inside.to_str().unwrap(), ".gitignore"]));
        for path in [
            "../a",
            "new/../../a",
            "~/a",
            "file:///a",
            ".git/hooks/a",
            "b/.GIT/config",
            beside.to_str().unwrap(),
        ] {
            assert!(!grant.permits(Access::Edit, &["a", path]), "{path}");
        }
        assert!(!grant.permits(Access::Edit, &[]));
        assert!(grant.permits(Access::Read, &[".git/HEAD"]));
    }

    #[cfg(unix)]
    #[test]
    fn links_do_not_lead_out() {
        let (root, grant) = grant(Access::Edit);
        std::os::unix::fs::symlink(root.path(), grant.folder.join("out")).unwrap();
        std::os::unix::fs::symlink(root.path().join("missing"), grant.folder.join("dangling")).unwrap();
        assert!(!grant.permits(Access::Read, &["out/a"]));
        assert!(!grant.permits(Access::Edit, &["dangling"]));
    }
}
