//! Checking whole messages, in which the same long replies and files come again and again.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use super::{Cleared, Guard, secrets};
use crate::model::{Message, SharedText};

/// How much of each end of a clean text is read again beside its neighbours. The scanners look much less far.
const END_BYTES: usize = 1 << 10;

/// A guard that reads each long part once, and after that only where it meets other parts.
#[derive(Clone)]
pub struct MessageGuard {
    guard: Guard,
    is_clean: Arc<Mutex<HashMap<SharedText, bool>>>,
}

impl MessageGuard {
    pub fn new(guard: Guard) -> Self {
        Self { guard, is_clean: Arc::default() }
    }

    /// As [`Guard::mask`] on the message's text.
    pub fn mask(&self, what: &str, message: &Message) -> Cleared {
        let (text, mut joints, rules) = (message.to_string(), message.clone(), &self.guard.rules);
        for part in joints
            .parts
            .iter_mut()
            .filter(|part| part.text.len() > 3 * END_BYTES && self.is_clean(&part.text))
        {
            let (start, end) = (
                part.text.floor_char_boundary(END_BYTES),
                part.text.floor_char_boundary(part.text.len() - END_BYTES),
            );
            part.text = format!("{}\n{}", &part.text[..start], &part.text[end..]).into();
        }
        // A user's own pattern can match across any distance.
        let may_hold_secret = rules.patterns.iter().any(|pattern| pattern.is_match(&text))
            || !secrets::find(&joints.to_string(), rules).is_empty();
        if may_hold_secret { self.guard.mask(what, &text) } else { Cleared { text, notes: Vec::new() } }
    }

    fn is_clean(&self, text: &Arc<str>) -> bool {
        let (known, key) =
            (|| self.is_clean.lock().unwrap_or_else(PoisonError::into_inner), SharedText(text.clone()));
        let earlier = known().get(&key).copied();
        earlier.unwrap_or_else(|| {
            let is_clean = secrets::find(text, &self.guard.rules).is_empty();
            known().insert(key, is_clean);
            is_clean
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        config::SecretRules,
        model::{MessagePart, PartKind},
    };

    #[test]
    fn a_secret_is_masked_within_a_part_and_across_two() {
        let prose = "Nothing much is said here. 特に何もない。\n".repeat(200);
        let key = ["ghp", "_Zk3vQ8mT1xR7bN4wL9cY2hF6jD0sA5uE8gPq"].concat();
        let patterns = vec![regex::Regex::new("(?s)OPEN.*SHUT").unwrap()];
        let guard = MessageGuard::new(Guard { rules: SecretRules { patterns, ..SecretRules::default() } });
        for (first, second, holds_secret) in [
            (prose.clone(), prose.clone(), false),
            (prose.clone(), format!("{prose}{key} {prose}"), true),
            (format!("{prose}ghp"), format!("{} {prose}", &key[3..]), false),
            (format!("{prose}OPEN {prose}"), format!("{prose}SHUT {prose}"), true),
        ] {
            let parts = [first, second].map(|text| MessagePart::new(PartKind::Quote, "", text));
            let mut message = Message { parts: parts.into() };
            assert_eq!(!guard.mask("it", &message).notes.is_empty(), holds_secret);
            // The parts are known by now, and the words before one complete a secret with its start.
            message.parts[1].before = "ghp".into();
            let (masked, expected) =
                (guard.mask("it", &message), guard.guard.mask("it", &message.to_string()));
            assert!(masked.text == expected.text && masked.notes == expected.notes && !masked.contains(&key));
        }
    }
}
