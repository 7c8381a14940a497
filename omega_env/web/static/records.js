// Saving this game as a record file, and opening one.

import { ask, upload } from "./api.js";
import { byId, html, setText, setVisible } from "./dom.js";
import { newId } from "./line.js";
import { distinct } from "./names.js";
import { report } from "./problem.js";

export function connectRecords(match, menu, memory) {
  const [picker, choice] = [byId("file"), byId("record-games")];
  let latest = memory.recallRecord();
  const opened = new Map(latest ? [[latest.id, latest]] : []); // each is {id, name, games, note}
  let listed = null;

  /** The card shows the file of the game on show, or else the last that was opened. */
  function show() {
    const { source, number } = match.line;
    if (source && !opened.has(source.id)) { // a reload keeps only the last file
      opened.set(source.id, { ...source, games: [], note: "Open the file again for its other games." });
    }
    const record = opened.get(source?.id) ?? latest;
    setVisible(byId("record"), record);
    if (!record) return;
    if (number && !record.games.some((game) => game.number === number)) record.games.push(match.line);
    if (record !== listed) choice.replaceChildren(html("option", { value: "", hidden: "", disabled: "" }, "Choose a game"));
    listed = record;
    choice.append(...record.games.slice(choice.length - 1).map((game) => new Option(describe(game, match), game.number)));
    setText(byId("record-name"), record.name);
    setText(byId("record-warning"), record.note);
    if (!match.isBusy) choice.value = number ?? "";
  }

  function load({ id, name }, game) {
    return match.load({ ...game, id: newId(), source: { id, name } });
  }

  /** The first games are shown at once, while the server goes on checking the rest. */
  async function open(file) {
    if (file.size > menu.max_upload_bytes) {
      const limit = menu.max_upload_bytes.toLocaleString("en");
      throw new Error(`${file.name} is larger than the limit of ${limit} bytes`);
    }
    const data = await file.arrayBuffer(); // an arena may still be adding to the file
    const { games, total, warning } = await upload(file.name, data, 0);
    const record = { id: newId(), name: file.name, games, note: "" };
    opened.set(record.id, record);
    latest = record;
    await load(record, games[0]);
    memory.keepRecord({ ...record, note: "Open the file again for its other games." });
    try {
      while (games.length < total) {
        record.note = `Checked ${games.length.toLocaleString("en")} of ${total.toLocaleString("en")} games…`;
        show();
        games.push(...(await upload(file.name, data, games.length)).games);
      }
      record.note = warning;
    } catch (error) {
      record.note = `${error.message}. The games from there on are left out.`;
    }
    if (record === latest) memory.keepRecord(record);
    show();
  }

  byId("save").addEventListener("click", () => save(match).catch(report));
  byId("open").addEventListener("click", () => picker.click());
  picker.addEventListener("change", () => {
    if (picker.files.length) open(picker.files[0]).catch(report);
    picker.value = ""; // or picking the same file again would do nothing
  });
  choice.addEventListener("change", () => load(listed, listed.games[choice.selectedIndex - 1]));
  match.addEventListener("change", show);
}

function describe({ number, agents, outcome, result }, match) {
  const titles = agents.map((name) => match.titleOf(name));
  return `${number}. ${titles.join(" vs ")}: ${outcome ? `${distinct(titles)[outcome[0]]} ${outcome[1]}` : result}`;
}

async function save({ line, credits, authors }) {
  const names = { agents: credits, authors: authors.map(({ name }) => name) };
  const { text } = await ask("save", line, line.moves.length, names);
  const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  html("a", { href, download: `${line.game}-game.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
