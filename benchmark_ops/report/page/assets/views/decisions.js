// What people have decided, and the buttons with which they do so.

const DECIDED = { accept: "Accepted", dismiss: "Dismissed", exclude: "Excluded", note: "Note", withdraw: "Withdrawn" };

const mayEdit = (suite) => settings.editable.includes(suite.name);
const decisionsOn = (suite, run) => suite.decisions.filter((decision) => decision.run_id === run.id && !decision.undone);
const authorOf = ({ by, at }) => `${by}, ${when(at)}`;

async function decisionsView(suite) {
  return [
    h("h1", "Decisions"),
    suite.decisions.length
      ? await decisionTable(suite, suite.decisions)
      : h("p.card.quiet", "Nobody has yet accepted or dismissed a change, excluded a run, or written a note."),
  ];
}

const decisionTable = (suite, decisions) => table(["Decision", "About", "Why", "Who and when", "Undoing"], decisions, (decision) => [
  badge("quiet", DECIDED[decision.kind]), subjectOfDecision(suite, decision), decision.reason, authorOf(decision), undoingOf(suite, decision),
], 25);

function subjectOfDecision(suite, { run_id, changes, subject }) {
  if (run_id) return [runLink(suite, run_id), suite.runById.has(run_id) && quiet(` ${run_id}`)];
  const first = suite.changes.find((change) => changes.includes(change.id));
  const text = subject ?? plural(changes.length, "change");
  return first ? changeLink(suite, first, text) : text;
}

function undoingOf(suite, { id, undone }) {
  if (undone) return [`Undone by ${authorOf(undone)}`, undone.reason && `: ${undone.reason}`];
  return mayEdit(suite) ? decisionForm(suite, [id], { undo: "Undo" }) : command("undo", suite.name, id);
}

// `buttons` has the text for each kind of decision. With a `label`, it asks for a reason.
function decisionForm(suite, about, buttons, label) {
  const reason = label && h("input", { type: "text", maxlength: 10000 }), outcome = h("span.bad", { role: "alert" });
  async function send(kind) {
    const body = JSON.stringify({ suite: suite.name, kind, about, reason: reason?.value ?? "" });
    const headers = { "Content-Type": "application/json", "X-Requested-With": "benchmark-ops" };
    const answer = await fetch("decisions", { method: "POST", headers, body }).catch(() => null);
    if (answer?.ok) return location.reload();
    const cause = answer?.status === 400 ? (await answer.json()).error : "reload the page, and log in if it asks you to";
    outcome.textContent = `It was not stored: ${cause}.`;
  }
  return h(label ? "div.controls" : "div",
    label && h("label.wide", label, reason),
    Object.entries(buttons).map(([kind, text]) => h("button", { click: () => send(kind) }, text)),
    outcome);
}

function triageOf(suite, change, others) {
  const decisions = suite.decisions.filter((decision) => decision.changes.includes(change.id));
  const ways = (ids) => (mayEdit(suite)
    ? decisionForm(suite, ids, { accept: "Accept", dismiss: "Dismiss" }, "Reason")
    : facts({ "To accept": command("accept", suite.name, ...ids), "To dismiss": command("dismiss", suite.name, ...ids, "--reason", "false alert") }));
  const fellows = others.filter((other) => other.state === "open");
  return {
    decisions,
    card: change.state === "open" && h("div.card",
      h("p.quiet", "Accepting makes the new level the baseline. Dismissing calls it a false alert, and keeps the old one."),
      ways([change.id]),
      fellows.length && h("details", h("summary", `With the ${plural(fellows.length, "open change")} of the same cause`), ways([change.finding]))),
  };
}
