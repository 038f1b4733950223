// Behaviours that people have reported of real chat apps, each rebuilt from the report that it names.

import { ANSWER, HALF, OPENING, REASONING, REPORT, actions, add, body, copyButton, log, message, panel, say, sleep, stream, think, working } from "./kit.js";

const CLAUDE = "claude-web";
const LEAD = "I have written up the comparison.";
const FIRST = "Writes are rare, so locking is no concern. One machine holds all of the data.";

export const cases = {
  // PleasePrompto/notebooklm-mcp#74
  still_thinking_header: {
    exact: ANSWER,
    async respond(turn) {
      const header = add(turn, "<p>Thoughts</p>");
      await sleep(600);
      working(false);
      await sleep(3000);
      header.remove();
      await say(turn, ANSWER);
    },
  },
  // chatboxai/chatbox#3821
  empty_answer_after_reasoning: { respond: (turn) => think(turn).then(() => actions(turn, "")) },
  // odysseus-dev/odysseus#3722
  copy_includes_reasoning: {
    exact: `<think>${REASONING}</think>\n\n${ANSWER}`,
    respond: (turn) => say(turn, ANSWER, `<think>${REASONING}</think>\n\n${ANSWER}`),
  },
  // iOfficeAI/AionUi#3949
  copy_on_the_last_of_two_messages: {
    exact: `${FIRST}\n\n${ANSWER}`,
    async respond(turn) {
      await stream(body(turn), FIRST);
      add(log, "<button>Read 2 files</button>");
      await say(message(), ANSWER);
    },
  },
  // esengine/DeepSeek-Reasonix#5945
  copy_gives_the_last_fragment: {
    holds: FIRST,
    async respond(turn) {
      await stream(body(turn), FIRST);
      add(turn, '<button aria-expanded="false">Thought for 2 seconds</button>');
      await say(turn, "That settles it.");
    },
  },
  // NickMonrad/kernel-ai-assistant#991
  reasoning_with_its_own_copy: {
    app: CLAUDE,
    // A good reply, which relay still refuses.
    either: [ANSWER],
    respond: async (turn) => (copyButton(await think(turn), REASONING), say(turn, ANSWER)),
  },
  // steipete/oracle#145
  text_missing_from_the_tree: { exact: ANSWER, respond: (turn) => say(turn, `<p aria-hidden="true">${ANSWER}</p>`, ANSWER) },
  // foxhui/WebAI2API#115
  outline_replaced_by_the_answer: {
    exact: ANSWER,
    async respond(turn) {
      const outline = await stream(body(turn), "I will compare cost, upkeep and speed in turn.");
      await sleep(1500);
      outline.remove();
      await say(turn, ANSWER);
    },
  },
  // totec448-spec/chat-on-steroids#271
  connection_interrupted: {
    respond: (turn) => say(turn, OPENING).then(() => add(turn, "<div>Connection interrupted. Waiting for the complete answer</div>")),
  },
  // danny-avila/LibreChat#3707
  error_box_with_copy: {
    respond: (turn) => say(turn, '<div role="alert">Error connecting to server, try refreshing the page.</div>', "Error connecting to server, try refreshing the page."),
  },
  // danny-avila/LibreChat#177
  unfinished_note: {
    respond: (turn) => say(turn, `${OPENING}\n\n<div>The AI may still be generating a response, or it was aborted.</div>`, OPENING),
  },
  // kevinhermawan/Ollamac#131
  cancelled_label: { respond: (turn) => say(turn, `${OPENING}\n\n<div>CANCELLED</div>`, OPENING) },
  // microsoft/vscode#279311
  length_limit: {
    respond: (turn) => say(turn, `${HALF}\n\n<div>Sorry, the response hit the length limit. Please rephrase your prompt.</div>`, HALF),
  },
  // Hugo-COLLIN/SaveMyPhind-conversation-exporter#218
  canvas_within_the_message: {
    holds: REPORT,
    respond: (turn) => say(turn, `${LEAD}\n\n<section><h2>Store comparison</h2><button>Edit</button><p>${REPORT}</p></section>\n\nTell me what to change.`, `${LEAD}\n\nTell me what to change.`),
  },
  // sho7650/obsidian-AI-exporter#463
  collapsed_report: {
    holds: REPORT,
    respond: (turn) => say(turn, `${LEAD}\n\n<section><div>Store comparison</div><div>Deep research report</div><button>Download</button></section>`, LEAD),
  },
  // sho7650/obsidian-AI-exporter#283, as told in #463
  report_in_a_frame: {
    holds: REPORT,
    respond: (turn) => say(turn, `<iframe srcdoc="<h1>Store comparison</h1><p>${REPORT}</p>"></iframe>\n\n${LEAD}`, LEAD),
  },
  // pionxzh/chatgpt-exporter#259
  citation_pills: {
    exact: "SQLite is enough for this load.【8†source】 It needs no server.【10†source】",
    respond: (turn) => say(turn, 'SQLite is enough for this load.<a href="#">sqlite.org +2</a> It needs no server.<a href="#">Wikipedia</a>', cases.citation_pills.exact).then((row) => add(row, "<button>Sources</button>")),
  },
  // amazingpaddy/ai-chat-exporter#6
  canvas_chip: {
    app: "gemini-web",
    holds: REPORT,
    respond: (turn) => say(turn, `${LEAD}\n\n<section><div>Store comparison</div><div>Jan 2, 9:14</div><button>Open</button></section>`, LEAD).then(panel),
  },
  // Chanzhaoyu/chatgpt-web#1457
  stop_outlasts_the_reply: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => sleep(4000)) },
  // danny-avila/LibreChat#82
  answer_replaced_by_an_error: {
    async respond(turn) {
      const shown = await stream(body(turn), OPENING);
      await sleep(1000);
      shown.remove();
      await say(turn, "An error occurred. Please try again in a few moments.");
    },
  },
};
