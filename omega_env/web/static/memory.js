// Keeps this tab's game through a reload. Other tabs have their own storage.

const KEY = "omega-play";

/** Shows the remembered game, unless the server has since been started on another. */
export async function resume(match, menu) {
  const launch = JSON.stringify([menu.start, menu.agents]);
  const kept = quietly(() => JSON.parse(sessionStorage.getItem(KEY)));
  match.addEventListener("change", () => {
    const { line, step, seats, paused } = match;
    quietly(() => sessionStorage.setItem(KEY, JSON.stringify({ launch, line, step, seats, paused })));
  });

  if (kept?.launch === launch) {
    match.seats = kept.seats;
    if (await match.load(kept.line, kept.step, kept.paused)) return;
  }
  await match.load({ game: menu.start.game, options: menu.start.options, moves: [], rolls: [] });
}

/** Storage may be full or forbidden, which should cost only the memory. */
function quietly(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
