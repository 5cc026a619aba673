// What a search finds: the causes of an error, then the cases and operators that a name stands for.
import { causeList, matching, shownCauses } from "./causes.js";
import { distinct, h } from "./dom.js";
import { nothingFound, widerLink } from "./filters.js";
import { caseTable, reached, rowsOf } from "./overview.js";
import { closest, findCases, findUntested } from "./search.js";

const TIERS = {
  seen: "Where this error occurs",
  named: "By that name",
  in_name: "With that in their name",
  calls: "Their source calls it",
  graph: "Their ONNX graph has it",
  mentions: "Mentioned in their summary, source or errors",
};

function untestedNotice({ operator, reason }) {
  return h("p.notice.untested", h("b", `torch.${operator}`), ` was left out of the sweep: ${reason}.`);
}

export function resultsView(chosen) {
  const [matches, found, untested] = [closest(chosen.q), findCases(chosen.q), findUntested(chosen.q)];
  const same = matches.filter((match) => match.same);
  // Words that are in a case as they stand need no guesses beside them.
  const wanted = same.length ? same : found.some(([tier]) => tier === "mentions") ? [] : matches.slice(0, 3);
  const entries = wanted.length ? matching(wanted, shownCauses(chosen)) : [];
  const seen = same.length ? distinct(entries.flatMap(({ its }) => its.map((cell) => cell.export.case))) : [];
  const listed = [...seen.map((subject) => ["seen", subject]), ...found.filter(([, subject]) => !seen.includes(subject))];
  const rows = reached(rowsOf(listed.map(([tier, subject]) => [TIERS[tier], subject]), chosen), chosen);
  const hidden = (same.length > 0 && !entries.length) || (found.length > 0 && !rows.length);
  const [title, note] = same.length ? ["This error is known"] : ["Similar errors", "None is this very error, so take them as hints."];
  const what = same.length ? "This error is known, but doesn’t occur with these filters. " : "The filters hide everything that was found. ";
  return [
    h("h1.unseen", "Search results"),
    untested.slice(0, 3).map(untestedNotice),
    hidden && h("p.notice", what, h("a", { href: widerLink() }, "Search without them")),
    entries.length > 0 && causeList(title, entries, chosen, { note, size: 3, kind: "found" }),
    rows.length > 0 && caseTable(rows, chosen, "result"),
    !(untested.length || hidden || entries.length || rows.length) && nothingFound("errors, operators or cases"),
  ];
}
