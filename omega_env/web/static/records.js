// Saving this game as a record file, and opening one.

import { ask, upload } from "./api.js";
import { byId, html, setVisible } from "./dom.js";
import { report } from "./problem.js";

export function connectRecords(match, menu, memory) {
  const [picker, choice] = [byId("file"), byId("record-games")];
  let games = [];

  function list(record) {
    ({ games } = record);
    byId("record-name").textContent = record.name;
    byId("record-warning").textContent = record.warning;
    choice.replaceChildren(html("option", { value: "", hidden: "", disabled: "" }, "Choose a game"));
    for (const { number, agents, outcome } of games) {
      choice.add(new Option(`${number}. ${agents.join(" vs ")}: ${outcome}`, number));
    }
    setVisible(byId("record"), true);
  }

  async function open(file) {
    if (file.size > menu.max_upload_bytes) {
      const limit = menu.max_upload_bytes.toLocaleString("en");
      throw new Error(`${file.name} is larger than the limit of ${limit} bytes`);
    }
    const record = { name: file.name, ...(await upload(file)) };
    memory.keepRecord(record);
    list(record);
    await match.load(games[0]);
  }

  const kept = memory.recallRecord();
  if (kept) list(kept);

  byId("save").addEventListener("click", () => save(match).catch(report));
  byId("open").addEventListener("click", () => picker.click());
  picker.addEventListener("change", async () => {
    if (picker.files.length) await open(picker.files[0]).catch(report);
    picker.value = ""; // or picking the same file again would do nothing
  });
  choice.addEventListener("change", () => match.load(games[choice.selectedIndex - 1]));
  match.addEventListener("change", () => {
    if (!match.isBusy) choice.value = match.line.number ?? "";
  });
}

async function save({ line, credits }) {
  const { text } = await ask("save", line, line.moves.length, { agents: credits });
  const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  html("a", { href, download: `${line.game}-game.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
