//! Finding the one value that a reply states as its own.
//!
//! Form: `LABEL: value` fills the end of a line, outside quotations and code. A value alone will do as the last
//! line. Position: that line opens or closes the reply, and the reply states no other value.

use unicode_normalization::UnicodeNormalization;

use super::disclaimers;

/// Marks that may enclose a value. One alone is part of it, as in `<5`, or ends a quotation.
const PAIRS: &[(char, char)] =
    &[('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('「', '」'), ('『', '』'), ('<', '>'), ('[', ']')];

/// These two keep the work linear, whatever the reply. No title has more lines, and no option is longer.
const MOST_TITLES: usize = 8;
const LONGEST_VALUE: usize = 4 << 10;

/// A line that has text.
struct Line {
    /// Made [`plain`]. `None` where it is quoted or fenced.
    text: Option<String>,
    opens_paragraph: bool,
    is_heading: bool,
    /// Whether its first word is all small letters, as within a sentence or in a seat's name.
    starts_small: bool,
}

/// Text without the differences of width, letter case, emphasis, quotes around it or a closing full stop.
pub fn comparable(text: &str) -> String {
    let decorates = |character| " 【】✅✔👍".contains(character);
    let text = plain(text);
    let mut rest = text.as_str();
    loop {
        rest = rest
            .trim_start_matches(decorates)
            .trim_end_matches(|last| decorates(last) || ".。!".contains(last));
        let inside = |&(open, close): &(char, char)| {
            rest.strip_prefix(open)?.strip_suffix(close).filter(|inside| !inside.contains(open))
        };
        match PAIRS.iter().find_map(inside) {
            Some(inside) => rest = inside,
            None => return rest.into(),
        }
    }
}

fn plain(text: &str) -> String {
    let kept = text.nfkc().filter(|character| !"*`\u{200b}\u{200e}\u{fe0f}".contains(*character));
    let words: String = kept
        .flat_map(char::to_lowercase)
        .map(|character| if character == '_' { ' ' } else { character })
        .collect();
    words.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The value that `reply` states after one of `labels`, and the plain text that follows it.
pub fn read<T: PartialEq>(
    reply: &str,
    labels: &[&str],
    value_of: impl Fn(&str) -> Option<T>,
) -> Option<(T, String)> {
    let lines = lines(reply);
    let value_of = |text: &str| value_of(&comparable(short(text)?));
    let last = lines.len().checked_sub(1)?;
    // A title may stand above it, or one closing remark apart from it.
    let titles = lines.iter().take(MOST_TITLES).take_while(|line| line.is_heading).count().min(last);
    let before_remark =
        last.checked_sub(1).filter(|&at| lines[at].opens_paragraph || lines[last].opens_paragraph);
    let mut places = [last].into_iter().chain(before_remark).chain((0..=titles).rev());
    let (at, value) = places.find_map(|at| Some((at, value_of(stated(&lines, at, labels)?)?)))?;
    let (before, after) = (texts(&lines[..=at]), texts(&lines[at + 1..]));

    let differs = |text: &str| value_of(text).is_some_and(|other| other != value);
    let denies = |text: &str| {
        short(text).and_then(|text| value_of(disclaimers::denied(&comparable(text))?)).as_ref()
            == Some(&value)
    };
    // Where the value also has a line to itself, such lines are the headings of a comparison.
    let is_comparison = labelled(before.last()?, labels).next().is_some()
        && before.iter().any(|line| value_of(line).as_ref() == Some(&value));
    let is_contradicted = before.iter().any(|line| {
        !is_comparison && differs(line) || statements(line, labels).any(|text| differs(text) || denies(text))
    });
    let is_taken_back = lines.get(at + 1).is_some_and(|next| next.starts_small && !next.opens_paragraph)
        || [after.first(), after.last()].into_iter().flatten().any(|line| disclaimers::takes_back(line))
        || after
            .iter()
            .flat_map(|line| statements(line, labels))
            .any(|text| value_of(text).as_ref() != Some(&value));
    (!is_contradicted && !is_taken_back).then(|| (value, after.join("\n")))
}

fn short(text: &str) -> Option<&str> {
    (text.len() <= LONGEST_VALUE).then_some(text)
}

/// Whether `reply` closes by introducing the end of `other` with a colon, and copying it. This holds in any language.
/// One line in common is only the same verdict.
pub fn ends_by_copying(reply: &str, other: &str) -> bool {
    let [mut own, mut theirs] = [reply, other]
        .map(|text| text.lines().rev().map(str::trim).filter(|line| !line.is_empty()).peekable());
    let copied = std::iter::from_fn(|| own.next_if_eq(&theirs.next()?)).count();
    copied > 1 && own.next().is_some_and(|line| plain(line).ends_with(':'))
}

/// What the line `at` gives as a value, if it has the form of the writer's own statement.
fn stated<'a>(lines: &'a [Line], at: usize, labels: &[&str]) -> Option<&'a str> {
    let text = lines[at].text.as_deref().filter(|_| !is_handed_over(&lines[..=at], labels))?;
    let Some((lead, value)) = labelled(text, labels).last() else {
        // A value alone must not be the end of a sentence that began on the line before.
        let previous = lines[..at].last().and_then(|line| line.text.as_deref());
        let is_headed = previous.is_some_and(|line| ends_in_label(line, labels));
        let stands_alone = previous.is_none_or(|line| {
            line.ends_with(['.', '。', '!', '?', ':']) || lines[at].opens_paragraph && line.starts_with('-')
        });
        return (is_headed || stands_alone && at + 1 == lines.len()).then_some(text);
    };
    let count = |mark| lead.matches(mark).count();
    let is_quoted = count('"') % 2 == 1
        || [('“', '”'), ('「', '」'), ('『', '』')].iter().any(|&(open, close)| count(open) > count(close));
    // The label opens its clause, as in "so, final verdict:", and is not the object of a longer one.
    let clause: Vec<&str> = last_sentence(lead).rsplit([',', '、', ':']).next()?.split_whitespace().collect();
    let opens_clause = clause.len() <= 2 || clause.contains(&"my");
    let mut introductions = text[..text.len() - value.len()].split_terminator(':').map(last_sentence);
    (!is_quoted && opens_clause && !introductions.any(disclaimers::disowns)).then_some(value)
}

/// Whether a line such as "con said:" introduces the passage that the last of `lines` is in.
fn is_handed_over(lines: &[Line], labels: &[&str]) -> bool {
    for (between, pair) in lines.windows(2).rev().enumerate() {
        let Some(text) = pair[0].text.as_deref() else { return false };
        let is_speaker = pair[0].starts_small && !text.contains(' ') && !ends_in_label(text, labels);
        match text.strip_suffix(':').map(last_sentence) {
            Some(lead) if between == 0 => return is_speaker || disclaimers::disowns(lead),
            // Further up, it may just as well head a list of reasons.
            Some(lead) => return disclaimers::reports(lead),
            None if pair[1].opens_paragraph => {
                return between == 0 && ends_in_label(text, labels) && disclaimers::disowns(text);
            }
            None if between == 0
                && disclaimers::reports(text.rsplit([' ', '。']).next().unwrap_or(text))
                && !text.ends_with('.') =>
            {
                return true;
            }
            None => {}
        }
    }
    false
}

fn ends_in_label(line: &str, labels: &[&str]) -> bool {
    labels.iter().any(|label| line.trim_end_matches(':').ends_with(label))
}

fn texts(lines: &[Line]) -> Vec<&str> {
    lines.iter().filter_map(|line| line.text.as_deref()).collect()
}

fn lines(reply: &str) -> Vec<Line> {
    let (mut lines, mut open_fence, mut opens_paragraph) = (Vec::new(), None, true);
    for line in reply.trim_start().lines() {
        let is_code = opens_paragraph && line.starts_with("    ");
        let line = line.trim();
        if line.chars().all(|character| "-*_=".contains(character)) {
            opens_paragraph = true;
            continue;
        }
        let marks = |mark| &line[..line.len() - line.trim_start_matches(mark).len()];
        let fence = ['`', '~'].map(marks).into_iter().find(|marks| marks.len() >= 3);
        let is_own = open_fence.is_none() && fence.is_none() && !is_code && !line.starts_with(['>', '＞']);
        // Only a fence of the same mark, and no shorter, closes one.
        open_fence = match open_fence {
            Some(open) if fence.is_some_and(|fence| fence.starts_with(open)) => None,
            open => open.or(fence),
        };
        let text = is_own.then(|| plain(line).trim_start_matches(['#', ' ']).to_owned());
        let first_word = line.trim_end_matches(':').split(' ').next().unwrap_or_default();
        lines.push(Line {
            text,
            opens_paragraph: std::mem::take(&mut opens_paragraph),
            is_heading: line.starts_with('#'),
            starts_small: first_word.chars().all(char::is_lowercase),
        });
    }
    lines
}

/// What follows each label in `line`, up to the end of its sentence.
fn statements<'a>(line: &'a str, labels: &[&str]) -> impl Iterator<Item = &'a str> {
    let sentences = line.split(". ").flat_map(|part| part.split(['。', '!']));
    sentences.flat_map(|sentence| labelled(sentence, labels)).map(|(_, text)| text)
}

fn last_sentence(text: &str) -> &str {
    text.rsplit(['.', '。', '!', '?']).next().unwrap_or(text)
}

/// What stands before each label and what follows it, in "my verdict: x" or "【判定】x".
fn labelled<'a>(text: &'a str, labels: &[&str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    text.match_indices([':', '】']).filter_map(move |(at, mark)| {
        let before = text[..at].trim_end().trim_end_matches(" is");
        let lead = labels.iter().find_map(|label| before.strip_suffix(label))?;
        Some((lead, text[at + mark.len()..].trim_start_matches([':', ' '])))
    })
}
