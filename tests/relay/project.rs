//! What the docs say of the project is true.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::harness::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

fn pages() -> Vec<(PathBuf, String)> {
    let paths =
        ["README.md", "README.ja.md", "docs"].into_iter().flat_map(|path| files(&Path::new(ROOT).join(path)));
    let pages = paths.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap().replace("\r\n", "\n"))).collect()
}

/// The code blocks in `language` of every page.
fn examples(language: &str) -> Vec<String> {
    let opening = format!("```{language}\n");
    let blocks = |(_, page): &(PathBuf, String)| {
        page.split(&opening)
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let examples: Vec<String> = pages().iter().flat_map(blocks).collect();
    assert!(!examples.is_empty());
    examples
}

#[test]
fn every_script_in_the_docs_runs() {
    for script in examples("rhai") {
        let output = Sandbox::new().script(&script).run(&["a topic", "--rehearse"]);
        assert_eq!(output.code, Some(0), "{script}\n{}", output.stderr);
    }
}

#[test]
#[cfg(unix)]
fn the_commands_of_both_readmes_work_in_their_order() {
    use crate::{
        harness::{RELAY, Running},
        model_server::{ModelServer, reply},
    };

    // These need a window, a live run or a person.
    const ELSEWHERE: [&str; 5] =
        ["relay ui", "relay doctor claude", "relay learn", "relay say", "relay run build"];
    let commands = regex::Regex::new(r"(?m)^((?:git diff \| )?relay .*)$|`(relay [a-z][^`]*)`").unwrap();
    let server = ModelServer::start(|_| reply("Sound.\n\nVERDICT: approve"));
    for page in ["README.md", "README.ja.md"] {
        let sandbox = Sandbox::new()
            .apps(serde_json::json!({ "claude-code": server.app("a"), "codex-cli": server.app("b") }));
        for file in ["spec.md", "仕様.md", "設計.md", "queue.rs", "src/main.rs"] {
            sandbox.write(file, "text");
        }
        let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
        let code = text.split("```").zip([false, true].into_iter().cycle());
        let found = code.flat_map(|(part, is_block)| {
            commands.captures_iter(part).filter_map(move |found| found.get(if is_block { 1 } else { 2 }))
        });
        let lines = found
            .map(|line| line.as_str())
            .filter(|line| !ELSEWHERE.iter().any(|start| line.starts_with(start)));
        let lines: Vec<&str> = lines.collect();
        assert!(lines.len() >= 7, "{lines:?}");
        for line in lines {
            let relay = sandbox.command(&[]);
            let mut shell = std::process::Command::new("/bin/sh");
            shell.env_clear().envs(relay.get_envs().filter_map(|(name, value)| Some((name, value?))));
            shell.env("PATH", Path::new(RELAY).parent().unwrap()).current_dir(sandbox.work());
            shell
                .args(["-c", &format!("git() {{ echo '+a change'; }}; {line}")])
                .stdin(std::process::Stdio::null());
            let output = Running::start(&mut shell).wait();
            assert_eq!(output.code, Some(0), "{page}: {line}\n{}", output.stderr);
        }
    }
}

#[test]
fn every_apps_file_in_the_docs_loads() {
    for apps in
        examples("jsonc").iter().chain(&examples("json")).filter(|example| example.contains("\"route\""))
    {
        let sandbox = Sandbox::new();
        let is_whole = apps.lines().find(|line| !line.starts_with("//")).unwrap().starts_with('{');
        let whole = if is_whole { apps.clone() } else { format!("{{\n{apps}\n}}") };
        sandbox.write(sandbox.home().join("config/apps.json"), whole);
        let output = sandbox.relay(&["check", "debate"]);
        assert_eq!(output.code, Some(0), "{apps}\n{}", output.stderr);
    }
}

#[test]
fn every_link_in_the_docs_leads_somewhere() {
    for (path, page) in pages() {
        let prose: String = page.split('`').step_by(2).collect();
        let targets = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let anchor = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|mark: char| mark.is_ascii_punctuation() && !"-_".contains(mark), "")
            };
            let has_heading = || {
                fs::read_to_string(&file)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            assert!(file.exists() && (heading.is_empty() || has_heading()), "{path:?}: {target}");
        }
    }
}

#[test]
fn imports_point_down_the_table_of_layers() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let rows: Vec<&str> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" | ").next()).collect();
    let layer =
        |module: &str| rows.iter().position(|row| row.split(['`', ',', ' ']).any(|name| name == module));
    let (source, imports) =
        (Path::new(ROOT).join("src"), regex::Regex::new(r"use crate::\{([^;]*);|crate::(\w+)").unwrap());
    let first_segments = regex::Regex::new(r"(?m)(?:^|, )\s*(\w+)(?:::\{[^}]*\}|::)?").unwrap();
    for path in
        files(&source).iter().filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
    {
        let module = path
            .strip_prefix(&source)
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let Some(own) = layer(module).or(["lib", "main"].contains(&module).then_some(0)) else {
            panic!("{module} has no layer")
        };
        for import in imports.captures_iter(&fs::read_to_string(path).unwrap()) {
            for used in first_segments.captures_iter(import.get(1).or(import.get(2)).unwrap().as_str()) {
                assert!(
                    &used[1] == module || layer(&used[1]).is_none_or(|used| used > own),
                    "{path:?} uses {}",
                    &used[1]
                );
            }
        }
    }
}
