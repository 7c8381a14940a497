// Connects the parts of the page.

import { connectAnalysis, showAnalysis } from "./analysis.js";
import { Analyst } from "./analyst.js";
import { fetchMenu, insist } from "./api.js";
import { Board } from "./board.js";
import { connectControls, showControls } from "./controls.js";
import { byId, setText } from "./dom.js";
import { connectGames, showGames } from "./games.js";
import { connectGraph, showGraph } from "./graph.js";
import { connectKeys } from "./keys.js";
import { newId, newLine } from "./line.js";
import { Match } from "./match.js";
import { Memory } from "./memory.js";
import { showPlayers, showShares } from "./players.js";
import { report } from "./problem.js";
import { connectRecords } from "./records.js";
import { connectSetup } from "./setup.js";
import { showRules, showStory } from "./story.js";
import { showExtraChances, showTurn } from "./turn.js";
import { Zoom } from "./zoom.js";

async function start() {
  const menu = await insist(fetchMenu);
  const memory = new Memory(menu);
  const match = new Match(menu);
  const analyst = new Analyst(match);
  const board = new Board((action) => match.play(action));
  const zoom = new Zoom(memory);

  function showBusy() {
    document.querySelector("main").setAttribute("aria-busy", match.isBusy);
  }

  function showAnalyst() {
    const { policy = {}, exact } = analyst.position;
    const shown = exact ? {} : policy; // where the solver knows, a preference would only mislead
    board.showAnalysis(shown, analyst.bestMoves, match.nextMove);
    showExtraChances(shown, match.view);
    showShares(analyst.shares);
    showGraph(match, analyst.review);
    showAnalysis(match, analyst);
  }

  function showMatch() {
    const focused = document.querySelector("button:focus-visible");
    setText(byId("title"), match.view.title);
    board.show(match.view, match.isPersonsTurn);
    zoom.show(board.cell(match.nextMove ?? match.line.moves.at(-1)));
    showTurn(match);
    showStory(match);
    showRules(match.view);
    showPlayers(match, menu);
    showControls(match);
    showGames(match);
    showAnalyst();
    showBusy();
    // A button that has done its work and gone, as Swap does, hands the keyboard to the board.
    if (focused && (focused.disabled || !focused.checkVisibility({ visibilityProperty: true }))) board.moveCursor(0, 0);
  }

  match.addEventListener("busy", showBusy);
  match.addEventListener("change", showMatch);
  match.addEventListener("change", () => memory.keepGames(match));
  analyst.addEventListener("change", showAnalyst);
  memory.follow(byId("rules"), "open", "toggle");
  connectControls(match, memory);
  connectGames(match);
  connectSetup(match, menu, memory);
  connectRecords(match, menu, memory);
  connectAnalysis(match, analyst, menu, memory);
  connectGraph(match);

  const kept = memory.recall("match");
  match.earlier = memory.recall("earlier") ?? [];
  for (const { line } of [kept ?? [], match.earlier].flat()) line.id ??= newId(); // a tab may outlast an upgrade
  const isResumed = kept && memory.isSameLaunch && (await match.resume(kept));
  if (!isResumed) {
    if (kept) match.shelve(kept);
    await match.resume({ line: newLine(menu.start.game, menu.start.options) });
  }
  connectKeys(match, board);
}

start().catch(report);
