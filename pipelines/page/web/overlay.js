// The regions on the picture, how the mouse and the keyboard change them, and the beams in them.
import { boxOf, circleAround, isCircle, moved, rectangleBetween, resized } from "./geometry.js";
import { byId, colourOf, keepChildren, setAttributes, setText, svg } from "./common.js";

const SIDES = [[-1, 0, "ew"], [1, 0, "ew"], [0, -1, "ns"], [0, 1, "ns"]];
const CORNERS = [[-1, -1, "nwse"], [1, 1, "nwse"], [1, -1, "nesw"], [-1, 1, "nesw"]];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HANDLE = 8; // pixels
const SHORTEST_DRAG = 4; // pixels; less is a click

const tool = () => document.querySelector("[name=tool]:checked").value;

// A record's centre, diameters and angle: ISO 11146's, or else those of its moments.
function ellipseOf(record) {
  const { beam_x, beam_y, beam_major, beam_minor, beam_angle } = record;
  const { centroid_x, centroid_y, sigma_major, sigma_minor, angle } = record;
  if (beam_x != null) return [beam_x, beam_y, beam_major, beam_minor, beam_angle];
  return centroid_x == null ? null : [centroid_x, centroid_y, 4 * sigma_major, 4 * sigma_minor, angle];
}

export class Overlay {
  #viewer;
  #regions;
  #draft = null; // the region that is being drawn
  #records = [];

  constructor(viewer, regions) {
    [this.#viewer, this.#regions] = [viewer, regions];
    const overlay = byId("overlay");
    overlay.addEventListener("pointerdown", (event) => viewer.frame && this.#press(event));
    for (const kind of ["mousedown", "contextmenu"]) overlay.addEventListener(kind, (event) => event.preventDefault());
    overlay.addEventListener("keydown", (event) => this.#key(event));
    byId("tools").onchange = () => overlay.classList.toggle("pan", tool() === "pan");
    byId("add").onclick = () => viewer.frame && this.#addInTheMiddle();
  }

  draw(records = this.#records) {
    this.#records = records;
    if (!this.#viewer.frame) return;
    const all = [...this.#regions.all, ...(this.#draft ? [{ id: 0, name: "", ...this.#draft }] : [])];
    keepChildren(byId("shapes"), all, (region) => this.#make(region), (...both) => this.#place(...both));
    byId("marks").replaceChildren(...records.flatMap((record) => this.#marksOf(record)));
  }

  #make(region) {
    const group = svg("g", { tabindex: 0, role: "button", color: colourOf(region.id) });
    group.append(svg("rect", { class: "edge" }), svg("rect", { class: "outline" }), svg("text"));
    for (const [x, y, cursor] of isCircle(region) ? SIDES : [...SIDES, ...CORNERS]) {
      const handle = svg("rect", { class: "handle", width: HANDLE, height: HANDLE, cursor: `${cursor}-resize` });
      handle.dataset.side = [x, y];
      group.append(handle);
    }
    group.addEventListener("focus", () => this.#regions.select(region.id));
    return group;
  }

  #place(group, region) {
    const box = boxOf(region);
    const [[x, y], [right, bottom]] = [box.slice(0, 2), box.slice(2)].map((at) => this.#viewer.toStage(at));
    const [width, height] = [right - x, bottom - y];
    const [edge, outline, name, ...handles] = group.children;
    for (const each of [edge, outline]) setAttributes(each, { x, y, width, height, rx: isCircle(region) ? width : 0 });
    const anchor = isCircle(region) ? { x: x + width / 2, "text-anchor": "middle" } : { x: x + 2 };
    setText(setAttributes(name, { ...anchor, y: y > 20 ? y - 7 : y + 18 }), region.name);
    // The handles of a small region keep clear of it, so that it can still be seen and dragged.
    const reach = [width, height].map((side) => Math.max(side / 2, 1.5 * HANDLE));
    for (const handle of handles) {
      const [across, down] = handle.dataset.side.split(",");
      setAttributes(handle, {
        x: x + width / 2 + across * reach[0] - HANDLE / 2,
        y: y + height / 2 + down * reach[1] - HANDLE / 2,
      });
    }
    group.setAttribute("aria-label", `Region ${region.name}`);
    group.classList.toggle("selected", region.id === this.#regions.selected);
  }

  #marksOf(record) {
    const ellipse = ellipseOf(record);
    if (!ellipse) return [];
    const [x, y, major, minor, angle] = ellipse;
    const [rx, ry] = [major, minor].map((diameter) => (diameter * this.#viewer.scale) / 2);
    const transform = `translate(${this.#viewer.toStage([x + 0.5, y + 0.5])})`;
    return [{ class: "edge" }, { stroke: colourOf(record.id) }].flatMap((look) => [
      svg("path", { ...look, transform, d: "M-7 0H7M0 -7V7" }),
      svg("ellipse", { ...look, rx, ry, transform: `${transform} rotate(${angle ?? 0})` }),
    ]);
  }

  #regionOf(node) {
    const id = Number(node?.closest("#shapes > g")?.dataset.id);
    return this.#regions.all.find((region) => region.id === id);
  }

  // The smallest part under the pointer, so that no region can hide another, or a handle.
  #partAt({ clientX, clientY }) {
    const areaOf = (part) => part.getBBox().width * part.getBBox().height;
    const parts = document.elementsFromPoint(clientX, clientY).filter((part) => this.#regionOf(part));
    return parts.sort((a, b) => areaOf(a) - areaOf(b))[0];
  }

  #press(event) {
    const [viewer, regions] = [this.#viewer, this.#regions];
    const start = viewer.placeOf(event);
    const part = event.shiftKey ? null : this.#partAt(event);
    const region = this.#regionOf(part);
    if (event.button !== 0 || tool() === "pan") {
      this.#follow(event, (now) => viewer.pan(start, now));
    } else if (region) {
      part.parentNode.focus({ preventScroll: true });
      const handle = part.dataset.side?.split(",").map(Number);
      this.#follow(event, (now) => {
        const by = viewer.placeOf(now).map((at, axis) => at - start[axis]);
        regions.change(handle ? resized(region, handle, by, viewer.frame) : moved(region, by, viewer.frame));
      });
    } else {
      document.activeElement.blur();
      regions.select(null);
      const shape = tool() === "circle" ? circleAround : rectangleBetween;
      this.#follow(event, (now) => {
        this.#draft = shape(start, viewer.placeOf(now), viewer.frame);
        this.draw();
      });
    }
  }

  // Calls `drag` for each move until the button is let go. A draft then becomes a region.
  #follow(press, drag) {
    const [overlay, until] = [byId("overlay"), new AbortController()];
    const on = (kind, listener) => overlay.addEventListener(kind, listener, { signal: until.signal });
    let begun = false;
    overlay.setPointerCapture(press.pointerId);
    on("pointermove", (event) => {
      begun ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) >= SHORTEST_DRAG;
      if (begun) drag(event);
    });
    for (const kind of ["pointerup", "pointercancel"])
      on(kind, () => {
        until.abort();
        if (this.#draft && kind === "pointerup") this.#add(this.#draft);
        this.#draft = null;
        this.draw();
      });
  }

  async #add(shape) {
    const id = await this.#regions.add(shape);
    byId("shapes").querySelector(`[data-id="${id}"]`)?.focus({ preventScroll: true });
  }

  #addInTheMiddle() {
    const [left, top, right, bottom] = this.#viewer.window;
    const [x, y, half] = [(left + right) / 2, (top + bottom) / 2, Math.min(right - left, bottom - top) / 8];
    this.#add(tool() === "circle"
      ? circleAround([x, y], [x + half, y], this.#viewer.frame)
      : rectangleBetween([x - half, y - half], [x + half, y + half], this.#viewer.frame));
  }

  #key(event) {
    const [region, regions, { frame }] = [this.#regionOf(event.target), this.#regions, this.#viewer];
    if (!region) return;
    const by = ARROWS[event.key]?.map((cells) => cells * (event.ctrlKey || event.metaKey ? 10 : 1));
    if (by) regions.change(event.shiftKey ? resized(region, [1, 1], by, frame) : moved(region, by, frame));
    else if (event.key === "Delete" || event.key === "Backspace") regions.remove(region.id);
    else if (event.key === "Enter" || event.key === "F2") regions.beginRenaming(region.id);
    else if (event.key === "Escape") {
      event.target.blur();
      regions.select(null);
    } else return;
    event.preventDefault();
  }
}
