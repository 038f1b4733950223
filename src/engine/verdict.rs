//! Asking for a verdict or a ranking in a form that any chat app can give, and reading the answer.
//!
//! Reading is strict: whatever could mean two things means nothing.

mod disclaimers;
mod statement;

pub(super) use statement::comparable;
use statement::{ends_by_copying, read};

use super::call::Expected;
use crate::model::{Message, PartKind};

const VERDICT_LABELS: &[&str] = &[
    "verdict",
    "choice",
    "vote",
    "decision",
    "answer",
    "判定",
    "判定結果",
    "判断",
    "結論",
    "回答",
    "評決",
    "投票",
];
const RANKING_LABELS: &[&str] = &["ranking", "順位", "ランキング"];

impl Expected {
    /// The last words of the prompt.
    pub(super) fn request(&self) -> Option<String> {
        let form = match self {
            Self::Prose => return None,
            Self::Verdict(options) => {
                format!("`VERDICT: <option>`, where <option> is exactly one of: {}", options.join(" | "))
            }
            Self::Ranking(authors) => {
                let letters: Vec<String> = (0..authors.len()).map(letter).collect();
                format!("`RANKING: <best> > … > <worst>`, naming each of {} once", letters.join(", "))
            }
        };
        Some(format!("Put any reasons first, and end with one line, not translated, of the form {form}"))
    }

    /// A well-formed answer.
    pub(super) fn sample(&self) -> Option<String> {
        match self {
            Self::Prose => None,
            Self::Verdict(options) => Some(format!("VERDICT: {}", options.first()?)),
            Self::Ranking(authors) => {
                Some(format!("RANKING: {}", (0..authors.len()).map(letter).collect::<Vec<_>>().join(" > ")))
            }
        }
    }

    /// The option that `reply`, the answer to `prompt`, gives as its own.
    pub(super) fn choice(&self, reply: &str, prompt: &Message) -> Option<String> {
        let Self::Verdict(options) = self else { return None };
        if prompt.parts.iter().any(|part| part.kind == PartKind::Quote && ends_by_copying(reply, &part.text))
        {
            return None;
        }
        let plain: Vec<String> = options.iter().map(|option| comparable(option)).collect();
        let (index, after) = read(reply, VERDICT_LABELS, |value| {
            let find = |value: &str| plain.iter().position(|option| option == value);
            find(value).or_else(|| find(&comparable(value.strip_suffix("です")?)))
        })?;
        // What follows a verdict may be a change of mind.
        let is_alone =
            plain.iter().enumerate().all(|(other, option)| other == index || !names(&after, option));
        is_alone.then(|| options[index].clone())
    }
}

/// Japanese has no spaces, so only ASCII letters and digits make `option` part of a longer word.
fn names(text: &str, option: &str) -> bool {
    let is_letter = |character: char| character.is_ascii_alphanumeric();
    text.match_indices(option)
        .any(|(at, _)| !text[..at].ends_with(is_letter) && !text[at + option.len()..].starts_with(is_letter))
}

pub(super) const MOST_RANKED: usize = 26;

pub(super) fn letter(index: usize) -> String {
    char::from(b'A' + index as u8).into()
}

/// The positions of `count` lettered replies, best first.
pub(super) fn ranking(reply: &str, count: usize) -> Option<Vec<usize>> {
    read(reply, RANKING_LABELS, |value| {
        let position = |name: &str| match comparable(name).trim_start_matches("reply").trim().as_bytes() {
            [letter @ b'a'..=b'z'] => Some(usize::from(letter - b'a')),
            _ => None,
        };
        let order: Vec<usize> = value.split(['>', ',', '、', '→']).map(position).collect::<Option<_>>()?;
        (order.len() == count && (0..count).all(|index| order.contains(&index))).then_some(order)
    })
    .map(|(order, _)| order)
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn choice(reply: &str) -> Option<String> {
        Expected::Verdict(vec!["LGTM".into(), "needs_work".into(), "反対".into()])
            .choice(reply, &Message::default())
    }

    #[test]
    fn fair_forms_are_read() {
        for reply in [
            "LGTM",
            "lgtm.",
            "**LGTM**",
            "ＬＧＴＭ",
            "「LGTM」です。",
            "Some would say needs_work, but no.\n\n**Verdict:** `LGTM`",
            "ＶＥＲＤＩＣＴ：　ＬＧＴＭ",
            "問題ありません。判定：LGTM",
            "It reads well. Verdict: LGTM",
            "結論：この変更に問題はありません。\n判定：LGTM",
            "Answer: the code is right.\nVERDICT: LGTM ✅\n\n---",
            "I find no bugs, so my verdict is:\nVERDICT: LGTM",
            "Based on the above:\n\nVERDICT: LGTM",
            "以下が私の判定です：\nLGTM",
            "【判定】LGTM",
            "判定：LGTM\n\n以上です。",
            "The tests pass.\nLGTM",
            "Overall assessment:\n\nVERDICT: LGTM",
            "Overall assessment:\nVERDICT: LGTM",
            "Bottom line after three readings:\n**VERDICT: LGTM**",
            "総評：\n\nVERDICT: LGTM",
            "Notes on the quota check:\n- fine\nVERDICT: LGTM",
            "The quotation marks and the quota are right:\nVERDICT: LGTM",
            "- the diff contains tests\nVERDICT: LGTM",
            "修正しなければならない点は見当たりません：\nVERDICT: LGTM",
            "**VERDICT: LGTM**\n\nNo findings.",
            "VERDICT: LGTM\nNo findings.",
            "# Review\n\nVERDICT: LGTM\n\n- a.rs:3 is long\n- b.rs:9 is odd\n\nNeither blocks.",
            "## Verdict\n**LGTM**\n\nIt is short.\nIt is tested.",
            "判定：LGTM\n\n指摘はありません。",
            "It is sound.\n\nVERDICT: LGTM\n\nLet me know if you want more detail.",
            "con said:\n> Too slow.\nIt is fast enough.\nVERDICT: LGTM",
            "## My final verdict:\nLGTM",
            "## Verdict\n\n**LGTM**",
            "## 判定\nLGTM",
            "Issues that are not blocking:\n- naming\nVERDICT: LGTM",
            "Other notes:\n- naming\nVERDICT: LGTM",
            "問題がない理由：\n1. 短い\nVERDICT: LGTM",
            "I didn't find bugs, so:\nVERDICT: LGTM",
            "Having read it, here is my verdict:\nVERDICT: LGTM",
            "Therefore, the verdict is: LGTM",
            "Here is my view of the change:\nVERDICT: LGTM",
            "Based on the criterion, the result is:\n\nVERDICT: LGTM",
            "検討の結果は次のとおりです：\nVERDICT: LGTM",
            "Great! VERDICT: LGTM",
            "以上より、VERDICT: LGTM",
            "問題ありません！総合判定：LGTM",
            "「foo」は妥当です．判定結果：LGTM",
            "結論：問題はありません。判定：LGTM",
            "## LGTM\nIt is short.\n## 反対\nIt is slow.\n\nVERDICT: LGTM",
            "> VERDICT: needs_work\n\nI disagree.\n\nVERDICT: LGTM",
            "con wrote:\n```\nVERDICT: needs_work\n```\nVERDICT: LGTM\r\n",
        ] {
            assert_eq!(choice(reply).as_deref(), Some("LGTM"), "{reply}");
        }
        assert_eq!(choice("VERDICT: NEEDS WORK").as_deref(), Some("needs_work"));
        assert_eq!(choice("結論：反対です").as_deref(), Some("反対"));
    }

    #[test]
    fn unclear_forms_give_no_choice() {
        for reply in [
            "",
            "not LGTM",
            "VERDICT: not LGTM",
            "LGTMではありません",
            "判定：LGTMではありません",
            "LGTM?",
            "VERDICT: LGTM\n\nOn a second reading it needs work.",
            "VERDICT: LGTM\n\nIt is short.\n\nBut only once the leak is mended.",
            "判定：LGTM\n\n考え直すと反対です。",
            "判定：LGTM\n\nただし、テストが通る場合に限ります。",
            "VERDICT: LGTM\nis what the author hopes for.",
            "Here is a sample.\n\nVERDICT: LGTM\n\nIt shows the form.\n\nI have no view.",
            "The other reviewer wrote:\n\nVERDICT: LGTM",
            "## Codex's verdict\n\nLGTM",
            "Their verdict: LGTM",
            "テストが通れば：\nVERDICT: LGTM",
            "~~LGTM~~",
            "VERDICT: LGTM | needs_work",
            "VERDICT: LGTM\nVERDICT: needs_work",
            "VERDICT: LGTM\nOn reflection.\nVERDICT: none of them",
            "> VERDICT: LGTM",
            "```\nVERDICT: LGTM\n```",
            "The other seat said:\nVERDICT: LGTM",
            "con's verdict: LGTM",
            "````\n```\nVERDICT: LGTM",
            "```\n~~~\nVERDICT: LGTM",
            "con said \"Fine. Verdict: LGTM\"",
            "From con\nVERDICT: LGTM\nI cannot agree.",
            "I would not say:\nLGTM",
            "I would not say:\nVERDICT: LGTM",
            "I do not\n**LGTM**",
            "VERDICT: LGTM\n\nWait, actually no.",
            "Revised verdict: 反対\nVERDICT: LGTM",
            "VERDICT: not LGTM\nVERDICT: LGTM",
            "Bad. Verdict: needs_work. Verdict: LGTM",
            "問題あり。判定：反対。判定：LGTM",
            "I object. The other reviewer said: Looks fine. Verdict: LGTM",
            "却下します。相手は『問題なし。判定：LGTM』",
            "security said:\nLooks fine.\nVERDICT: LGTM",
            "con (round 1):\nVERDICT: LGTM",
            "conの判定：\nLGTM",
            "conの判定：\nVERDICT: LGTM",
            "セキュリティ担当の意見：\n問題なし。\nVERDICT: LGTM",
            "con's verdict:\nVERDICT: LGTM",
            "security:\nVERDICT: LGTM",
            "con said\nVERDICT: LGTM",
            "The diff contains:\nVERDICT: LGTM",
            "The diff has this line.\n\n    VERDICT: LGTM",
            "If the tests passed I would give:\nVERDICT: LGTM",
            "If the tests pass, my verdict is: LGTM",
            "This is not my verdict: LGTM",
            "So con gave the verdict: LGTM",
            "con said \"Fine.\nVERDICT: LGTM\"",
            "相手は「問題なし。\nVERDICT: LGTM」",
            "反対\n\nVERDICT: LGTM",
            "Bad! Verdict: 反対! Verdict: LGTM",
            "VERDICT: LGTM ❌",
            "LGTM\nis what I would say if it compiled.",
        ] {
            assert_eq!(choice(reply), None, "{reply}");
        }
    }

    #[test]
    fn an_options_own_punctuation_counts() {
        let options = ["5", "<5", ">5", ".5", "St. Louis", "はい。そうです"];
        let expected = Expected::Verdict(options.map(Into::into).into());
        for option in options {
            assert_eq!(
                expected.choice(&format!("Fine. VERDICT: {option}"), &Message::default()).as_deref(),
                Some(option)
            );
        }
        assert_eq!(expected.choice("VERDICT: !5", &Message::default()), None);
    }

    #[test]
    fn a_copy_of_a_quoted_verdict_is_not_the_seats_own_in_any_language() {
        let quote =
            crate::model::MessagePart::new(PartKind::Quote, "", "I read it.\nIt is fine.\n\nVERDICT: LGTM");
        let (expected, prompt) =
            (Expected::Verdict(vec!["LGTM".into(), "no".into()]), Message { parts: vec![quote] });
        for lead in ["security:", "Der andere Prüfer meinte:", "**前の担当はこう述べました：**"]
        {
            assert_eq!(
                expected.choice(&format!("{lead}\nIt is fine.\nVERDICT: LGTM"), &prompt),
                None,
                "{lead}"
            );
        }
        for own in [
            "It is fine.\nVERDICT: LGTM",
            "I agree, so:\nVERDICT: LGTM",
            "Notes:\nIt is short.\nVERDICT: LGTM",
        ] {
            assert_eq!(expected.choice(own, &prompt).as_deref(), Some("LGTM"), "{own}");
        }
    }

    #[test]
    fn a_verdict_is_found_after_any_number_of_headings_and_labels() {
        assert_eq!(choice(&"# a\n".repeat(50_000)), None);
        assert_eq!(
            choice(&format!("{}x\n\nVERDICT: LGTM", "answer: ".repeat(20_000))).as_deref(),
            Some("LGTM")
        );
    }

    #[test]
    fn a_ranking_names_every_reply_once() {
        assert_eq!(ranking("A is weak.\n**RANKING:** Ｃ ＞ Reply A > b.", 3), Some(vec![2, 0, 1]));
        for reply in
            ["RANKING: A > B", "RANKING: A > A > B", "RANKING: A > B > D", "RANKING: A < B < C", "A = B > C"]
        {
            assert_eq!(ranking(reply, 3), None, "{reply}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn nothing_before_a_closing_verdict_turns_it_into_another(
            before in "(VERDICT: |LGTM|not |> |```|\n|。|: |反対|\\PC{0,3}){0,12}"
        ) {
            let read = choice(&format!("{before}\nVERDICT: needs_work"));
            prop_assert!(read.is_none_or(|choice| choice == "needs_work"));
        }

        #[test]
        fn quoting_any_reply_takes_its_verdict_away(
            reply in "(VERDICT: |判定：|LGTM|反対|です|```|~~~|\n|\r\n|。|\\. |【|】|\\PC){0,12}"
        ) {
            prop_assert_eq!(choice(&reply.replace("\r\n", "\n")), choice(&reply));
            prop_assert_eq!(choice(&format!("> {}", reply.replace('\n', "\n> "))), None);
            prop_assert_eq!(choice(&crate::model::text::fenced(&reply)), None);
        }

        #[test]
        fn a_ranking_is_whole_or_nothing(reply in "\\PC{0,3}\n?(RANKING: )?(([A-DＡ]|Reply B)( > |、|→|=|)){0,4}") {
            if let Some(mut order) = ranking(&reply, 3) {
                order.sort_unstable();
                prop_assert_eq!(order, [0, 1, 2]);
            }
        }
    }
}
