// @ts-check
// The theme switch, sortable tables and instant values on hover. The page reads fine without them.
"use strict";

const root = document.documentElement;
root.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
document.getElementById("theme")?.addEventListener("click", () => root.classList.toggle("dark"));

/** @param {HTMLTableCellElement} heading */
function sortBy(heading) {
  const body = heading.closest("table")?.tBodies[0];
  if (!body) return;
  const numeric = heading.classList.contains("n");
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  for (const other of heading.parentElement?.children ?? []) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  /** @type {(a: HTMLElement, b: HTMLElement) => number} */
  const order = numeric
    ? (a, b) => Number(a.dataset.value ?? -Number.MAX_VALUE) - Number(b.dataset.value ?? -Number.MAX_VALUE)
    : (a, b) => (a.textContent ?? "").localeCompare(b.textContent ?? "", "en", { numeric: true });
  const column = heading.cellIndex;
  body.append(...[...body.rows].sort((a, b) => (descending ? -1 : 1) * order(a.cells[column], b.cells[column])));
}
for (const heading of document.querySelectorAll("th")) heading.addEventListener("click", () => sortBy(heading));

document.addEventListener("pointermove", ({ target, clientX, clientY }) => {
  const tip = document.getElementById("tip");
  if (!tip) return;
  const shape = target instanceof SVGGeometryElement ? target : null;
  // The title moves into an attribute, or the browser would show it a second time.
  const title = shape?.querySelector("title");
  if (shape && title) shape.dataset.tip = title.textContent ?? "";
  title?.remove();
  tip.textContent = shape?.dataset.tip ?? "";
  tip.hidden = !tip.textContent;
  tip.style.left = `${Math.max(0, Math.min(clientX + 14, root.clientWidth - tip.offsetWidth - 4))}px`;
  tip.style.top = `${Math.max(0, Math.min(clientY + 14, root.clientHeight - tip.offsetHeight - 4))}px`;
});
