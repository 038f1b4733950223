//! Counting votes and rankings.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use sha2::{Digest, Sha256};

use super::{
    call::{Briefing, Call, Expected, Reply, SeatId},
    verdict,
};
use crate::model::{Ballot, EntryKind, Problem, Status};

#[derive(Debug, Default)]
pub struct Vote {
    /// `None` on a tie.
    pub winner: Option<String>,
    /// Whether every seat gave the same clear verdict.
    pub unanimous: bool,
    pub tally: Vec<(String, usize)>,
    pub abstained: Vec<String>,
    pub replies: Vec<Rc<Reply>>,
}

pub fn check_options(options: &[String]) -> Result<(), Problem> {
    let distinct: BTreeSet<String> = options.iter().map(|option| verdict::comparable(option)).collect();
    if options.len() < 2
        || distinct.len() < options.len()
        || distinct.contains("")
        || options.concat().contains('\n')
    {
        let problem = Problem::new("a choice needs two or more different options, each on one line");
        return Err(problem.help("for example: [\"approve\", \"reject\"]"));
    }
    Ok(())
}

impl Vote {
    pub(super) fn count(options: &[String], replies: Vec<Rc<Reply>>) -> Self {
        let votes_for = |option| replies.iter().filter(|reply| reply.choice.as_ref() == Some(option)).count();
        let tally: Vec<(String, usize)> =
            options.iter().map(|option| (option.clone(), votes_for(option))).collect();
        let most = tally.iter().map(|(_, votes)| *votes).max().unwrap_or(0);
        let mut leaders = tally.iter().filter(|(_, votes)| *votes == most).map(|(option, _)| option.clone());
        let winner = leaders.next().filter(|_| leaders.next().is_none());
        let abstained =
            replies.iter().filter(|reply| reply.choice.is_none()).map(|reply| reply.seat.clone()).collect();
        Self { winner, unanimous: most == replies.len(), tally, abstained, replies }
    }

    pub(super) fn entry(&self, question: String) -> EntryKind {
        let ballots = self.replies.iter().map(|reply| (reply.seat.clone(), reply.choice.clone())).collect();
        EntryKind::Vote { question, ballots, winner: self.winner.clone() }
    }
}

/// Replies that are to be ranked. Ties, and replies with no text, keep their order.
pub struct Ranking {
    ranked: Vec<Rc<Reply>>,
    empty: Vec<Rc<Reply>>,
    /// Indexes into `ranked`, in the order in which the first judge sees them.
    shuffled: Vec<usize>,
}

impl Ranking {
    /// `seed` and `turns` decide the shuffle. A hash makes it the same in every version of relay.
    pub fn new(replies: &[Rc<Reply>], seed: u32, turns: u32) -> Result<Self, Problem> {
        let (ranked, empty): (Vec<_>, Vec<_>) =
            replies.iter().cloned().partition(|reply| !reply.text.is_empty());
        if ranked.len() > verdict::MOST_RANKED {
            return Err(Problem::new(format!("`rank` takes at most {} replies", verdict::MOST_RANKED)));
        }
        let mut shuffled: Vec<usize> = (0..ranked.len()).collect();
        shuffled.sort_by_cached_key(|index| Sha256::digest(format!("{seed} {turns} {index}")).to_vec());
        Ok(Self { ranked, empty, shuffled })
    }

    pub fn needs_judges(&self) -> bool {
        self.ranked.len() > 1
    }

    pub fn as_given(&self) -> Vec<Rc<Reply>> {
        [&self.ranked[..], &self.empty].concat()
    }

    /// The shuffle is turned by a place for each judge, so that no reply is always first.
    fn order_for(&self, judge: usize) -> Vec<usize> {
        let mut order = self.shuffled.clone();
        order.rotate_left(judge % self.ranked.len());
        order
    }

    pub fn calls(&self, judges: &[SeatId], criterion: &str) -> Vec<Call> {
        let texts: Vec<Arc<str>> = self.ranked.iter().map(|reply| reply.text.as_str().into()).collect();
        let call = |(judge, &seat)| {
            let shown = self.order_for(judge).into_iter().enumerate();
            let shown = shown
                .map(|(place, index)| (format!("Reply {}", verdict::letter(place)), texts[index].clone()));
            Call {
                asks_for: Expected::Ranking(texts.len()),
                ..Call::new(seat, Briefing::Texts(shown.collect()), criterion)
            }
        };
        judges.iter().enumerate().map(call).collect()
    }

    /// The replies, best first, and the record of it. A judge's place for its own reply does not count.
    pub fn count(self, answers: &[Rc<Reply>], criterion: String) -> (Vec<Rc<Reply>>, EntryKind) {
        let (mut scores, mut ballots) = (vec![Vec::new(); self.ranked.len()], Vec::new());
        let authors = |order: &[usize]| order.iter().map(|&index| self.ranked[index].seat.clone()).collect();
        for (judge, answer) in answers.iter().enumerate() {
            let shown = self.order_for(judge);
            let places =
                verdict::ranking(&answer.text, shown.len()).filter(|_| answer.status == Status::Done);
            let order: Option<Vec<usize>> =
                places.map(|places| places.into_iter().map(|place| shown[place]).collect());
            ballots.push(Ballot {
                judge: answer.seat.clone(),
                shown: authors(&shown),
                order: order.as_deref().map(authors),
            });
            let others: Vec<usize> =
                order.into_iter().flatten().filter(|&index| self.ranked[index].seat != answer.seat).collect();
            // A lone reply has been compared with nothing.
            for (place, &index) in others.iter().enumerate().filter(|_| others.len() > 1) {
                scores[index].push(1.0 - place as f64 / (others.len() - 1) as f64);
            }
        }
        let mean = |scores: Vec<f64>| {
            if scores.is_empty() { 0.5 } else { scores.iter().sum::<f64>() / scores.len() as f64 }
        };
        let mut scored: Vec<(Rc<Reply>, f64)> =
            self.ranked.into_iter().zip(scores.into_iter().map(mean)).collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        let places = scored.iter().map(|(reply, score)| (reply.seat.clone(), *score)).collect();
        let abstained = ballots
            .iter()
            .filter(|ballot| ballot.order.is_none())
            .map(|ballot| ballot.judge.clone())
            .collect();
        let replies = scored.into_iter().map(|(reply, _)| reply).chain(self.empty).collect();
        (replies, EntryKind::Ranking { criterion, places, abstained, ballots })
    }
}
