// Strip charts. Each point is the least and the greatest value of so many frames, so none is missed.
import { blankContext, byId, colourOf, element, setText } from "./common.js";

const POINTS = 300;
const TIERS = 5; // a point of tier t has 10 ** t frames
const FIRST_CHOICES = ["beam_x", "beam_y", "centroid_x", "centroid_y", "sum", "mean", "max"];
// The components of one region differ in colour, and those of several in their dashes.
const COMPONENT_COLOURS = { R: "#ff7b72", G: "#7ee787", B: "#6cb6ff" };
const DASHES = { G: [6, 4], B: [1, 4] };
const [TOP, BOTTOM, LEFT] = [30, 18, 58]; // margins, in pixels

// About `count` round numbers between two others, and their texts.
function ticksOf(low, high, count) {
  const rough = (high - low) / count;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 5, 10].find((factor) => factor * decade >= rough);
  const size = Math.max(-low, high);
  const digits = Math.floor(Math.log10(size)) - Math.floor(Math.log10(step));
  const text = (value) => size >= 1e6 || size < 1e-3
    ? value.toExponential(Math.min(digits, 16)).replace("e+", "e")
    : value.toFixed(Math.max(0, -Math.floor(Math.log10(step))));
  return Array.from({ length: count + 1 }, (_, i) => (Math.ceil(low / step) + i) * step)
    .filter((value) => value <= high)
    .map((value) => [value, value ? text(value) : "0"]);
}

function rangeOf(values) {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  const room = Math.max((high - low) / 12, Math.abs(high) * 1e-12) * (high > low) || Math.abs(high) / 100 || 1;
  return [low - room, high + room];
}

export class Charts {
  #plots = [...byId("plots").children].map((figure) => [...figure.children]);
  #points = []; // as the server sends them, the oldest first
  #series = null; // tells whose points they are
  #traces = [];

  constructor(changed) {
    for (let tier = 0; tier < TIERS; tier++)
      byId("span").append(element("option", { value: tier }, `${(POINTS * 10 ** tier).toLocaleString("en")} frames`));
    byId("charts").onchange = changed;
    new ResizeObserver(() => this.#draw()).observe(byId("plots"));
  }

  get request() {
    const fields = this.#plots.map(([choice]) => choice.value).filter(Boolean);
    return { fields, tier: Number(byId("span").value), series: this.#series, since: this.#points.at(-1)?.index ?? 0 };
  }

  offer(fields) {
    if (this.#plots[0][0].length || !fields.length) return;
    const first = [...FIRST_CHOICES.filter((field) => fields.includes(field)), ...fields];
    this.#plots.forEach(([choice], i) => {
      choice.append(...fields.map((field) => element("option", {}, field)));
      choice.value = first[i];
    });
  }

  // The last point may have grown, so it comes again.
  add({ series, points }) {
    const before = JSON.stringify(this.#points.at(-1));
    const kept = series === this.#series ? this.#points.filter(({ index }) => !(index >= points[0]?.index)) : [];
    const same = series === this.#series && JSON.stringify(points.at(-1)) === before;
    this.#points = [...kept, ...points].filter(({ index }, _, all) => index > all.at(-1).index - POINTS);
    this.#series = series;
    if (!same) this.#draw();
  }

  // Draws a trace for each of these records' regions and components.
  choose(records, title) {
    const traces = records.map(({ id, component }) => ({ id, component, key: `${id}${component ?? ""}` }));
    setText(byId("charted"), title);
    if (JSON.stringify(traces) === JSON.stringify(this.#traces)) return;
    this.#traces = traces;
    this.#draw();
  }

  #draw() {
    this.#plots.forEach(([, canvas], field) => {
      const context = blankContext(canvas);
      const spanOf = (point, { key }) => point.traces[key]?.[field] ?? [];
      const values = this.#traces.flatMap((trace) => this.#points.flatMap((point) => spanOf(point, trace)));
      const [width, height] = [canvas.clientWidth, canvas.clientHeight];
      Object.assign(context, { font: "11px system-ui, sans-serif", fillStyle: "#97a2b1", textBaseline: "middle" });
      if (!values.length) {
        context.textAlign = "center";
        context.fillText("no values so far", width / 2, (TOP + height - BOTTOM) / 2);
        return;
      }
      const [low, high] = rangeOf(values);
      const ticks = ticksOf(low, high, 4);
      const left = Math.max(LEFT, ...ticks.map(([, text]) => context.measureText(text).width + 8));
      const first = this.#points[0].index;
      const xOf = ({ index }) => left + ((index - first) * (width - left - 3)) / (POINTS - 1);
      const yOf = (value) => TOP + ((high - value) / (high - low)) * (height - TOP - BOTTOM);
      this.#drawAxes(context, ticks, { left, width, height, xOf, yOf });
      Object.assign(context, { lineWidth: 1.4, lineJoin: "round", lineCap: "round" });
      for (const trace of this.#traces) {
        const own = this.#traces.every(({ id }) => id === trace.id) && COMPONENT_COLOURS[trace.component];
        context.strokeStyle = own || colourOf(trace.id);
        context.setLineDash((!own && DASHES[trace.component]) || []);
        context.beginPath();
        let joined = false;
        for (const point of this.#points) {
          const span = spanOf(point, trace);
          if (span.length && (!joined || point.after_jump)) context.moveTo(xOf(point) - 0.1, yOf(span[0]));
          span.forEach((value) => context.lineTo(xOf(point), yOf(value)));
          joined = span.length > 0;
        }
        context.stroke();
      }
    });
  }

  #drawAxes(context, ticks, { left, width, height, xOf, yOf }) {
    context.textAlign = "right";
    for (const [value, text] of ticks) context.fillText(text, left - 6, yOf(value));
    const label = ({ frame, time }) => `frame ${frame}, ${new Date(time).toLocaleTimeString("en-GB")}`;
    const [oldest, newest] = [this.#points[0], this.#points.at(-1)];
    const room = context.measureText(label(newest)).width;
    const end = Math.max(xOf(newest), left + room);
    context.fillText(label(newest), end, height - BOTTOM / 2 + 1);
    context.textAlign = "left";
    if (end - left > 2.1 * room) context.fillText(label(oldest), left, height - BOTTOM / 2 + 1);
    context.fillStyle = "#2a313c";
    for (const [value] of ticks) context.fillRect(left, Math.round(yOf(value)), width - left, 1);
    for (const point of this.#points.filter((each) => each.after_jump))
      context.fillRect(Math.round(xOf(point)), TOP, 1, height - TOP - BOTTOM);
  }
}
