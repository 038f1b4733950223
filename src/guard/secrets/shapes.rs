//! Secrets known by their form: private keys, JWTs, and logins in URLs and command lines.

use super::{
    Finding, JWT, PASSWORD, PRIVATE_KEY, URL_PASSWORD, head, looks, run, tail, vendors::starts_word,
};

/// Looks at the text around a marker, given where that starts and ends.
type Reader = fn(&str, usize, usize) -> Option<Finding>;

const MARKERS: &[(&str, Reader)] = &[
    ("PRIVATE KEY", private_key),
    ("Private-Lines:", private_key),
    ("eyJ", jwt),
    ("://", url_password),
    (" -u", login_option),
    (" --user", login_option),
    (" -p", password_option),
];

pub fn find(text: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (marker, read) in MARKERS.iter().filter(|(marker, _)| text.contains(marker)) {
        let mut done = 0;
        for (start, _) in text.match_indices(marker) {
            let finding = (start >= done).then(|| read(text, start, start + marker.len())).flatten();
            findings.extend(finding.inspect(|finding| done = finding.range.end));
        }
    }
    findings
}

/// A key's opening line with a body after it. The lines may be quoted, indented or joined with `\n`.
fn private_key(text: &str, marker: usize, after: usize) -> Option<Finding> {
    let before = tail(&text[..marker], 32);
    let start = match before.rfind("BEGIN ") {
        Some(begin) => text[..marker - before.len() + begin].trim_end_matches('-').len(),
        None if text[marker..].starts_with("Private-") => marker,
        None => return None,
    };
    // Headers such as `DEK-Info` may come first.
    let mut end = encoded_line(text, after, 160, 16)?;
    while let Some(next) = encoded_line(text, end, 80, 32) {
        end = next;
    }
    let rest = head(&text[end..], 200);
    if let Some(closing) = rest.find("-END ").or_else(|| rest.find(" END ")) {
        let line = rest[closing + 1..]
            .trim_start_matches(|letter: char| letter == ' ' || letter.is_ascii_uppercase());
        end += rest.len() - line.trim_start_matches('-').len();
    } else if let Some(last) = rest.strip_prefix("\r\n").or(rest.strip_prefix('\n')) {
        let line = run(last, "+/=");
        end += if looks::is_random(line) { rest.len() - last.len() + line.len() } else { 0 };
    }
    Some(Finding { kind: PRIVATE_KEY, range: start..end })
}

/// The end of the next line of base 64 that starts within `reach` bytes, before the key's closing line.
fn encoded_line(text: &str, from: usize, reach: usize, fewest: usize) -> Option<usize> {
    let mut at = from;
    while at <= from + reach && at < text.len() {
        let line = run(&text[at..], "+/=");
        let sample = head(line, 256);
        match line {
            "END" | "BEGIN" => return None,
            _ if line.len() >= fewest
                && (line.len() >= 60 || !looks::is_made_of_words(sample))
                && !looks::is_blanked(sample) =>
            {
                return Some(at + line.len());
            }
            _ => at = text.ceil_char_boundary(at + line.len().max(1)),
        }
    }
    None
}

fn jwt(text: &str, start: usize, _: usize) -> Option<Finding> {
    let before = &text.as_bytes()[..start];
    // Starting only once in a run of such characters keeps the work linear.
    if !starts_word(before) || tail(&text[..start], 256).rsplit(is_foreign).next()?.contains("eyJ") {
        return None;
    }
    let token = run(head(&text[start..], 16 << 10), "-_.");
    let token = token.split("...").next()?.trim_end_matches('.');
    let lengths: Vec<usize> = token.split('.').map(str::len).collect();
    matches!(lengths[..], [(12..), (8..), (10..), ..] | [(12..), _, _, _, (10..)])
        .then(|| Finding { kind: JWT, range: start..start + token.len() })
}

fn is_foreign(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !"-_.".contains(character)
}

fn url_password(text: &str, _: usize, start: usize) -> Option<Finding> {
    let ends = |next: char| !next.is_ascii_graphic() || matches!(next, '"' | '\'' | '`' | ',' | '\\');
    let near = head(&text[start..], 320);
    let address = near.split("://").next()?.split(ends).next()?;
    let (user, rest) = address.split_once(':').filter(|(user, _)| !user.contains(['/', '?', '#', '[']))?;
    // People leave `/`, `#` and `@` unescaped in passwords, but digits before a path are a port.
    let first = rest.find('@')?;
    let host_end = rest[first..].find(['/', '?']).map_or(rest.len(), |end| first + end);
    let password = &rest[..rest[..host_end].rfind('@')?];
    let is_port = password.split_once(['/', '?', '#']).is_some_and(|(port, _)| {
        port.bytes().all(|byte| byte.is_ascii_digit())
            || looks::is_placeholder(port)
            || user.contains(['@', '.'])
    });
    let start = start + user.len() + 1;
    (!is_port && is_login(user, password))
        .then(|| Finding { kind: URL_PASSWORD, range: start..start + password.len() })
}

fn is_login(user: &str, password: &str) -> bool {
    password.len() >= 4 && password != user && !looks::is_placeholder(password)
}

/// `curl -u name:password`.
fn login_option(text: &str, marker: usize, after: usize) -> Option<Finding> {
    let (start, login) = argument(text, after);
    let (user, password) = login.split_once(':')?;
    (tail(&text[..marker], 300).contains("curl") && is_login(user, password))
        .then(|| Finding { kind: PASSWORD, range: start + user.len() + 1..start + login.len() })
}

/// `mysql -pPASSWORD`, `sshpass -p PASSWORD`, `docker login -p PASSWORD`.
fn password_option(text: &str, marker: usize, after: usize) -> Option<Finding> {
    let (start, password) = argument(text, after);
    let before = tail(&text[..marker], 160);
    let is_known = ["sql", "mariadb", "sshpass", " login"].iter().any(|name| before.contains(name));
    let command = is_known.then_some(before)?.rsplit(['\n', '|', ';', '&']).next()?;
    let is_mysql = |word| among!("mysql mysqldump mysqladmin mariadb", word);
    let takes_one = match text[after..].starts_with(' ') {
        true => {
            command.ends_with("sshpass") || command.contains("docker login") || command.contains("az login")
        }
        false => command.split(is_foreign).any(is_mysql),
    };
    (takes_one && is_login("", password))
        .then(|| Finding { kind: PASSWORD, range: start..start + password.len() })
}

fn argument(text: &str, from: usize) -> (usize, &str) {
    let near = head(&text[from..], 256);
    let value = near.trim_start_matches([' ', '=', '"', '\'']);
    let ends = |character: char| !character.is_ascii_graphic() || "\"'`".contains(character);
    (from + near.len() - value.len(), value.split(ends).next().unwrap_or_default())
}
