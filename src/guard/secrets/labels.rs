//! Secrets known by their label: `DB_PASSWORD=…`, `"apiKey": "…"`, "my password is …", 「パスワードは…」.

use std::{cmp::Reverse, ops::Range};

use super::{
    AUTHORIZATION, Claim, Finding, KEY, PASSWORD, SECRET, TOKEN, Tie, after, head, last_run, looks,
    prose::{self, REACH},
    tail,
    values::Value,
    view::MASK,
};

const JAPANESE: &[(Claim, &[&str])] = &[
    (Claim::Password, &["パスワード", "ﾊﾟｽﾜｰﾄﾞ", "ぱすわーど", "パスコード"]),
    (Claim::Password, &["ログインパス", "暗証番号", "合言葉"]),
    (Claim::Abbreviation, &["パス"]),
    (Claim::Phrase, &["パスフレーズ"]),
    (Claim::Key, &["シークレット", "秘密鍵", "認証情報"]),
    (Claim::Token, &["トークン", "キー"]),
];

const KEY_OWNERS: &str =
    "api secret access private auth account encryption signing master license licence client
    app application subscription service server admin consumer shared session hmac aes jwt webhook deploy role
    openai anthropic gemini claude azure aws stripe mistral cohere deepl";
const TOKEN_OWNERS: &str =
    "api access auth oauth refresh bearer bot session secret private personal github gitlab slack security";
/// Words before `token`, `key` or `pass` that make it no credential.
const HARMLESS: &str = "next page continuation pagination cursor sync pad eos bos unk sep cls mask start end stop max
    min num cancel cancellation idempotency public publishable last first second prev current render compiler test
    lint design color has is use show";
/// Words that may follow a label's noun without changing what it is.
const SUFFIXES: &str =
    "prod production dev development staging stg live test local old new base value str b64";

/// No label is longer.
const NAME_BYTES: usize = 64;

pub fn find(text: &str) -> Vec<Finding> {
    let lower = text.to_ascii_lowercase();
    let (mut labels, mut start) = (Vec::new(), 0);
    // Every English label has one of these pairs of letters.
    let is_in_labels = |pair: &[u8]| {
        matches!(pair, b"pw" | b"ps" | b"pa" | b"pi" | b"ke" | b"se" | b"si" | b"cr" | b"au" | b"be" | b"by")
    };
    for name in lower.as_bytes().split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'-' | b'_')) {
        if name.len() <= NAME_BYTES && name.windows(2).any(is_in_labels) {
            labels.extend(Label::english(text, &lower, start..start + name.len()));
        }
        start += name.len() + 1;
    }
    let nouns = JAPANESE.iter().flat_map(|(claim, nouns)| nouns.iter().map(|noun| (*noun, *claim)));
    for (noun, claim) in nouns.filter(|(noun, _)| !text.is_ascii() && text.contains(noun)) {
        labels.extend(text.match_indices(noun).filter_map(|(at, _)| Label::japanese(text, at, noun, claim)));
    }
    labels.sort_by_key(|label| (label.end, Reverse(label.name.len())));
    labels.dedup_by_key(|label| label.end);
    let mut findings: Vec<Finding> = Vec::new();
    // A label reaches only past its nearest neighbours, so each byte is read for only a few labels.
    let edge = |at: usize| labels.get(at).map_or(text.len(), |label| label.end);
    // No value fits between these two, nor is the second one a password such as `Password1`.
    let is_chained = |pair: &[Label]| {
        let gap = text.get(pair[0].end..pair[1].end - pair[1].name.len()).unwrap_or_default();
        let word = head(gap, 24).trim_matches(|sign: char| sign == MASK || !sign.is_alphanumeric());
        gap.len() < 24 && word.chars().count() < 4 && !pair[1].name.contains(char::is_numeric)
    };
    let chained: Vec<bool> = labels.windows(2).map(is_chained).collect();
    for (at, label) in labels.iter().enumerate() {
        // In `token=secret=key=password=…` the value is the last label's.
        let is_chain = chained[at..].starts_with(&[true; 3]);
        let is_masked = text[label.end..].trim_start_matches([' ', ':', '=', '"']).starts_with(MASK);
        if !is_chain && !is_masked && findings.last().is_none_or(|last| last.range.end < label.end) {
            let start = label.end - label.name.len();
            let before = tail(&text[at.checked_sub(2).map_or(0, edge).min(start)..start], REACH);
            let (near, far) = (head(&text[label.end..edge(at + 2)], REACH), &text[..edge(at + 4)]);
            findings.extend(label.secret(far, before, near).map(|value| value.finding(text, label.kind)));
        }
    }
    let logins = [prose::logins(&lower), vec![text.len()]].concat();
    let login = |next: &[usize]| Value::secret(&text[..next[1]], next[0], Claim::Password, Tie::Sentence);
    findings.extend(logins.windows(2).filter_map(login).map(|value| value.finding(text, PASSWORD)));
    findings
}

struct Label<'a> {
    name: &'a str,
    end: usize,
    claim: Claim,
    kind: &'static str,
}

impl<'a> Label<'a> {
    /// The label that the name at `place` is, if any.
    fn english(text: &'a str, lower: &str, place: Range<usize>) -> Option<Self> {
        let (before, name, next) = (tail(&text[..place.start], 32), &text[place.clone()], &text[place.end..]);
        let is_suffix = |word: &str| word.starts_with(char::is_numeric) || among!(SUFFIXES, word);
        let words = looks::words(name).filter(|word| !is_suffix(word));
        let (qualifier, noun) = words.fold((None, None), |(_, last), word| (last, Some(word)));
        let noun = &lower[noun?.as_ptr().addr() - text.as_ptr().addr()..][..noun?.len()];
        let owner =
            qualifier.or_else(|| Some(last_run(before.strip_suffix([' ', '.'])?, ""))).unwrap_or_default();
        let is_variable = qualifier.is_some() && !name.contains(char::is_lowercase);
        let ends = |nouns: &[&str]| noun.len() > 5 && nouns.iter().any(|ending| noun.ends_with(ending));
        let is_session = || next.starts_with('=') && lower[place.clone()].contains("sess");
        // "My OpenWeather key" and "here is the key" are somebody's, and no key of a map.
        let is_owned = || like!(before, r"\b((?i:my|y?our)\ ([A-Z]\S*\ )?|(?i:here)('s)?\ (\S+\ )?the\ )$");
        let (claim, kind) = match noun {
            _ if qualifier.is_some() && among!(HARMLESS, owner) && !ends(&["password"]) => return None,
            "passwd" | "pw" if matches!(owner, "struct" | "flag") => return None,
            _ if ends(&["password", "passwd", "passcode"]) => (Claim::Password, PASSWORD),
            "passwords" if qualifier.is_none() => (Claim::Abbreviation, PASSWORD),
            // These introduce a password in PowerShell and in SQL.
            "string" if name.eq_ignore_ascii_case("ConvertTo-SecureString") => (Claim::Password, PASSWORD),
            "by" if among!("identified", owner) && next.starts_with(" '") => (Claim::Password, PASSWORD),
            "passphrase" => (Claim::Phrase, PASSWORD),
            "pass" | "pwd" | "pw" if is_variable => (Claim::Password, PASSWORD),
            "pass" | "pwd" | "pw" | "dbpass" => (Claim::Abbreviation, PASSWORD),
            "psk" if name.ends_with("psk") => (Claim::Abbreviation, PASSWORD),
            "requirepass" | "storepass" | "keypass" | "bindpw" | "rootpw" => (Claim::Password, PASSWORD),
            "pin" if name == "PIN" && among!("my card", owner) => (Claim::Password, PASSWORD),
            "authorization" | "bearer" => (Claim::Header, AUTHORIZATION),
            _ if ends(&["apikey", "secretkey", "accesskey", "privatekey"]) => (Claim::Key, KEY),
            "key" if among!(KEY_OWNERS, owner) => (Claim::Key, KEY),
            "keys" if among!(KEY_OWNERS, owner) => (Claim::Token, KEY),
            "key" if is_variable || before.ends_with(['?', '&']) || is_owned() => (Claim::Token, KEY),
            // The fingerprint of a public key, in .NET.
            "token" if lower[place.clone()].ends_with("publickeytoken") => return None,
            "token" if is_variable || among!(TOKEN_OWNERS, owner) => (Claim::Key, TOKEN),
            _ if ends(&["authtoken", "accesstoken", "apitoken"]) => (Claim::Key, TOKEN),
            "token" => (Claim::Token, TOKEN),
            "pat" if is_variable => (Claim::Token, TOKEN),
            _ if ends(&["secret"]) => (Claim::Key, SECRET),
            "credential" | "credentials" | "auth" => (Claim::Token, SECRET),
            "sig" | "signature" if before.ends_with(['?', '&']) => (Claim::Token, SECRET),
            _ if is_session() && like!(tail(&lower[..place.end], 240), "cookie:.*$") => (Claim::Token, TOKEN),
            _ => return None,
        };
        Some(Self { name, end: place.end, claim, kind })
    }

    fn japanese(text: &'a str, at: usize, noun: &'a str, claim: Claim) -> Option<Self> {
        let (before, next) = (tail(&text[..at], 24).trim_end(), &text[at + noun.len()..]);
        let is_owned =
            like!(before, "((?i:api)|アクセス|シークレット|認証|秘密|ライセンス|リフレッシュ)の?$");
        // 「出力先のパス」 is a path, and 「パスタ」 is another word.
        let is_other = like!(before, "(ファイルの|先の|元の|絶対|相対|(?u:[ァ-ヶー]))$")
            || like!(next, "^(?u:[ァ-ヶー])");
        let (claim, kind) = match (noun, claim) {
            ("パス", _) if is_other => return None,
            // Wi-Fi routers call their password this, and people choose it.
            ("キー", _) if like!(before, "(暗号化|セキュリティ)$") => (Claim::Password, KEY),
            ("キー", _) if is_owned => (Claim::Key, KEY),
            ("キー", _) => return None,
            (_, Claim::Token) => (if is_owned { Claim::Key } else { claim }, TOKEN),
            (_, Claim::Key) => (claim, SECRET),
            _ => (claim, PASSWORD),
        };
        Some(Self { name: noun, end: at + noun.len(), claim, kind })
    }

    fn secret<'t>(&self, text: &'t str, before: &str, near: &str) -> Option<Value<'t>> {
        // The label is no key here: `arn:…:secret:db`, `"AWS::IAM::AccessKey": …`, `new ? "password" : …`, `case PASSWORD:`.
        let is_in_string = near.starts_with(['"', '\'']) && like!(before, r#"(::|\?\ ?["'])$"#);
        let is_in_address = before.ends_with(':') && self.kind != PASSWORD || before.ends_with("://");
        let is_case = near.starts_with(':') && like!(before, r"(^|\n)\s*case\ [\w.:]*$");
        let is_function = near.starts_with('(') && like!(near, r"^\(\w+:\ [A-Za-z]+\):");
        if is_in_address && like!(near, r#"^:([^\ "']|$)"#) || is_in_string || is_case || is_function {
            return None;
        }
        let tied = self.ties(before, near).into_iter().flatten();
        let tied = tied.map(|(tie, rest)| (self.end + near.len() - rest.len(), tie));
        let is_word = self.claim != Claim::Header && !before.ends_with('$') && !near.starts_with('=');
        let spoken = is_word.then(|| prose::places(before, self.name, self.end, near)).into_iter().flatten();
        let line = near.split('\n').next().filter(|_| self.kind == PASSWORD);
        let far = line.into_iter().filter_map(prose::unmistakable).map(|at| (self.end + at, Tie::Beside));
        let places = tied.chain(spoken.flatten()).chain(far);
        let mut values = places.filter_map(|(at, tie)| Value::secret(text, at, self.claim, tie));
        values.find(|value| !value.is_caption(self.name, before))
    }

    /// The ways to read `near` as something that ties a value to this label, each with what follows it.
    fn ties<'n>(&self, before: &str, near: &'n str) -> [Option<(Tie, &'n str)>; 3] {
        let closed = near.trim_start_matches(['"', '\'', '`', '\\', '[', ']', ')', '*', '」', '】', '』']);
        let rest = prose::without_aside(closed.trim_start_matches([' ', '\t']));
        let signed = after(pattern!(r"^(\}\ =\ |:=|=>|===?|\??=|:(\*\*\ )?)"), rest)
            .filter(|value| !value.starts_with(':'));
        let tied = |tie, value: Option<&'n str>| Some((tie, value?));
        if self.claim == Claim::Header {
            let scheme = pattern!(r#"^[\ "'`\\]*((?i:basic|token|bot|api-?key)\ )?"#);
            let value =
                signed.or(near.strip_prefix(' ').filter(|_| self.name.eq_ignore_ascii_case("bearer")));
            return [tied(Tie::Code, value.and_then(|value| after(scheme, value))), None, None];
        }
        // `API_KEY: &str = "…"`
        let typed = after(pattern!(r#"^(:|As\ )[\ &]*('static\ )?[\w\[\]<>"]*\ =\ "#), rest);
        // The value may stand on the next line, as it does in a Kubernetes manifest.
        let below = rest.trim_start().strip_prefix("value:").filter(|_| rest.starts_with(['\r', '\n']));
        let alone = signed.filter(|value| value.trim_start_matches([' ', '\r']).starts_with('\n'));
        let quoted = |value: &'n str| like!(value, r#"^\ *["']"#).then_some((Tie::Beside, value));
        let passes_on = || pattern!(r"^=[\w\ .:]{0,40}(\(|\|\||\?\?)");
        let is_operand =
            || like!(before, r"(\$|[a-z]\#)$") || before.ends_with("= ") && rest.starts_with('|');
        let is_closed = || near.split("</").skip(1).any(|tag| tag.starts_with(self.name));
        let beside = match near.chars().next() {
            Some('>') if before.ends_with('<') && is_closed() => Some((Tie::Setting, &near[1..])),
            Some(' ') if self.name.starts_with("--") => Some((Tie::Code, near)),
            // `define('DB_PASSWORD', '…')`, `setPassword("…")` and `token = String::from("…")`
            _ if rest.starts_with(',') && like!(before, r#"\(\ ?["'](\w+\.)*$"#) => quoted(&rest[1..]),
            Some('(') if like!(near, r#"^\(\ *("[^"]*"|'[^']*')\ *\)"#) => quoted(&near[1..]),
            _ if signed.is_some() && self.kind != PASSWORD => after(passes_on(), rest).and_then(quoted),
            _ if signed.is_some() || rest.starts_with(',') || is_operand() => None,
            _ if like!(near, r#"^(\ *\||["']\ )\|"#) => None,
            // `#define OBJ_password OBJ_pkcs9`
            _ if self.name.find('_').is_some_and(|end| rest.starts_with(&self.name[..=end])) => None,
            _ if rest.len() < closed.len() || !self.name.is_ascii() => {
                Some((Tie::Beside, rest.trim_start_matches("value=").trim_start_matches(['|', '→', '⇒'])))
            }
            _ => None,
        };
        // `user, password = "bob", "…"`
        let list = signed.filter(|_| like!(before, r"(^|\n)\s*([\w.]+,\ )+[\w.]*$"));
        let last = list.and_then(|_| after(pattern!(r#"^:?=\ (("[^"]*"|'[^']*'|[\w.]+),\ )+"#), rest));
        let signed = last.filter(|last| last.starts_with(['"', '\''])).or(signed);
        let signed = signed.map(|value| (self.sign_tie(before, near, rest), value));
        [tied(Tie::Source, typed).or(signed), beside, tied(Tie::Field, below).or(tied(Tie::Beside, alone))]
    }

    fn sign_tie(&self, before: &str, near: &str, rest: &str) -> Tie {
        let line = tail(before, 40).rsplit('\n').next().unwrap_or_default();
        // A diff's sign, a quotation or comment mark, a line number or `spring.datasource.` may come first.
        let leads_line = || like!(line, r"(^([^A-Za-z]*[^A-Za-z({,\s])?|\d:)\s*([\w.-]*\.)?$");
        let is_statement = like!(
            line,
            r#"(^|[;{}])\s*(export\ )?(let|const|var|val)(\ mut)?\ +$ # a declaration
            | (\w\(|\{)([^"'`(){}]*,)?\ *$ # a call's argument, or an object's field
            | (\w\(\w*\)|&&[(\w]|\|\|[(\w]|===|\ \?\ )[^"'`]*$ # an expression"#
        );
        let is_member = || like!(line, r"(\$|->|(self|this|[?:(\[,&|=}]\w\w?)\.|\.\#)$");
        let is_tight = near.starts_with('=') && !near[1..].starts_with(' ');
        let is_quoted = near.starts_with(['"', '\'']) && line.ends_with(&near[..1]);
        let is_minified = line.ends_with(',') && near.starts_with(':') && !near[1..].starts_with(' ');
        let is_setting = || {
            line.ends_with(';')
                || !self.name.contains(char::is_lowercase)
                || leads_line() && !like!(near, r"^=[\w+]*;(\r?\n|\ break)")
        };
        // A variable in a list of arguments or of names.
        let is_listed = || like!(near, r"^[\ =]+[a-z\d]+(_[a-z]+)+\b") && like!(before, r"[,(]\s+$");
        match () {
            _ if is_quoted || is_minified || is_statement || is_listed() => Tie::Source,
            _ if rest.starts_with("==") || rest.starts_with('=') && is_member() => Tie::Source,
            _ if is_tight && is_setting() => Tie::Setting,
            _ if rest.starts_with(':') && (leads_line() || !self.name.is_ascii()) => Tie::Field,
            _ => Tie::Code,
        }
    }
}
