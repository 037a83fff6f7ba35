// The picture: which part of the frame is in view, and where the pointer is on it.
// A place on the frame counts cells from its top left corner, so cell 0 has its centre at 0.5.
import { blankContext, byId, clamp } from "./common.js";

const LARGEST_CELL = 64; // pixels
const ZOOM_STEP = 1.5;

export class Viewer {
  frame = null; // its width and height
  pointer = null; // a place on the stage
  #zoom = 1; // 1 fits the frame
  #centre = [0, 0];
  #picture = null;
  #pixels = document.createElement("canvas");
  #changed;

  constructor(changed, pointed) {
    this.#changed = changed;
    const stage = byId("stage");
    new ResizeObserver(() => this.#moved()).observe(stage);
    stage.addEventListener("wheel", (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 33 : 1);
      this.#zoomBy(ZOOM_STEP ** (-pixels / 120), this.#onStage(event));
    }, { passive: false });
    for (const kind of ["pointermove", "pointerleave"])
      stage.addEventListener(kind, (event) => {
        this.pointer = kind === "pointermove" ? this.#onStage(event) : null;
        pointed();
      });
    byId("zoom-in").onclick = () => this.#zoomBy(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.#zoomBy(1 / ZOOM_STEP);
    byId("fit").onclick = () => this.#zoomBy(0);
  }

  get size() {
    const { clientWidth, clientHeight } = byId("stage");
    return [Math.max(1, clientWidth), Math.max(1, clientHeight)];
  }

  // Pixels to a cell.
  get scale() {
    const [width, height] = this.size;
    return this.#zoom * Math.min(width / this.frame[0], height / this.frame[1]);
  }

  toStage(place) {
    const { size, scale } = this;
    return place.map((at, axis) => (at - this.#centre[axis]) * scale + size[axis] / 2);
  }

  toFrame(point) {
    const { size, scale } = this;
    return point.map((at, axis) => (at - size[axis] / 2) / scale + this.#centre[axis]);
  }

  placeOf(event) {
    return this.toFrame(this.#onStage(event));
  }

  // The cells in view, as left, top, right and bottom.
  get window() {
    const within = (place, round) => place.map((at, axis) => clamp(round(at), 0, this.frame[axis]));
    return [...within(this.toFrame([0, 0]), Math.floor), ...within(this.toFrame(this.size), Math.ceil)];
  }

  get request() {
    const cell = this.frame && this.pointer && this.toFrame(this.pointer).map(Math.floor);
    return { window: this.frame && this.window, size: this.size, pointer: cell };
  }

  // Puts a place of the frame under the pointer.
  pan(place, event) {
    const now = this.placeOf(event);
    this.#centre = this.#centre.map((at, axis) => at + place[axis] - now[axis]);
    this.#moved();
  }

  setFrame(width, height) {
    if (this.frame?.[0] === width && this.frame[1] === height) return;
    this.frame = [width, height];
    this.#zoomBy(0);
  }

  show(picture, image) {
    this.#picture = picture;
    Object.assign(this.#pixels, { width: image.width, height: image.height });
    this.#pixels.getContext("2d").putImageData(image, 0, 0);
    this.#draw();
  }

  #onStage(event) {
    const { left, top } = byId("stage").getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  #zoomBy(factor, point = this.size.map((side) => side / 2)) {
    if (!this.frame) return;
    const before = this.toFrame(point);
    this.#zoom = Math.max(1, this.#zoom * Math.min(factor, LARGEST_CELL / this.scale));
    const after = this.toFrame(point);
    this.#centre = this.#centre.map((at, axis) => at + before[axis] - after[axis]);
    this.#moved();
  }

  #moved() {
    if (!this.frame) return;
    this.#centre = this.#centre.map((at, axis) => {
      const half = Math.min(this.size[axis] / this.scale, this.frame[axis]) / 2;
      return clamp(at, half, this.frame[axis] - half);
    });
    byId("fit").disabled = byId("zoom-out").disabled = this.#zoom === 1;
    this.#draw();
    this.#changed();
  }

  #draw() {
    if (!this.#picture) return;
    const { x, y, step, width, height } = this.#picture;
    const context = blankContext(byId("cells"));
    const pixel = step * this.scale;
    context.save();
    context.beginPath();
    context.rect(...this.toStage([0, 0]), ...this.frame.map((side) => side * this.scale));
    context.clip(); // the last pixel may stand for fewer cells than the others
    context.imageSmoothingEnabled = pixel * devicePixelRatio < 1;
    context.drawImage(this.#pixels, ...this.toStage([x, y]), width * pixel, height * pixel);
    context.restore();
  }
}
