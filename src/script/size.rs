//! Whether a result would be too large, told before it is built. Rhai measures a value only afterwards.
//!
//! Rhai's other functions give at most a few times what they are given, or check for themselves.

use rhai::{Array, Blob, Dynamic, Engine, FnPtr, ImmutableString, Map, Token};

use super::{
    handles::ReplyHandle,
    limits::{ELEMENTS, STRING_BYTES},
};

/// Leaves room for a value that has the most text and the most items.
const MOST_WEIGHT: usize = 2 * STRING_BYTES;
const ITEM_WEIGHT: usize = 64;

/// Says from a call's arguments whether its result would be too large.
pub type Test = fn(&Engine, &[&mut Dynamic]) -> bool;

/// The test for Rhai's function `name`, where its first parameter is a string.
pub fn test_for_string(name: &str) -> Option<Test> {
    Some(match name {
        "split" | "split_rev" => |_, arguments| has_too_many_pieces(arguments),
        "to_chars" => |_, arguments| string(arguments[0]).chars().nth(ELEMENTS).is_some(),
        "replace" => |_, arguments| {
            let [text, old, new] = [0, 1, 2].map(|index| string(arguments[index]));
            let growth =
                text.matches(old.as_str()).count().saturating_mul(new.len().saturating_sub(old.len()));
            text.len().saturating_add(growth) > STRING_BYTES
        },
        // JSON takes at most five tokens for each item of a map, and three for an array's.
        "parse_json" => |rhai, arguments| {
            let json = [string(arguments[0])];
            rhai.lex(&json).0.take_while(|(token, _)| *token != Token::EOF).nth(8 * ELEMENTS).is_some()
        },
        "debug" | "to_debug" => |_, arguments| is_too_large(arguments[0], 1),
        _ => return None,
    })
}

/// The same, where it is an array or a map.
pub fn test_for_collection(name: &str) -> Option<Test> {
    Some(match name {
        "pad" => |_, arguments| {
            let length = arguments[0].read_lock::<Array>().map_or(0, |array| array.len());
            let wanted = usize::try_from(arguments[1].as_int().unwrap_or(0)).unwrap_or(0);
            wanted > length && is_too_large(arguments[2], wanted - length)
        },
        "print" | "debug" | "to_string" | "to_debug" | "to_json" => {
            |_, arguments| is_too_large(arguments[0], 1)
        }
        _ => return None,
    })
}

fn has_too_many_pieces(arguments: &[&mut Dynamic]) -> bool {
    let text = string(arguments[0]);
    match arguments {
        [.., count] if count.as_int().is_ok_and(|count| count <= ELEMENTS as i64) => false,
        [_, separator, ..] => {
            !separator.is_int() && text.split(string(separator).as_str()).nth(ELEMENTS).is_some()
        }
        _ => text.split_whitespace().nth(ELEMENTS).is_some(),
    }
}

/// A string or a character.
fn string(value: &Dynamic) -> ImmutableString {
    value.flatten_clone().into_immutable_string().unwrap_or_else(|_| value.to_string().into())
}

/// Whether `copies` of `value` are too much to hold or to write out.
pub fn is_too_large(value: &Dynamic, copies: usize) -> bool {
    weigh(value, 0, &mut (MOST_WEIGHT / copies)).is_none()
}

/// Takes a value's weight from `room`, with what Rhai leaves out: keys, replies, and what closures hold.
/// Depth has a weight too, which bounds the recursion.
fn weigh(value: &Dynamic, depth: usize, room: &mut usize) -> Option<()> {
    *room = room.checked_sub(ITEM_WEIGHT + depth)?;
    if value.is_shared() {
        // A value that is locked already is part of a cycle.
        let mut shared = value.clone();
        return shared.write_lock::<Dynamic>().map_or(Some(()), |inner| weigh(&inner, depth + 1, room));
    }
    if let Some(text) = value.read_lock::<ImmutableString>() {
        weigh_text(&text, room)
    } else if let Some(handle) = value.read_lock::<ReplyHandle>() {
        weigh_text(&handle.reply.text, room)
    } else if let Some(array) = value.read_lock::<Array>() {
        array.iter().try_for_each(|item| weigh(item, depth + 1, room))
    } else if let Some(map) = value.read_lock::<Map>() {
        map.iter()
            .try_for_each(|(key, item)| weigh_text(key, room).and_then(|()| weigh(item, depth + 1, room)))
    } else if let Some(function) = value.read_lock::<FnPtr>() {
        weigh_text(function.fn_name(), room)?;
        function.iter_curry().try_for_each(|item| weigh(item, depth + 1, room))
    } else {
        *room = room.checked_sub(value.read_lock::<Blob>().map_or(0, |blob| blob.len()))?;
        Some(())
    }
}

/// A control character is written out as an escape of six.
fn weigh_text(text: &str, room: &mut usize) -> Option<()> {
    *room = room.checked_sub(text.len() + 5 * text.bytes().filter(u8::is_ascii_control).count())?;
    Some(())
}
