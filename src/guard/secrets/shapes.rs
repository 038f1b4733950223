//! Secrets known by their form: private keys, JWTs, and logins in URLs and command lines.

use regex::bytes::Regex;

use super::stand_ins::{is_blanked, is_placeholder};
use super::{Finding, JWT, PASSWORD, PRIVATE_KEY, URL_PASSWORD, head, looks, looks::Look, run, vendors};

/// Looks at the text around a marker, given where that starts and ends.
type ShapeReader = fn(&str, usize, usize) -> Option<Finding>;

pub fn find(text: &str) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut scan = |signs: &[&str], markers: fn() -> &'static Regex, read: ShapeReader| {
        let mut from = signs.iter().any(|sign| text.contains(sign)).then_some(0);
        while let Some(marker) = from.and_then(|from| markers().find_at(text.as_bytes(), from)) {
            let finding = read(text, marker.start(), marker.end());
            from = Some(finding.as_ref().map_or(0, |finding| finding.range.end).max(marker.end()));
            findings.extend(finding);
        }
    };
    let openings = || pattern!(r"-*BEGIN\ [A-Z\d\ ]*PRIVATE\ KEY|Private-Lines:");
    scan(&["PRIVATE KEY", "Private-"], openings, private_key);
    scan(&["eyJ"], || pattern!(r"eyJ[\w-]{9,}\.([\w-]{8,}|([\w-]*\.){2}[\w-]*)\.[\w-]{10,}(\.[\w-]+)*"), jwt);
    scan(&["://"], || pattern!(r#"://[!-~&&[^/?\#\[:"'`,\\]]*:"#), url_password);
    scan(&["curl", "mysql", "mariadb", "sshpass", " login"], password_options, password_option);
    findings
}

/// A key's opening line with a body after it. The lines may be quoted, indented or joined with `\n`.
fn private_key(text: &str, start: usize, after: usize) -> Option<Finding> {
    // Headers such as `DEK-Info` may come first.
    let mut end = encoded_line(text, after, 160, 16)?;
    while let Some(next) = encoded_line(text, end, 80, 32) {
        end = next;
    }
    let rest = head(&text[end..], 200);
    if let Some(closing) = pattern!(r"[-\ ]END\ [A-Z\ ]*-*").find(rest.as_bytes()) {
        end += closing.end();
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
        let is_long = line.len() >= 60 || line.len() >= fewest && looks::is_random(line);
        match line {
            "END" | "BEGIN" => return None,
            _ if is_long && !is_blanked(head(line, 256)) => return Some(at + line.len()),
            _ => at = text.ceil_char_boundary(at + line.len().max(1)),
        }
    }
    None
}

fn jwt(text: &str, start: usize, end: usize) -> Option<Finding> {
    vendors::starts_word(&text.as_bytes()[..start]).then_some(Finding { kind: JWT, range: start..end })
}

fn url_password(text: &str, marker: usize, start: usize) -> Option<Finding> {
    let (user, rest) = (&text[marker + 3..start - 1], head(&text[start..], 320));
    let end = pattern!(r#"://|[^!-~]|["'`,\\]"#).find(rest.as_bytes());
    let rest = &rest[..end.map_or(rest.len(), |end| end.start())];
    // People leave `/`, `#` and `@` unescaped in passwords, but digits before a path are a port.
    let first = rest.find('@')?;
    let host_end = rest[first..].find(['/', '?']).map_or(rest.len(), |end| first + end);
    let password = &rest[..rest[..host_end].rfind('@')?];
    let is_port = password.split_once(['/', '?', '#']).is_some_and(|(port, _)| {
        port.bytes().all(|byte| byte.is_ascii_digit())
            || Look::of(port).is_some_and(|look| is_placeholder(port, look))
            || user.contains(['@', '.'])
    });
    (!is_port && password != user && is_login(password))
        .then(|| Finding { kind: URL_PASSWORD, range: start..start + password.len() })
}

/// A manual writes what the reader must fill in as `DOMAIN`.
fn is_login(password: &str) -> bool {
    let look = Look::of(password).unwrap_or(Look::Digits);
    let is_gap = matches!(look, Look::Word | Look::Name) && !password.contains(char::is_lowercase);
    password.len() >= 4 && !is_gap && !is_placeholder(password, look)
}

/// A command, up to the first character of its password.
fn password_options() -> &'static Regex {
    pattern!(
        r#"(curl([^\n]|[\\`^]\r?\n)*?\ (-u|--user)[\ ="']*[^\s:"'`]*:
        | \b(mysql|mysqldump|mysqladmin|mariadb)(\ [^\n|;&]*?)?\ -p
        | (sshpass|(docker|az)\ login[^\n|;&]*?)\ -p\ +)[="']*[!-~]"#
    )
}

fn password_option(text: &str, _: usize, after: usize) -> Option<Finding> {
    let ends = |character: char| !character.is_ascii_graphic() || "\"'`".contains(character);
    let (start, password) = (after - 1, head(&text[after - 1..], 256).split(ends).next()?);
    is_login(password).then(|| Finding { kind: PASSWORD, range: start..start + password.len() })
}
