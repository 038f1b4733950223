//! Where a sentence about a credential may give its value: "the password for the VPN should be …", "use … as the
//! password", 「パスワードは昨日から…に変わりました」.

use std::mem::replace;

use super::{Tie, last_run, looks, run, starts};

/// How far from its label a value can stand.
pub const REACH: usize = 140;
/// A tie and a value take at least this many bytes.
const SHORTEST: usize = 7;

/// Words that tie what follows them to the subject.
const COPULAS: &str = "is was are were be been being remains stays equals becomes reads 's it's its that's";
/// Words that can stand between a tie and its value.
const FILLERS: &str =
    "now still just currently actually probably maybe simply literally apparently always also either
    something like exactly definitely only again temporarily given";
const CHANGES: &str =
    "set reset change changed changing update updated rotate rotated switch switched default defaults";
const ORDERS: &str = "type typed enter entered use try tried paste put";
/// After a label, these leave it the thing spoken of. A noun there makes it "the password policy".
const FOLLOWERS: &str =
    "for of on to at in from with that which i we you he she they my our here there used should will
    would must might may has have had got gets needs seems ended prompt below above this these right today tonight nowadays";
/// These open a clause about something else.
const CONJUNCTIONS: &str = "and but so because while whereas although unless since when where then or";
const SIGNS: &str = ": = - -- -> => — – →";

/// What may follow a Japanese label that is the thing spoken of.
const PARTICLES: &str = "は が を も に と で なら だけど って 欄 の方";
/// What follows a value that a Japanese sentence states.
const PREDICATES: &str = "です でし だ になり になっ となり となっ に変 にし に設定 に更新 に戻 にリセット でお願 でログイン で入 で開
    を使 をお使 をご利用 を入 をご入 を指定 を設定 で設定 と入 と打 のまま のはず かな かも やで ね よ";
/// Signs that a line leads up to the next.
const ANNOUNCEMENTS: &[&str] =
    &["以下", "下記", "次の", "こちら", "送り", "共有", "お知らせ", "発行", "here", "below", "follow"];

/// The offsets at which the sentence around `label`, which ends at `end`, may give its value, and how firmly.
pub fn places(before: &str, label: &str, end: usize, after: &str) -> [Option<(usize, Tie)>; 4] {
    let loose = |at: Option<usize>| Some((at?, Tie::Sentence));
    let ends_phrase = || is_subject(after) || among!(CONJUNCTIONS, run(after.trim_start(), ""));
    let behind = leading_value(before).filter(|_| ends_phrase());
    let mut places = [None, None, None, loose(behind.map(|at| end - label.len() - before.len() + at))];
    if after.len() >= SHORTEST && is_subject(after) {
        let first = english(before, after).or_else(|| Some((particle(after)?, Tie::Prose)));
        let ahead = [first, loose(japanese(after)), loose(next_line(before, after))];
        places[..3].copy_from_slice(&ahead.map(|place| place.map(|(at, firmness)| (end + at, firmness))));
    }
    // In a sentence, "pass" is mostly a verb, so it needs a firm tie.
    places.map(|place| place.filter(|(_, tie)| *tie == Tie::Prose || !label.eq_ignore_ascii_case("pass")))
}

/// Whether the label only describes another noun, as in "the owner of the password is …".
fn is_complement(before: &str) -> bool {
    let clause = before.rsplit(['.', '\n', ',', ':']).next().unwrap_or_default();
    let words: Vec<&str> = clause.split_ascii_whitespace().collect();
    let is_article = |word: &&str| among!("the a an my our your this", word);
    let is_about_another = |(at, word): (usize, &&str)| {
        let (noun, rest) = (&words[at.saturating_sub(4)..at], &words[at + 1..]);
        // One article opens the label's own phrase. With a second, a new clause has begun.
        let opens = usize::from(*word == "that");
        among!("of for with that", word)
            && noun.iter().any(|word| among!("the", word))
            && noun.iter().all(|word| !among!(COPULAS, word) && !among!("value string text", word))
            && rest.iter().rposition(is_article) == Some(opens)
    };
    words.iter().enumerate().rev().take(5).any(is_about_another)
}

fn is_subject(after: &str) -> bool {
    let rest = after.trim_start_matches(' ');
    match run(rest, "") {
        // A sign with a word stuck to it makes code of the label: `password.Text`, `Secret *self`.
        "" if rest.starts_with(|sign: char| sign.is_ascii_punctuation() && !"'(,".contains(sign)) => {
            run(&rest[1..], "").is_empty()
        }
        "" => !rest.starts_with(char::is_alphabetic) || starts(rest).any(|start| among!(PARTICLES, start)),
        word => among!([FOLLOWERS, COPULAS, CHANGES, FILLERS].join(" "), word),
    }
}

/// The words of a line, with the offset of each.
fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let line = text.split('\n').next().unwrap_or_default();
    line.split(' ').scan(0, |offset, word| Some((replace(offset, *offset + word.len() + 1), word)))
}

/// The word that follows the first tie in the label's clause.
fn english(before: &str, after: &str) -> Option<(usize, Tie)> {
    // That is an assignment, which has rules of its own.
    if after.trim_start().starts_with([':', '=']) {
        return None;
    }
    let clause = before.rsplit(['.', '\n', ',']).next().unwrap_or_default();
    let (was_changed, mut is_changed) = (|| clause.split(' ').any(|word| among!(CHANGES, word)), false);
    let (mut tie, mut is_aside, mut is_bracketed, mut is_new_clause) = (None, false, false, false);
    let colon = if after.starts_with(' ') { Tie::Prose } else { Tie::Sentence };
    for (offset, word) in words(after).filter(|(_, word)| !word.is_empty()) {
        let plain = word.trim_end_matches([',', ':', '?']);
        let is_order =
            among!(ORDERS, plain) && !among!("i we you they", last_run(after[..offset].trim_end(), ""));
        if is_aside || is_new_clause && among!("if i as by which", plain) || word.starts_with('(') {
            is_bracketed = (is_bracketed || word.starts_with('(')) && !word.contains(')');
            is_aside = is_bracketed || !word.ends_with([',', ')']);
            is_new_clause = false;
            continue;
        }
        match () {
            _ if among!("is was", plain) => tie = Some(Tie::Prose),
            _ if among!("to as", plain) && (is_changed || was_changed()) => tie = Some(Tie::Prose),
            _ if is_order || among!(COPULAS, plain) => tie = tie.or(Some(Tie::Sentence)),
            _ if among!(SIGNS, word) => tie = tie.or(Some(Tie::Sentence)),
            _ if among!(FILLERS, plain) => {}
            // A sentence is made of words.
            _ if tie.is_none() && like!(word, r"[{}|=]|\w\[|^(\#|//)$") => return None,
            _ if among!(CHANGES, plain) => (is_changed, tie) = (true, None),
            // "… is the same as before: …"
            _ if tie.is_some() && among!("the as", plain) => {
                let (at, lead) =
                    words(&after[offset..]).take(6).find(|(_, word)| word.ends_with([':', ',']))?;
                return Some((offset + at + lead.len(), Tie::Sentence));
            }
            _ if tie.is_some() => return Some((offset, tie?)).filter(|_| !is_complement(before)),
            _ if is_new_clause || among!(CONJUNCTIONS, plain) || like!(word, "[.;!]$") => return None,
            _ => tie = word.ends_with(':').then_some(colon),
        }
        is_new_clause = word.ends_with([',', '?']);
    }
    Some((after.find('\n')?, tie?))
}

/// What follows 「は」 or another particle.
fn particle(after: &str) -> Option<usize> {
    let rest = Some(without_aside(after.trim_start_matches([' ', '」']))).filter(|rest| !rest.is_ascii())?;
    Some(after.len() - super::after(pattern!(r"^(の値は|には|は|が|を|も|って)(、|[,:\ ])*"), rest)?.len())
}

/// Skips the bracket in `password (staging): …`.
pub fn without_aside(rest: &str) -> &str {
    let after = rest.strip_prefix('(').and_then(|aside| super::after(pattern!(r"\)\ *"), aside));
    after.filter(|after| after.starts_with([':', '=', 'は'])).unwrap_or(rest)
}

/// The first word in Latin letters of the label's sentence that is stated as a value.
fn japanese(after: &str) -> Option<usize> {
    let sentence = after.split(['。', '\n']).next().filter(|sentence| !sentence.is_ascii())?;
    let is_latin = |character: char| character.is_ascii_graphic() && !",():".contains(character);
    let mut rest = sentence.trim_start_matches(' ');
    if rest.starts_with(|first: char| first.is_ascii() && !",(".contains(first)) {
        return None;
    }
    loop {
        let (lead, word) = rest.split_at(rest.find(is_latin)?);
        if changes_topic(&sentence[..sentence.len() - word.len()]) {
            return None;
        }
        rest = word.trim_start_matches(is_latin);
        let next = rest.trim_start_matches([' ', '\r', '」', '』']);
        let is_named = lead.trim_end_matches([' ', '「']).ends_with('の') && !lead.ends_with("次の");
        if !is_named && (next.is_empty() || starts(next).any(|start| among!(PREDICATES, start))) {
            return Some(sentence.len() - word.len());
        }
    }
}

/// Whether these words after a label turn to something else, as 「を変更する手順は」 and 「が違うと」 do.
fn changes_topic(words: &str) -> bool {
    let own_topics = ["は", "には", "については", "としては", "の方は", "欄には", ")は"];
    let words = words.rfind(')').map_or(words, |aside| &words[aside..]);
    let rest = own_topics.iter().find_map(|topic| words.strip_prefix(topic)).unwrap_or(words);
    rest.contains('は') || ["ると", "うと", "たら", "場合"].iter().any(|condition| rest.contains(condition))
}

/// A word that stands alone below a heading, or below a line such as "Here is the password."
fn next_line(before: &str, after: &str) -> Option<usize> {
    let (rest, below) = after.split_once('\n').filter(|(_, below)| below.len() >= SHORTEST)?;
    let line = [before.rsplit('\n').next()?, rest].concat().to_ascii_lowercase();
    let is_heading = !line.contains(char::is_alphanumeric) && !line.contains([',', ';', '(']);
    let is_announced = line.trim_end().ends_with(':') || ANNOUNCEMENTS.iter().any(|word| line.contains(word));
    let below = super::after(pattern!(r"^(?u:\s)*(```.*\n)?"), below)?;
    let is_alone = below.lines().next()?.trim_end().bytes().all(|byte| byte.is_ascii_graphic());
    ((is_heading || is_announced) && is_alone).then_some(after.len() - below.len())
}

/// The value in "use … as the password", "… is my API key" and 「…がパスワードです」.
fn leading_value(before: &str) -> Option<usize> {
    let line = before.rsplit('\n').next().filter(|line| line.len() >= SHORTEST + 3)?;
    let ties = [" as ", " is ", " was ", " for ", "という", "が", "を"];
    let mut places = line.rmatch_indices([' ', 'と', 'が', 'を']).map(|(at, _)| at);
    let (at, tie) =
        places.find_map(|at| Some((at, *ties.iter().find(|tie| line[at..].starts_with(**tie))?)))?;
    let (lead, owner) = (line[..at].trim_end_matches([' ', '」']), &line[at + tie.len()..]);
    let value = lead.rsplit(|character: char| !character.is_ascii_graphic()).next()?;
    let is_tied = match tie {
        " for " if !among!(ORDERS, last_run(lead[..lead.len() - value.len()].trim_end(), "")) => false,
        _ if tie.is_ascii() => {
            (owner.is_empty() && tie == " as " || among!("the my our your his her their its", run(owner, "")))
                && owner.split(' ').count() <= 4
                && owner.split(' ').all(|word| !among!("for of in on to with", word))
        }
        _ => owner.chars().count() <= 8 && !owner.contains(['、', '。', 'て', 'で', 'る', 'た', 'に']),
    };
    is_tied.then_some(before.len() - line.len() + lead.len() - value.len())
}

/// The offsets of the passwords in "Login: name / …" and "the credentials are name:…".
pub fn logins(lower: &str) -> Vec<usize> {
    let signs = ["log", "sign in", "cred", "/p", "/パ", "ログイン", "アカウント"];
    if !signs.iter().any(|sign| lower.contains(sign)) {
        return Vec::new();
    }
    // After "login", a bare slash mostly offers a choice.
    let logins = pattern!(
        r"(log\ ?in|logon|sign\ in|ログイン|アカウント)(情報)?\ *(:|は|(is|are|with|as|using)\ )[\ :]*[\w.@-]+(\ /\ |:)
        | (creds|credentials|/password|/pw|/パスワード)\ *(:|は|(is|are|with|as|using)\ )[\ :]*[\w.@-]+(\ /\ |[:/])"
    );
    logins.find_iter(lower.as_bytes()).map(|login| login.end()).collect()
}

/// The first word of the line that has both cases, a digit and a symbol, and so can hardly be anything but a password.
pub fn unmistakable(line: &str) -> Option<usize> {
    let mut words = pattern!(r#"[\ "'(,\x80-\xff][A-Za-z][\w!@\#$&*]{7,}"#).find_iter(line.as_bytes());
    let word = words.find(|word| {
        let word = &line[word.start() + 1..word.end()];
        looks::is_strong(word) && !looks::has_one_case(word)
    })?;
    // A quote is read with the value.
    Some(word.start() + usize::from(!b"\"'".contains(&word.as_bytes()[0])))
}
