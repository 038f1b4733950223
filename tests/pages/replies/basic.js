// One or two cases for each rule by which a reply is accepted or refused.

import { ANSWER, HALF, OPENING, REPORT, RIVALS, actions, add, body, dock, log, message, panel, say, sleep, stream, think } from "./kit.js";

const DERIVATION = "The mean wait is\n\n$$W = \\frac{\\lambda}{\\mu (\\mu - \\lambda)}$$\n\nWith $\\lambda = 80$ and $\\mu = 100$:\n\n$$W = \\frac{80}{100 \\cdot 20} = 0.04$$\n\nSo the answer is $40 \\text{ ms}$.";
// As KaTeX draws them: hidden from the tree.
const DRAWN = DERIVATION.replace(/(\$+)[^$]+\1/g, '<span class="katex"><span aria-hidden="true">x</span></span>');
const JAPANESE = "理由は三つあります。\n\n第一に書き込みが少ないこと。第二に、最も重要";
const QUOTED = "With one machine down, people would see:\n\nInternal server error.";
const CLAUDE = "claude-web";

async function rivals(turn, finish) {
  const row = add(turn, '<div class="row"></div>');
  await Promise.all(RIVALS.map((text, place) => finish(add(row, `<section><div>Response ${place + 1}</div></section>`), text)));
}

export const cases = {
  long_reasoning: {
    app: CLAUDE,
    exact: ANSWER,
    respond: (turn) => think(turn).then(() => say(turn, ANSWER)),
  },
  formulas: { app: "gemini-web", exact: DERIVATION, respond: (turn) => say(turn, DRAWN, DERIVATION) },
  formulas_without_copy: { profile: { copy: null }, respond: (turn) => stream(body(turn), DRAWN) },
  usage_warning: {
    app: CLAUDE,
    exact: ANSWER,
    respond: (turn) => say(turn, ANSWER).then(() => add(dock, '<div role="alert">You have used 80% of this week’s allowance.</div>')),
  },
  usage_warning_in_japanese: {
    exact: RIVALS[0],
    respond: (turn) => say(turn, RIVALS[0]).then(() => add(log, "<div><p>このモデルのメッセージは残り3件です。</p><button>アップグレード</button></div>")),
  },
  usage_limit_after_half: {
    respond: (turn) => say(turn, `${HALF} certainly`).then(() => add(dock, '<div role="alert">You have reached your usage limit.</div>')),
  },
  answer_that_reads_as_an_error: { exact: "Internal server error.", respond: (turn) => say(turn, "Internal server error.") },
  error_copied_with_the_reply: { respond: (turn) => say(turn, `${OPENING}\n\nError: Network error.`) },
  error_quoted_by_the_reply: { exact: QUOTED, respond: (turn) => say(turn, QUOTED) },
  // As in Chainlit, the tip of a Copy button that has just been pressed stands in its message for a while.
  tip_in_the_earlier_reply: {
    earlier: (turn) => say(turn, "Hello there.").then(() => add(turn, '<p id="tip">Copied to clipboard!</p>')),
    profile: { new_chat: null },
    exact: ANSWER,
    respond: (turn) => (document.getElementById("tip").remove(), say(turn, ANSWER)),
  },
  reasoning_alone: { respond: think },
  continue_by_the_composer: {
    respond: (turn) => say(turn, HALF).then(() => dock.insertAdjacentHTML("afterbegin", "<button>Continue generating</button>")),
  },
  continue_in_unknown_words: {
    respond: (turn) => say(turn, JAPANESE).then(() => dock.insertAdjacentHTML("afterbegin", "<button>もっと書く</button>")),
  },
  continue_under_the_reply: {
    app: CLAUDE,
    respond: (turn) => say(turn, HALF).then(() => add(log, "<div><p>This reply reached the maximum length for one message.</p><button>Continue</button></div>")),
  },
  the_same_remark_again: {
    earlier: (turn) => cases.the_same_remark_again.respond(turn),
    profile: { new_chat: null },
    respond: (turn) => say(turn, OPENING).then(() => add(log, "<div><p>There was no room for more.</p><button>Go on</button></div>")),
  },
  error_after_half: {
    respond: (turn) => stream(body(turn), HALF).then(() => add(turn, "<div><p>Something went wrong while generating the response.</p><button>Retry</button></div>")),
  },
  rivals: {
    either: RIVALS,
    respond: (turn) => rivals(turn, (card, text) => stream(body(card), text).then(() => add(card, "<button>I prefer this response</button>"))),
  },
  rivals_with_copy: { respond: (turn) => rivals(turn, say) },
  rivals_as_two_messages: {
    respond(turn) {
      turn.remove();
      const row = add(log, '<div class="row"></div>');
      return Promise.all(RIVALS.map((text) => say(message(row), text)));
    },
  },
  side_panel: {
    app: CLAUDE,
    holds: REPORT,
    async respond(turn) {
      const lead = "I have written the comparison up as a document.";
      await stream(body(turn), `${lead}\n\n<button><div>Store comparison</div><div>Document</div></button>`);
      panel();
      await sleep(400);
      actions(turn, lead);
    },
  },
  side_panel_with_no_card: { holds: REPORT, respond: (turn) => say(turn, "It is on the right.").then(panel) },
  card_with_no_panel: {
    holds: REPORT,
    respond: (turn) => say(turn, "Here it is.\n\n<button><div>Store comparison</div><div>Markdown file</div></button>", "Here it is."),
  },
};
