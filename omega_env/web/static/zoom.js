// Where a board's cells are too small for a finger, it can be enlarged within a frame that scrolls.

import { byId, setPresent, setText } from "./dom.js";

const SMALL = 30; // pixels between cells, below which zooming is offered
const ZOOMED = 40;
const UNIT = 100; // the board's own lengths between cells

export class Zoom {
  #frame = byId("frame");
  #board = byId("board");
  #button = byId("zoom");
  #isWanted;
  #followed = null;

  constructor(memory) {
    this.#isWanted = memory.recall("zoom") ?? false;
    this.#button.addEventListener("click", () => {
      this.#isWanted = !this.#isWanted;
      memory.keep("zoom", this.#isWanted);
      this.#fit();
      this.#centre();
    });
    window.addEventListener("resize", () => this.#fit());
  }

  /** Brings `cell` into the frame if it is another than last time, and out of sight. */
  show(cell) {
    this.#fit();
    if (cell === this.#followed) return;
    this.#followed = cell;
    const [inner, outer] = [cell, this.#frame].map((element) => element.getBoundingClientRect());
    const isInside = inner.left >= outer.left && inner.right <= outer.right
      && inner.top >= outer.top && inner.bottom <= outer.bottom;
    if (!isInside) this.#centre();
  }

  #fit() {
    const { width, height } = this.#board.viewBox.baseVal;
    const isSmall = UNIT * Math.min(this.#frame.offsetWidth / width, this.#frame.offsetHeight / height) < SMALL;
    const isZoomed = isSmall && this.#isWanted;
    setPresent(this.#button, isSmall);
    setText(this.#button, isZoomed ? "Whole board" : "Zoom in");
    this.#frame.classList.toggle("zoomed", isZoomed);
    this.#board.style.width = isZoomed ? `${(width / UNIT) * ZOOMED}px` : "";
  }

  #centre() {
    const [inner, outer] = [this.#followed, this.#frame].map((element) => element.getBoundingClientRect());
    this.#frame.scrollBy(
      (inner.left + inner.right - outer.left - outer.right) / 2,
      (inner.top + inner.bottom - outer.top - outer.bottom) / 2,
    );
  }
}
