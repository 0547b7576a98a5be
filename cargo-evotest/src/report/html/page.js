"use strict";

function sortBy(header) {
  const table = header.closest("table");
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const key = (row) => row.cells[header.cellIndex].dataset.key ?? row.cells[header.cellIndex].textContent;
  const order = (a, b) => Number(a) - Number(b) || a.localeCompare(b);
  table.tBodies[0].append(...[...table.tBodies[0].rows].sort((a, b) => sign * order(key(a), key(b))));
}

function light(highlighter) {
  const section = highlighter.closest("details");
  const isOn = highlighter.getAttribute("aria-pressed") !== "true";
  section.querySelectorAll(".highlighter").forEach((other) => other.setAttribute("aria-pressed", isOn && other === highlighter));
  for (const [name, list] of [["point", highlighter.dataset.points], ["line", highlighter.dataset.lines]]) {
    for (const item of section.querySelectorAll(`[data-${name}]`)) {
      item.classList.toggle("lit", isOn && list.split(" ").includes(item.dataset[name]));
    }
  }
}

function reveal(hash) {
  const section = document.getElementById(hash.slice(1));
  if (section?.tagName === "DETAILS") {
    section.open = true;
    section.querySelector("summary").focus();
  }
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("th button")) sortBy(target.parentElement);
  if (target.matches(".highlighter")) light(target);
  if (target.matches("a[href^='#']")) {
    // Following the link would take the focus away again.
    event.preventDefault();
    location.hash = target.hash;
    reveal(target.hash);
  }
});
window.addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
