//! Telling an app's labels from the conversation.
//!
//! Apps put conversation text in the names of anything: headings, sidebar buttons, groups, the window's title. No
//! list of what to hide could be complete, so this is a list of what may be shown.

use std::collections::BTreeSet;

use crate::config::app::desktop::{Desktop, Patterns};

/// Words that label the controls of chat apps.
const COMMON: &str = "a actions add agent an and answer anything ask assistant attach back bad bot cancel chat \
    chats clear clipboard close code continue conversation copied copy delete dictation edit enter feedback file files for \
    generating generation good input like dislike main maximize menu message messages minimize model more new of \
    open options prompt regenerate reload rename reply responded response restore retry run said search select \
    send settings share show sidebar start stop submit task the thinking thread to type upload user voice with you \
    your あなた アクション アシスタント キャンセル クリップボード コード コピー サイドバー チャット ファイル プロンプト \
    メッセージ メニュー モデル 入力 再生成 再試行 停止 共有 削除 回答 応答 新しい 新規 検索 添付 生成 発言 編集 設定 \
    返答 追加 送信 閉じる 開く 音声 する の を に へ と";

pub struct Vocabulary {
    words: BTreeSet<String>,
    /// The names that profiles look for.
    patterns: Vec<Patterns>,
}

impl Vocabulary {
    pub fn new<'a>(profiles: impl IntoIterator<Item = &'a Desktop>) -> Self {
        let mut patterns = Vec::new();
        for profile in profiles {
            let selectors = profile.selectors().into_iter().flat_map(|(_, selectors)| selectors.iter());
            let titles = profile.window.iter().map(|window| &window.title);
            let all = selectors.map(|selector| &selector.name).chain(titles).flat_map(|names| names.iter());
            patterns.extend(all.cloned().map(Patterns::from));
        }
        let mut words: BTreeSet<String> = COMMON.split_whitespace().map(str::to_owned).collect();
        let names = patterns.iter().flat_map(|pattern| pattern.iter());
        let parts = names.flat_map(|name| name.split(|character: char| !character.is_alphabetic()));
        words.extend(parts.filter(|word| !word.is_empty()).map(str::to_lowercase));
        Self { words, patterns }
    }

    /// Whether `name` is made of nothing but known words.
    pub fn knows(&self, name: &str) -> bool {
        self.known_length(name) == name.len()
    }

    /// A pattern that matches `name`, made of nothing but known words and `*`.
    pub fn mask(&self, name: &str) -> String {
        let name = name.trim();
        let known = &name[..self.known_length(name)];
        if known.len() == name.len() {
            return name.into();
        }
        let matching = self.patterns.iter().filter(|pattern| pattern.allows(name));
        let closest = matching.flat_map(|pattern| pattern.iter()).max_by_key(|pattern| pattern.len());
        closest.filter(|pattern| pattern.len() > known.len()).cloned().unwrap_or_else(|| format!("{known}*"))
    }

    /// How many bytes at the start are known words and spaces. What follows a colon is always a quotation.
    fn known_length(&self, name: &str) -> usize {
        let mut length = 0;
        while let Some(next) = name[length..].chars().next() {
            length += match next {
                ':' | '：' => return length + next.len_utf8(),
                ' ' | '.' | '…' => next.len_utf8(),
                _ => match self.word_at(&name[length..]) {
                    Some(word) => word,
                    None => break,
                },
            };
        }
        length
    }

    /// The length of the known word that `text` starts with. Japanese has no spaces, so there a word may end anywhere.
    fn word_at(&self, text: &str) -> Option<usize> {
        let ends_word = |word: &str| {
            !word.is_ascii() || !text[word.len()..].starts_with(|next: char| next.is_ascii_alphanumeric())
        };
        let starts =
            |word: &&String| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        self.words.iter().filter(starts).filter(|word| ends_word(word)).map(String::len).max()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn vocabulary() -> Vocabulary {
        let profile = r#"{"window": {"title": "* - Claude"}, "reply": {"name": "Claudeが返答しました:*"}}"#;
        Vocabulary::new([&serde_json::from_str(profile).unwrap()])
    }

    #[test]
    fn labels_stay_and_conversation_goes() {
        for (name, shown) in [
            ("Copy to clipboard", "Copy to clipboard"),
            ("メッセージを送信", "メッセージを送信"),
            ("More options for Divorce advice", "More options for *"),
            ("You said: send the file", "You said:*"),
            ("Claudeが返答しました: 給与は", "Claudeが返答しました:*"),
            ("Divorce advice - Claude", "* - Claude"),
            ("Copyright dispute", "*"),
            ("転職の相談", "*"),
        ] {
            assert_eq!(vocabulary().mask(name), shown);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_mask_matches_its_name_and_hides_unknown_words(name in "(Copy|送信|zq|秘|7| |:){0,6}") {
            let mask = vocabulary().mask(&name);
            prop_assert!(!mask.contains(['z', '秘', '7']));
            prop_assert!(Patterns::from(mask).allows(&name));
        }
    }
}
