// Keeps what this tab shows through a reload. Other tabs have their own storage.

export class Memory {
  #launch;
  #earlier = null;

  /** Choices from the menu are forgotten if the server has been started with other arguments. */
  constructor(menu) {
    this.#launch = JSON.stringify([menu.start, menu.agents]);
    this.isSameLaunch = this.recall("launch") === this.#launch;
    if (this.isSameLaunch) return;
    for (const key of ["analyst", "setup"]) this.keep(key, null);
  }

  keepGames({ state, earlier }) {
    if (earlier !== this.#earlier) this.keep("earlier", earlier);
    this.#earlier = earlier;
    this.keep("match", state);
    this.keep("launch", this.#launch);
  }

  recall(key) {
    return quietly(() => JSON.parse(sessionStorage.getItem(key)));
  }

  keep(key, value) {
    quietly(() => sessionStorage.setItem(key, JSON.stringify(value)));
  }

  /** Restores one property of an element, and keeps it after each such event. */
  follow(element, property, event) {
    element[property] = this.recall(element.id) ?? element[property];
    element.addEventListener(event, () => this.keep(element.id, element[property]));
  }

  // A record's games can be too large for sessionStorage. The tab's history holds far more.

  recallRecord() {
    return history.state?.launch === this.#launch ? JSON.parse(history.state.record) : null;
  }

  keepRecord(record) {
    quietly(() => history.replaceState({ launch: this.#launch, record: JSON.stringify(record) }, ""));
  }
}

/** Storage may be full or forbidden, which should cost only the memory. */
function quietly(use) {
  try {
    return use();
  } catch {
    return null;
  }
}
