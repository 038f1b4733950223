// Two apps take opposite sides of a claim, a choice or an open question; the summary decides.
input("topic");
let rounds = input("rounds", 3);
let sides = input("sides", []);
assert(sides.len() in [0, 2], "name two sides, as in --set sides=SQLite,PostgreSQL");
let pro = seat("pro", ["claude", "claude-code"]);
let con = seat("con", ["codex", "codex-cli"]);
let judge = optional_seat("judge");

let stance = if judge == () { "Drop your side: you are now the judge, and your own case may lose." }
    else { "You are the judge, and took no side." };
summarizer(judge ?? pro, `${stance} Weigh the arguments by their evidence, correct what is wrong, and add what both missed.
Answer the person who set the topic and has not read the debate: speak of the matter, not of who said what.
Write five short parts under headings:
1. Decision: one clear answer, and how sure you are. It may combine the sides.
2. Reasons: the few that decide it, and why the best objection does not.
3. Still disputed: what the debate did not settle.
4. What would reverse it: facts or thresholds that the person can check.
5. Next steps: what to do first, concretely.`);

let opening = `Opening. State your position in one line. Then give your three strongest reasons, each with a fact, a figure
or an example from the asker's situation. Invent no evidence, and say what you assume.`;
let rebuttal = `Rebuttal. Take the other side's strongest point that you have not answered yet. Say what you concede, then
show where it fails or what outweighs it. Name any claim of theirs that is false. Add something new; repeat nothing.`;
let closing = `Closing. Do not repeat your case. Say what you have conceded, the one question on which the decision now
turns, the cheapest way to settle it, and what result would prove you wrong.`;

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
