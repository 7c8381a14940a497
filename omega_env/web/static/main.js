// Connects the parts of the page.

import { Analyst } from "./analyst.js";
import { fetchMenu, insist } from "./api.js";
import { Board } from "./board.js";
import { connectControls, showControls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { connectAnalysis, showGraph } from "./graph.js";
import { connectKeys } from "./keys.js";
import { Match, newLine } from "./match.js";
import { Memory } from "./memory.js";
import { showPlayers, showShares } from "./players.js";
import { report } from "./problem.js";
import { connectRecords } from "./records.js";
import { connectSetup } from "./setup.js";
import { showRules, showStory } from "./story.js";
import { showExtraChances, showTurn } from "./turn.js";
import { connectVerdict, showVerdict } from "./verdict.js";

async function start() {
  const menu = await insist(fetchMenu);
  const memory = new Memory(menu);
  const match = new Match(menu);
  const analyst = new Analyst(match, menu);
  const board = new Board((cell) => match.play(cell));

  function showBusy() {
    document.querySelector("main").setAttribute("aria-busy", match.isBusy);
  }

  function showAnalysis() {
    const { policy = {}, shares } = analyst.current;
    board.showAnalysis(policy, analyst.bestMoves(match.step), match.nextMove);
    showExtraChances(policy);
    showShares(shares);
    showGraph(match, analyst);
    showVerdict(match, analyst);
  }

  function showMatch() {
    setText(byId("title"), match.view.title);
    board.show(match.view, match.isPersonsTurn);
    showTurn(match);
    showStory(match);
    showRules(match.view);
    showPlayers(match, menu);
    showControls(match);
    showAnalysis();
    showBusy();
  }

  match.addEventListener("busy", showBusy);
  match.addEventListener("change", showMatch);
  match.addEventListener("change", () => memory.keep("match", match.state));
  analyst.addEventListener("change", showAnalysis);
  memory.follow(byId("rules"), "open", "toggle");
  connectControls(match, memory);
  connectSetup(match, menu, memory);
  connectRecords(match, menu, memory);
  connectAnalysis(match, analyst, menu, memory);
  connectVerdict(match, analyst);

  const kept = memory.recall("match");
  const isResumed = kept && (await match.resume(kept));
  if (!isResumed) await match.resume({ line: newLine(menu.start.game, menu.start.options) });
  connectKeys(match, board);
}

start().catch(report);
