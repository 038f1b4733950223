//! Two clones of a bare repository, which for some tests is on another host.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, process::Command, thread::sleep, time::Duration};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{messages, milestones};
use crate::{
    harness::{Running, Sandbox, column, until},
    model_server::ModelServer,
    remote::{
        GATED, gated_processes,
        live::{drop_connections, set_link, soak_count},
    },
};

#[track_caller]
fn git(folder: &Path, arguments: &str) -> String {
    let identity = ["-c", "user.name=t", "-c", "user.email=t@localhost"];
    let output =
        Command::new("git").args(identity).args(arguments.split(' ')).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "git {arguments}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

struct Shop {
    bare: TempDir,
    near: Sandbox,
    far: Sandbox,
}

impl Shop {
    /// `host` is empty, or the start of an ssh address. `app` is the far side's.
    fn open(host: &str, app: Value) -> Self {
        let (bare, near, far) =
            (TempDir::new().unwrap(), Sandbox::new(), Sandbox::new().apps(json!({ "a": app })));
        let url = format!("{host}{}", bare.path().display());
        git(bare.path(), "init -q --bare -b main");
        git(&near.work(), "init -q -b main");
        near.write("cart.txt", "old\n");
        for step in ["add .", "commit -qm Start", &format!("remote add origin {url}"), "push -qu origin main"]
        {
            git(&near.work(), step);
        }
        git(&far.work(), &format!("clone -q {url} ."));
        let team = json!({ "route": "handoff", "dir": near.work().join("handoff"), "sync": "git" });
        Self { bare, near: near.apps(json!({ "team": team })), far }
    }

    fn serve(&self, more: &[&str]) -> Running {
        self.far.spawn(&[&["handoff", "serve", "handoff", "--as", "team", "--app", "a"], more].concat())
    }

    fn send(&self, text: &str) -> Running {
        self.near.spawn(&["send", "team", text, "--wait", "--json"])
    }

    fn upstream(&self, folder: &str) -> usize {
        git(self.bare.path(), &format!("ls-tree -r --name-only main {folder}")).lines().count()
    }

    fn hook(&self, repository: &Path, name: &str, script: &str) {
        let path = self.near.write(repository.join("hooks").join(name), format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }
}

fn command(script: &str) -> Value {
    json!({ "route": "command", "command": ["sh", "-c", script], "history": false })
}

#[test]
#[ignore = "live: run by .ci/live/remote"]
fn request_implement_review_send_back_and_done_need_nobody() {
    let builder = "grep -q 'Rejected' && total=42 || total=41; cd \"$SHOP\"; echo $total >cart.txt
        git() { command git -c user.name=b -c user.email=b@localhost \"$@\"; }
        git commit -qam Total && git pull -q --rebase && git push -q && echo \"The total is $total\"";
    let mut shop = Shop::open("gamma:", command(builder));
    let work = shop.far.work().display().to_string();
    shop.far = shop.far.env("SHOP", work);
    let reviewer = command(
        "cd ../work && git pull -q --ff-only && grep -q 42 cart.txt && echo Approved || echo Rejected",
    );
    let team = json!({ "route": "handoff", "dir": shop.near.work().join("handoff"), "sync": "git" });
    shop.near = shop.near.apps(json!({ "team": team, "reviewer": reviewer })).script(
        "let reviewer = seat(`reviewer`, `reviewer`); let team = seat(`team`, `team`, #{access: `edit`});
        for round in 1..=3 { team.respond(`Mend the total.`); if reviewer.respond(`Review.`).text == `Approved` { break; } }",
    );
    let _serving = shop.serve(&["--allow", "edit"]);
    let run = shop.near.run(&["--allow", "edit"]).exits(0).json();
    assert_eq!(
        column(&run["turns"], "reply"),
        ["The total is 41", "Rejected", "The total is 42", "Approved"]
    );
    assert_eq!(milestones(&run["turns"][0]), ["written", "pushed", "delivered", "picked up", "answered"]);
    assert_eq!((shop.upstream("handoff"), messages(&shop.near.work().join("handoff/done")).len()), (4, 4));
}

#[test]
#[ignore = "live: run by .ci/live/remote"]
fn the_users_changes_index_and_commits_stay_their_own() {
    let server = ModelServer::counting();
    let shop = Shop::open("", server.app("m"));
    let (work, _serving) = (shop.near.work(), shop.serve(&[]));
    for (name, text) in [("staged.txt", "a"), ("cart.txt", "edited"), ("handoff/notes.md", "mine")] {
        shop.near.write(name, text);
    }
    git(&work, "add staged.txt");
    let status = git(&work, "status --porcelain -uall");
    shop.send("one").wait().exits(0);
    assert_eq!(
        (git(&work, "status --porcelain -uall"), messages(&work.join("handoff/done")).len()),
        (status, 2)
    );

    git(&work, "commit -qam Private");
    let head = git(&work, "rev-parse HEAD");
    shop.send("two").wait().exits(0);
    assert_eq!(git(&work, "rev-parse HEAD"), head);
    assert_eq!((shop.upstream("."), shop.upstream("handoff/done")), (5, 4));
    assert_eq!(git(shop.bare.path(), "show main:cart.txt"), "old\n");
    git(&work, "pull -q --rebase");
}

#[test]
#[ignore = "live: run by .ci/live/remote"]
fn a_push_that_loses_a_race_is_built_again() {
    let shop = Shop::open("", command("cat"));
    shop.far.write("other.txt", "theirs");
    for step in ["add .", "commit -qm Theirs"] {
        git(&shop.far.work(), step);
    }
    // The rival pushes just as the remote takes relay's first push.
    let rival = format!("git -C {} push -q 2>/dev/null; git-receive-pack", shop.far.work().display());
    let config = shop.near.work().join(".git/config");
    shop.near.write(
        &config,
        format!("{}[remote \"origin\"]\nreceivepack = \"{rival}\"\n", shop.near.read(&config)),
    );
    shop.near.relay(&["send", "team", "one"]).exits(0);
    assert_eq!((shop.upstream("other.txt"), shop.upstream("handoff/to_team")), (1, 1));
    assert!(!shop.near.work().join("other.txt").exists());
}

#[test]
#[ignore = "live: run by .ci/live/remote"]
fn the_clones_hooks_do_not_run_for_a_message() {
    let shop = Shop::open("", command("cat"));
    let mark = shop.near.work().join("hook-ran");
    for name in ["pre-push", "post-merge", "reference-transaction"] {
        shop.hook(&shop.near.work().join(".git"), name, &format!("touch '{}'; exit 1", mark.display()));
    }
    shop.near.relay(&["send", "team", "one"]).exits(0);
    assert!(shop.upstream("handoff/to_team") == 1 && !mark.exists());
}

#[test]
#[ignore = "live: run by .ci/live/remote"]
fn a_clone_with_another_owner_is_named_as_such() {
    let shop = Shop::open("", command("cat"));
    std::os::unix::fs::chown(shop.near.work(), Some(65534), None).unwrap();
    shop.near
        .relay(&["send", "team", "one"])
        .exits(2)
        .says("another user owns it")
        .says("--add safe.directory");
}

#[test]
#[ignore = "live: run by .ci/live/remote"]
fn a_refused_push_a_failed_login_and_a_conflict_are_told_plainly() {
    let shop = Shop::open("", command("cat"));
    let (work, running) = (shop.near.work(), shop.send("one"));
    shop.near.await_run(|run| run["turns"][0]["state"] == "delivered");
    let request = format!("handoff/to_team/{}", messages(&work.join("handoff/to_team"))[0]);
    shop.near.write(&request, "my edit");
    shop.serve(&["--max-requests", "1"]).wait().exits(0);
    running.wait().exits(0).prints("A local change conflicts with origin/main");
    assert_eq!(shop.near.read(request), "my edit");

    shop.hook(shop.bare.path(), "pre-receive", "echo 'main is protected'; exit 1");
    let turn = &shop.send("two").wait().exits(1).says("main is protected").json()["turns"][0];
    assert_eq!((&turn["state"], milestones(turn)), (&json!("failed"), vec!["written"]));

    git(&work, "remote set-url origin stranger:shop");
    shop.send("three").wait().exits(2).says("git could not log in");
}

#[test]
#[ignore = "live: run by .ci/live/remote"]
fn no_fault_runs_a_request_twice_or_loses_its_reply() {
    // Every step over ssh is a new login, so only the rounds that cut the link go through a host.
    let shops = [Shop::open("", command(GATED)), Shop::open("epsilon:", command(GATED))];
    let (mut servers, mut random) =
        (shops.each_ref().map(|shop| shop.serve(&[])), fastrand::Rng::with_seed(9));
    for round in 0..soak_count() / 5 {
        let cuts_link = round % 10 == 0;
        let (shop, serving) = (&shops[usize::from(cuts_link)], &mut servers[usize::from(cuts_link)]);
        let (folder, prompt) = (shop.far.home(), format!("task-{round}."));
        let _ = (fs::remove_file(folder.join("go")), fs::remove_file(folder.join("pids")));
        let mut running = shop.send(&prompt);
        if round % 4 < 2 {
            gated_processes(&folder);
        } else {
            until("the turn begins", || shop.near.last()["turns"][0]["prompt"] == *prompt);
            sleep(Duration::from_millis(random.u64(..400)));
        }
        if cuts_link {
            set_link("epsilon", "down");
            fs::write(folder.join("go"), "").unwrap();
            sleep(Duration::from_millis(500));
            drop_connections("epsilon");
            set_link("epsilon", "up");
        } else if round % 2 == 1 {
            serving.child.kill().and_then(|()| serving.child.wait()).unwrap();
            *serving = shop.serve(&[]);
        } else {
            running.child.kill().unwrap();
        }
        fs::write(folder.join("go"), "").unwrap();
        if running.wait().code.is_none() {
            shop.near.relay(&["resume", "last"]);
        }
        let (run, runs) = (shop.near.last(), shop.far.read(folder.join("log")).matches(&prompt).count());
        let turn = run["turns"].as_array().unwrap().last().unwrap();
        let reply = turn["reply"].as_str().unwrap_or_default();
        let is_true = match (turn["state"].as_str(), turn["status"].as_str()) {
            (Some("answered"), Some("done")) => runs == 1 && reply == format!("did {prompt}"),
            (Some("answered"), _) => {
                round % 2 == 1 && runs <= usize::from(reply.starts_with("It is unknown"))
            }
            (Some("unknown"), _) => round % 4 == 2 && runs <= 1,
            _ => false,
        };
        assert!(is_true, "round {round} ran {runs} times: {run:#}");
    }
}
