// Zooms and pans a graph. The styles fit one that is not zoomed.

const ZOOM_STEP = 1.4;
// The limits of the zoom, as multiples of a graph's own size.
const LEAST_SCALE = 0.05;
const GREATEST_SCALE = 3;

// Zooms a graph. `way` is "in", "out" or "fit". The middle of the pane stays on the same spot.
function zoom(graph, way) {
  const canvas = graph.querySelector(".canvas");
  const svg = canvas.firstElementChild;
  if (way === "fit") {
    graph.classList.remove("zoomed");
    svg.style.width = "";
    return;
  }
  const frame = canvas.getBoundingClientRect();
  const middle = new DOMPoint(frame.x + frame.width / 2, frame.y + frame.height / 2);
  const before = svg.getScreenCTM();
  const spot = middle.matrixTransform(before.inverse());
  const wanted = way === "in" ? before.a * ZOOM_STEP : before.a / ZOOM_STEP;
  const scale = Math.max(LEAST_SCALE, Math.min(wanted, GREATEST_SCALE));
  graph.classList.add("zoomed");
  svg.style.width = `${svg.viewBox.baseVal.width * scale}px`;
  const moved = spot.matrixTransform(svg.getScreenCTM());
  canvas.scrollBy(moved.x - middle.x, moved.y - middle.y);
}

function lightLinks(graph, points) {
  const canvas = graph.querySelector(".canvas");
  for (const element of all("[data-point]", graph)) {
    element.classList.toggle("lit", points.includes(element.dataset.point));
  }
  const links = all("path.lit", graph);
  if (links.length === 0) return;
  // In the one-column layout a link may be longer than the pane, so its label is scrolled to instead.
  const chief = all(`[data-point="${points.at(-1)}"]`, graph).at(-1) ?? links[0];
  reveal(canvas, links, chief);
  const box = chief.getBoundingClientRect();
  const frame = canvas.getBoundingClientRect();
  if (box.left < frame.left || box.right > frame.right) {
    canvas.scrollLeft += (box.left + box.right - frame.left - frame.right) / 2;
  }
}

function pan(event) {
  const canvas = event.target.closest?.(".canvas svg")?.parentElement;
  if (canvas && event.buttons === 1 && event.pointerType === "mouse") {
    canvas.scrollBy(-event.movementX, -event.movementY);
  }
}
