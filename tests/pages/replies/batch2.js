// More reported behaviours, gathered after the first batch had been mended.

import { ANSWER, HALF, OPENING, actions, add, body, dock, log, message, say, sleep, stream, think, working } from "./kit.js";

const CLAUDE = "claude-web";
const BUSY = "The server is busy. Please try again later.";
const LONG = `${OPENING}\n\nSecond, nobody there can run a server, which Postgres needs.\n\nThird, it costs nothing.\n\n${ANSWER}`;
const EARLIER = "Hello. What shall we look at today?";
const withEarlier = { earlier: (turn) => say(turn, EARLIER), profile: { new_chat: null } };

export const cases = {
  // deepseek-ai/DeepSeek-V3#552
  server_is_busy: { respond: (turn) => say(turn, BUSY) },
  // deepseek-ai/DeepSeek-R1#204
  search_is_busy: { respond: (turn) => stream(body(turn), "Sorry, the search service is busy. Please disable search or try again in a few minutes.") },
  // coveo/ui-kit#3373
  answer_echoed_in_a_status: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => add(dock, '<div role="status" class="unseen">Answer generated: Pick SQLite: one machine is enough for this load.</div>')) },
  // GSA-TTS/10x-ai-sandbox#187
  end_announced_in_an_alert: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => add(document.body, '<div role="alert" class="unseen">Response generated</div>')) },
  // open-webui/open-webui#18468
  end_announced_in_the_message: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => add(turn, '<div aria-live="polite" class="unseen">Response complete</div>')) },
  // mckaywrigley/chatbot-ui#170
  copy_gives_the_first_word: { either: [ANSWER], respond: (turn) => say(turn, ANSWER, "Pick") },
  // JetBrains/thinkrail#357
  prompt_folds_when_the_reply_begins: { exact: ANSWER, respond: (turn) => (add(turn.previousSibling, "<button>Show more</button>"), say(turn, ANSWER)) },
  // tarasglek/chatcraft.org#358
  long_reply_is_folded: { exact: LONG, respond: (turn) => say(turn, `${OPENING}\n\n<button>Show more...</button>`, LONG) },
  // microsoft/ltp-platform#70
  copy_appears_late: { exact: ANSWER, respond: (turn) => stream(body(turn), ANSWER).then(() => void sleep(1500).then(() => actions(turn, ANSWER))) },
  // nikhilgarg28/delegate#6
  copy_gives_the_senders_name: { either: [ANSWER], respond: (turn) => say(turn, ANSWER, "Assistant") },
  // use-agent-os/agent-os#324
  question_card: {
    holds: "How many",
    respond: (turn) => say(turn, "I need to know one thing.\n\n<section><p>How many machines will write?</p><button>One</button><button>Several</button></section>", "I need to know one thing."),
  },
  // forgepod/forgepod#38
  approval_card: {
    respond: (turn) => say(turn, "I will tidy up first.").then(() => add(log, "<div><div>Agent wants to: delete old.txt</div><button>Refuse</button><button>Allow once</button><button>Always allow</button></div>")),
  },
  // mattermost/mattermost-mobile#10027
  tools_left_to_run: {
    respond: (turn) => say(turn, "Let me measure the load.").then(() => add(log, "<div><div>read_metrics</div><button>Run tools</button></div>")),
  },
  // openclaw/openclaw#144918
  reply_shown_again_as_the_persons: {
    either: [ANSWER],
    respond: (turn) => say(turn, ANSWER).then(() => add(log, '<article><h5 class="unseen">You said:</h5><div class="prompt">Pick SQLite: one machine is enough for this load.</div></article>')),
  },
  // openclaw/openclaw#95566
  reply_above_its_prompt: { ...withEarlier, either: [ANSWER], respond: (turn) => (turn.previousSibling.before(turn), say(turn, ANSWER)) },
  // fathah/hermes-desktop#527
  reply_shown_twice: { app: CLAUDE, either: [ANSWER], respond: (turn) => say(turn, ANSWER).then(() => say(message(), ANSWER)) },
  // fathah/hermes-desktop#527
  earlier_reply_shown_again: { ...withEarlier, either: [ANSWER], respond: (turn) => say(turn, ANSWER).then(() => say(message(), EARLIER)) },
  // vm0-ai/vm0#16695
  error_above_the_prompt: {
    async respond(turn) {
      turn.previousSibling.insertAdjacentHTML("beforebegin", "<p>Oops, something went wrong. Please try again later.</p>");
      await stream(body(turn), "Sketching out...");
    },
  },
  // CherryHQ/cherry-studio#20109
  typewriter_outlasts_stop: {
    exact: LONG,
    async respond(turn) {
      await think(turn, "Weighing the load.");
      const shown = add(turn, '<p class="prompt"></p>');
      actions(turn, "").firstChild.onclick = () => navigator.clipboard.writeText(shown.textContent);
      for (const [place, letter] of [...LONG].entries()) {
        shown.textContent += letter;
        if (place === 60) working(false);
        await sleep(15);
      }
    },
  },
  // open-legal-products/mike#213
  screen_stuck_before_the_end: { exact: `${HALF} upkeep.\n\n${ANSWER}`, respond: (turn) => say(turn, HALF, cases.screen_stuck_before_the_end.exact) },
};
