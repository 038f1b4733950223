// A third batch of reported behaviours.

import { ANSWER, HALF, OPENING, actions, add, body, copyButton, dock, log, say, sleep, stream, think } from "./kit.js";

const CLAUDE = "claude-web";
const CHIPS = "<div><button>How do I back it up?</button><button>When would Postgres be better?</button></div>";
const MERMAID = "```mermaid\ngraph LR\n  App --> Cache --> SQLite\n```";
const DIAGRAM = '<svg role="graphics-document" height="30"><text y="20">App</text><text x="60" y="20">Cache</text><text x="140" y="20">SQLite</text></svg>';
const CODE = "CREATE TABLE notes (id INTEGER);";

export const cases = {
  // intrafind/ihub-apps#1504
  follow_up_chips: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => add(log, CHIPS)) },
  // nanogpt-community/nanochat#16
  chips_a_second_later: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => void sleep(1000).then(() => add(turn, CHIPS))) },
  // mongodb-js/compass#8163
  chips_made_from_the_reply: {
    exact: `${ANSWER}\n\n### Follow-Up Questions\n\n1. How do I back it up?\n2. When would Postgres be better?`,
    respond: (turn) => say(turn, ANSWER, cases.chips_made_from_the_reply.exact).then(() => add(turn, CHIPS)),
  },
  // mindverse-ltd/macaron-artifacts#97
  related_questions: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => add(turn, `<section><h3>Related</h3>${CHIPS}</section>`)) },
  // hao-ai-lab/research-agent#90
  context_bar_and_pills: { exact: ANSWER, respond: (turn) => say(turn, ANSWER).then(() => add(turn, `<div><div>1.2k tokens</div><div>3.4 s</div>${CHIPS}</div>`)) },
  // pingdotgg/t3code#9621
  diagram: { exact: `The flow is short.\n\n${MERMAID}`, respond: (turn) => say(turn, `The flow is short.\n\n${DIAGRAM}`, cases.diagram.exact) },
  // anomalyco/opencode#38175
  diagram_with_its_own_copy: {
    app: CLAUDE,
    exact: `${MERMAID}\n\n${ANSWER}`,
    respond: async (turn) => (copyButton(add(turn, `<section>${DIAGRAM}</section>`), "graph LR\n  App --> Cache --> SQLite"), say(turn, ANSWER, `${MERMAID}\n\n${ANSWER}`)),
  },
  // milind-soni/OpenMausBot#1617
  diagram_that_does_not_parse: {
    exact: `${ANSWER}\n\n${MERMAID}`,
    respond: (turn) => say(turn, `${ANSWER}\n\n<div>Parse error on line 2</div>\n\n<pre><code>graph LR\n  App --> Cache --> SQLite</code></pre>`, `${ANSWER}\n\n${MERMAID}`),
  },
  // coder/xum#4170
  code_in_a_grid_with_line_numbers: {
    exact: `Run this.\n\n\`\`\`sql\n${CODE}\n\`\`\``,
    respond: (turn) => say(turn, `Run this.\n\n<div style="display: grid"><div>1</div><div>${CODE}</div></div>`, cases.code_in_a_grid_with_line_numbers.exact),
  },
  // coder/xum#4170
  formula_with_hidden_source: {
    exact: "The wait is $\\frac{1}{\\mu - \\lambda}$",
    respond: (turn) => say(turn, "The wait is <math><semantics><mfrac><mn>1</mn><mi>μ−λ</mi></mfrac><annotation>\\frac{1}{\\mu - \\lambda}</annotation></semantics></math>", cases.formula_with_hidden_source.exact),
  },
  // willdady/platypus#420
  cut_off_in_silence: { respond: (turn) => say(turn, HALF) },
  // mkbhardwas12/prismos-ai#27
  length_notice_as_a_status: {
    respond: (turn) => say(turn, OPENING).then(() => add(turn, '<div role="status">⚠️ Response hit the length limit — raise Max Tokens in Settings or ask for a shorter answer.</div>')),
  },
  // EdanStarfire/claudecode_webui#679
  truncation_banner: { respond: (turn) => say(turn, OPENING).then(() => add(log, "<div><span>Response truncated</span><button>Dismiss</button></div>")) },
  // agegr/pi-web#830
  cut_off_while_reasoning: {
    respond: (turn) => think(turn).then(() => say(turn, "This response was cut off after reaching the model's output limit. Send a follow-up to continue.", "")),
  },
  // Bike4Mind/bike4mind#1182
  notice_above_the_reply: {
    respond: (turn) => say(turn, OPENING).then(() => turn.firstChild.insertAdjacentHTML("afterend", "<div>Response was cut off</div>")),
  },
  // theopenco/llmgateway#1967
  token_limit_banner: { respond: (turn) => say(turn, OPENING).then(() => add(turn, "<div>Response reached the maximum token limit</div>")) },
  // theopenco/llmgateway#1967
  filter_toast: { respond: (turn) => say(turn, OPENING).then(() => add(dock, '<div role="alert">The response was blocked by a content filter</div>')) },
  // theopenco/llmgateway#1967
  error_banner_and_no_message: { respond: (turn) => (turn.remove(), add(log, "<div>Request failed with status 500</div>")) },
  // griffinwork40/agent-afk#960
  notice_as_a_message_of_its_own: {
    respond: (turn) => say(turn, OPENING).then(() => stream(body(add(log, turn.firstChild.outerHTML).parentNode), "The output cap was reached, and a call of read_file was dropped.")),
  },
  // automagik-dev/forge#225
  reply_of_one_table: {
    exact: "| Store | Cost |\n| --- | --- |\n| SQLite | none |",
    respond: (turn) => stream(body(turn), "<table><tr><th>Store</th><th>Cost</th></tr><tr><td>SQLite</td><td>none</td></tr></table>").then(() => actions(turn, cases.reply_of_one_table.exact)),
  },
};
