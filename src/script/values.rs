//! The values that pass between a script and the engine.

use std::rc::Rc;

use rhai::{Array, Dynamic, FLOAT, INT, Map};

use super::{
    errors::{self, ScriptResult},
    handles::{ReplyHandle, SeatHandle},
    limits::ELEMENTS,
};
use crate::{
    engine::{Reply, SeatId, Vote},
    model::{Budget, Problem, Remedy, SeatOptions},
};

/// A string or a reply. [`text`] reads it.
pub type Text = Dynamic;

/// The options of a choice, as the script wrote them and as a seat reads them.
#[derive(Default)]
pub struct Options {
    values: Array,
    pub texts: Vec<String>,
}

impl Options {
    pub fn new(values: Array) -> ScriptResult<Self> {
        let text = |value: &Dynamic| match value.is_int() || value.is_float() {
            true => Ok(value.to_string()),
            false => cast("an option as a string or a number", value.clone()),
        };
        Ok(Self { texts: values.iter().map(text).collect::<ScriptResult<_>>()?, values })
    }

    fn value(&self, chosen: Option<&String>) -> Dynamic {
        let index = self.texts.iter().position(|text| Some(text) == chosen);
        optional(index.map(|index| self.values[index].clone()))
    }

    pub fn handle(&self, reply: Rc<Reply>) -> ReplyHandle {
        ReplyHandle { choice: self.value(reply.choice.as_ref()), reply }
    }

    pub fn handles(&self, replies: Vec<Rc<Reply>>) -> Array {
        replies.into_iter().map(|reply| Dynamic::from(self.handle(reply))).collect()
    }
}

pub fn optional(value: Option<impl Into<Dynamic>>) -> Dynamic {
    value.map_or(Dynamic::UNIT, Into::into)
}

pub fn vote(vote: Vote, options: &Options) -> Map {
    let tally: Map =
        vote.tally.into_iter().map(|(option, votes)| (option.into(), (votes as INT).into())).collect();
    Map::from([
        ("winner".into(), options.value(vote.winner.as_ref())),
        ("unanimous".into(), vote.unanimous.into()),
        ("tally".into(), tally.into()),
        ("abstained".into(), vote.abstained.into()),
        ("replies".into(), options.handles(vote.replies).into()),
    ])
}

pub fn text(value: Text) -> ScriptResult<String> {
    match value.clone().try_cast::<ReplyHandle>() {
        Some(handle) => Ok(handle.reply.text.clone()),
        None => cast("a text", value),
    }
}

/// Something to rank: a reply, or a text of the script's, which has no seat.
pub fn candidate(value: &Dynamic) -> ScriptResult<Rc<Reply>> {
    if let Some(handle) = value.read_lock::<ReplyHandle>() {
        return Ok(handle.reply.clone());
    }
    let mut reply = Reply::blank("", None);
    reply.text = cast("a reply or a text", value.clone())?;
    Ok(reply.into())
}

pub fn seats(seats: Array) -> ScriptResult<Vec<SeatHandle>> {
    list("a seat", seats)
}

pub fn ids(seats: &[SeatHandle]) -> Vec<SeatId> {
    seats.iter().map(|seat| seat.id).collect()
}

fn list<T: Clone + 'static>(what: &str, values: Array) -> ScriptResult<Vec<T>> {
    values.into_iter().map(|value| cast(what, value)).collect()
}

/// One app's name, or a list of them.
pub fn apps(apps: Dynamic) -> ScriptResult<Vec<String>> {
    list("an app's name", apps.clone().try_cast().unwrap_or_else(|| vec![apps]))
}

fn cast<T: Clone + 'static>(what: &str, value: Dynamic) -> ScriptResult<T> {
    let given =
        value.type_name().rsplit("::").next().unwrap_or_default().replace("Handle", "").to_lowercase();
    value
        .try_cast()
        .ok_or_else(|| errors::runtime(format!("expected {what}, and found a value of type `{given}`")))
}

pub fn seat_options(map: Map) -> ScriptResult<SeatOptions> {
    let mut options = SeatOptions::default();
    // `()` leaves an option unset, so that a script can pass on one that it was not given.
    for (key, value) in map.into_iter().filter(|(_, value)| !value.is_unit()) {
        let string = || cast::<String>(&format!("a string for `{key}`"), value.clone());
        let flag = || cast::<bool>(&format!("true or false for `{key}`"), value.clone());
        match key.as_str() {
            "role" => options.role = Some(string()?),
            "model" => options.model = Some(string()?),
            "effort" => options.effort = Some(string()?),
            "access" => {
                options.access =
                    string()?.parse().map_err(|why| errors::runtime(format!("`access`: {why}")))?
            }
            "dir" => options.dir = Some(string()?.into()),
            "private" => options.private = flag()?,
            "fresh" => options.fresh = flag()?,
            _ => {
                return Err(unknown_key(
                    &key,
                    &["role", "model", "effort", "access", "dir", "private", "fresh"],
                ));
            }
        }
    }
    Ok(options)
}

pub fn budget(map: Map) -> ScriptResult<Budget> {
    let mut budget = Budget::default();
    for (key, value) in map {
        let number = value
            .as_float()
            .or(value.as_int().map(|number| number as FLOAT))
            .ok()
            .filter(|number| *number >= 0.0);
        let number = number
            .ok_or_else(|| errors::runtime(format!("the limit `{key}` must be a number, 0 or more")))?;
        match key.as_str() {
            "rounds" => budget.rounds = Some(number as u32),
            "minutes" => budget.minutes = Some(number),
            "tokens" => budget.tokens = Some(number as u64),
            "cost" => budget.cost = Some(number),
            _ => return Err(unknown_key(&key, &["rounds", "minutes", "tokens", "cost"])),
        }
    }
    Ok(budget)
}

fn unknown_key(key: &str, known: &[&str]) -> Box<rhai::EvalAltResult> {
    let help = format!("the keys are: {}", known.join(", "));
    errors::runtime(Problem::new(format!("unknown key `{key}`")).suggest(key, known.iter().copied(), &help))
}

/// Reads what `--set` gave as a value of `default`'s type.
pub fn input(name: &str, given: &str, default: &Dynamic) -> Result<Dynamic, Problem> {
    let word: String = unicode_normalization::UnicodeNormalization::nfkc(given.trim()).collect();
    let (value, expected) = match default {
        _ if default.is_int() => (word.parse::<INT>().ok().map(Dynamic::from), "a whole number"),
        _ if default.is_float() => {
            (word.parse().ok().filter(|number: &FLOAT| number.is_finite()).map(Dynamic::from), "a number")
        }
        _ if default.is_bool() => {
            (word.to_lowercase().parse::<bool>().ok().map(Dynamic::from), "true or false")
        }
        _ if default.is_array() => {
            let items =
                given.split([',', '，', '、', '､', '\n']).map(str::trim).filter(|item| !item.is_empty());
            // Rhai refuses the result if it has this many.
            return Ok(items.take(ELEMENTS + 1).map(Into::into).collect::<Array>().into());
        }
        _ => return Ok(given.into()),
    };
    let problem = Problem::new(format!("the input `{name}` must be {expected}"));
    value.ok_or_else(|| {
        problem.remedy(Remedy::GiveInput { name: name.into(), example: Some(default.to_string()) })
    })
}
