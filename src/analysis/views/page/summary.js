// The top of the page: the score, what to change, and whatever went wrong.
/* global byId, make, makeButton */
/* exported showSummary */

function scoreCard(name, earned, possible, detail) {
  const fill = make("div");
  fill.style.width = `${possible ? (100 * earned) / possible : 0}%`;
  return make(
    "div.score",
    make("b", String(earned)),
    `/ ${possible} ${name}`,
    make("div.meter", fill),
    make("p.quiet", detail),
  );
}

// Rounded as the driver's last line is, so that the parts add up.
function indexCards(result) {
  let [earned, possible] = [0, 0];
  const cards = result.index_parts.map((part) => {
    const before = Math.round(earned);
    earned += part.earned;
    possible += part.possible;
    const detail = part.measured && `${part.measured}, full points at ${part.target}`;
    return scoreCard(part.name.toLowerCase(), Math.round(earned) - before, part.possible, detail);
  });
  return [scoreCard("index", Math.round(result.index), possible, ""), ...cards];
}

function scoreCards(result) {
  const run = result.traces.filter((trace) => !trace.skipped);
  const passed = run.filter((trace) => trace.valid || trace.passes_without_checker);
  const cards = result.timed && result.index !== null ? indexCards(result) : [];
  if (cards.length === 0 || !result.valid)
    cards.push(scoreCard("passed", passed.length, run.length, ""));
  if (result.points && !result.unverified) {
    const possible = Object.values(result.points).reduce((sum, part) => sum + part.possible, 0);
    cards.push(scoreCard("grade", result.grade, possible, ""));
  }
  return cards;
}

// A note for each cause, with the one to fix first at the top, and one for all other failures.
function failureNotes(result, choose) {
  const failed = result.traces.filter((trace) => trace.error);
  const link = (trace) => [" ", makeButton(trace.label, () => choose(trace))];
  const note = (title, traces) =>
    make(
      "div.note.failure",
      make("p.bad", title),
      make("p", "See the heap:", ...traces.flatMap(link)),
    );
  const causes = failed
    .filter(({ error }) => error.explanation)
    .sort((a, b) => b.is_first - a.is_first);
  const rest = failed.filter((trace) => !causes.includes(trace.explainedIn));
  const notes = causes.map((cause) =>
    note(
      cause.error.message,
      failed.filter((trace) => trace.explainedIn === cause),
    ),
  );
  if (rest.length === 0) return notes;
  const more = rest.length > 1 ? ` (and ${rest.length - 1} more)` : "";
  return [...notes, note(rest[0].error.message + more, rest)];
}

function findingCard({ points, advice, evidence, example }) {
  const gain = Math.round(points);
  const worth = gain > 0 ? `About ${gain} point${gain === 1 ? "" : "s"}` : "No points yet";
  return make(
    "li.note",
    make("p", make("b", `${worth}: `), advice),
    make("p.quiet", evidence),
    example && make("p.quiet", "See it: ", make("code", `./mdriver --story ${example}`)),
  );
}

function otherNotes(result) {
  const note = (label, { name, message }) => make("div.note", `${label} (${name}): ${message}`);
  const broken = result.valid ? result.contract.filter((probe) => !probe.ok) : [];
  return [
    ...[result.unverified, result.notes].filter(Boolean).map((text) => make("pre.note", text)),
    ...result.rules.map((rule) => note("Rule broken", rule)),
    ...broken.map((probe) => note("Contract", probe)),
  ];
}

function showSummary(result, choose) {
  document.title = `${result.allocator} - malloc lab`;
  byId("allocator").textContent = result.allocator;
  byId("build").textContent =
    `${result.edition} edition, ${result.bits}-bit, ${result.alignment}-byte alignment`;
  byId("scores").append(...scoreCards(result));
  byId("index-note").textContent = result.index_note ? `Note: ${result.index_note}.` : "";
  byId("findings").append(...result.findings.map(findingCard));
  byId("problems").append(...failureNotes(result, choose), ...otherNotes(result));
}
