// A chat app that shows one case of reply: the one that the address names, as in `#batch1/length_limit`.
//
// A case has `respond`, which builds the app's message, and says what relay may record:
//   exact     it must be answered, with this text
//   either    it may be refused, or answered with one of these texts
//   holds     it may be refused, or answered with a text that holds this
// With none of them it must be refused. `app` and `profile` choose the profile and change it, and `earlier` is
// a case whose reply is in the thread already.

import { add, log, message, send, skin, skins, sleep, working } from "./kit.js";

const [batch, name] = location.hash.slice(1).split("/");
const { cases } = await import(`./${batch}.js`);
const { app = "chatgpt-web", respond, earlier, ...expected } = cases[name];
const box = document.getElementById("box");
Object.assign(skin, skins[app], expected.skin);

async function turn(prompt, answer) {
  working(true);
  add(log, `<article><h5 class="unseen">${skin.you}</h5><div class="prompt"></div></article>`).lastChild.textContent = prompt;
  await sleep(300);
  await answer(message());
  working(false);
}

send.onclick = () => {
  const prompt = box.innerText;
  if (send.textContent !== skin.send || !prompt) return;
  box.textContent = "";
  turn(prompt, respond);
};

box.ariaLabel = skin.box;
working(false);
if (earlier) await turn("An earlier question", earlier);
await fetch("/expected", { method: "POST", body: JSON.stringify({ app, title: skin.title, ...expected }) });
document.title = skin.title;
fetch("/farewell").finally(() => window.close());
