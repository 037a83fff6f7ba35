// Play, pause and step, for files.
import { byId, element, setText } from "./common.js";

const RATES = [1, 3, 10, 30, 100, 1000, 0];
const TAKE_TEXT = "select, #list input, #range input";
const TAKE_SPACE = `${TAKE_TEXT}, button, #loop`;

export class Transport {
  #playing = false;
  #sliding = false;

  constructor(link) {
    const slider = byId("position");
    byId("play").onclick = () => link.send(this.#playing ? "pause" : "play");
    byId("back").onclick = () => link.send("step", { by: -1 });
    byId("forward").onclick = () => link.send("step", { by: 1 });
    slider.oninput = () => link.send("go", { position: slider.valueAsNumber }, "go");
    slider.onpointerdown = () => (this.#sliding = true);
    slider.onpointerup = slider.onpointercancel = () => (this.#sliding = false);
    byId("rate").onchange = byId("loop").onchange = () =>
      link.send("pace", { rate: Number(byId("rate").value), loop: byId("loop").checked });
    document.addEventListener("keydown", (event) => {
      const button = { " ": "play", ",": "back", ".": "forward" }[event.key];
      const hasItsOwnUse = event.target.matches(event.key === " " ? TAKE_SPACE : TAKE_TEXT);
      if (!button || hasItsOwnUse || byId("transport").hidden) return;
      event.preventDefault();
      if (!(event.repeat && link.hasChangesToSend)) byId(button).click();
    });
  }

  show(state, { position, length, rate, loop }) {
    this.#playing = state === "playing";
    byId("transport").hidden = length === 1;
    setText(byId("play"), this.#playing ? "Pause" : "Play");
    if (![...byId("rate").options].some(({ value }) => Number(value) === rate)) {
      const rates = [...new Set([rate, ...RATES])].sort((a, b) => (a || Infinity) - (b || Infinity));
      const option = (value) => element("option", { value }, value ? `${value} frames/s` : "full speed");
      byId("rate").replaceChildren(...rates.map(option));
    }
    if (Number(byId("rate").value) !== rate) byId("rate").value = rate;
    byId("loop").checked = loop;
    byId("position").max = Math.max(length - 1, position);
    if (!this.#sliding) byId("position").value = position;
  }
}
