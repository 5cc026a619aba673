// Failures by root cause, the dangerous kinds first.
import { caseLink } from "./address.js";
import { causes, cells } from "./data.js";
import { counted, disclosure, h, joined, number, pagedList } from "./dom.js";
import { nothingFound } from "./filters.js";
import { cellLink, mark, ruleText, verdictText } from "./marks.js";

const SECTIONS = {
  error: ["Set-up errors", "The harness or an environment broke, so nothing is known of these cells."],
  wrong: ["Silently wrong", "It exports, loads and runs without complaint, and the result is wrong."],
  crash: ["Crashes and limits", "The process died, or ran out of time or memory."],
  refusal: ["Refusals", "The exporter or the runtime said no."],
  opset: ["Another opset", "The exporter wrote a file, but not at the opset that was asked for."],
  partial: ["Caveats", "The values are right, but something else differs."],
  skip: ["Skipped", "The question can’t be asked here."],
};

/** The causes of some cells, in the run's order, each with its cells among them. */
export function causesOf(some) {
  const groups = Map.groupBy(some.filter((cell) => cell.cause), (cell) => cell.cause);
  return [...groups].map(([cause, its]) => ({ cause, its })).sort((a, b) => a.cause.index - b.cause.index);
}

export const caseRule = (cause, subject) => cause.case_rules[cause.cases.indexOf(subject)];

/** A failed export counts once, however many runtimes were waiting for it. */
function extent({ cause, its }) {
  return cause.runtime ? counted(its.length, "cell") : counted(new Set(its.map((cell) => cell.export)).size, "export");
}

function affected({ cause, its }) {
  const subjects = [...new Set(its.map((cell) => cell.export.case))];
  const named = (subject) => h("a", { href: caseLink(subject.name, cause.index) }, subject.name);
  if (subjects.length === 1 || (subjects.length <= 3 && !cause.rule.startsWith("varies"))) {
    return h("p.affected", joined(subjects.map(named), ", "));
  }
  const row = (subject) => h("li", named(subject), " ", h("span.quiet", caseRule(cause, subject)));
  const names = subjects.slice(0, 3).map((subject) => subject.name).join(", ") + (subjects.length > 3 ? ", …" : "");
  return disclosure([h("b", `${number(subjects.length)} cases`), `: ${names}`], () => pagedList(h("ul.plain"), subjects, 30, row));
}

/** One cause. Within a case, `subject` narrows the rule and the message to that case. */
export function causeRow(entry, subject) {
  const { cause, its } = entry;
  const example = its.findLast((cell) => cell.verdict.message === cause.message) ?? its.at(-1);
  const culprit = cause.runtime ?? (cause.stage === "compare" && cause.symptom !== "unverified" ? "the exporter" : null);
  return h(
    "li.cause",
    mark(cause.severity),
    h("div.what", h("b", verdictText(cause)), culprit && h("span.quiet", cause.runtime ? `in ${culprit}` : `from ${culprit}`)),
    h("div.why", h("code.message", example.verdict.message ?? "no message"), !subject && affected(entry)),
    h("div.where", ruleText(subject ? caseRule(cause, subject) : cause.rule)),
    h("a.extent", { href: cellLink(example), title: "Open one of them" }, extent(entry)),
  );
}

function causeFound(chosen, { cause, its }) {
  if (chosen.verdict && cause.severity !== chosen.verdict) return false;
  if (!chosen.searching) return true;
  const texts = new Set(its.flatMap((cell) => [cell.verdict.message, cell.verdict.blame?.op, cell.export.case.name]));
  return chosen.finds([cause.runtime, cause.rule, verdictText(cause), ...texts].join("\n"));
}

export const causesHeadline = () =>
  h("div.headline", h("h1", "Why it fails"), h("p.quiet", "Each cause, with a rule for where it occurs. A failed export counts once."));

export function causesView(chosen) {
  if (!causes.length) return h("p.empty", cells.length ? "Every cell passes." : "This run has no cells.");
  const entries = causesOf(chosen.cases.flatMap(chosen.cellsOf)).filter((entry) => causeFound(chosen, entry));
  if (!entries.length) return nothingFound("causes");
  const sections = [...Map.groupBy(entries, ({ cause }) => cause.severity)].map(([severity, members]) => {
    const [title, meaning] = SECTIONS[severity];
    return h(
      `section.card.causes-${severity}`,
      h("div.card-head", h("h2", title, " ", h("small", counted(members.length, "cause"))), h("span.quiet", meaning)),
      pagedList(h("ul.causes"), members, chosen.verdict ? 200 : 12, (entry) => causeRow(entry)),
    );
  });
  const note = chosen.narrowed ? ". Counts follow the filters; rules speak of the whole run." : "";
  return [h("div.caption", h("p.size", counted(entries.length, "cause"), note)), sections];
}
