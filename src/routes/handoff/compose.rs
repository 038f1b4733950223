//! Writes requests and replies in the folder's convention.

use jiff::{Timestamp, tz::TimeZone};
use serde::{Deserialize, Serialize};

use super::message::{END, HeaderKey, kind_name};
use crate::{
    config::app::handoff::{Language, Party},
    model::{SeatOptions, Status, text},
};

/// A file that is ready to be posted.
pub struct HandoffDraft {
    pub inbox: String,
    pub name: String,
    pub text: String,
}

/// What a request and its reply share.
#[derive(Clone, Serialize, Deserialize)]
pub struct Envelope {
    pub asker: Party,
    pub reader: Party,
    pub id: String,
    pub subject: String,
    pub target: String,
    pub language: Language,
}

impl Envelope {
    pub fn request(&self, thread: &str, options: &SeatOptions, prompt: &str) -> HandoffDraft {
        let kind = self.say("request", "依頼");
        let extra = [
            (HeaderKey::Thread, Some(thread)),
            (HeaderKey::Access, Some(options.access.name())),
            (HeaderKey::Model, options.model.as_deref()),
            (HeaderKey::Effort, options.effort.as_deref()),
        ];
        let header = self.header(&self.asker, &self.reader, kind, true, &extra);
        // The fence keeps the prompt's own headings and lists from passing for the request's.
        let (title, prompt) = (self.say("Request", "依頼"), text::fenced(prompt));
        let body = format!("## {title}\n\n{prompt}\n\n{}", self.instructions());
        self.draft(&self.asker, &self.reader, kind, format!("{header}\n{body}"))
    }

    pub fn reply(&self, status: Status, model: Option<&str>, body: &str) -> HandoffDraft {
        let kind = kind_name(status, self.language);
        let asks = status == Status::Question;
        let header = self.header(&self.reader, &self.asker, kind, asks, &[(HeaderKey::Model, model)]);
        let title = self.say("Reply", "返信");
        self.draft(&self.reader, &self.asker, kind, format!("{header}\n## {title}\n\n{body}"))
    }

    fn instructions(&self) -> String {
        let placeholder = self.say("(your reply)", "（返信の本文）");
        let form = text::fenced(self.reply(Status::Done, None, placeholder).text.trim_end());
        let (inbox, reader, subject) = (self.asker.inbox(), &self.reader, self.file_subject());
        match self.language {
            Language::English => format!(
                "## Completion conditions\n\n\
                 - The request is carried out, within the access named above.\n\
                 - One reply holds the whole result.\n\n\
                 ## How to reply\n\n\
                 1. When you start, move this file to `done/`, which is beside its folder. Never delete it.\n\
                 2. Write `{inbox}/YYYYMMDD-HHMM_{reader}_done_{subject}.md` in the form below. Keep the \
                 request ID as it is, and write the last line last.\n\
                 3. If you need an answer first, make the kind `question`. If you cannot finish, make it `aborted`.\n\
                 4. If you got this file through git, commit and push both changes to the same branch.\n\n{form}"
            ),
            Language::Japanese => format!(
                "## 完了条件\n\n\
                 - 上記の権限の範囲内で依頼を実施していること。\n\
                 - 結果の全体を1通の返信にまとめていること。\n\n\
                 ## 返信方法\n\n\
                 1. 着手したら、このファイルを隣の `done/` に移動してください。削除はしないでください。\n\
                 2. 下の形式で `{inbox}/YYYYMMDD-HHMM_{reader}_完了_{subject}.md` を作成してください。\
                 依頼IDは変えず、最終行は書き終えてから付けてください。\n\
                 3. 先に確認したいことがあれば種類を「質問」に、続行できなければ「異常停止」にしてください。\n\
                 4. git で受け取った場合は、両方の変更を同じブランチに commit して push してください。\n\n{form}"
            ),
        }
    }

    fn header(
        &self,
        from: &Party,
        to: &Party,
        kind: &str,
        asks: bool,
        extra: &[(HeaderKey, Option<&str>)],
    ) -> String {
        let wanted = if asks { self.say("yes", "要") } else { self.say("no", "不要") };
        let fields = [
            (HeaderKey::Kind, Some(kind)),
            (HeaderKey::Subject, Some(&*self.subject)),
            (HeaderKey::Target, Some(&*self.target)),
            (HeaderKey::ReplyWanted, Some(wanted)),
            (HeaderKey::Id, Some(&*self.id)),
        ];
        let line = |(key, value): &(HeaderKey, Option<&str>)| {
            Some(format!(
                "- {}{}{}\n",
                key.name(self.language),
                self.say(": ", "："),
                text::excerpt((*value)?, 200)
            ))
        };
        format!(
            "# {from} → {to}：{kind}\n\n{}",
            fields.iter().chain(extra).filter_map(line).collect::<String>()
        )
    }

    fn draft(&self, from: &Party, to: &Party, kind: &str, text: String) -> HandoffDraft {
        let (time, from) = (
            Timestamp::now().to_zoned_datetime(TimeZone::system()).strftime("%Y%m%d-%H%M"),
            from.to_string().replace('_', "-"),
        );
        let name = format!("{time}_{from}_{kind}_{}.md", self.file_subject());
        HandoffDraft { inbox: to.inbox(), name, text: format!("{text}\n\n{END}\n") }
    }

    /// The id keeps apart the files of one minute.
    fn file_subject(&self) -> String {
        [slug(&self.subject, 48), slug(&self.id, 64)].join("-").trim_matches('-').into()
    }

    fn say(&self, english: &'static str, japanese: &'static str) -> &'static str {
        if self.language == Language::English { english } else { japanese }
    }
}

/// The first line that has words, from the instruction or else the topic.
pub fn subject(instruction: &str, topic: Option<&str>) -> String {
    let mut lines = instruction.lines().chain(topic.unwrap_or_default().lines());
    text::excerpt(lines.find(|line| line.contains(char::is_alphanumeric)).unwrap_or("-"), 60)
}

fn slug(text: &str, bytes: usize) -> String {
    let words: Vec<_> =
        text.split(|sign: char| !sign.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let slug = words.join("-").to_lowercase();
    slug[..slug.floor_char_boundary(bytes)].trim_end_matches('-').into()
}
