//! Every vendor's decoder, given a turn's events whole, cut short and damaged.

use std::sync::Arc;

use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    config::{
        Config, Home,
        app::{
            agent::{AgentKind, AgentSettings},
            command::CommandLine,
        },
    },
    ledger::Ledger,
    model::SeatOptions,
    routes::{
        Seating,
        agent::{
            acp::Acp, agy::Agy, claude::Claude, codex::Codex, gemini::Gemini, pi::Pi,
            protocol::AgentProtocol, seat::AgentSeat, turn::AgentTurn,
        },
    },
};

const KINDS: [AgentKind; 6] =
    [AgentKind::Claude, AgentKind::Codex, AgentKind::Gemini, AgentKind::Pi, AgentKind::Agy, AgentKind::Acp];
/// Pieces of replies, some of which look like protocol.
const PIECES: &[&str] =
    &["Yes", " ", "\n", "\r\n", "はい😀", "[Retry", "{\"type\":\"result\"}", "\u{2028}", "\0", "<synthetic>"];

/// A seat with no access.
fn seat(kind: AgentKind) -> (TempDir, Arc<AgentSeat>) {
    let root = TempDir::new().unwrap();
    let home = Home::at(root.path()).unwrap();
    let seating = Seating {
        run: "run".into(),
        seat: "seat".into(),
        options: SeatOptions::default(),
        folder: root.path().into(),
        scratch: home.scratch("run"),
        session: None,
        continued: false,
        is_single: true,
        has_media: false,
        trace: None,
        config: Arc::new(Config::load(&home).unwrap()),
        ledger: Ledger::open(&home).unwrap(),
    };
    let command = Some(CommandLine { program: "unused".into(), arguments: Vec::new() });
    let seat =
        AgentSeat::new("app", &AgentSettings { agent: kind, command, model: None, effort: None }, &seating)
            .unwrap();
    (root, Arc::new(seat))
}

/// What a CLI prints in a turn: a remark, a tool call that needs access, and then `reply` in its pieces.
fn events_of(kind: AgentKind, reply: &[&str]) -> Vec<Value> {
    let (whole, usage) =
        (reply.concat(), json!({ "input_tokens": 9, "output_tokens": 2, "input": 9, "inputTokens": 9 }));
    let update =
        |update| json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } });
    let step = |step| json!({ "event": "step_update", "step_update": step });
    let item = |stage: &str, item| json!({ "method": format!("item/{stage}"), "params": { "turnId": "t", "item": item } });
    let say = |text: &str| match kind {
        AgentKind::Claude => json!({ "type": "stream_event", "event": {
            "type": "content_block_delta", "delta": { "type": "text_delta", "text": text } } }),
        AgentKind::Codex => {
            json!({ "method": "item/agentMessage/delta", "params": { "turnId": "t", "delta": text } })
        }
        AgentKind::Pi => {
            json!({ "type": "message_update", "assistantMessageEvent": { "type": "text_delta", "delta": text } })
        }
        AgentKind::Agy => step(json!({ "step_type": "agent_response", "text_delta": text })),
        AgentKind::Gemini | AgentKind::Acp => {
            update(json!({ "sessionUpdate": "agent_message_chunk", "content": { "text": text } }))
        }
    };
    let (call, ending) = match kind {
        AgentKind::Claude => (
            json!([
                { "type": "assistant", "message": { "id": "1", "content": [{ "type": "tool_use", "name": "Write" }] } },
                { "type": "control_request", "request_id": "r", "request": {
                    "subtype": "can_use_tool", "tool_name": "Write", "input": { "file_path": "a" } } },
                { "type": "stream_event", "event": { "type": "message_start", "message": { "id": "2" } } },
            ]),
            json!([
                { "type": "assistant", "message": { "id": "2", "content": [{ "type": "text", "text": whole }] } },
                { "type": "result", "subtype": "success", "result": whole, "usage": usage, "total_cost_usd": 0.5,
                  "model_usage_since_last_result": { "a": { "costUSD": 0.25 }, "b": { "costUSD": 0.25 } } },
            ]),
        ),
        AgentKind::Codex => (
            json!([
                { "method": "turn/started", "params": { "turn": { "id": "t" } } },
                item("started", json!({ "type": "commandExecution", "command": "make" })),
                { "id": 0, "method": "item/tool/call", "params": { "tool": "write_file", "arguments": { "path": "a" } } },
            ]),
            json!([
                item("completed", json!({ "type": "agentMessage", "text": whole })),
                // A command that was left running can end after the reply.
                item("completed", json!({ "type": "commandExecution", "command": "make" })),
                { "method": "thread/tokenUsage/updated", "params": { "turnId": "t", "tokenUsage": { "last": usage } } },
                { "method": "turn/completed", "params": { "turn": { "id": "t", "status": "completed" } } },
            ]),
        ),
        AgentKind::Pi => (
            json!([
                { "type": "message_end", "message": { "role": "assistant", "usage": { "cost": { "total": 0.25 } } } },
                { "type": "tool_execution_start", "toolName": "write" },
                { "type": "extension_ui_request", "id": "r", "title": "relay:write", "message": "a" },
            ]),
            json!([
                { "type": "message_end", "message": { "role": "assistant", "content": [{ "text": whole }],
                  "usage": { "input": 9, "cost": { "total": 0.25 } }, "stopReason": "stop" } },
                { "type": "agent_settled" },
            ]),
        ),
        AgentKind::Agy => (
            json!([step(
                json!({ "step_type": "tool", "tool_name": "write", "state": "DONE", "usage": usage })
            )]),
            json!([{ "event": "result", "result": { "status": "SUCCESS", "response": whole } }]),
        ),
        AgentKind::Gemini | AgentKind::Acp => (
            json!([
                update(json!({ "sessionUpdate": "tool_call", "toolCallId": "t", "kind": "edit", "locations": [{ "path": "a" }] })),
                { "id": "r", "method": "session/request_permission", "params": { "toolCall": { "toolCallId": "t" },
                  "options": [{ "kind": "allow_once", "optionId": "allow" }, { "kind": "reject_once", "optionId": "no" }] } },
            ]),
            json!([
                { "method": "relay/response", "params": { "reason": "STOP", "tools": [] } },
                update(json!({ "sessionUpdate": "usage_update", "cost": { "amount": 0.5, "currency": "USD" } })),
                { "id": 3, "result": { "stopReason": "end_turn", "usage": usage } },
            ]),
        ),
    };
    let list = |events: Value| events.as_array().unwrap().clone();
    [vec![say("Let me see.")], list(call), reply.iter().map(|text| say(text)).collect(), list(ending)]
        .concat()
}

/// What a new protocol makes of `events`, once it has been greeted and prompted.
fn read(seat: &Arc<AgentSeat>, events: &[Value]) -> AgentTurn {
    let mut protocol: Box<dyn AgentProtocol> = match seat.kind {
        AgentKind::Claude => Box::new(Claude::new(seat.clone(), None)),
        AgentKind::Codex => Box::new(Codex::new(seat.clone(), None)),
        AgentKind::Gemini => Box::new(Gemini::new(seat.clone(), None)),
        AgentKind::Pi => Box::new(Pi::new(seat.clone(), None)),
        AgentKind::Agy => Box::new(Agy::new(seat.clone(), None)),
        AgentKind::Acp => Box::new(Acp::new(seat.clone(), None)),
    };
    let (mut start, mut turn) = (AgentTurn::default(), AgentTurn::default());
    protocol.handshake(&mut start);
    for id in [1, 2] {
        protocol.event(&json!({ "id": id, "result": { "sessionId": "s" } }), &mut start);
    }
    turn.facts.login = Some("key".into());
    protocol.prompt("Speak.", &mut turn);
    turn.outbox.clear();
    for event in events.iter().filter(|event| event.is_object()) {
        if turn.end.is_none() {
            protocol.event(event, &mut turn);
        }
    }
    turn
}

fn reply(random: &mut Rng) -> Vec<&'static str> {
    (0..random.usize(1..6)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

/// Replaces one value somewhere in `value` by one of any type.
fn damage(value: &mut Value, random: &mut Rng) {
    let inner = match value {
        Value::Array(items) => random.choice(items.iter_mut()),
        Value::Object(fields) => random.choice(fields.values_mut()),
        _ => None,
    };
    match inner {
        Some(inner) if random.u8(..8) > 0 => damage(inner, random),
        _ => {
            let junk = json!([null, true, -1, u64::MAX, f64::MAX, "", "é".repeat(700), [], [null], {}]);
            *value = random.choice(junk.as_array().unwrap()).unwrap().clone();
        }
    }
}

#[test]
fn the_reply_is_whole_in_whatever_pieces_and_no_turn_ends_before_its_last_event() {
    let mut random = Rng::with_seed(1);
    for kind in KINDS {
        let (_root, seat) = seat(kind);
        for _ in 0..20 {
            let reply = reply(&mut random);
            let events = events_of(kind, &reply);
            let turn = read(&seat, &events);
            assert_eq!((turn.end, turn.text), (Some(Ok(())), reply.concat()), "{kind}");
            assert_eq!(read(&seat, &events[..events.len() - 1]).end, None, "{kind}");
        }
    }
}

#[test]
fn damaged_events_grant_nothing_and_leave_a_cost_that_can_be_recorded() {
    let mut random = Rng::with_seed(2);
    for kind in KINDS {
        let (_root, seat) = seat(kind);
        for _ in 0..500 {
            let mut events = events_of(kind, &reply(&mut random));
            for _ in 0..random.usize(1..6) {
                let (one, other) = (random.usize(..events.len()), random.usize(..events.len()));
                match random.u8(..6) {
                    0 => events.swap(one, other),
                    1 => events.insert(one, events[other].clone()),
                    _ => damage(&mut events[one], &mut random),
                }
            }
            let turn = read(&seat, &events);
            assert!(turn.work.is_none(), "{events:?}");
            let (said, usage) = (String::from_utf8(turn.outbox).unwrap(), turn.facts.usage);
            assert!(said.lines().all(|line| serde_json::from_str::<Value>(line).is_ok()), "{said}");
            assert!(!said.contains(r#""allow""#) && !said.contains(r#""confirmed":true"#), "{events:?}");
            assert!(usage.cost.is_none_or(|cost| cost > 0.0 && cost.is_finite()), "{usage:?}");
        }
    }
}
