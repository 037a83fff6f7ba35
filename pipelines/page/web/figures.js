// The records of the frame in the picture: a column for each, and a row for each field.
import { byId, colourOf, element, figureText, setText } from "./common.js";

let layout = "";

export function showFigures(fields, records) {
  const table = byId("records");
  const titles = records.map(({ region, component }) => (component ? `${region} ${component}` : region));
  const wanted = JSON.stringify([fields, titles, records.map(({ id }) => id)]);
  if (wanted !== layout) {
    layout = wanted;
    const heads = records.map(({ id }, i) => {
      const head = element("th", { scope: "col", title: titles[i] }, titles[i]);
      // Equal columns stand still as the numbers change.
      Object.assign(head.style, { color: colourOf(id), width: `${100 / records.length}%` });
      return head;
    });
    table.replaceChildren(
      element("tr", {}, element("td"), ...heads),
      ...fields.map((field) =>
        element("tr", {}, element("th", { scope: "row" }, field), ...records.map(() => element("td")))));
  }
  fields.forEach((field, row) =>
    records.forEach((record, column) => {
      const cell = table.rows[row + 1].cells[column + 1];
      setText(cell, figureText(record[field]));
      cell.title = record[field] ?? "";
    }));
}
