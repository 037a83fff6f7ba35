// The regions, which the server keeps for all tabs, and their list beside the picture.
import { isCircle } from "./geometry.js";
import { byId, colourOf, element, keepChildren, setText, setValue } from "./common.js";

const RECTANGLE = { x: "x", y: "y", width: "w", height: "h" };
const CIRCLE = { cx: "x", cy: "y", radius: "r" };
const HINTS = {
  none: "The whole frame is measured. Drag on the picture to draw a region.",
  some: "Drag to draw; with Shift, also inside a region. The wheel zooms.",
  selected: "Arrows move it, with Shift they resize it, with Ctrl by 10. Enter renames, Delete removes.",
};

export class Regions {
  all = [];
  selected = null;
  #link;
  #changed;

  constructor(link, changed) {
    [this.#link, this.#changed] = [link, changed];
  }

  set(all) {
    this.all = all;
    if (!all.some((region) => region.id === this.selected)) this.selected = null;
    keepChildren(byId("list"), all, (region) => this.#make(region), (row, region) => {
      row.classList.toggle("selected", region.id === this.selected);
      for (const input of row.querySelectorAll("input")) setValue(input, region[input.name]);
    });
    setText(byId("hint"), HINTS[this.selected ? "selected" : all.length ? "some" : "none"]);
    this.#changed();
  }

  select(id) {
    this.selected = id;
    this.set(this.all);
  }

  // Resolves to the new region's id, once it is on the page.
  async add(shape) {
    const made = await this.#link.send("add", shape);
    if (made) this.set([...this.all, made]);
    return made?.id;
  }

  // It shows at once, and of several changes that wait only the last is sent.
  change(region) {
    this.set(this.all.map((each) => (each.id === region.id ? region : each)));
    return this.#link.send("change", region, `region ${region.id}`);
  }

  remove(id) {
    this.set(this.all.filter((region) => region.id !== id));
    this.#link.send("remove", { id });
  }

  beginRenaming(id) {
    const input = byId("list").querySelector(`[data-id="${id}"] .name`);
    input.focus();
    input.select();
  }

  #make(region) {
    const { id } = region;
    const numbers = Object.entries(isCircle(region) ? CIRCLE : RECTANGLE).map(([name, letter]) =>
      element("label", { title: name }, letter,
        element("input", { name, type: "number", step: isCircle(region) ? "any" : 1, ariaLabel: name })));
    const row = element("li", { className: isCircle(region) ? "circle" : "" },
      element("input", { name: "name", className: "name", maxLength: 64, ariaLabel: "Name", spellcheck: false }),
      ...numbers,
      element("button", { title: "Delete", ariaLabel: "Delete", onclick: () => this.remove(id) }, "×"));
    row.style.color = colourOf(id);
    const current = () => this.all.find((each) => each.id === id);
    row.addEventListener("focusin", () => this.select(id));
    row.addEventListener("change", async ({ target }) => {
      const before = current();
      const value = target.type === "number" ? target.valueAsNumber : target.value.trim();
      if (before && !(await this.change({ ...before, [target.name]: value }))) target.value = before[target.name];
    });
    row.addEventListener("keydown", ({ key, target }) => {
      if (key === "Escape") target.value = current()[target.name];
      if (key === "Escape" || (key === "Enter" && target.name === "name"))
        byId("shapes").querySelector(`[data-id="${id}"]`)?.focus();
    });
    return row;
  }
}
