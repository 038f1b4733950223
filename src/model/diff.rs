//! Naming a run after the diff that it was given.

const MOST_NAMED: usize = 3;

/// "Changes to a.rs, b.rs", if `text` holds a unified diff.
pub fn title(text: &str) -> Option<String> {
    let headers = text.lines().zip(text.lines().skip(1));
    let files: Vec<&str> = headers
        .filter_map(|(old, new)| {
            let (old, new) = (old.strip_prefix("--- ")?, new.strip_prefix("+++ ")?);
            if new.starts_with("/dev/null") { old } else { new }.split('\t').next()
        })
        .collect();
    let named: Vec<String> = files.iter().take(MOST_NAMED).map(|file| path(file)).collect();
    let more = if files.len() > MOST_NAMED {
        format!(" and {} more", files.len() - MOST_NAMED)
    } else {
        String::new()
    };
    (!files.is_empty()).then(|| format!("Changes to {}{more}", named.join(", ")))
}

/// Git quotes a path that is not ASCII, and writes each such byte as a backslash and three octal digits.
fn path(header: &str) -> String {
    let quoted = header.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    let path = quoted.map_or(header.into(), |quoted| {
        let mut bytes = Vec::new();
        for (index, piece) in quoted.split('\\').enumerate() {
            let byte =
                piece.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok()).filter(|_| index > 0);
            bytes.extend(byte);
            bytes.extend(piece[if byte.is_some() { 3 } else { 0 }..].bytes());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    });
    path.strip_prefix("a/").or(path.strip_prefix("b/")).unwrap_or(&path).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_diff_is_named_by_its_files() {
        let diff = "--- a/gone.rs\n+++ /dev/null\n@@\n--- /dev/null\n+++ \"b/\\346\\226\\260.txt\"\n--- x\t2020\r\n+++ my x\t2021\r\n";
        assert_eq!(title(diff).unwrap(), "Changes to gone.rs, 新.txt, my x");
        assert!(title(&diff.repeat(2)).unwrap().ends_with("my x and 3 more"));
        assert_eq!(title("--- a rule\nand prose"), None);
    }
}
