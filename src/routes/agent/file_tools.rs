//! File tools that relay runs for an agent whose own tools cannot be kept to the seat's folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use regex::Regex;
use serde_json::{Map, Value, json};

use super::{access::Grant, changes::project_files, json::text_of};
use crate::{
    config::Home,
    model::{Access, text},
};

/// The most text in one result. Codex cuts the middle out of a longer one.
const RESULT_BYTES: usize = 30_000;
const MATCH_CHARACTERS: usize = 300;

struct FileTool {
    name: &'static str,
    needs: Access,
    description: &'static str,
    required: &'static [&'static str],
    optional: &'static [&'static str],
}

const TOOLS: &[FileTool] = &[
    FileTool {
        name: "list_files",
        needs: Access::Read,
        description: "Lists the project's files, or those under `path`, without what git ignores.",
        required: &[],
        optional: &["path"],
    },
    FileTool {
        name: "search_files",
        needs: Access::Read,
        description: "Finds the lines that match the regular expression `pattern`, in the project or under `path`.",
        required: &["pattern"],
        optional: &["path"],
    },
    FileTool {
        name: "read_file",
        needs: Access::Read,
        description: "Reads a text file. A long one comes in parts, each of which names the next `offset`.",
        required: &["path"],
        optional: &["offset"],
    },
    FileTool {
        name: "write_file",
        needs: Access::Edit,
        description: "Creates or replaces a text file, and creates its folders.",
        required: &["path", "content"],
        optional: &[],
    },
    FileTool {
        name: "replace_text",
        needs: Access::Edit,
        description: "Replaces `old`, which must occur exactly once in the file, by `new`.",
        required: &["path", "old", "new"],
        optional: &[],
    },
    FileTool {
        name: "delete_file",
        needs: Access::Edit,
        description: "Deletes a file.",
        required: &["path"],
        optional: &[],
    },
];

/// The tools within `access`, each with the JSON Schema of its arguments.
pub(super) fn definitions(access: Access) -> Vec<Value> {
    let define = |tool: &FileTool| {
        let property = |name: &&str| {
            (name.to_string(), json!({ "type": if *name == "offset" { "integer" } else { "string" } }))
        };
        let properties: Map<_, _> = tool.required.iter().chain(tool.optional).map(property).collect();
        let schema = json!({ "type": "object", "properties": properties, "required": tool.required });
        json!({ "type": "function", "name": tool.name, "description": tool.description, "inputSchema": schema })
    };
    TOOLS.iter().filter(|tool| tool.needs <= access).map(define).collect()
}

/// A call that the seat's access allows.
pub(super) struct FileCall {
    tool: &'static FileTool,
    arguments: Value,
    grant: Grant,
    path: PathBuf,
}

impl FileCall {
    pub(super) fn permitted(grant: &Grant, name: &str, arguments: &Value) -> Option<Self> {
        let (tool, path) = (TOOLS.iter().find(|tool| tool.name == name)?, text_of(&arguments["path"]));
        grant.permits(tool.needs, &[path]).then(|| Self {
            tool,
            arguments: arguments.clone(),
            grant: grant.clone(),
            path: Home::resolve_in(&grant.folder, path.as_ref()),
        })
    }

    /// Gives the result or the error, in words for the model.
    pub(super) async fn run(self, run: String) -> Result<String, String> {
        if let Some(missing) = self.tool.required.iter().find(|name| !self.arguments[name].is_string()) {
            return Err(format!("`{missing}` must be given, as a string."));
        }
        let argument = |name| text_of(&self.arguments[name]);
        let done =
            |result: std::io::Result<()>| result.map(|()| "Done.".into()).map_err(|error| error.to_string());
        match self.tool.name {
            "list_files" => self.list(None, &run).await,
            "search_files" => {
                self.list(Some(Regex::new(argument("pattern")).map_err(|error| error.to_string())?), &run)
                    .await
            }
            // To open a pipe or a device could wait for ever.
            _ if self.path.exists() && !self.path.is_file() => Err("That is not a file.".into()),
            "read_file" => {
                Ok(part(&read(&self.path)?, self.arguments["offset"].as_u64().unwrap_or(0) as usize))
            }
            "write_file" => {
                let folder = self.path.parent().unwrap_or(&self.path);
                done(fs::create_dir_all(folder).and_then(|()| fs::write(&self.path, argument("content"))))
            }
            "replace_text" => {
                done(fs::write(&self.path, replaced(&self.path, argument("old"), argument("new"))?))
            }
            _ => done(fs::remove_file(&self.path)),
        }
    }

    /// The files under the path, or their lines that match `pattern`.
    async fn list(&self, pattern: Option<Regex>, run: &str) -> Result<String, String> {
        let mut files = if self.path.is_dir() {
            let files =
                project_files(&self.path, run).await.ok_or("There are too many files. Give a `path`.")?;
            files.into_iter().map(|file| self.path.join(file)).collect()
        } else if self.path.exists() {
            vec![self.path.clone()]
        } else {
            return Err("There is no such file or folder.".into());
        };
        files.sort();
        let mut found = String::new();
        for file in files {
            // A stop must get through during a long search.
            tokio::task::yield_now().await;
            // A link among the files can lead out of the folder.
            if !file.is_file() || !file.to_str().is_some_and(|file| self.grant.permits(Access::Read, &[file]))
            {
                continue;
            }
            let name = file
                .strip_prefix(&self.grant.folder)
                .unwrap_or(&file)
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            match &pattern {
                None => found += &format!("{name}\n"),
                Some(pattern) => {
                    let content = read(&file).unwrap_or_default();
                    for (line, number) in content.lines().zip(1..).filter(|(line, _)| pattern.is_match(line))
                    {
                        found += &format!(
                            "{name}:{number}: {}\n",
                            line.chars().take(MATCH_CHARACTERS).collect::<String>()
                        );
                    }
                }
            }
            if found.len() > RESULT_BYTES {
                found.truncate(found.floor_char_boundary(RESULT_BYTES));
                return Ok(found + "\n[There is more. Narrow the search.]");
            }
        }
        Ok(if found.is_empty() { "Nothing was found.".into() } else { found })
    }
}

fn read(path: &Path) -> Result<String, String> {
    text::read(path, text::INPUT_BYTES).map_err(|problem| problem.message)
}

/// As much of `content` from the byte `offset` on as fits in a result.
fn part(content: &str, offset: usize) -> String {
    let start = content.floor_char_boundary(offset);
    let end = content.floor_char_boundary(start + RESULT_BYTES);
    let more =
        if end < content.len() { format!("\n[The file goes on at offset {end}.]") } else { String::new() };
    content[start..end].to_owned() + more.as_str()
}

/// The file's content with `new` in place of `old`. Its byte order mark and its line endings stay.
fn replaced(path: &Path, old: &str, new: &str) -> Result<String, String> {
    read(path)?;
    let content = fs::read_to_string(path).map_err(|_| "Only a UTF-8 file can be edited. Write it whole.")?;
    let ending = if content.contains("\r\n")
        && (content.contains(&old.replace('\n', "\r\n")) || !content.contains(old))
    {
        "\r\n"
    } else {
        "\n"
    };
    let [old, new] = [old, new].map(|text| text.replace("\r\n", "\n").replace('\n', ending));
    match content.matches(&old).count() {
        1 => Ok(content.replacen(&old, &new, 1)),
        count => Err(format!("`old` occurs {count} times in the file, and must occur once.")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn project() -> (tempfile::TempDir, Grant) {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("作業 dir")).unwrap();
        fs::write(root.path().join("outside.txt"), "OUTSIDE").unwrap();
        let grant = Grant::new(Access::Edit, root.path().join("作業 dir"));
        (root, grant)
    }

    async fn call(grant: &Grant, name: &str, arguments: Value) -> Result<String, String> {
        FileCall::permitted(grant, name, &arguments).ok_or("denied")?.run("run".into()).await
    }

    #[tokio::test]
    async fn a_file_is_written_found_edited_and_deleted() {
        let (_root, grant) = project();
        let path = "新しい/a b.txt";
        call(&grant, "write_file", json!({ "path": path, "content": "\u{feff}一\r\ntwo\r\ntwo\r\n" }))
            .await
            .unwrap();
        assert_eq!(call(&grant, "list_files", json!({})).await.unwrap(), format!("{path}\n"));
        assert_eq!(
            call(&grant, "search_files", json!({ "pattern": "^一$" })).await.unwrap(),
            format!("{path}:1: 一\n")
        );
        let replace =
            |old: &str| call(&grant, "replace_text", json!({ "path": path, "old": old, "new": "1\n2" }));
        assert!(replace("two").await.unwrap_err().contains("2 times"));
        replace("一\ntwo").await.unwrap();
        assert_eq!(fs::read_to_string(grant.folder.join(path)).unwrap(), "\u{feff}1\r\n2\r\ntwo\r\n");
        // A missing argument is not an empty one.
        assert!(call(&grant, "write_file", json!({ "path": path })).await.unwrap_err().contains("content"));
        assert_eq!(call(&grant, "read_file", json!({ "path": path })).await.unwrap(), "1\n2\ntwo\n");
        call(&grant, "delete_file", json!({ "path": path })).await.unwrap();
        assert!(!grant.folder.join(path).exists());
    }

    #[tokio::test]
    async fn no_tool_reaches_out_of_the_folder() {
        let (root, grant) = project();
        let outside = root.path().join("outside.txt");
        for tool in TOOLS {
            for path in [outside.to_str().unwrap(), "../outside.txt", "..", "~"] {
                assert_eq!(call(&grant, tool.name, json!({ "path": path })).await.unwrap_err(), "denied");
            }
        }
        #[cfg(unix)]
        std::os::unix::fs::symlink(&outside, grant.folder.join("link")).unwrap();
        assert_eq!(
            call(&grant, "search_files", json!({ "pattern": "SIDE" })).await.unwrap(),
            "Nothing was found."
        );
    }

    #[test]
    fn the_parts_of_a_long_file_make_it_whole() {
        let content = "語a".repeat(20_001);
        let (mut whole, mut offset) = (String::new(), Some(0));
        while let Some(start) = offset {
            let result = part(&content, start);
            let (text, next) = result.split_once("\n[The file goes on at offset ").unwrap_or((&result, ""));
            whole += text;
            offset = next.trim_end_matches(".]").parse().ok();
        }
        assert_eq!(whole, content);
    }
}
