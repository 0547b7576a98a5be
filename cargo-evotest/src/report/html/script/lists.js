// A list, marked `data-list`, is one tab stop. Keys move the focus among its `.item`s.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

const itemsOf = (list) => all(".item", list).filter((item) => !item.closest("tr[hidden]"));

function setTabStop(list, chosen = itemsOf(list)[0]) {
  for (const item of all(".item", list)) {
    item.tabIndex = item === chosen ? 0 : -1;
  }
}

// Moves the focus by `step` items, or into the list if it is elsewhere. Gives the item that has it.
function moveIn(list, step) {
  const items = itemsOf(list);
  const isInside = items.includes(document.activeElement);
  const current = items.findIndex((item) => item.tabIndex === 0);
  const wanted = isInside ? current + step : current;
  const item = items[Math.max(0, Math.min(wanted, items.length - 1))];
  item?.focus();
  return item;
}

// Scrolls one pane alone, so that the others stay where they are.
function centre(pane, box) {
  const frame = pane.getBoundingClientRect();
  if (box.top < frame.top || box.bottom > frame.top + pane.clientHeight) {
    pane.scrollTop += (box.top + box.bottom - pane.clientHeight) / 2 - frame.top;
  }
}

// Shows all of the elements if they fit in the pane, and otherwise `chief`.
function reveal(pane, elements, chief) {
  const boxes = elements.map((element) => element.getBoundingClientRect());
  const top = Math.min(...boxes.map((box) => box.top));
  const bottom = Math.max(...boxes.map((box) => box.bottom));
  const fits = bottom - top <= pane.clientHeight;
  centre(pane, fits ? { top, bottom } : chief.getBoundingClientRect());
}
