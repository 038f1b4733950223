//! Votes and rankings in words.

use crate::model::{Ballot, Cause, EntryKind, Report};

/// Each seat with its choice, `None` where it gave none.
type Choices = [(String, Option<String>)];

/// The winner, with how many seats chose it unless all did.
pub fn vote_result(winner: &Option<String>, choices: &Choices) -> String {
    let Some(name) = winner else { return "no winner".into() };
    match choices.iter().filter(|(_, choice)| choice == winner).count() {
        votes if votes == choices.len() => name.clone(),
        votes => format!("{votes} of {} for {name}", choices.len()),
    }
}

/// Who said what in the vote after which the script failed the run.
pub fn deciding_ballots(report: &Report) -> Option<&Choices> {
    let last_turn = report.turns.last().filter(|_| report.run.cause == Some(Cause::Assertion))?;
    report.entries.iter().rev().find_map(|entry| match &entry.kind {
        EntryKind::Vote { ballots, .. } if entry.after == last_turn.number => Some(&ballots[..]),
        _ => None,
    })
}

/// The place of a score in a ranking. Equal scores share one.
pub fn place(places: &[(String, f64)], score: f64) -> usize {
    places.iter().filter(|(_, other)| *other > score + 1e-9).count() + 1
}

/// Whether any judge gave a ranking. Runs of ledger format 1 have places but no ballots.
pub fn is_ranked(places: &[(String, f64)], ballots: &[Ballot]) -> bool {
    ballots.iter().any(|ballot| ballot.order.is_some()) || ballots.is_empty() && !places.is_empty()
}

/// A ranking's ballots by seat, each with the key to the letters that its judge saw.
pub fn ballots(places: &[(String, f64)], abstained: &[String], ballots: &[Ballot]) -> Vec<String> {
    let mut lines = Vec::from_iter(
        (!is_ranked(places, ballots)).then(|| "There is no ranking: no judge gave one.".into()),
    );
    lines.extend(ballots.iter().map(|Ballot { judge, shown, order }| {
        let key: Vec<String> =
            ('A'..).zip(shown).map(|(letter, author)| format!("{letter} = {author}")).collect();
        let said = order
            .as_ref()
            .map_or("gave no usable ranking".into(), |order| format!("ranked {}", order.join(" > ")));
        format!("{judge} {said} (its {})", key.join(", "))
    }));
    if ballots.is_empty() && !abstained.is_empty() {
        lines.push(format!("Abstained: {}", abstained.join(", ")));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ballot_names_seats_and_gives_its_key() {
        let names = |names: [&str; 2]| names.map(String::from).to_vec();
        let usable = Ballot { judge: "a".into(), shown: names(["b", "a"]), order: Some(names(["a", "b"])) };
        let unusable = Ballot { order: None, ..usable.clone() };
        assert_eq!(ballots(&[], &[], &[usable]), ["a ranked a > b (its A = b, B = a)"]);
        assert_eq!(
            ballots(&[], &[], &[unusable]),
            ["There is no ranking: no judge gave one.", "a gave no usable ranking (its A = b, B = a)"]
        );
    }

    #[test]
    fn a_tie_shares_its_place() {
        let places = [0.1 + 0.2, 0.3, 0.0].map(|score| (String::new(), score));
        assert_eq!(places.each_ref().map(|(_, score)| place(&places, *score)), [1, 1, 3]);
    }
}
