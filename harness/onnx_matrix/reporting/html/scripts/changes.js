// What changed against a baseline or an earlier run. History draws its changes in the same way.
import { caseLink, link } from "./address.js";
import { casesByName, cellId, data, placeText } from "./data.js";
import { counted, disclosure, h, number, pagedList, unseen } from "./dom.js";
import { labelled, ruleText } from "./marks.js";

const KINDS = {
  regression: ["▼", "regression", "regressions"],
  fix: ["▲", "fix", "fixes"],
  changed: ["◆", "changed failure", "changed failures"],
  new: ["+", "new cell", "new cells"],
  missing: ["−", "missing cell", "missing cells"],
};

export function changeSummary(groups) {
  const parts = [...Map.groupBy(groups, (group) => group.kind)].map(([kind, members]) => {
    const count = members.reduce((sum, group) => sum + group.cells.length, 0);
    return `${number(count)} ${KINDS[kind][count === 1 ? 1 : 2]}`;
  });
  return parts.join(", ");
}

export const transition = ({ old, new: now }) =>
  h("span.transition", old ? labelled(old) : "absent", h("span", { "aria-hidden": "true" }, "→"), unseen("to"), now ? labelled(now) : "absent");

function changedCells(group) {
  const linked = group.new && casesByName.has(group.case);
  return pagedList(h("ul.plain"), group.cells, 20, (place) =>
    h("li", linked ? h("a", { href: link({ cell: cellId(group.case, place) }) }, placeText(place)) : placeText(place)),
  );
}

function changeRow(group, edited) {
  const [sign, word] = KINDS[group.kind];
  return h(
    "li.change",
    h(`span.kind.${group.kind}`, h("span", { "aria-hidden": "true" }, `${sign} `), word),
    h("div", h("b", casesByName.has(group.case) ? h("a", { href: caseLink(group.case) }, group.case) : group.case), ruleText(group.rule)),
    h(
      "div",
      transition(group),
      group.against && h("span.quiet", ` against ${group.against}`),
      edited.includes(group.case) && h("b.edited", " Its script was edited."),
      group.message && h("code.message", group.message),
      disclosure(counted(group.cells.length, "cell"), () => changedCells(group)),
    ),
  );
}

export const changeList = (groups, edited = []) => pagedList(h("ul.changes"), groups, 6, (group) => changeRow(group, edited));

export function packageList(packages) {
  const same = Map.groupBy(packages, (change) => JSON.stringify([change.package, change.old, change.new]));
  return pagedList(h("ul.packages"), [...same.values()], 8, (changes) =>
    h(
      "li",
      h("b", changes[0].package),
      ` ${changes[0].old ?? "absent"} → ${changes[0].new ?? "absent"} `,
      h("span.quiet", `in ${changes.map((change) => change.environment).join(", ")}`),
    ),
  );
}

/** What changed: against the baseline, whose gate may fail; or else against earlier runs, where there is no gate. */
export function differencePanel() {
  const last = data.history?.at(-1);
  if (!data.difference && !last) return null;
  const { groups, packages, compared, failed } = data.difference ?? last;
  const against = data.difference ? "the baseline" : "earlier runs";
  const calm = compared ? "Nothing changed" : `Nothing to compare with ${against}`;
  return h(
    `section.card.difference${failed ? ".failed" : ""}`,
    { "aria-labelledby": "changed" },
    h(
      "div.card-head",
      h("h2", { id: "changed" }, groups.length ? `What changed: ${changeSummary(groups)}` : calm),
      h("span.quiet", `${counted(compared, "cell")} compared with ${against}`, failed && [" · ", h("b.gate", "the gate fails")]),
    ),
    groups.length > 0 && changeList(groups, last?.edited),
    packages.length > 0 && h("div.card-foot", h("h3", "Packages that differ"), packageList(packages)),
  );
}
