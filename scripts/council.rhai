// Members answer alone and rank the answers blind, then a chair corrects the best one.
input("topic");
let a = seat("a", ["claude", "claude-code"]);
let b = seat("b", ["codex", "codex-cli"]);
let c = seat("c", ["gemini-web", "pi", "claude-code", "codex-cli"]);
let chair = seat("chair", ["claude-code", "claude-web"]);
summarizer(chair, `You chair this council. Choose the one best answer; do not blend them. If relay reports a ranking with
one answer in front, take that one unless you can name a fault in it. Otherwise choose by your own judgement, and say so.
Give that answer whole and unshortened, for a reader who has seen none of them. Then add, briefly:
- Chosen: whose answer it is, and why.
- Corrections: what you changed in it, and what another answer or a ballot showed to be wrong or missing.
- Dissent: where a member disagrees, who, and on what grounds.`);

let members = [a, b, c];
let answers = respond_all(members, `Give your own best answer, complete enough to be used as it stands. Lead with the
conclusion, then the reasons, and say what you are unsure of. Do not name yourself: the answers are ranked blind.`);
rank(members, answers, "correct first, then useful to the asker; length earns nothing. Name each error that you find.");
