//! Reads a handoff file as people and AIs write them.

use unicode_normalization::UnicodeNormalization;

use crate::{
    config::app::handoff::{Language, Party},
    model::{Status, text::hex_digest},
};

/// The last line of a file whose writer says that it is complete.
pub const END: &str = "<!-- end -->";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeaderKey {
    Kind,
    Subject,
    Target,
    ReplyWanted,
    Id,
    Thread,
    Access,
    Model,
    Effort,
    From,
    To,
    Date,
}

/// Each key as relay writes it in English and in Japanese, and its other spellings, folded.
const KEYS: [(HeaderKey, &str, &str, &[&str]); 12] = [
    (HeaderKey::Kind, "Kind", "種類", &["type", "status", "種別", "状態"]),
    (HeaderKey::Subject, "Subject", "件名", &["title"]),
    (HeaderKey::Target, "Target", "対象", &[]),
    (
        HeaderKey::ReplyWanted,
        "Reply wanted",
        "返信要否",
        &["reply", "replyneeded", "replyrequired", "needsreply"],
    ),
    (HeaderKey::Id, "Request ID", "依頼ID", &["id", "inreplyto", "リクエストid", "要求id", "依頼番号"]),
    (HeaderKey::Thread, "Thread", "スレッド", &[]),
    (HeaderKey::Access, "Access", "権限", &[]),
    (HeaderKey::Model, "Model", "モデル", &[]),
    (HeaderKey::Effort, "Effort", "推論の強さ", &[]),
    (HeaderKey::From, "From", "送信者", &["sender", "差出人", "送信元"]),
    (HeaderKey::To, "To", "宛先", &["recipient"]),
    (HeaderKey::Date, "Date", "日時", &["日付"]),
];

/// The kinds of reply, each led by the English and the Japanese word that relay writes.
const KINDS: [(Status, &[&str]); 3] = [
    (Status::Done, &["done", "完了", "complete", "completed", "finished", "reply", "answer", "回答", "返信"]),
    (Status::Question, &["question", "質問"]),
    (
        Status::Aborted,
        &["aborted", "異常停止", "abort", "failed", "error", "異常終了", "中止", "中断", "失敗"],
    ),
];

impl HeaderKey {
    pub fn name(self, language: Language) -> &'static str {
        let (_, english, japanese, _) = KEYS[self as usize];
        if language == Language::English { english } else { japanese }
    }
}

/// The word for a kind of reply.
pub fn kind_name(status: Status, language: Language) -> &'static str {
    let (_, words) = KINDS.iter().find(|(kind, _)| *kind == status).unwrap_or(&KINDS[2]);
    words[usize::from(language == Language::Japanese)]
}

#[derive(Clone, Debug)]
pub struct HandoffMessage {
    name: String,
    heading: String,
    fields: Vec<(HeaderKey, String)>,
    /// The lines of the body, above any code block, that read as fields: a greeting may have come first.
    body_fields: Vec<(HeaderKey, String)>,
    pub language: Language,
    /// What follows the heading and the list of fields.
    pub body: String,
    /// All of it, without the closing mark.
    pub text: String,
    /// The space at its end, unless it has the closing mark.
    open_end: Option<String>,
}

impl HandoffMessage {
    pub fn read(name: &str, text: &str) -> Self {
        let (text, space) = text.split_at(text.trim_end().len());
        let (text, open_end) =
            text.strip_suffix(END).map_or((text, Some(space.into())), |text| (text.trim_end(), None));
        let (mut heading, mut fields, mut language) = (String::new(), Vec::new(), Language::English);
        let (mut read, mut header_end, mut is_list_over) = (0, 0, false);
        // Items that stand among the fields and are none. They stay in the body.
        let mut strays = Vec::new();
        for line in text.split_inclusive('\n').take(40) {
            let (start, item) = (read, line.trim());
            read += line.len();
            match field(line) {
                Some((key, ..)) if is_list_over || fields.iter().any(|(known, _)| *known == key) => break,
                Some((key, value, spelling)) => {
                    fields.push((key, value));
                    language = language.max(spelling);
                }
                None if heading.is_empty()
                    && line.starts_with('#')
                    && is_heading(line, fields.is_empty()) =>
                {
                    heading = line.trim_start_matches('#').nfkc().collect();
                    is_list_over = false;
                }
                None if item == "---" && (start == header_end || fields.is_empty()) => {}
                None if item.is_empty() => {
                    // Some writers leave a line between all items, so a list goes on until its id has come.
                    let is_id = |line| field(line).is_some_and(|(key, ..)| key == HeaderKey::Id);
                    let id_follows =
                        !text[..read].lines().any(is_id) && text[read..].lines().take(20).any(is_id);
                    is_list_over |= !fields.is_empty() && !id_follows;
                    continue;
                }
                None if !is_list_over && item.starts_with(['-', '*', '・', '|']) => {
                    // Above its first field, a table has only its own heading.
                    strays.extend((!item.starts_with('|') || !fields.is_empty()).then_some(start..read));
                    continue;
                }
                None => break,
            }
            header_end = read;
        }
        let strays: String =
            strays.into_iter().filter(|line| line.end <= header_end).map(|line| &text[line]).collect();
        let body = text[header_end..].trim_start_matches('\n');
        let (title, rest) = body.split_once('\n').unwrap_or((body, ""));
        let body = if ["## Reply", "## 返信"].contains(&title) { rest } else { body };
        let body = strays + body.trim_start_matches('\n');
        let lines = body.lines().take_while(|line| !line.trim_start().starts_with("```"));
        // "Status:" and its like open ordinary sentences too.
        let is_field = |line: &&str| {
            ["kind", "種類", "id", "依頼", "reply"]
                .iter()
                .any(|key| line.nfkc().take(30).collect::<String>().to_lowercase().contains(key))
        };
        let body_fields =
            lines.filter(is_field).filter_map(field).map(|(key, value, _)| (key, value)).collect();
        Self { name: name.into(), heading, fields, body_fields, language, body, text: text.into(), open_end }
    }

    /// Whether its writer says that it is complete.
    pub fn is_marked(&self) -> bool {
        self.open_end.is_none()
    }

    /// The whole message, if this was only its start and its writer went on with the file `later`: by writing it
    /// again with more, or by appending to its name once it had been moved away.
    pub fn continued_by(&self, later: &Self) -> Option<Self> {
        let space = self.open_end.as_ref()?;
        if later.text.starts_with(&self.text) {
            return (later.text != self.text).then(|| later.clone());
        }
        let rest = later.open_end.clone().unwrap_or(format!("\n{END}"));
        let whole = format!("{}{space}{}{rest}", self.text, later.text);
        (!later.is_message()).then(|| Self::read(&self.name, &whole))
    }

    pub fn field(&self, key: HeaderKey) -> Option<&str> {
        let found = self.fields.iter().find(|(known, value)| *known == key && !value.is_empty());
        found.map(|(_, value)| value.as_str())
    }

    /// Whether it has the form of a message at all, unlike a folder's README.
    pub fn is_message(&self) -> bool {
        !self.fields.is_empty() || self.heading_parts().is_some()
    }

    pub fn sender(&self) -> Option<Party> {
        let named =
            [self.heading_parts().map(|(sender, _)| sender), self.field(HeaderKey::From), self.name_part(1)];
        named.into_iter().flatten().find_map(|name| name.trim().replace(' ', "-").parse().ok())
    }

    /// The kind as it was written.
    pub fn kind(&self) -> Option<&str> {
        let in_body = || self.stray_field(HeaderKey::Kind).filter(|_| self.field(HeaderKey::Id).is_none());
        self.field(HeaderKey::Kind)
            .or_else(|| self.heading_kind())
            .or_else(in_body)
            .or_else(|| self.name_part(2))
    }

    fn heading_kind(&self) -> Option<&str> {
        Some(self.heading_parts()?.1.split_once(':')?.1.trim())
    }

    fn stray_field(&self, key: HeaderKey) -> Option<&str> {
        self.body_fields.iter().find(|(known, _)| *known == key).map(|(_, value)| value.as_str())
    }

    /// The kind of reply that it is. Where the heading and the field disagree, the work is not done.
    pub fn status(&self) -> Option<Status> {
        let status = status_of(self.kind()?)?;
        Some(self.heading_kind().and_then(status_of).filter(|_| status == Status::Done).unwrap_or(status))
    }

    /// A file that names no kind counts, but an acknowledgement or a progress report does not.
    pub fn is_reply(&self) -> bool {
        self.status().is_some() || self.kind().is_none()
    }

    pub fn wants_reply(&self) -> bool {
        let value = self.field(HeaderKey::ReplyWanted).unwrap_or_default().to_lowercase();
        let word = value.split(|sign: char| !sign.is_ascii_alphabetic()).next().unwrap_or_default();
        !["no", "not", "none", "false"].contains(&word)
            && !["不要", "否", "なし", "いいえ"].iter().any(|no| value.starts_with(no))
    }

    /// The request id that it states, in its header or else on a line of its own outside any quotation.
    pub fn id(&self) -> Option<String> {
        id_words(self.field(HeaderKey::Id).or_else(|| self.stray_field(HeaderKey::Id))?).next()
    }

    /// Whether it names the request `id`. Its subject or file name counts only if it states no id.
    pub fn names(&self, id: &str) -> bool {
        let places = [
            self.field(HeaderKey::Subject),
            self.field(HeaderKey::Target),
            Some(&self.heading),
            Some(&self.name),
        ];
        match self.id() {
            Some(stated) => stated == id,
            None => places.into_iter().flatten().flat_map(id_words).any(|word| {
                word.strip_suffix(id).is_some_and(|before| before.is_empty() || before.ends_with('-'))
            }),
        }
    }

    /// The same however the file was saved or named.
    pub fn hash(&self) -> String {
        hash(&self.text)
    }

    /// The prompt, exactly, if relay wrote this request. Otherwise all of the text.
    pub fn prompt(&self) -> &str {
        let quoted = || {
            let rest =
                ["## Request\n\n", "## 依頼\n\n"].iter().find_map(|title| self.body.strip_prefix(title))?;
            let (fence, rest) = rest.split_once('\n').filter(|(fence, _)| fence.starts_with("```"))?;
            Some(rest.split_once(&format!("\n{fence}\n"))?.0)
                .filter(|_| self.field(HeaderKey::Thread).is_some())
        };
        quoted().unwrap_or(&self.text)
    }

    fn heading_parts(&self) -> Option<(&str, &str)> {
        ["→", "->", "⇒", "=>"].iter().find_map(|arrow| self.heading.split_once(arrow))
    }

    fn name_part(&self, index: usize) -> Option<&str> {
        self.name.starts_with(char::is_numeric).then(|| self.name.splitn(4, ['_', '.']).nth(index))?
    }
}

/// "Not done" and an unfilled "done | question" are no kind of reply.
fn status_of(kind: &str) -> Option<Status> {
    let kind = kind.to_lowercase();
    let mut statuses =
        kind.split(|sign: char| !sign.is_alphanumeric()).filter(|word| !word.is_empty()).map(|word| {
            let word = ["しました", "報告", "です"]
                .iter()
                .find_map(|ending| word.strip_suffix(ending))
                .unwrap_or(word);
            KINDS.iter().find(|(_, words)| words.contains(&word)).map(|(status, _)| *status)
        });
    let first = statuses.next()??;
    statuses.flatten().all(|other| other == first).then_some(first)
}

/// A title below the fields belongs to the body, unless it is the message's own.
fn is_heading(line: &str, is_first: bool) -> bool {
    is_first || !line.starts_with("##") && line.contains('→')
}

pub fn hash(text: &str) -> String {
    hex_digest(text, 12)
}

fn id_words(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '-');
    words.filter(|word| !word.is_empty()).map(str::to_lowercase)
}

/// Reads `- **Kind**： done` and its like.
fn field(line: &str) -> Option<(HeaderKey, String, Language)> {
    let line: String = line.nfkc().take(400).collect();
    let line = line.trim().strip_prefix('|').map_or(line.clone(), |row| row.replacen('|', ":", 1));
    let (label, value) = line.split_once(':').filter(|_| !line.starts_with(['>', '#']))?;
    let fold = |label: &str| -> String {
        label.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    };
    // `Kind (種類)` is one key.
    let label = fold(label.split(['(', '/']).next()?);
    let (key, ..) = KEYS.iter().find(|(_, english, japanese, others)| {
        label == fold(english) || label == fold(japanese) || others.contains(&&*label)
    })?;
    let value =
        value.trim_matches(|character: char| character.is_whitespace() || "*`\"|".contains(character));
    // "Reply: it works" is a reply's first sentence.
    let is_flag = ["yes", "no", "true", "false", "required", "要", "不要"].contains(&&*value.to_lowercase());
    let language = if label.is_ascii() { Language::English } else { Language::Japanese };
    (label != "reply" || is_flag).then(|| (*key, value.into(), language))
}
