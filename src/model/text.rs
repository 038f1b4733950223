//! Turning files into text, and untrusted text into something safe to show.

use std::{borrow::Cow, fs::File, io::Read, path::Path};

use sha2::{Digest, Sha256};

use super::Problem;

/// The most that relay reads of one input, reply file or set of scripted replies.
pub const INPUT_BYTES: u64 = 8 << 20;
/// The most that relay reads of one script or config file.
pub const SOURCE_BYTES: u64 = 1 << 20;

/// Reads a text file of at most `limit` bytes. See [`read_from`].
pub fn read(path: &Path, limit: u64) -> Result<String, Problem> {
    let name = path.display().to_string();
    read_from(File::open(path).map_err(|error| unreadable(&name, &error))?, &name, limit)
}

/// Reads UTF-8, or UTF-16 with a byte order mark, and gives every line an LF ending.
pub fn read_from(source: impl Read, name: &str, limit: u64) -> Result<String, Problem> {
    Ok(read_as_written(source, name, limit)?.replace("\r\n", "\n"))
}

/// As [`read_from`], keeping the line endings.
pub fn read_as_written(source: impl Read, name: &str, limit: u64) -> Result<String, Problem> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    if bytes.len() as u64 > limit {
        let message = format!("{name} is larger than the limit of {}", size(limit));
        return Err(Problem::new(message).help("shorten it, or split it"));
    }
    decode_as_written(&bytes, name)
}

/// Decodes bytes as [`read_from`] does.
pub fn decode(bytes: &[u8], name: &str) -> Result<String, Problem> {
    Ok(decode_as_written(bytes, name)?.replace("\r\n", "\n"))
}

fn decode_as_written(bytes: &[u8], name: &str) -> Result<String, Problem> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    match text.find(|character| character == '\0' || malformed && character == char::REPLACEMENT_CHARACTER) {
        Some(offset) => {
            let line = text[..offset].matches('\n').count() + 1;
            Err(Problem::new(format!("{name} is not UTF-8 text: line {line} cannot be decoded"))
                .help("save it as UTF-8 (in Notepad: Save As, Encoding)"))
        }
        None => Ok(text.into_owned()),
    }
}

fn unreadable(name: &str, error: &std::io::Error) -> Problem {
    Problem::new(format!("cannot read {name}: {error}")).help("check the path and its permissions")
}

/// A byte count as people write it.
pub fn size(bytes: u64) -> String {
    match bytes {
        _ if bytes >= 1 << 20 && bytes.is_multiple_of(1 << 20) => format!("{} MiB", bytes >> 20),
        _ => format!("{bytes} bytes"),
    }
}

/// `1 turn`, `2 turns`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// About four ASCII characters make a token, and about one of any other script.
pub fn estimate_tokens(text: &str) -> u64 {
    let ascii = text.bytes().filter(u8::is_ascii).count();
    (ascii.div_ceil(4) + text.chars().count() - ascii) as u64
}

/// Whether a character could drive a terminal or reorder its line.
pub fn acts_on_terminal(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// Only these bytes can begin a character that [`acts_on_terminal`]. Looking for them is quicker than decoding.
pub fn may_act_on_terminal(byte: &u8) -> bool {
    *byte < b' ' || matches!(byte, 0x7f | 0xc2 | 0xe2)
}

/// The first character that [`acts_on_terminal`], and its offset.
pub fn find_acting_on_terminal(text: &str) -> Option<(usize, char)> {
    let mut at = 0;
    loop {
        at += text.as_bytes()[at..].iter().position(may_act_on_terminal)?;
        match text[at..].chars().next()? {
            character if acts_on_terminal(character) => return Some((at, character)),
            _ => at += 1,
        }
    }
}

/// Shows each character that [`acts_on_terminal`] as a visible symbol.
pub fn printable(text: &str) -> Cow<'_, str> {
    if find_acting_on_terminal(text).is_none() {
        return text.into();
    }
    let symbol = |character: char| match character {
        _ if !acts_on_terminal(character) => character,
        ..' ' => char::from_u32(0x2400 + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER),
        _ => char::REPLACEMENT_CHARACTER,
    };
    text.replace("\r\n", "\n").chars().map(symbol).collect()
}

/// The start of `text` as one printable line of at most `length` characters.
pub fn excerpt(text: &str, length: usize) -> String {
    let mut characters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut line: String = characters.by_ref().take(length).collect();
    if characters.next().is_some() {
        line.pop();
        line.push('…');
    }
    printable(&line).into_owned()
}

/// The first `length` bytes of the SHA-256 of `content`, in hexadecimal.
pub fn hex_digest(content: impl AsRef<[u8]>, length: usize) -> String {
    Sha256::digest(content).iter().take(length).map(|byte| format!("{byte:02x}")).collect()
}

/// Puts `text` in a Markdown code fence that nothing in it can close.
pub fn fenced(text: &str) -> String {
    let fence = fence_for(text);
    format!("{fence}\n{text}\n{fence}")
}

/// More backticks than `text` has in a row.
pub fn fence_for(text: &str) -> String {
    let runs = text.match_indices("```").filter(|(start, _)| !text[..*start].ends_with('`'));
    let lengths = runs.map(|(start, _)| text[start..].bytes().take_while(|byte| *byte == b'`').count());
    "`".repeat(lengths.max().unwrap_or(2) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_decode_the_same_however_they_were_saved() {
        let utf16: Vec<u8> = "\u{feff}議題\r\nb".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [&utf16[..], "\u{feff}議題\r\nb".as_bytes(), "議題\nb".as_bytes()] {
            assert_eq!(decode(bytes, "a").unwrap(), "議題\nb");
        }
    }

    #[test]
    fn shift_jis_is_refused_with_its_line() {
        assert!(decode(b"a\n\x8b\x63\x91\xe8", "a").unwrap_err().message.contains("line 2"));
    }

    #[test]
    fn escapes_become_symbols() {
        assert_eq!(printable("a\x1b[2J\u{9b}\r\n\tb\rc"), "a␛[2J\u{fffd}\n\tb␍c");
    }

    #[test]
    fn the_quick_search_misses_no_character_that_acts_on_a_terminal() {
        for character in char::MIN..=char::MAX {
            let found = find_acting_on_terminal(character.encode_utf8(&mut [0; 4]));
            assert_eq!(found.is_some(), acts_on_terminal(character));
        }
    }

    #[test]
    fn a_fence_outgrows_those_inside_it() {
        assert_eq!(fenced("a\n````\nb"), "`````\na\n````\nb\n`````");
    }
}
