//! Which errors pass by themselves, and how long to wait for that.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    model::{Failure, TurnEvent},
    routes::route::Prompt,
};

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);

/// What a server's error says about another try.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RetryHint {
    /// The request was turned away unanswered, and a later one may be taken.
    pub is_passing: bool,
    pub pause: Option<Duration>,
}

impl RetryHint {
    /// `error` is the body's or the event's error object. An error within a stream has the status 200.
    pub fn read(status: u16, headers: &HeaderMap, error: &Value) -> Self {
        let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
        let is_busy = |status: u64| matches!(status, 408 | 429 | 503 | 529);
        let words = error.to_string().to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
        let is_busy = is_busy(status.into())
            || status == 200
                && (error["code"].as_u64().is_some_and(is_busy) || says(&["overloaded", "rate_limit"]));
        // OpenAI reports an empty account as a rate limit, and Google a day's spent quota.
        let is_spent = says(&["insufficient_quota", "perday"]);
        let mut details = error["details"].as_array().into_iter().flatten();
        let delay = details.find_map(|detail| detail["retryDelay"].as_str()?.strip_suffix('s'));
        Self {
            is_passing: header("x-should-retry")
                .and_then(|said| said.parse().ok())
                .unwrap_or(is_busy && !is_spent),
            pause: (header("retry-after-ms").and_then(seconds).map(|pause| pause / 1000))
                .or_else(|| header("retry-after").and_then(|after| seconds(after).or_else(|| until(after))))
                .or_else(|| delay.filter(|_| !is_spent).and_then(seconds)),
        }
    }
}

fn seconds(number: &str) -> Option<Duration> {
    Some(Duration::try_from_secs_f64(number.parse::<f64>().ok()?.max(0.0)).unwrap_or(Duration::MAX))
}

fn until(date: &str) -> Option<Duration> {
    let date = DateTimeParser::new().parse_timestamp(date).ok()?;
    Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

/// The retries of one turn.
pub struct Retries {
    start: Instant,
    made: u32,
}

impl Retries {
    pub fn new() -> Self {
        Self { start: Instant::now(), made: 0 }
    }

    /// Waits until the request may be made again, or gives `failure` back if it may not.
    pub async fn wait(
        &mut self,
        hint: RetryHint,
        failure: Failure,
        prompt: &Prompt<'_>,
    ) -> Result<(), Failure> {
        let pause = hint.pause.unwrap_or(FIRST_PAUSE * (1 << self.made));
        if !hint.is_passing
            || self.made == RETRIES
            || pause >= prompt.time_left.saturating_sub(self.start.elapsed())
        {
            return Err(failure);
        }
        self.made += 1;
        let progress =
            format!("not accepted; retry {} of {RETRIES} in {:.1} s", self.made, pause.as_secs_f64());
        prompt.watch.signal(TurnEvent::Progress(progress));
        sleep(pause).await;
        Ok(())
    }
}
