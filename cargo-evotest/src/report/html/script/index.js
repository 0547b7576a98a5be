// Sorts and filters the table of functions.

const index = document.querySelector("#functions tbody");
const filter = document.getElementById("filter");
const unfinished = document.getElementById("unfinished");

function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) {
    other.removeAttribute("aria-sort");
  }
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const key = (row) => {
    const cell = row.cells[header.cellIndex];
    return cell.dataset.key ?? cell.textContent;
  };
  const collator = new Intl.Collator("en", { numeric: true });
  const order = (a, b) => Number(a) - Number(b) || collator.compare(a, b);
  index.append(...[...index.rows].sort((a, b) => sign * order(key(a), key(b))));
  setTabStop(index);
}

function applyFilter() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const rows = [...index.rows];
  for (const row of rows) {
    const text = `${row.cells[0].dataset.key} ${row.cells[1].textContent}`.toLowerCase();
    const isDone = unfinished.checked && row.classList.contains("done");
    row.hidden = isDone || !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const count = shown === rows.length ? shown : `${shown} of ${rows.length}`;
  document.getElementById("shown").textContent = count;
  setTabStop(index);
}

// The dialogs of the rows that are shown, in their order.
const listedDialogs = () => itemsOf(index).map((link) => document.querySelector(link.hash));
