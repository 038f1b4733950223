// Plan, implement, test and review until accepted; then a person approves the diff.
input("topic");
let dir = input("dir", ".");
let attempts = input("attempts", 3, 1);
let reviewer = seat("reviewer", ["claude-code", "codex-cli"], #{ access: "read", dir: dir });
let builder = seat("builder", ["codex-cli", "claude-code"], #{ access: "edit", dir: dir });
let tests = seat("tests", "tests", #{ dir: dir }); // `make test`, unless apps.json says otherwise
let person = seat("person", "human");
let report = "Say which files were changed, what the tests showed, and what is left to do.";
summarizer(reviewer, `The change has not been approved. Say why. ${report}`);

reviewer.respond(`Read the project and plan the task in the topic: the files to change, the steps, and the test that will
show that it works. Keep the change as small as the task allows. Change nothing yourself.`);
let task = "Carry out the reviewer's plan, with its test. Leave other files, and work that is already there, as they are.";
for attempt in 1..=attempts {
    let work = builder.choose(`${task} Do not commit. Ask if only a person can decide.`, ["done", "question"]);
    while work.choice == "question" || work.status == "question" {
        person.ask(work);
        work = builder.choose("That is the answer to your question. Go on.", ["done", "question"]);
    }
    task = "Mend what the tests or the reviewer found. Do not weaken a test to make it pass.";
    if tests.ask("Run the tests.").exit_code != 0 { continue; }

    let changes = builder.changes();
    let diff = if changes == "" { "No file has changed." } else { "What this run has changed:\n" + fence(changes) };
    let review = reviewer.choose(`${diff}

Review the changed files against the task and your plan. Give each fault that must be mended, with its file and line.`, ["accept", "revise"]);
    if review.choice == "accept" {
        let approved = approve(`The tests pass and the reviewer accepts. ${diff}

Approve the change?`);
        summarizer(reviewer, `The person ${if approved { "approved" } else { "declined" }} the change. ${report}`);
        assert(approved, "the person declined the change");
        return;
    }
}
assert(false, `the change was not accepted in ${attempts} attempts`);
