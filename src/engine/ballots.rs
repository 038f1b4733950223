//! Choices, votes and rankings.

use std::{collections::BTreeSet, rc::Rc};

use super::{
    ActionError, Discussion, Reply, SeatId,
    door::{Call, Expected},
    verdict,
};
use crate::model::{EntryKind, Problem, Status};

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

impl Discussion {
    pub async fn choose(
        &mut self,
        seats: &[SeatId],
        question: &str,
        options: &[String],
    ) -> Result<Vec<Rc<Reply>>, ActionError> {
        let distinct: BTreeSet<String> = options.iter().map(|option| verdict::comparable(option)).collect();
        if options.len() < 2
            || distinct.len() < options.len()
            || distinct.contains("")
            || options.concat().contains('\n')
        {
            let problem = Problem::new("a choice needs two or more different options, each on one line");
            return Err(ActionError::Misuse(problem.help("for example: [\"approve\", \"reject\"]")));
        }
        let options = options.iter().map(|option| Ok(self.screen("an option", option)?.to_string()));
        let asks_for = Expected::Verdict(options.collect::<Result<_, ActionError>>()?);
        let call = |&seat| Call { asks_for: asks_for.clone(), ..self.catching_up(seat, question, false) };
        self.send(seats.iter().map(call).collect()).await
    }

    pub async fn vote(
        &mut self,
        seats: &[SeatId],
        question: &str,
        options: &[String],
    ) -> Result<Vote, ActionError> {
        let recorded_question = self.entry_text(question)?;
        let replies = self.choose(seats, question, options).await?;
        let votes_for = |option| replies.iter().filter(|reply| reply.choice.as_ref() == Some(option)).count();
        let tally: Vec<(String, usize)> =
            options.iter().map(|option| (option.clone(), votes_for(option))).collect();
        let most = tally.iter().map(|(_, votes)| *votes).max().unwrap_or(0);
        let mut leaders = tally.iter().filter(|(_, votes)| *votes == most).map(|(option, _)| option.clone());
        let winner = leaders.next().filter(|_| leaders.next().is_none());
        let ballots = replies.iter().map(|reply| (reply.seat.clone(), reply.choice.clone())).collect();
        self.enter(EntryKind::Vote { question: recorded_question, ballots, winner: winner.clone() })?;
        let abstained =
            replies.iter().filter(|reply| reply.choice.is_none()).map(|reply| reply.seat.clone()).collect();
        Ok(Vote { winner, unanimous: most == replies.len(), tally, abstained, replies })
    }

    /// Orders `replies` by their mean place in the judges' rankings. Ties, and replies with no text, keep their order.
    pub async fn rank(
        &mut self,
        judges: &[SeatId],
        replies: &[Rc<Reply>],
        criterion: &str,
    ) -> Result<Vec<Rc<Reply>>, ActionError> {
        let (ranked, empty): (Vec<_>, Vec<_>) =
            replies.iter().cloned().partition(|reply| !reply.text.is_empty());
        if ranked.len() > verdict::MOST_RANKED {
            return Err(ActionError::Misuse(Problem::new(format!(
                "`rank` takes at most {} replies",
                verdict::MOST_RANKED
            ))));
        }
        if ranked.len() < 2 {
            return Ok([ranked, empty].concat());
        }
        let recorded_criterion = self.entry_text(criterion)?;
        let orders: Vec<Vec<usize>> =
            (0..judges.len()).map(|judge| self.shuffled(ranked.len(), judge)).collect();
        let instruction =
            format!("Rank these replies, whose authors are hidden, by this criterion: {criterion}");
        let calls = judges.iter().zip(&orders).map(|(&judge, order)| {
            let labelled = order.iter().enumerate();
            let texts = labelled.map(|(place, &index)| {
                (format!("Reply {}", verdict::letter(place)), ranked[index].text.as_str())
            });
            Call { asks_for: Expected::Ranking(ranked.len()), ..self.quoting(judge, texts, &instruction) }
        });
        let ballots = self.send(calls.collect()).await?;

        let (mut scores, mut abstained) = (vec![Vec::new(); ranked.len()], Vec::new());
        for (ballot, order) in ballots.iter().zip(&orders) {
            let Some(ranking) =
                verdict::ranking(&ballot.text, ranked.len()).filter(|_| ballot.status == Status::Done)
            else {
                abstained.push(ballot.seat.clone());
                continue;
            };
            let others: Vec<usize> = ranking
                .into_iter()
                .map(|place| order[place])
                .filter(|&index| ranked[index].seat != ballot.seat)
                .collect();
            // A lone reply has been compared with nothing.
            for (place, &index) in others.iter().enumerate().filter(|_| others.len() > 1) {
                scores[index].push(1.0 - place as f64 / (others.len() - 1) as f64);
            }
        }
        let mean = |scores: Vec<f64>| {
            if scores.is_empty() { 0.5 } else { scores.iter().sum::<f64>() / scores.len() as f64 }
        };
        let mut scored: Vec<(Rc<Reply>, f64)> =
            ranked.into_iter().zip(scores.into_iter().map(mean)).collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        let places = scored.iter().map(|(reply, score)| (reply.seat.clone(), *score)).collect();
        self.enter(EntryKind::Ranking { criterion: recorded_criterion, places, abstained })?;
        Ok(scored.into_iter().map(|(reply, _)| reply).chain(empty).collect())
    }

    /// The order in which one judge sees `count` replies: one shuffle for the call, turned by a place for each
    /// judge, so that no reply is always first. A hash makes it the same in every version of relay.
    fn shuffled(&self, count: usize, judge: usize) -> Vec<usize> {
        use sha2::{Digest, Sha256};
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_cached_key(|index| {
            Sha256::digest(format!("{} {} {index}", self.setup.seed, self.turns)).to_vec()
        });
        order.rotate_left(judge % count);
        order
    }
}
