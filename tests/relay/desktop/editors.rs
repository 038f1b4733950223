//! Getting a prompt into real editors exactly. What counts is what each editor's own model hands to the app.

use std::{env, fs};

use serde_json::json;

use super::{asking, assert_exact, assert_matches_pages, support::ChatPage};

const PROMPTS: [&str; 4] = [
    "Why does my class never call __init__ when I pass __user__ to it?",
    "# Title\n\n**bold**, *thin*, ~~gone~~, `code` and [a link](https://example.com/a_b_c)\n\n\n- one\n    1. two\n> three\n---\nEnd",
    "```python\ndef f(a,  b):\n\tif a < b and '<b>&amp;</b>':  \n        return \"\\n\"\n \n```",
    "　全角の空白と「日本語」🙂\n\n  indented\u{a0}line",
];

fn page_with(editor: &str) -> ChatPage {
    let bundle = env::var("RELAY_TEST_EDITORS").expect("run this by .ci/live/editors");
    ChatPage::open(json!({"widget": {"name": editor, "source": fs::read_to_string(bundle).unwrap()}}))
}

#[track_caller]
fn assert_takes_every_prompt(editor: &str) {
    let page = page_with(editor);
    let long = PROMPTS[1..].join("\n\n").repeat(20);
    let prompts = [&PROMPTS[..], &[&long]].concat();
    let run = asking(&page, &prompts).run(&["--submit"]).exits(0).json();
    assert_eq!(page.prompts()[..prompts.len()], prompts);
    assert_matches_pages(&run, &[("only", &page)]);
}

#[test]
#[ignore = "live: run by .ci/live/editors"]
fn prosemirror_takes_every_prompt() {
    assert_takes_every_prompt("prosemirror");
}

#[test]
#[ignore = "live: run by .ci/live/editors"]
fn tiptap_takes_every_prompt() {
    assert_takes_every_prompt("tiptap");
}

#[test]
#[ignore = "live: run by .ci/live/editors"]
fn lexical_takes_every_prompt() {
    assert_takes_every_prompt("lexical");
}

#[test]
#[ignore = "live: run by .ci/live/editors"]
fn plain_lexical_takes_every_prompt() {
    assert_takes_every_prompt("lexicalPlain");
}

#[test]
#[ignore = "live: run by .ci/live/editors"]
fn quill_takes_every_prompt() {
    assert_takes_every_prompt("quill");
}

#[test]
#[ignore = "live: run by .ci/live/editors"]
fn tiptap_takes_each_prompt_as_the_first_of_a_run() {
    let page = page_with("tiptap");
    for prompt in PROMPTS {
        assert_eq!(assert_exact(&page, prompt)["notes"], json!([]));
    }
}

/// It leaves a paste to the browser, and reads the result from the page.
#[test]
#[ignore = "live: run by .ci/live/editors"]
fn old_quill_takes_every_prompt() {
    assert_takes_every_prompt("oldQuill");
}
