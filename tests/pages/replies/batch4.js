// A fourth batch of reported behaviours.

import { ANSWER, OPENING, RIVALS, add, body, dock, log, message, say, sleep, stream, working } from "./kit.js";

const banner = (html) => dock.insertAdjacentHTML("afterbegin", html);
const WHOLE = `${OPENING}\n\n${ANSWER}`;
const CITED = "SQLite is enough for this load [1].";

export const cases = {
  // oneclaw/oneclaw#91
  stop_vanishes_between_tools: {
    exact: WHOLE,
    async respond(turn) {
      await stream(body(turn), OPENING);
      working(false);
      await sleep(2000);
      working(true);
      await say(turn, ANSWER, WHOLE);
    },
  },
  // oneclaw/oneclaw#91
  opening_drawn_twice: { exact: WHOLE, respond: (turn) => say(turn, `${OPENING}\n\n<button>Searched 3 files</button>\n\n${WHOLE}`, WHOLE) },
  // oneclaw/oneclaw#91
  opening_dropped_from_the_screen: { exact: WHOLE, respond: (turn) => say(turn, ANSWER, WHOLE) },
  // hackerai-tech/hackerai#382
  reconnect_and_retry: {
    respond: (turn) => say(turn, OPENING).then(() => add(log, "<div><p>Network connection lost</p><button>Reconnect</button><button>Retry</button></div>")),
  },
  // huggingface/chat-ui#459
  prompt_and_reply_deleted: { respond: (turn) => stream(body(turn), OPENING).then(() => sleep(1000)).then(() => log.replaceChildren()) },
  // gptscript-ai/desktop#416
  message_in_progress_deleted: { respond: (turn) => stream(body(turn), OPENING).then(() => sleep(1000)).then(() => turn.remove()) },
  // gradio-app/gradio#9449
  connection_errored_out: {
    respond: (turn) => say(turn, OPENING).then(() => add(document.body, '<div role="alert"><b>Error</b> Connection errored out.</div>')),
  },
  // gradio-app/gradio#7143
  stop_never_shows: { exact: ANSWER, respond: async (turn) => (working(false), await sleep(1500), say(turn, ANSWER)) },
  // gptme/gptme-webui#28
  tool_awaits_confirmation: {
    respond: (turn) => say(turn, "I will count the rows.").then(() => add(log, "<section><div>Run shell command</div><button>Confirm</button><button>Skip</button></section>")),
  },
  // factorialco/f0#3608
  credit_banner: {
    exact: ANSWER,
    respond: (turn) => say(turn, ANSWER).then(() => banner("<div><span>You are running out of AI credits.</span><button>Get credits</button><button>Dismiss</button></div>")),
  },
  // a-ghorbani/pocketpal-ai#763
  context_meter: {
    exact: ANSWER,
    respond: (turn) => say(turn, ANSWER).then(() => banner('<div>This chat is getting tight <meter value="0.82"></meter> 82% <button>More room</button></div>')),
  },
  // deepseek-ai/DeepSeek-V3#1419
  conversation_too_long: { respond: (turn) => stream(body(turn), "达到对话长度上限，请开启新对话") },
  // aws-samples/generative-ai-use-cases#1314
  advice_to_start_a_new_chat: {
    // A good reply, which relay still refuses.
    either: [ANSWER],
    respond: (turn) => say(turn, ANSWER).then(() => banner('<div role="alert">そろそろ新しいチャットを開始することをおすすめします</div>')),
  },
  // ayunis-core/ayunis-core#957
  credit_limit_and_no_reply: {
    respond: (turn) => (turn.remove(), banner('<div role="alert">Your monthly credit limit has been reached. Please contact your administrator.</div>')),
  },
  // sourcegraph/cody#2857
  context_limit_note: {
    // A good reply, which relay still refuses.
    either: [ANSWER],
    respond: (turn) => say(turn, ANSWER).then(() => add(log, "<p>This chat has exceeded its token limit. You can still keep chatting here.</p>")),
  },
  // NousResearch/hermes-agent#40011
  credit_notice_as_a_message: {
    either: [ANSWER],
    respond: (turn) => say(turn, ANSWER).then(() => stream(body(message()), "You have used 75% of your monthly credits.")),
  },
  // instructlab/ui#438
  two_models_compared: {
    either: RIVALS,
    respond(turn) {
      turn.remove();
      const row = add(log, '<div class="row"></div>');
      return Promise.all(RIVALS.map((text, place) => say(message(add(row, `<section><button>Model ${place}</button></section>`)), text)));
    },
  },
  // ChatGPTNextWeb/NextChat#4442
  model_and_date: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => add(turn, "<div>gpt-4o - 1/2/2027, 9:52:10 AM</div>")) },
  // tqbf/selfdrivingwiki#473
  worked_for_footer: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then((row) => add(row, "<span>Worked for 12s</span>")) },
  // uzh-bf/klicker-uzh#5250
  source_cards: {
    exact: CITED,
    respond: (turn) => say(turn, `SQLite is enough for this load <button>1</button>.\n\n<a href="#"><div>Choosing a store</div><div>Page 4</div><p>One writer at a time suits most small services.</p></a>`, CITED),
  },
};
