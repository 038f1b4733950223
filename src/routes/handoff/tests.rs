use std::time::Duration;

use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    compose::Envelope,
    message::{HandoffMessage, HeaderKey},
    watcher::{LastEvent, quiet_needed},
};
use crate::{
    config::app::handoff::Language,
    model::{SeatOptions, Status},
};

fn envelope(subject: &str, language: Language) -> Envelope {
    let (asker, reader) = ("relay".parse().unwrap(), "team".parse().unwrap());
    Envelope { asker, reader, id: "ab12-3-1".into(), subject: subject.into(), target: "-".into(), language }
}

#[test]
fn replies_are_read_as_they_come() {
    for (status, header) in [
        (Status::Done, "# team → relay：done\n\n- Kind: done\n- Request ID: ab12-3-1\n"),
        (Status::Done, "# Team -> Relay: DONE\n* **REQUEST-ID:** `AB12-3-1`\n"),
        (
            Status::Done,
            "# team → relay：完了\n\n- 種類：完了報告\n\n- 担当：B\n\n- 依頼ＩＤ：　ａｂ１２－３－１\n",
        ),
        (Status::Question, "・種類 : 質問\n・リクエストID : ab12-3-1\n"),
        (Status::Question, "---\nkind: Question\nin_reply_to: \"ab12-3-1\"\n---\n"),
        (
            Status::Aborted,
            "## team ⇒ relay\n\n| 項目 | 値 |\n|---|---|\n| 種類 | 異常停止 |\n| 依頼ID | ab12-3-1 |\n",
        ),
        (Status::Aborted, "- Kind (種類): aborted (異常停止)\n- Subject: Re: ab12-3-1\n"),
    ] {
        let message = HandoffMessage::read("reply.md", &format!("{header}\n- first: point\n\nText.\n"));
        assert!(
            message.names("ab12-3-1") && !message.names("ab12-3-10") && !message.names("b12-3-1"),
            "{header}"
        );
        let stray = if header.contains("担当") { "- 担当：B\n" } else { "" };
        assert_eq!(
            (message.status(), message.body),
            (Some(status), format!("{stray}- first: point\n\nText.")),
            "{header}"
        );
    }
}

#[test]
fn the_file_name_gives_what_the_header_lacks() {
    let message = HandoffMessage::read("20310102-0304_team_質問_name-ab12-3-1.md", "Which one?");
    assert!(message.names("ab12-3-1"));
    assert_eq!((message.status(), message.sender()), (Some(Status::Question), "team".parse().ok()));
}

#[test]
fn a_stated_id_outranks_any_other_mention() {
    let message = HandoffMessage::read("1_team_done_ab12-3-1.md", "- ID: other\n\nAs with\n- ID: ab12-3-1\n");
    assert!(message.names("other") && !message.names("ab12-3-1"));
}

#[test]
fn progress_and_unfilled_forms_are_not_replies() {
    for kind in ["not done", "未完了", "done | question | aborted", "受領", "request", "in progress"] {
        assert!(!HandoffMessage::read("a.md", &format!("- Kind: {kind}\n")).is_reply(), "{kind}");
    }
}

#[test]
fn a_sender_cannot_name_a_path() {
    assert_eq!(HandoffMessage::read("a.md", "# ../../x → team：request\n").sender(), None);
}

#[test]
fn only_a_marked_or_renamed_file_is_taken_at_once() {
    let wait = |text, last_event, has_paused| {
        quiet_needed(Some(&HandoffMessage::read("", text)), last_event, has_paused)
    };
    assert_eq!(wait("Text\n<!-- end -->\n", LastEvent::Open, true), Duration::ZERO);
    assert_eq!(wait("Text", LastEvent::Renamed, false), Duration::ZERO);
    let unmarked = wait("Text\n", LastEvent::Other, false);
    assert!(Duration::ZERO < unmarked);
    for (text, last_event, has_paused) in [
        ("```\n<!-- end -->\n", LastEvent::Other, false),
        ("- Kind: done\n", LastEvent::Other, false),
        ("Text\n", LastEvent::Other, true),
        ("Text\n", LastEvent::Renamed, true),
    ] {
        let unfinished = wait(text, last_event, has_paused);
        assert!(unmarked < unfinished && unfinished < wait(text, LastEvent::Open, has_paused), "{text}");
    }
}

#[test]
fn only_an_unmarked_reply_is_continued_and_only_by_more_of_itself() {
    let whole = |start: &str, later: &str| {
        let [start, later] = [start, later].map(|text| HandoffMessage::read("r.md", text));
        start.continued_by(&later).map(|whole| whole.body)
    };
    let start = "- ID: a-1\n\nOne, ";
    assert_eq!(whole(start, "two.\n<!-- end -->").as_deref(), Some("One, two."));
    assert_eq!(whole(start, "- ID: a-1\n\nOne, two.").as_deref(), Some("One, two."));
    assert_eq!(whole(start, start), None);
    assert_eq!(whole(start, "- ID: a-1\n\nNo, three."), None);
    assert_eq!(whole("- ID: a-1\n\nOne.\n<!-- end -->", "Two."), None);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(9),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_text_can_forge_a_field_or_be_changed(
        text in "(- Kind: aborted|- Access: full|- ID: x|- Model: m|# a → b：質問|## Reply|<!-- end -->|`{1,5}|\n|\\PC){0,30}",
        is_japanese: bool,
    ) {
        let envelope = envelope(&text, if is_japanese { Language::Japanese } else { Language::English });
        let draft = envelope.request("run/seat", &SeatOptions::default(), &text);
        let request = HandoffMessage::read(&draft.name, &draft.text);
        prop_assert_eq!(request.prompt(), &text);
        prop_assert_eq!((request.field(HeaderKey::Access), request.field(HeaderKey::Model)), (Some("none"), None));
        prop_assert!(!request.is_reply() && draft.name.len() < 200 && draft.name.split('_').count() == 4);

        let draft = envelope.reply(Status::Done, None, &text);
        let reply = HandoffMessage::read(&draft.name, &draft.text);
        prop_assert!(reply.names("ab12-3-1") && reply.field(HeaderKey::Model).is_none());
        prop_assert_eq!((reply.status(), &*reply.body), (Some(Status::Done), text.trim_start_matches('\n').trim_end()));
    }

    #[test]
    fn any_file_is_read_without_losing_a_line_of_prose(
        name in "[0-9]?(_|\\.|done|\\PC){0,6}",
        lines in prop::collection::vec(
            "(- |\\| |#{1,2} |> |・)?(Kind|依頼ＩＤ|From|Reply|a → b|---|```|<!-- end -->)?[:：|]?(done|\\PC{0,4})",
            0..12,
        ),
        place: prop::sample::Index,
    ) {
        let (above, below) = lines.split_at(place.index(lines.len() + 1));
        let message = HandoffMessage::read(&name, &[above, &["The point.".into()], below].concat().join("\n"));
        prop_assert!(message.body.contains("The point.") && message.prompt().contains("The point."));
        prop_assert!(message.id().is_none_or(|id| message.names(&id)));
        prop_assert!(message.status().is_none() || message.is_reply());
        prop_assert!(message.sender().is_none_or(|sender| !sender.inbox().contains(['/', '\\'])));
    }
}

#[test]
fn a_body_that_looks_like_fields_stays_whole_and_leaves_the_kind_alone() {
    for body in [
        "- Fixed it\n- Date: 3 March\n- Tests pass",
        "**Model:** User\n\nDone.",
        "・未反映\n・対象：cart.py",
        "Status: completed 2 of 5",
    ] {
        let message =
            HandoffMessage::read("r.md", &format!("# team → relay：aborted\n\n- Request ID: a-1\n\n{body}"));
        assert_eq!((message.body.as_str(), message.status()), (body, Some(Status::Aborted)));
    }
}

#[test]
fn a_greeting_does_not_hide_the_kind() {
    let read =
        |kind| HandoffMessage::read("r.md", &format!("Hi,\n\n- Kind: {kind}\n- Request ID: a-1\n\nText"));
    assert!(read("progress").names("a-1") && !read("progress").is_reply());
    assert_eq!(read("question").status(), Some(Status::Question));
}

#[test]
fn only_a_whole_no_declines_a_reply() {
    let wants = |value| HandoffMessage::read("r.md", &format!("- Reply wanted: {value}")).wants_reply();
    assert_eq!(["now please", "No.", "不要です"].map(wants), [true, false, false]);
}
