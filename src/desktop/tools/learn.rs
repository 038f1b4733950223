//! Working out a chat window's profile, by sending it two prompts and watching what its tree does.
//!
//! A `probe` records the page before, during and after a reply. The rest reads those recordings: `naming` proposes
//! selectors for an element, steadiest first, and `controls` and `layout` take the first that holds in all of them.
//! Nothing here knows any app.

mod composer;
mod controls;
mod copy;
mod flat_tree;
mod layout;
mod naming;
mod new_chat;
mod options;
mod probe;
mod recording;
mod window;

use std::sync::Arc;

pub use self::options::LearnOptions;
use self::{
    layout::{ProbeReply, ReplyLayout},
    probe::Prober,
};
use crate::{
    config::app::desktop::{Desktop, Selectors},
    desktop::{Chat, WindowResult, platform, trace},
    model::{Problem, TurnEvent, TurnObserver},
};

/// They ask for several kinds of block, and for enough text that signs of work have time to show.
const PROBES: [&str; 2] = [
    "Please describe the four seasons with a heading, a short paragraph and a bulleted list.",
    "Please name three kinds of fruit and write a short paragraph about each.",
];

pub struct LearntProfile {
    pub profile: Desktop,
    /// The window that it was learnt from.
    pub session: String,
}

/// Blocks until both probes have been answered. What the profile lacks is told as notes.
pub fn learn(options: &LearnOptions, observer: Arc<dyn TurnObserver>) -> WindowResult<LearntProfile> {
    let backend = platform::connect(&options.known, None, &|| observer.stopped())?;
    let (backend, _) = trace::record(backend, options.trace.as_ref(), &options.known);
    let mut chat = window::open(backend, options)?;
    chat.observer = observer;
    if chat.window.is_tab() {
        chat.await_sign_in()?;
    }
    let mut prober = Prober { chat, submit: options.submit, recordings: Vec::new() };
    for request in PROBES {
        // The number tells this probe from an earlier one in the same conversation.
        prober
            .probe(&format!("This is test {} of the chat window. {request}", fastrand::u32(1000..10000)))?;
    }
    let Prober { mut chat, recordings, .. } = prober;
    let known = &options.known;
    let mut profile = Desktop {
        composer: composer::selector(&known.composer, &recordings)?,
        new_chat: if chat.shows(&known.new_chat)? { known.new_chat.clone() } else { Selectors::default() },
        ..known.clone()
    };
    controls::learn(&mut profile, &recordings);

    let probes: Option<Vec<_>> = recordings.iter().map(ProbeReply::of).collect();
    let probes = probes.unwrap_or_default();
    let unreadable = || {
        Problem::new("relay cannot tell which elements of the window are the replies")
            .help("look at the window with `relay inspect`, and write `reply` in apps.json yourself")
    };
    let rough = layout::choose(known, &probes, false).ok_or_else(unreadable)?;
    profile.copy = copy::learn(&chat, options, &rough, &probes[probes.len() - 1])?;
    // With no Copy button the reply is read from the tree, so a name or a time beside it must be left out.
    let layout = layout::choose(known, &probes, profile.copy.is_empty()).unwrap_or(rough);
    profile
        .harmless
        .0
        .extend(layout::remarks(&probes).into_iter().filter(|remark| !known.harmless.contains(remark)));
    // A tab of its own is a new chat.
    if profile.new_chat.is_empty() && !profile.has_own_tabs() {
        new_chat::learn(&mut chat, &mut profile, &recordings[recordings.len() - 1])?;
    }
    note_gaps(&chat, &profile, &layout, options.submit);
    let Desktop { reply, thread, label, .. } = layout.profile;
    (profile.reply, profile.thread) = (reply, thread);
    profile.label = if label.is_empty() { profile.label } else { label };
    if !profile.has_own_tabs() {
        profile.window = window::selector(&chat, options, &recordings, &profile.composer);
    }

    Ok(LearntProfile { profile, session: chat.window.session() })
}

fn note_gaps(chat: &Chat, profile: &Desktop, layout: &ReplyLayout, submitted: bool) {
    let gaps = [
        (
            profile.stop.is_empty() && profile.busy.is_empty(),
            "No Stop button or spinner was seen. Unless the app locks its composer or Send while it answers, a reply \
             counts as finished only once it has stood still for `quiet_seconds`.",
        ),
        (
            profile.copy.is_empty(),
            "No Copy button was found, so each reply's Markdown is rebuilt from the window.",
        ),
        (
            layout.has_labels && profile.copy.is_empty(),
            "A reply may include a label, such as a name or a time.",
        ),
        (
            layout.leaves_out,
            "Some text that came after a probe is not read as part of the reply. Check the next one.",
        ),
        (
            profile.new_chat.is_empty() && !profile.has_own_tabs(),
            "No button was found that opens a new chat at once, so runs go on in the open one.",
        ),
        (!submitted, "You sent the probes, so relay has not tried `send` or `submit_key` itself."),
    ];
    gaps.into_iter()
        .filter(|(holds, _)| *holds)
        .for_each(|(_, note)| chat.tell(TurnEvent::Note(note.into())));
}
