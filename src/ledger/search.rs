//! Searching what people and apps wrote, by reading all of it, newest first.

use std::ops::Range;

use jiff::Timestamp;
use regex::bytes::{Regex, RegexBuilder};
use rusqlite::{Connection, Row, params};
use serde::Serialize;
use unicode_normalization::UnicodeNormalization;

use super::{Ledger, columns::named, texts::Texts};
use crate::model::{Problem, named_enum, text};

const LONGEST_QUERY: usize = 1000;

named_enum! {
    /// What a searched text is to its run.
    Passage {
        Topic = "topic",
        Input = "input",
        Prompt = "prompt",
        Reply = "reply",
        Remark = "remark",
        Summary = "summary",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Hit {
    pub run: String,
    /// The number of the turn. A summary and a topic have none.
    pub turn: Option<u32>,
    pub seat: Option<String>,
    pub round: Option<u32>,
    pub part: Passage,
    pub at: Timestamp,
    /// The match with the words around it, as one printable line.
    pub excerpt: String,
    #[serde(skip)]
    matched: Range<usize>,
}

impl Hit {
    /// The excerpt as the text before the match, the match as it was written, and the text after it.
    pub fn split(&self) -> (&str, &str, &str) {
        let Self { excerpt, matched, .. } = self;
        (&excerpt[..matched.start], &excerpt[matched.clone()], &excerpt[matched.end..])
    }
}

impl Ledger {
    /// The newest `limit` passages that contain every word of `query`, in any order, letter case or width.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Hit>, Problem> {
        let words = patterns(query)?;
        self.read(|connection| {
            // Mapping the file saves a system call for each page.
            connection.execute_batch("PRAGMA mmap_size = 2000000000")?;
            let sql = "SELECT texts.text, passages.id FROM passages JOIN texts ON texts.id = passages.text
                ORDER BY passages.id DESC";
            let mut statement = connection.prepare(sql)?;
            let (mut passages, mut hits) = (statement.query([])?, Vec::new());
            while hits.len() < limit
                && let Some(passage) = passages.next()?
            {
                let bytes = passage.get_ref(0)?.as_bytes()?;
                if words.iter().all(|word| word.is_match(bytes)) {
                    hits.push(hit(connection, passage, &words[0])?);
                }
            }
            Ok(hits)
        })
    }
}

/// Makes a text searchable, unless it is already.
pub(super) fn add_once(texts: &Texts, text: i64, turn: Option<i64>, part: Passage) -> rusqlite::Result<()> {
    let sql = "INSERT INTO passages (run, text, turn, part) SELECT ?1, ?2, ?3, ?4
        WHERE NOT EXISTS (SELECT 1 FROM passages WHERE run = ?1 AND text = ?2)";
    texts.ledger.prepare_cached(sql)?.execute(params![texts.run, text, turn, part.name()]).map(drop)
}

/// Makes a turn's reply searchable, in place of an `earlier` form of it.
pub(super) fn replace(
    texts: &Texts,
    earlier: Option<i64>,
    text: i64,
    turn: i64,
    part: Passage,
) -> rusqlite::Result<()> {
    let sql = "DELETE FROM passages WHERE run = ? AND text = ? AND turn = ?";
    texts.ledger.prepare_cached(sql)?.execute(params![texts.run, earlier, turn])?;
    let sql = "INSERT INTO passages (run, text, turn, part) VALUES (?, ?, ?, ?)";
    texts.ledger.prepare_cached(sql)?.execute(params![texts.run, text, turn, part.name()]).map(drop)
}

fn hit(ledger: &Connection, passage: &Row, word: &Regex) -> rusqlite::Result<Hit> {
    let find =
        |text: &str| word.captures(text.as_bytes()).and_then(|found| found.get(1)).map(|found| found.range());
    let whole = passage.get_ref(0)?.as_str()?;
    let found = find(whole).unwrap_or_default();
    let start = whole[..found.start].char_indices().nth_back(30).map_or(0, |(offset, _)| offset);
    let around = &whole[start..whole.ceil_char_boundary(found.end + 1000)];
    let length = whole[start..found.end].chars().count() + 40;
    let excerpt = format!("{}{}", if start > 0 { "…" } else { "" }, text::excerpt(around, length.max(70)));
    let sql = "SELECT passages.run, part, iif(is_summary, NULL, turns.number), turns.turn ->> 'round',
        coalesce(turns.turn ->> 'started_at', runs.started_at) AS at, turns.turn -> 'seat' AS seat
        FROM passages JOIN runs ON runs.id = passages.run LEFT JOIN turns ON turns.id = passages.turn
        WHERE passages.id = ?";
    ledger.prepare_cached(sql)?.query_row([passage.get::<_, i64>(1)?], |row| {
        let (run, matched): (String, _) = (row.get(0)?, find(&excerpt).unwrap_or_default());
        let seat = Texts::new(ledger, &run).load_json(row, "seat")?;
        let (part, at) = (named(row, "part")?, named(row, "at")?);
        Ok(Hit { run, turn: row.get(2)?, seat, round: row.get(3)?, part, at, excerpt, matched })
    })
}

/// An expression for each word, longest first, since that one is likely to rule out the most.
fn patterns(query: &str) -> Result<Vec<Regex>, Problem> {
    let too_long =
        || Problem::new(format!("a search takes at most {LONGEST_QUERY} characters")).help("use fewer words");
    let mut words: Vec<&str> = query.split_whitespace().collect();
    if words.is_empty() {
        return Err(Problem::new("there is nothing to search for").help("give a word or a phrase"));
    } else if query.chars().count() > LONGEST_QUERY {
        return Err(too_long());
    }
    words.sort_by_key(|word| std::cmp::Reverse(word.len()));
    // A kana that a voicing mark follows is another kana, so a match must not end before one.
    let pattern = |word: &str| {
        format!(
            "({}|{})(?:$|[^\u{3099}\u{309a}ﾞﾟ])",
            regex::escape(word),
            narrow(word).map(forms).collect::<String>()
        )
    };
    let compile = |word: &str| RegexBuilder::new(&pattern(word)).case_insensitive(true).build();
    words.into_iter().map(|word| compile(word).map_err(|_| too_long())).collect()
}

/// `word` with full-width ASCII and half-width kana in their usual forms, and its marks joined to their letters.
fn narrow(word: &str) -> impl Iterator<Item = char> {
    word.chars().map(usual_form).nfc()
}

fn usual_form(character: char) -> char {
    if OTHER_WIDTHS.contains(&character) { character.nfkc().next().unwrap_or(character) } else { character }
}

/// Full-width ASCII and half-width kana.
const OTHER_WIDTHS: std::ops::RangeInclusive<char> = '！'..='ﾟ';

/// An expression for `character` in either width, and with its marks joined or apart, as in `ﾃﾞ` and text from macOS.
fn forms(character: char) -> String {
    let widths = |character: char| {
        let others = OTHER_WIDTHS.filter(move |other| usual_form(*other) == character);
        let each = others.chain([character]).map(|form| format!("\\u{{{:x}}}", u32::from(form)));
        format!("[{}]", each.collect::<String>())
    };
    let (joined, apart) = (widths(character), character.nfd().map(widths).collect::<String>());
    if joined == apart { joined } else { format!("(?:{joined}|{apart})") }
}
