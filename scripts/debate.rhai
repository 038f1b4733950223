// Two apps take opposite sides of a claim, a choice or an open question; the summary decides.
input("topic");
let rounds = input("rounds", 3, 1);
let sides = input("sides", []);
assert(sides.len() in [0, 2], "name two sides, with a comma between them, such as SQLite,PostgreSQL");
let pro = seat("pro", ["claude", "claude-code"]);
let con = seat("con", ["codex", "codex-cli"]);
let judge = optional_seat("judge");

let stance = if judge == () { "Drop your side: you are now the judge, and your own case may lose." }
    else { "You are the judge, and took no side." };
summarizer(judge ?? pro, `${stance}
Write the full answer for the person who set the topic. They have not read the debate, and will act on this alone.
A debate dwells on a few points, so start from all that an expert would tell them if asked directly. Then use the debate
to correct that and add to it. Keep only figures that you have rechecked, and say where each comes from.
Write plainly, at the length that this takes, under five headings:
1. Decision: one clear answer, and how sure you are. It may combine the sides.
2. Reasons: how the real options compare, what decides it, and why the best objection does not.
3. Still disputed: briefly, what remains uncertain.
4. What would reverse it: facts or thresholds that the person can check, and what to do then.
5. Next steps: the largest part. A plan ready to follow, with the specific methods, tools, rules or wording to use,
   then the costly mistakes and how to avoid each.`);

let opening = `Opening. State your position in one line. Give your three strongest reasons, each with a fact, a figure or an
example from the asker's situation, and say how to carry it out. Invent no evidence, and say what you assume.`;
let rebuttal = `Rebuttal. Take the other side's strongest point that you have not answered yet. Say what you concede, then
show where it fails or what outweighs it. Name any claim of theirs that is false. Add something new; repeat nothing.`;
let closing = `Closing. Do not repeat your case. Say what you have conceded, and what would prove you wrong. Then give
what the asker must know and nobody has said yet: pitfalls, people or costs left out, and practical details.`;

let pro_side = sides.get(0) ?? "for the claim or proposal; of a choice, the first option; of an open question, your best answer";
let con_side = sides.get(1) ?? "against the claim or proposal; of a choice, the best option that pro did not take; of an open question, the best answer that rules out pro's";
for round in 1..=rounds {
    let stage = if round == 1 { opening } else if round == rounds && round > 2 { closing } else { rebuttal };
    pro.respond(brief("pro", pro_side, stage));
    con.respond(brief("con", con_side, stage));
}

fn brief(name, side, stage) {
    `You are ${name} in a debate that helps someone decide. Keep to your side: ${side}.
${stage} Use at most 300 words.`
}
