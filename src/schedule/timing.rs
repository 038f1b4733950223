//! When a schedule runs. Times without an offset are in the user's time zone.

use croner::Cron;
use jiff::{SignedDuration, Timestamp, civil, tz::TimeZone};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::model::Problem;

/// A tick comes some time after the time that it starts a run for, and that may be the schedule's very end.
const LATENESS: SignedDuration = SignedDuration::from_mins(5);

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Timing {
    Once {
        at: Timestamp,
    },
    /// It ends with `until` or after so many `times`, whichever is first.
    Repeated {
        cron: String,
        until: Option<Timestamp>,
        times: Option<u32>,
    },
}

impl Timing {
    /// The first time, for a schedule that is added `now`. One with no time or no end is refused.
    pub fn first(&self, now: Timestamp) -> Result<Timestamp, Problem> {
        match self {
            Self::Once { at } if *at > now => Ok(*at),
            Self::Once { .. } => Err(Problem::new("that time has passed").help("give a later one")),
            Self::Repeated { until: None, times: None, .. } => {
                Err(Problem::new("the schedule has no end").help("give --until DATE or --times N"))
            }
            Self::Repeated { cron, .. } => {
                parse_cron(cron)?;
                let never = Problem::new(format!("`{cron}` has no time from now to the schedule's end"));
                self.after(now, 0).ok_or(never.help("correct it, or give a later end"))
            }
        }
    }

    /// The first time after `now`, once `starts` times have been used. Times that were missed do not count.
    pub fn after(&self, now: Timestamp, starts: u32) -> Option<Timestamp> {
        let Self::Repeated { cron, until, times } = self else { return None };
        let next = next_in(&parse_cron(cron).ok()?, now, TimeZone::system())?;
        (until.is_none_or(|until| next <= until) && times.is_none_or(|times| starts < times)).then_some(next)
    }

    /// Whether it is too late even for a time that was missed.
    pub fn is_over(&self, now: Timestamp) -> bool {
        matches!(self, Self::Repeated { until: Some(until), .. } if now.duration_since(*until) > LATENESS)
    }
}

fn next_in(cron: &Cron, now: Timestamp, zone: TimeZone) -> Option<Timestamp> {
    let now = Timestamp::from_second(now.as_second()).ok()?.to_zoned_datetime(zone);
    Some(cron.find_next_occurrence(&now, false).ok()?.timestamp())
}

fn parse_cron(expression: &str) -> Result<Cron, Problem> {
    let wrong = |why: String| {
        Problem::new(format!("`{expression}` is not a cron expression: {why}"))
            .help("give minute, hour, day, month and weekday, in quotes: \"0 7 * * mon-fri\"")
    };
    // A sixth field would be read as seconds, or as a year.
    if expression.split_whitespace().count() != 5 && !expression.starts_with('@') {
        return Err(wrong("it needs five fields".into()));
    }
    expression
        .nfkc()
        .collect::<String>()
        .parse()
        .map_err(|error: croner::errors::CronError| wrong(error.to_string()))
}

/// A date and a time, or a time alone for the next one.
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    let (now, text) = (Timestamp::now(), text.trim().nfkc().collect::<String>().replace('/', "-"));
    let local = |time: civil::DateTime| TimeZone::system().to_timestamp(time).ok();
    let next_at = |time: civil::Time| {
        let today = now.to_zoned_datetime(TimeZone::system()).date();
        local(today.to_datetime(time))
            .filter(|at| *at > now)
            .or_else(|| local(today.tomorrow().ok()?.to_datetime(time)))
    };
    // Unlike ISO 8601, these two formats need no leading zeros.
    let dated = text.parse().or_else(|_| civil::DateTime::strptime("%Y-%m-%d %H:%M", &text));
    let daily = text.parse().or_else(|_| civil::Time::strptime("%H:%M", &text));
    let time = text.parse().ok().or_else(|| local(dated.ok()?)).or_else(|| next_at(daily.ok()?));
    time.filter(|_| text.contains(':')).ok_or("expected a time such as \"2027-03-01 07:00\" or 07:00".into())
}

/// As [`parse_time`], or a date alone for the end of that day.
pub fn parse_end(text: &str) -> Result<Timestamp, String> {
    let last_second =
        || parse_time(&format!("{} 23:59", text.trim())).map(|end| end + SignedDuration::from_secs(59));
    let end = parse_time(text).or_else(|_| last_second()).ok().filter(|_| !text.trim().is_empty());
    end.ok_or("expected a date such as 2027-03-05, with or without a time".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn times(cron: &str, from: &str, zone: &str) -> Vec<String> {
        let (cron, zone) = (parse_cron(cron).unwrap(), TimeZone::posix(zone).unwrap());
        let times = std::iter::successors(from.parse().ok(), |now| next_in(&cron, *now, zone.clone()));
        times.skip(1).take(2).map(|time| time.to_string()).collect()
    }

    #[test]
    fn a_date_may_be_typed_without_zeros_or_in_full_width() {
        for typed in ["2999/3/1 7:00", "２９９９／０３／０１　０７：００", "2999-03-01T07:00"]
        {
            assert_eq!(parse_time(typed).unwrap(), parse_time("2999-03-01 07:00:00").unwrap());
        }
        assert!(parse_cron("０　７　＊　＊　１－５").is_ok());
        assert_eq!(parse_end("2999/3/1").unwrap(), parse_time("2999-03-01 23:59:59").unwrap());
        assert!(
            parse_time("７：００").is_ok() && parse_time("3/1/2999 7:00").is_err() && parse_end("").is_err()
        );
    }

    #[test]
    fn weekdays_are_those_of_the_users_zone() {
        // It is 07:00:00.5 on a Friday in Japan.
        assert_eq!(
            times("0 7 * * 1-5", "2027-01-07T22:00:00.5Z", "JST-9"),
            ["2027-01-10T22:00:00Z", "2027-01-11T22:00:00Z"]
        );
    }

    #[test]
    fn a_change_of_the_clocks_neither_skips_nor_repeats_a_time() {
        let zone = "EST5EDT,M3.2.0,M11.1.0";
        assert_eq!(
            times("30 2 * * *", "2027-03-14T00:00:00Z", zone),
            ["2027-03-14T07:00:00Z", "2027-03-15T06:30:00Z"]
        );
        assert_eq!(
            times("30 1 * * *", "2027-11-07T00:00:00Z", zone),
            ["2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"]
        );
    }
}
