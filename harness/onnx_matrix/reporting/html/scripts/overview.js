// Case × runtime, grouped by topic, with what works for each case.
import { caseLink, link } from "./address.js";
import { axes, cases, cells, runtimes, spelt } from "./data.js";
import { counted, h, number, paged, unseen } from "./dom.js";
import { nothingFound } from "./filters.js";
import { chip, legend, mark, ruleText, runtimeName, score, tally, tallyText } from "./marks.js";

const REACHES = {
  all: ["pass", runtimes.length > 1 ? "in every runtime" : "pass"],
  some: ["some", "in some runtimes"],
  caveat: ["partial", "only with a caveat"],
  none: ["refusal", "nowhere"],
  unknown: ["skip", "not known"],
};

const reachMark = (reach) => (reach === "some" ? h("span.mark.some", { "aria-hidden": "true" }, "✓") : mark(REACHES[reach][0]));

export function answer(subject) {
  const only = subject.reach === "some" && unseen("only ");
  // With one export there is nothing for a rule to choose between.
  const chooses = subject.rule && subject.cells.some((cell) => cell.export !== subject.cells[0].export);
  return h("div.answer", reachMark(subject.reach), h("div", only, h("b", subject.works_in), chooses && [unseen(": "), ruleText(subject.rule)]));
}

/** The headline: how many cases work, each count a filter. */
export function reachSummary({ reach: chosen }) {
  const counts = Map.groupBy(cases, (subject) => subject.reach);
  const tiles = Object.keys(REACHES).filter((reach) => counts.has(reach)).map((reach) =>
    h(
      "a.tile",
      { href: link({ reach: reach === chosen ? null : reach }), "aria-current": reach === chosen && "true" },
      reachMark(reach),
      h("b", number(counts.get(reach).length)),
      ` ${REACHES[reach][1]}`,
    ),
  );
  return h("div.headline", h("h1", `What works, of ${counted(cases.length, "case")}`), h("div.tiles", tiles));
}

/** All that a search may find in a case besides its name. */
function mentions(subject, shown) {
  const texts = new Set([subject.name, subject.summary, subject.topic, ...subject.tags]);
  const graphs = new Set();
  for (const { verdict, export: made } of shown) {
    texts.add(verdict.message).add(verdict.blame?.op);
    graphs.add(made.graph);
  }
  return [...texts, ...[...graphs].flatMap((graph) => graph.operators)].join("\n");
}

function overviewRows(chosen) {
  const rows = [];
  for (const subject of chosen.cases) {
    const shown = chosen.cellsOf(subject);
    if (!shown.length || (chosen.reach && subject.reach !== chosen.reach)) continue;
    if (chosen.verdict && !shown.some((cell) => cell.verdict.severity === chosen.verdict)) continue;
    if (!chosen.searching) rows.push({ subject, shown, group: subject.topic.replaceAll("_", " ") });
    else if (chosen.finds(subject.name)) rows.push({ subject, shown, group: "Found in the name" });
    else if (chosen.finds(mentions(subject, shown))) rows.push({ subject, shown, group: "Mentioned in a summary, an error or a graph" });
  }
  return rows.sort((a, b) => (a.group > b.group) - (a.group < b.group));
}

/** One case in one runtime. A cell for each exporter is shown as it is; more are counted. */
function meeting(subject, runtime, shown) {
  const here = shown.filter((cell) => cell.runtime === runtime);
  const attributes = { "data-label": runtime.label };
  if (!here.length) return h("td", attributes, h("span.quiet", "not run"));
  const exports = new Set(shown.map((cell) => cell.export));
  if (exports.size === new Set([...exports].map((made) => made.exporter)).size) {
    return h("td", attributes, h("span.chips", here.map((cell) => chip(cell, spelt(axes.exporter, cell.export.exporter)))));
  }
  const counts = tally(here);
  // The case's name is the row's tab stop, and leads to the same place.
  return h("td", attributes, h("a.counts", { href: caseLink(subject.name), tabindex: -1, title: tallyText(counts) }, score(counts)));
}

export function overview(chosen) {
  if (!cells.length) return h("p.empty", "This run has no cells.");
  const rows = overviewRows(chosen);
  if (!rows.length) return nothingFound("cases");
  const shown = rows.flatMap((row) => row.shown);
  const byRuntime = Map.groupBy(shown, (cell) => cell.runtime);
  const sizes = Map.groupBy(rows, (row) => row.group);
  const table = h(
    "table.matrix.overview",
    h(
      "thead",
      h(
        "tr",
        h("th", { scope: "col" }, "Case"),
        h("th", { scope: "col" }, "What works", chosen.narrowed && h("small", " in the whole run")),
        chosen.runtimes.map((runtime) =>
          h("th.runtime", { scope: "col" }, runtimeName(runtime), score(tally(byRuntime.get(runtime) ?? []), [])),
        ),
      ),
    ),
  );
  let body, group;
  const more = paged(rows, 150, (row) => {
    if (row.group !== group) {
      group = row.group;
      const heading = h("th", { scope: "rowgroup", colspan: chosen.runtimes.length + 2 }, group || "No topic", " ", h("small", counted(sizes.get(group).length, "case")));
      body = table.appendChild(h("tbody", (group || sizes.size > 1) && h("tr.group", heading)));
    }
    const { subject } = row;
    const summary = subject.summary && h("span.summary", { title: subject.summary }, subject.summary);
    return body.appendChild(
      h(
        "tr",
        h("th", { scope: "row" }, h("a", { href: caseLink(subject.name) }, subject.name), summary),
        h("td.works", answer(subject)),
        chosen.runtimes.map((runtime) => meeting(subject, runtime, row.shown)),
      ),
    );
  });
  const size = h("p.size", `${counted(rows.length, "case")}, ${counted(shown.length, "cell")}`);
  return [h("div.caption", size, legend(tally(shown))), table, more];
}
