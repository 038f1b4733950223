// Seats answer alone, then reconsider until they agree or nobody moves.
input("topic");
let attempts = input("attempts", 3, 0);
let a = seat("a", ["claude", "claude-code"]);
let b = seat("b", ["codex", "codex-cli"]);
let c = seat("c", ["gemini-web", "pi", "claude-code", "codex-cli"]);
summarizer(a, `Report for all the seats, without favouring your own answer. Say whether they agree, and give the shared
answer, or else each position, who holds it, and what evidence would settle it. The reader has seen none of the replies
and will act on this alone, so keep the reasons, the practical steps and the warnings that any seat gave.
Then say who changed position and which argument moved them, or that nobody did.`);

let seats = [a, b, c];
respond_all(seats, "Give your own answer. State the conclusion in one line, then your reasons and how sure you are.");
for attempt in 0..=attempts {
    let compared = vote(seats, `Compare the latest positions, yours included. Do they all reach the same conclusion,
so that the asker would do the same thing? Wording and emphasis do not count.`, ["agree", "differ"]);
    if compared.unanimous && compared.winner == "agree" {
        note(if attempt == 0 { "The independent answers agree." } else { `Agreed at attempt ${attempt}.` });
        return;
    }
    if attempt == attempts { break; }

    let second_look = vote(seats, `Check the other positions against your own. Change yours only for a fact or an argument
that you can name; being outnumbered is no reason, and disagreement is a useful result.
Begin with one line that gives your position now, and why you keep or change it.`, ["keep", "change"]);
    for reply in second_look.replies.filter(|reply| reply.choice == "change") {
        note(`${reply.seat} changed position: ${reply.lines()[0]}`);
    }
    if second_look.tally.keep == seats.len() { break; }
}
note("The seats did not agree.");
