// Puts the parts of the page together, and shows each answer of the server.
import { Charts } from "./charts.js";
import { Colours } from "./colours.js";
import { showFigures } from "./figures.js";
import { Link } from "./link.js";
import { Overlay } from "./overlay.js";
import { byId, setText } from "./common.js";
import { Regions } from "./regions.js";
import { Transport } from "./transport.js";
import { Viewer } from "./viewer.js";

const REFUSAL_MS = 6000;
const NO_ANSWER = "The server does not answer. Check the ssh tunnel. " +
  "If the server was started again, open the new address that it printed.";

let seen = null; // the key of the picture on the screen
let refusalTimer;

const link = new Link();
const wake = () => link.wake();
const viewer = new Viewer(() => (overlay.draw(), wake()), wake);
const regions = new Regions(link, () => overlay.draw());
const overlay = new Overlay(viewer, regions);
const colours = new Colours(() => ((seen = null), wake()));
const charts = new Charts(wake);
const transport = new Transport(link);

function sizeText(bytes) {
  const power = Math.min(4, Math.max(1, Math.floor(Math.log10(bytes || 1) / 3)));
  return `${Math.ceil(bytes / 1000 ** power)} ${" kMGT"[power]}B`;
}

function showState(state, message) {
  setText(byId("state"), state);
  byId("state").className = state;
  document.body.classList.toggle("lost", state === "disconnected");
  setText(byId("message"), message);
  byId("message").hidden = !message;
}

function showRefusal(text) {
  Object.assign(byId("refusal"), { textContent: text, hidden: false });
  clearTimeout(refusalTimer);
  refusalTimer = setTimeout(() => (byId("refusal").hidden = true), REFUSAL_MS);
}

function showHeader({ source, state, message, frame, backend, measured, table_bytes, command }) {
  setText(byId("source"), source);
  document.title = `${source} – cudamatrix live`;
  showState(state, message);
  const rate = measured >= 10 ? Math.round(measured).toLocaleString("en") : measured.toFixed(1);
  const facts = [
    frame && `${frame.width} × ${frame.height} ${frame.type}`,
    backend && (backend === "cuda" ? "GPU" : "CPU"),
    ["playing", "live"].includes(state) && measured > 0 && `${rate} frames/s`,
  ];
  setText(byId("progress"), facts.filter(Boolean).join(" · "));
  setText(byId("download"), `Download table (${sizeText(table_bytes)})`);
  setText(byId("command"), command);
}

function showFrame({ frame, fields, picture, pointer }, levels) {
  viewer.setFrame(frame.width, frame.height);
  byId("component").hidden = !frame.is_rgb;
  if (picture) {
    viewer.show(picture, colours.paint(picture, levels));
    seen = picture.key;
  }
  const records = frame.records.filter(({ component }) => !component || component === (colours.component ?? component));
  const chosen = records.filter(({ id }) => id === regions.selected);
  overlay.draw(records);
  showFigures(fields, records);
  byId("more").hidden = fields.includes("beam_x");
  charts.offer(fields);
  charts.choose(chosen.length ? chosen : records, chosen.length ? `of ${chosen[0].region} alone` : "");
  setText(byId("frame"), Object.entries(frame.origin).map((pair) => pair.join(" ")).join(" · "));
  setText(byId("pointer"), pointer ? `x ${pointer.x}, y ${pointer.y}: ${pointer.values.join(", ")}` : "");
}

byId("clear").onclick = () => {
  if (confirm("Start the table and the charts anew? The rows so far will not be in the download.")) link.send("clear");
};

byId("copy").onclick = async () => {
  await navigator.clipboard.writeText(byId("command").textContent);
  setText(byId("copy"), "Copied");
  setTimeout(() => setText(byId("copy"), "Copy"), 1500);
};

link.run({
  request: () => ({ seen, ...viewer.request, ...colours.request, charts: charts.request }),
  refused: showRefusal,
  lost: (text) => showState("disconnected", text ?? NO_ANSWER),
  show(answer, levels) {
    showHeader(answer);
    // What the user has done meanwhile is newer than this answer.
    if (!link.hasChangesToSend) {
      regions.set(answer.regions);
      if (answer.file) transport.show(answer.state, answer.file);
    }
    if (answer.frame) showFrame(answer, levels);
    charts.add(answer.charts);
    return Boolean(answer.picture) || ["playing", "live"].includes(answer.state);
  },
});
