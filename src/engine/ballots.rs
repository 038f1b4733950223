//! Counting votes and rankings.

use std::{collections::BTreeSet, rc::Rc, sync::Arc};

use sha2::{Digest, Sha256};

use super::{
    call::{Briefing, Call, Expected, Reply, SeatId},
    context::Context,
    error::ActionError,
    verdict,
};
use crate::model::{Ballot, EntryKind, Problem, Status, text};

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
    ranked: Vec<Contestant>,
    /// The indexes of the replies that have no text.
    empty: Vec<usize>,
    /// Indexes into `ranked`, in the order in which the first judge sees them.
    shuffled: Vec<usize>,
}

struct Contestant {
    /// Its place in the script's list.
    index: usize,
    /// Its seat or, for a text of the script's, its first words in quotes.
    author: String,
    text: Arc<str>,
}

/// The result of a ranking.
pub struct Standings {
    /// Indexes into the script's list, best first.
    pub order: Vec<usize>,
    pub entry: EntryKind,
    pub in_words: String,
}

impl Ranking {
    /// The run's seed and `turns` decide the shuffle. A hash makes it the same in every version of relay.
    pub fn new(context: &Context, replies: &[Rc<Reply>], turns: u32) -> Result<Self, ActionError> {
        let (full, empty): (Vec<_>, Vec<_>) =
            (0..replies.len()).partition(|&index| !replies[index].text.is_empty());
        if full.len() > verdict::MOST_RANKED {
            let message = format!("`rank` takes at most {} replies", verdict::MOST_RANKED);
            return Err(ActionError::Misuse(Problem::new(message)));
        }
        let mut ranked = Vec::new();
        for index in full {
            let Reply { seat, text, .. } = &*replies[index];
            let author = match seat.as_str() {
                "" => format!("\"{}\"", text::excerpt(&context.screen("a text to rank", text)?, 40)),
                seat => seat.into(),
            };
            ranked.push(Contestant { index, author, text: text.as_str().into() });
        }
        let (seed, mut shuffled) = (context.seed, Vec::from_iter(0..ranked.len()));
        shuffled.sort_by_cached_key(|index| Sha256::digest(format!("{seed} {turns} {index}")).to_vec());
        Ok(Self { ranked, empty, shuffled })
    }

    pub fn needs_judges(&self) -> bool {
        self.ranked.len() > 1
    }

    pub fn as_given(&self) -> Vec<usize> {
        self.ranked.iter().map(|each| each.index).chain(self.empty.iter().copied()).collect()
    }

    fn authors(&self, order: &[usize]) -> Vec<String> {
        order.iter().map(|&index| self.ranked[index].author.clone()).collect()
    }

    /// The shuffle is turned by a place for each judge, so that no reply is always first.
    fn order_for(&self, judge: usize) -> Vec<usize> {
        let mut order = self.shuffled.clone();
        order.rotate_left(judge % self.ranked.len());
        order
    }

    pub fn calls(&self, judges: &[SeatId], criterion: &str) -> Vec<Call> {
        let call = |(judge, &seat)| {
            let order = self.order_for(judge);
            let shown = order.iter().enumerate().map(|(place, &index)| {
                (format!("Reply {}", verdict::letter(place)), self.ranked[index].text.clone())
            });
            Call {
                asks_for: Expected::Ranking(self.authors(&order)),
                ..Call::new(seat, Briefing::Texts(shown.collect()), criterion)
            }
        };
        judges.iter().enumerate().map(call).collect()
    }

    /// A judge's place for its own reply does not count.
    pub fn count(self, answers: &[Rc<Reply>], criterion: String) -> Standings {
        let (mut scores, mut ballots) = (vec![Vec::new(); self.ranked.len()], Vec::new());
        for (judge, answer) in answers.iter().enumerate() {
            let shown = self.order_for(judge);
            let places =
                verdict::ranking(&answer.text, shown.len()).filter(|_| answer.status == Status::Done);
            let order: Option<Vec<usize>> =
                places.map(|places| places.into_iter().map(|place| shown[place]).collect());
            ballots.push(Ballot {
                judge: answer.seat.clone(),
                shown: self.authors(&shown),
                order: order.as_deref().map(|order| self.authors(order)),
            });
            let others: Vec<usize> = order
                .into_iter()
                .flatten()
                .filter(|&index| self.ranked[index].author != answer.seat)
                .collect();
            // A lone reply has been compared with nothing.
            for (place, &index) in others.iter().enumerate().filter(|_| others.len() > 1) {
                scores[index].push(1.0 - place as f64 / (others.len() - 1) as f64);
            }
        }
        let is_counted = scores.iter().any(|scores| !scores.is_empty());
        let mean = |scores: Vec<f64>| {
            if scores.is_empty() { 0.5 } else { scores.iter().sum::<f64>() / scores.len() as f64 }
        };
        let mut scored: Vec<(Contestant, f64)> =
            self.ranked.into_iter().zip(scores.into_iter().map(mean)).collect();
        scored.sort_by(|a, b| b.1.total_cmp(&a.1));
        let places: Vec<_> = scored.iter().map(|(each, score)| (each.author.clone(), *score)).collect();
        let abstained = ballots
            .iter()
            .filter(|ballot| ballot.order.is_none())
            .map(|ballot| ballot.judge.clone())
            .collect();
        Standings {
            order: scored.iter().map(|(each, _)| each.index).chain(self.empty).collect(),
            in_words: if is_counted {
                in_words(&places)
            } else {
                "No ballot could be counted, so there is no ranking.".into()
            },
            entry: EntryKind::Ranking { criterion, places, abstained, ballots },
        }
    }
}

fn in_words(places: &[(String, f64)]) -> String {
    let ties = places.chunk_by(|a, b| (a.1 - b.1).abs() < 1e-9);
    let ties = ties.map(|tie| tie.iter().map(|(author, _)| author.as_str()).collect::<Vec<_>>().join(" = "));
    let order = ties.collect::<Vec<_>>().join(" > ");
    format!("With no judge's vote for itself counted, and = for a tie, best first: {order}")
}
