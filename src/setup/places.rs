//! Where the clients whose settings can be in several places keep them.

use std::path::{Path, PathBuf};

use crate::config::settings_folder;

const DESKTOP_FILE: &str = "claude_desktop_config.json";

pub fn claude_desktop(home: &Path) -> Vec<PathBuf> {
    if cfg!(windows) {
        let roaming = settings_folder("APPDATA", r"AppData\Roaming");
        return claude_desktop_on_windows(&roaming, &settings_folder("LOCALAPPDATA", r"AppData\Local"));
    }
    let folder = match cfg!(target_os = "macos") {
        true => home.join("Library/Application Support"),
        false => settings_folder("XDG_CONFIG_HOME", ".config"),
    };
    vec![folder.join("Claude").join(DESKTOP_FILE)]
}

/// The packaged app reads its private copy of AppData, and the real one only where it has no copy. So every
/// file that exists is changed, and no private copy is made that would hide the person's other servers.
fn claude_desktop_on_windows(roaming: &Path, local: &Path) -> Vec<PathBuf> {
    let packages = local.join("Packages").read_dir().into_iter().flatten().flatten();
    let packages = packages.filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"));
    let folders = packages.map(|package| package.path().join("LocalCache").join("Roaming"));
    let mut files: Vec<PathBuf> =
        folders.chain([roaming.into()]).map(|folder| folder.join("Claude").join(DESKTOP_FILE)).collect();
    if files.iter().any(|file| file.exists()) {
        files.retain(|file| file.exists());
    } else {
        files.truncate(1);
    }
    files
}

/// The file that the app and its CLI share, and that of the first versions if it is there.
pub fn antigravity(home: &Path) -> Vec<PathBuf> {
    let [shared, old] =
        ["config", "antigravity"].map(|name| home.join(".gemini").join(name).join("mcp_config.json"));
    let is_apart = old.exists() && old.canonicalize().ok() != shared.canonicalize().ok();
    [shared].into_iter().chain(is_apart.then_some(old)).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn the_packaged_app_gets_the_file_that_it_reads() {
        let root = tempfile::tempdir().unwrap();
        let (roaming, local) = (root.path().join("Roaming"), root.path().join("Local"));
        let package = local.join("Packages/Claude_pzs8sxrjxfjjc");
        let plain = roaming.join("Claude").join(DESKTOP_FILE);
        let private = package.join("LocalCache/Roaming/Claude").join(DESKTOP_FILE);
        let expect = |files: &[&Path]| assert_eq!(claude_desktop_on_windows(&roaming, &local), files);
        let create =
            |file: &Path| fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "{}"));

        expect(&[&plain]);
        fs::create_dir_all(&package).unwrap();
        expect(&[&private]);
        create(&plain).unwrap();
        expect(&[&plain]);
        create(&private).unwrap();
        expect(&[&private, &plain]);
    }
}
