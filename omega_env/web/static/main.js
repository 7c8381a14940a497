// Connects the parts of the page.

import { Analyst } from "./analyst.js";
import { fetchMenu } from "./api.js";
import { Board } from "./board.js";
import { connectControls, showControls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { connectAnalysis, showGraph } from "./graph.js";
import { connectKeys } from "./keys.js";
import { Match } from "./match.js";
import { resume } from "./memory.js";
import { showPlayers, showShares } from "./players.js";
import { report } from "./problem.js";
import { connectRecords } from "./records.js";
import { connectSetup } from "./setup.js";
import { showExtraChances, showTurn } from "./turn.js";

async function start() {
  const menu = await fetchMenu();
  const match = new Match(menu);
  const analyst = new Analyst(match);
  const board = new Board((cell) => match.play(cell));

  function showBusy() {
    document.querySelector("main").setAttribute("aria-busy", match.isBusy);
  }

  function showAnalysis() {
    const { policy = {}, shares } = analyst.current;
    board.showChances(policy);
    showExtraChances(policy);
    showShares(shares);
    showGraph(match, analyst);
  }

  function showMatch() {
    setText(byId("title"), menu.games.find(({ name }) => name === match.line.game).title);
    board.show(match.view, match.isPersonsTurn);
    showTurn(match);
    showPlayers(match, menu);
    showControls(match);
    showAnalysis();
    showBusy();
  }

  match.addEventListener("busy", showBusy);
  match.addEventListener("change", showMatch);
  analyst.addEventListener("change", showAnalysis);
  connectControls(match);
  connectSetup(match, menu);
  connectRecords(match, menu);
  await resume(match, menu);
  connectAnalysis(match, analyst, menu);
  connectKeys(match, board);
}

start().catch(report);
