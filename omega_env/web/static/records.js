// Saving this game as a record file, and opening one.

import { ask, upload } from "./api.js";
import { byId, html, setVisible } from "./dom.js";
import { report } from "./problem.js";

export function connectRecords(match, menu) {
  const [picker, choice] = [byId("file"), byId("record-games")];
  let games = [];

  async function open(file) {
    if (file.size > menu.max_upload_bytes) {
      const limit = menu.max_upload_bytes.toLocaleString("en");
      throw new Error(`${file.name} is larger than the limit of ${limit} bytes`);
    }
    ({ games } = await upload(file));
    byId("record-name").textContent = file.name;
    choice.replaceChildren(html("option", { hidden: "", disabled: "" }, "Choose a game"));
    for (const { number, agents, result } of games) {
      choice.add(new Option(`${number}. ${agents.join(" vs ")}: ${result}`));
    }
    choice.selectedIndex = 1;
    setVisible(byId("record"), true);
    await match.load(games[0], 0);
  }

  byId("save").addEventListener("click", () => save(match).catch(report));
  byId("open").addEventListener("click", () => picker.click());
  picker.addEventListener("change", async () => {
    if (picker.files.length) await open(picker.files[0]).catch(report);
    picker.value = ""; // or picking the same file again would do nothing
  });
  choice.addEventListener("change", () => match.load(games[choice.selectedIndex - 1], 0));
  match.addEventListener("change", () => {
    if (!match.isRecord) choice.selectedIndex = 0;
  });
}

async function save({ line, names }) {
  const { text } = await ask("save", line, line.moves.length, { agents: names });
  const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  html("a", { href, download: `${line.game}-game.jsonl` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
