use sha2::{Digest, Sha256};

use crate::{
    config::{Mode, Safety},
    model::{Argument, Origin},
};

/// Whether relay may press Send, and if not, why.
pub fn submit_permission(
    safety: &Safety,
    asked: bool,
    token: Option<&str>,
    origin: Origin,
) -> Result<(), String> {
    let expected = safety.confirm_token.as_deref().filter(|token| !token.is_empty());
    let permission = match (safety.mode, expected, token) {
        (Mode::Safe, ..) => Err("the mode is `safe`, in which relay never presses Send"),
        _ if !asked => {
            return Err(format!("relay was not asked to submit ({})", origin.name_of(Argument::Submit)));
        }
        (Mode::Open, ..) => Ok(()),
        (Mode::Token, None, _) => Err("the mode is `token`, and safety.json sets no `confirm_token`"),
        (Mode::Token, _, None) => Err("the mode is `token`, and no confirm token was given"),
        // Comparing digests keeps the time taken from telling how much of a guess was right.
        (Mode::Token, Some(expected), Some(given)) if Sha256::digest(expected) == Sha256::digest(given) => {
            Ok(())
        }
        (Mode::Token, ..) => Err("the mode is `token`, and the confirm token does not match"),
    };
    permission.map_err(Into::into)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{DEFAULT_SAFETY, parse_options};

    fn allows(mode: Mode, expected: Option<&str>, asked: bool, given: Option<&str>) -> bool {
        let defaults: Safety = jsonc_parser::parse_to_serde_value(DEFAULT_SAFETY, &parse_options()).unwrap();
        let safety = Safety { mode, confirm_token: expected.map(Into::into), ..defaults };
        submit_permission(&safety, asked, given, Origin::Command).is_ok()
    }

    #[test]
    fn safe_never_submits() {
        assert!(!allows(Mode::Safe, Some("t"), true, Some("t")));
    }

    #[test]
    fn open_submits_only_when_asked() {
        assert!(allows(Mode::Open, None, true, None));
        assert!(!allows(Mode::Open, None, false, None));
    }

    #[test]
    fn token_needs_a_set_token_that_matches() {
        assert!(allows(Mode::Token, Some("t"), true, Some("t")));
        assert!(!allows(Mode::Token, Some("t"), false, Some("t")));
        for (expected, given) in
            [(Some("t"), Some("T")), (Some("t"), None), (None, None), (Some(""), Some(""))]
        {
            assert!(!allows(Mode::Token, expected, true, given), "{expected:?} {given:?}");
        }
    }
}
