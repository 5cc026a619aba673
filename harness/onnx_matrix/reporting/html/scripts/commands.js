// The commands that repeat a cell and look into it.
import { exportAxes, reachedRuntime } from "./data.js";
import { byId, h, joined } from "./dom.js";

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

/** The words of the command `verb` for a cell. With `over`, that axis is bisected and so isn't pinned. */
function command(verb, cell, over) {
  const { case: subject, torch } = cell.export;
  const path = subject.path.startsWith("-") ? `./${subject.path}` : subject.path;
  const words = [
    ["onnx-matrix", verb, subject.bundled ? subject.name : path],
    over ? ["--over", over] : [],
    exportAxes.flatMap(({ name, flag }) => (torch && name !== over ? [flag, String(cell.export[name])] : [])),
    over !== cell.runtime.name ? ["--runtime", over === cell.runtime.library ? cell.runtime.name : cell.runtime.pin] : [],
    subject.arguments,
  ];
  return words.flat().map(quoted);
}

function offered(cell) {
  const offers = [["Reproduce", command("run", cell)]];
  if (cell.verdict.status !== "fail") return offers;
  const { library: name } = cell.runtime;
  offers.push(["Explain", command("explain", cell)]);
  if (reachedRuntime(cell)) offers.push(["Reduce", command("reduce", cell)]);
  offers.push(["Find a fix", command("fix", cell)]);
  // A user's own environment has one torch release, so there is nothing to bisect.
  const ownTorch = cell.export.case.arguments.includes("--python");
  if (cell.export.torch && !ownTorch) offers.push(["Bisect torch", command("bisect", cell, "torch")]);
  if (reachedRuntime(cell)) offers.push([`Bisect ${name}`, command("bisect", cell, name)]);
  return offers;
}

async function copy(code, button) {
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    // A page served over plain HTTP has no clipboard.
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  byId("announcement").textContent = button.textContent;
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

export function commandList(cell) {
  const rows = offered(cell).map(([label, words]) => {
    // Each word is a box: a line broken after a flag's dashes would read as a lone "--".
    const code = h("code", joined(words.map((word) => h("span", word)), " "));
    const button = h("button", { type: "button", "aria-label": `Copy: ${label}`, click: () => copy(code, button) }, "Copy");
    return h("div", h("dt", label), h("dd", code, button));
  });
  return h("dl.commands", rows);
}
