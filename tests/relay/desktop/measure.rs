//! The soaks, and the measurements that `benches/desktop` prints.

use std::{
    env, fs,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{
    asking, assert_matches_pages,
    focus::Terminal,
    support::{ChatPage, ChatSite, MARKDOWN, sandbox},
};
use crate::{
    devtools::browser::Browser,
    harness::{RELAY, Running, Sandbox, repeats},
};

/// Starts `test.rhai` with the binary that is being measured.
fn start(sandbox: &Sandbox) -> Running {
    let mut command = Command::new(env::var("RELAY_TEST_BINARY").unwrap_or(RELAY.into()));
    command.args(["run", "test.rhai", "--json", "--submit"]).current_dir(sandbox.work());
    Running::start(command.env("RELAY_HOME", sandbox.home()))
}

/// Passes each reply on to the other page, for this many turns, and checks every text.
pub fn rally(left: &ChatPage, right: &ChatPage, turns: usize) -> Value {
    rally_in(sandbox(&[("left", left), ("right", right)]), [left, right], turns)
}

fn rally_in(sandbox: Sandbox, [left, right]: [&ChatSite; 2], turns: usize) -> Value {
    let script = format!(
        r#"let seats = [seat("left", "left"), seat("right", "right")];
        let text = "Begin.";
        for turn in 0..{turns} {{ text = seats[turn % 2].ask(text).text; }}"#
    );
    let safety = json!({"mode": "open", "limits": {"rounds": turns, "tokens": 1_000_000_000}});
    let sandbox = sandbox.safety(safety).script(&script);
    let mut running = start(&sandbox);
    running.child.wait().unwrap();
    let run = running.wait().exits(0).json();
    assert_eq!(run["turns"].as_array().unwrap().len(), turns);
    assert_matches_pages(&run, &[("left", left), ("right", right)]);
    run
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn a_soak_loses_and_confuses_nothing() {
    let turns = repeats("RELAY_TEST_TURNS", 10);
    let left = ChatPage::open(json!({"retitles": true, "markdownPrompts": true}));
    let right = ChatPage::open(json!({"virtual": 6}));
    let mut random = fastrand::Rng::with_seed(1);
    for turn in 0..turns {
        let mut steps = vec![json!({"wait": random.u32(..200)})];
        if random.u8(..5) == 0 {
            steps.push(json!({"say": "The same again."}));
        } else {
            for (index, line) in format!("Turn {turn}. {MARKDOWN}").split_inclusive('\n').enumerate() {
                steps.extend([
                    json!({"say": line}),
                    json!({"wait": if index % 4 == 0 { random.u32(..150) } else { 0 }}),
                ]);
            }
        }
        [&left, &right][turn % 2].answers(steps.into());
    }
    rally(&left, &right, turns);
}

#[test]
#[ignore = "live: run by .ci/live/desktop"]
fn kill_9_at_any_moment_sends_nothing_twice_and_mixes_nothing_up() {
    let (page, mut random) = (ChatPage::open(json!({})), fastrand::Rng::with_seed(6));
    let began = Instant::now();
    asking(&page, &["Undisturbed"]).run(&["--submit"]).exits(0);
    let whole_run = began.elapsed();
    for kill in 0..repeats("RELAY_TEST_KILLS", 3) {
        let (prompt, earlier) = (format!("Prompt {kill}"), page.prompts().len());
        let sandbox = asking(&page, &[&prompt]);
        let running = sandbox.start(&["--submit"]);
        sandbox.await_run(|run| run["turns"][0].is_object());
        thread::sleep(whole_run.mul_f64(random.f64() * 0.45));
        drop(running);
        // The person sends whatever relay had pasted. A paste that is still on its way takes a second go.
        let run = (0..3).find_map(|_| {
            page.run(json!([{"submit": null}]));
            let resumed = sandbox.relay(&["resume", "last", "--skip", "--json"]);
            (resumed.code == Some(0)).then(|| resumed.json())
        });
        let run = run.unwrap_or_else(|| panic!("it could not be resumed: {:#}", sandbox.last()));
        let exchanges = page.prompts().into_iter().zip(page.replies()).skip(earlier);
        let replies: Vec<_> = exchanges.filter(|(sent, _)| *sent == prompt).map(|(_, reply)| reply).collect();
        let turn = &run["turns"][0];
        assert!(
            replies.len() <= 1 && (turn["state"] == "skipped" || turn["reply"] == replies[0]),
            "{turn:#}"
        );
    }
}

fn median(values: impl Iterator<Item = i64>) -> i64 {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values[values.len() / 2]
}

fn times(events: &[Value]) -> Vec<i64> {
    events.iter().map(|event| event["at"].as_i64().unwrap()).collect()
}

fn millisecond(time: &Value) -> i64 {
    time.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
}

/// Median milliseconds from a page finishing its reply.
struct Lags {
    /// Until the reply is in relay's ledger.
    relay: i64,
    /// Until the peer's rule, running in the same page, calls it finished.
    peer: i64,
    /// Until the other page is sent it.
    hand_over: i64,
}

fn in_windows(history: usize, bytes: usize) -> Lags {
    let [left, right] = &[(); 2].map(|()| ChatPage::open(json!({"peer": true, "history": history})));
    lags(sandbox(&[("left", left), ("right", right)]), [left, right], bytes)
}

fn with_tabs() -> Browser {
    Browser::start(&["--remote-debugging-port=0", "about:blank"], json!({}))
}

fn in_tabs(bytes: usize) -> Lags {
    let (browser, [left, right]) =
        (with_tabs(), &[(); 2].map(|()| ChatSite::serve(json!({"peer": true, "history": 500}))));
    lags(browser.sandbox(&[("left", left), ("right", right)]), [left, right], bytes)
}

fn lags(sandbox: Sandbox, pages: [&ChatSite; 2], bytes: usize) -> Lags {
    let turns = repeats("RELAY_TEST_TURNS", 20);
    let mut random = fastrand::Rng::with_seed(1);
    for turn in 0..turns {
        let paragraph = |number| {
            format!("Paragraph **{number}** of turn {turn}. {}", "It goes on for a while. ".repeat(19).trim())
        };
        let text = (0..bytes / 480).map(paragraph).collect::<Vec<_>>().join("\n\n");
        let steps = json!([{"say": text}, {"wait": 1100 + random.u32(..500)}, {"say": " The end."}]);
        pages[turn % 2].answers(steps);
    }
    let run = rally_in(sandbox, pages, turns);
    let of_turns = |events: &dyn Fn(&ChatSite) -> Vec<Value>| {
        let both = pages.map(|page| times(&events(page)));
        (0..turns).map(|turn| both[turn % 2][turn / 2]).collect::<Vec<_>>()
    };
    let finished = of_turns(&|page| page.events("finished"));
    let submitted = of_turns(&|page| page.submissions().as_array().unwrap().clone());
    let peer =
        pages.iter().flat_map(|page| page.events("peer")).map(|event| event["detail"].as_i64().unwrap());
    Lags {
        relay: median(
            run["turns"]
                .as_array()
                .unwrap()
                .iter()
                .zip(&finished)
                .map(|(turn, finished)| millisecond(&turn["ended_at"]) - finished),
        ),
        peer: median(peer),
        hand_over: median(
            submitted[1..].iter().zip(&finished).map(|(submitted, finished)| submitted - finished),
        ),
    }
}

/// Median milliseconds for a round of four tabs at once, and for the slowest of them alone. Their replies take one to
/// four quarters of `longest`.
fn four_at_once(longest: u32) -> (i64, i64) {
    const ROUNDS: usize = 5;
    let (browser, sites) = (with_tabs(), [(); 4].map(|()| ChatSite::serve(json!({"history": 500}))));
    for (site, wait) in
        sites.iter().zip([1, 2, 3, 4].map(|quarters| longest * quarters / 8)).cycle().take(ROUNDS * 8)
    {
        site.answers(json!([{"wait": wait}, {"say": MARKDOWN}, {"wait": wait}, {"say": " Done."}]));
    }
    let script = format!(
        r#"let seats = [seat("a", "a"), seat("b", "b"), seat("c", "c"), seat("d", "d")];
        for round in 0..{ROUNDS} {{ ask_all(seats, "All of you"); }}
        for round in 0..{ROUNDS} {{ seats[3].ask("You alone"); }}"#
    );
    let sandbox =
        browser.sandbox(&Vec::from_iter(["a", "b", "c", "d"].into_iter().zip(&sites))).script(&script);
    let run = start(&sandbox).wait().exits(0).json();
    let span = |turns: &[Value]| {
        let times = |key| turns.iter().map(move |turn| millisecond(&turn[key]));
        times("ended_at").max().unwrap() - times("started_at").min().unwrap()
    };
    let (together, alone) = run["turns"].as_array().unwrap().split_at(ROUNDS * 4);
    (median(together.chunks(4).map(span)), median(alone.chunks(1).map(span)))
}

/// Relay's share of a core, in percent, while a reply streams in at 20 words a second.
fn waiting_cost() -> f64 {
    const SECONDS: u64 = 20;
    let page = ChatPage::open(json!({"history": 20}));
    let words = (0..SECONDS * 25).flat_map(|word| {
        [json!({"say": if word % 60 == 59 { "end.\n\n" } else { "word " }}), json!({"wait": 50})]
    });
    page.answers(
        [json!({"say": "So"}), json!({"wait": 3000}), json!({"report": "streaming"})]
            .into_iter()
            .chain(words)
            .collect(),
    );
    let sandbox = sandbox(&[("chat", &page)]).script(r#"seat("only", "chat").ask("Go on.");"#);
    let running = start(&sandbox);
    page.await_event("streaming");
    // User and system time, in hundredths of a second.
    let ticks = || -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/stat", running.child.id())).unwrap();
        status
            .rsplit(')')
            .next()
            .unwrap()
            .split_whitespace()
            .skip(11)
            .take(2)
            .map(|field| field.parse::<u64>().unwrap())
            .sum()
    };
    let before = ticks();
    thread::sleep(Duration::from_secs(SECONDS));
    (ticks() - before) as f64 / SECONDS as f64
}

/// Milliseconds for which a person in another window is without the keyboard: in all for each turn, and the longest
/// single time.
fn focus_held() -> (u128, u128) {
    let turns = repeats("RELAY_TEST_TURNS", 20);
    let pages = [(); 2].map(|()| ChatPage::open(json!({})));
    let terminal = Terminal::open(200, 100);
    rally(&pages[0], &pages[1], turns);
    let gaps: Vec<_> = terminal.gaps().into_iter().map(|(_, span)| span.as_millis()).collect();
    // The summary is one more turn.
    (gaps.iter().sum::<u128>() / (turns as u128 + 1), gaps.into_iter().max().unwrap())
}

/// Prints each figure with its target, and fails if one is missed.
fn report(rows: &[(String, &str, bool)]) {
    for (figure, target, is_met) in rows {
        println!("\n  {figure} ({target}: {})", if *is_met { "met" } else { "MISSED" });
    }
    assert!(rows.iter().all(|(.., is_met)| *is_met), "a target was missed");
}

#[test]
#[ignore = "benchmark: run by benches/desktop"]
fn benchmark_lags() {
    let (tab, large_tab) = (in_tabs(1000), in_tabs(100_000));
    let (short, long, large) = (in_windows(0, 1000), in_windows(500, 1000), in_windows(500, 100_000));
    let held = |place: &str, lags: &Lags| {
        format!("Page finishes to reply held, {place}: {} ms, peer rule {} ms", lags.relay, lags.peer)
    };
    let hand_over = |size: &str, tab: &Lags, window: &Lags| {
        let figure = format!(
            "Hand-over of {size}, 500 messages: tab {} ms, window {} ms",
            tab.hand_over, window.hand_over
        );
        (figure, "at most a third", tab.hand_over * 3 <= window.hand_over)
    };
    println!("\n  Hand-over of 1 KB, a new chat: window {} ms", short.hand_over);
    report(&[
        (held("window", &short), "at most half", short.relay * 2 <= short.peer),
        (
            held("window with 500 messages", &long),
            "at most 1.5 times the last",
            long.relay * 2 <= short.relay * 3,
        ),
        (held("tab with 500 messages", &tab), "at most a tenth", tab.relay * 10 <= tab.peer),
        hand_over("1 KB", &tab, &long),
        hand_over("100 KB", &large_tab, &large),
    ]);
}

#[test]
#[ignore = "benchmark: run by benches/desktop"]
fn benchmark_four_tabs() {
    report(&[2, 5].map(|seconds| {
        let (four, alone) = four_at_once(seconds * 1000);
        let figure =
            format!("Four tabs, replies of up to {seconds} s: {four} ms, the slowest alone {alone} ms");
        (figure, "at most 1.2 times", four * 5 <= alone * 6)
    }));
}

#[test]
#[ignore = "benchmark: run by benches/desktop"]
fn benchmark_costs() {
    let (cost, (each_turn, longest)) = (waiting_cost(), focus_held());
    println!(
        "\n  Holding the focus: {each_turn} ms for each turn's paste and copy, mean; at most {longest} ms at a time"
    );
    report(&[(
        format!("Waiting on a window's streaming reply: {cost:.2}% of a core"),
        "under 2%",
        cost < 2.0,
    )]);
}
