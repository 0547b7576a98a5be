// Acts as a reader would, with clicks and keys, and leaves what it saw in the title.
{
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const one = (selector, within = document) => within.querySelector(selector);
  const texts = (selector, within) => all(selector, within).map((it) => it.textContent.trim());
  const shortName = (element) => element.textContent.split("::").pop();
  const withoutLines = (label) => label.replaceAll(/\d+: /g, "");
  const links = () => all("#functions tbody tr:not([hidden]) a");
  const shownFunction = () => (one("dialog[open]") ? shortName(one("dialog[open] h2")) : null);
  const byCriterion = (elements, read) => Object.fromEntries(elements.map((it) => [it.dataset.criterion, read(it)]));

  const press = (key) =>
    document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true, cancelable: true }));

  const type = (text) => {
    one("#filter").value = text;
    one("#filter").dispatchEvent(new Event("input"));
  };

  // Reads one function's dialog, and closes it again.
  const within = (name, read) => {
    links().find((link) => shortName(link) === name).click();
    const seen = read(one("dialog[open]"));
    press("Escape");
    return seen;
  };

  // A pixel is allowed for rounding.
  const encloses = (outer, inner) => inner.top >= outer.top - 1 && inner.bottom <= outer.bottom + 1;
  const box = (element) => element.getBoundingClientRect();

  const isInSight = (element, pane) =>
    box(pane).height > 0 && encloses(box(pane), box(element)) && encloses({ top: 0, bottom: innerHeight }, box(pane));

  const tabStops = (root) =>
    all("a, button, input, summary, [tabindex]", root).filter((it) => it.tabIndex >= 0 && it.checkVisibility()).length;

  const counted = (panel) => {
    const unlisted = parseInt(one(".unlisted", panel)?.lastChild.textContent ?? 0);
    return `${all(".goal > .yes", panel).length}/${all(".goal", panel).length + unlisted}`;
  };

  const figures = (link) => {
    const dialog = one(link.hash);
    return {
      name: link.textContent,
      row: byCriterion(all("[data-criterion]", link.closest("tr")), (cell) => cell.textContent),
      tabs: byCriterion(all("[role=tab]", dialog), (tab) => one(".tally", tab).textContent),
      lists: byCriterion(all(".panel", dialog), counted),
      paths: texts(".panel[data-criterion=path] .label", dialog),
    };
  };

  // Picks each branch, path and pair. Gives their number, and those whose line or link is out of sight.
  const pickAll = (dialog) => {
    const seen = { picked: 0, lost: [] };
    for (const criterion of ["branch", "path", "dataflow"]) {
      one(`[role=tab][data-criterion=${criterion}]`, dialog).click();
      for (const goal of all(".panel:not([hidden]) .goal", dialog)) {
        goal.click();
        const hasLine = all(".source .lit.current", dialog).some((it) => isInSight(it, one(".source", dialog)));
        const hasLink = all(".graph .lit", dialog).some((it) => isInSight(it, one(".canvas", dialog)));
        seen.picked += 1;
        if (!hasLine || !hasLink) seen.lost.push(goal.textContent);
      }
    }
    return seen;
  };

  const zooming = (dialog) => {
    const width = () => box(one(".canvas svg", dialog)).width;
    const fitted = width();
    const seen = {
      isWiderThanPane: one(".canvas svg", dialog).viewBox.baseVal.width > box(one(".canvas", dialog)).width,
      fits: fitted <= box(one(".canvas", dialog)).width,
    };
    press("+");
    seen.grows = width() > fitted;
    one("[data-zoom=fit]", dialog).click();
    seen.returns = width() === fitted;
    return seen;
  };

  const keyboard = () => {
    const seen = {};
    press("/");
    type("src/lib.rs ::tag");
    seen.filtered = links().map(shortName);
    press("Enter");
    document.activeElement.click();
    seen.opened = shownFunction();
    seen.missed = [..."nnnp"].map((key) => {
      press(key);
      return one("dialog[open] .current i").nextSibling.textContent.trim();
    });
    press("c");
    press("j");
    seen.picked = one("dialog[open] [aria-current]").closest(".panel").dataset.criterion;
    press("Escape");
    seen.back = [shownFunction(), shortName(document.activeElement)];
    type("");
    links()[0].focus();
    press("j");
    seen.movesDown = document.activeElement === links()[1];
    document.activeElement.click();
    press("]");
    seen.goesOn = shownFunction() === shortName(links()[2]);
    press("Escape");
    return seen;
  };

  const bug = () => {
    const link = all("#bugs a").find((it) => shortName(it) === "third");
    link.click();
    const seen = [shownFunction(), one("dialog[open] .current em").textContent];
    press("Escape");
    return seen;
  };

  const sorted = () => {
    const column = one("#functions th button");
    column.click();
    const last = shortName(links().at(-1));
    column.click();
    return [last, shortName(links()[0])];
  };

  const read = () => ({
    title: document.title,
    background: getComputedStyle(document.body).backgroundColor,
    overflows: document.documentElement.scrollWidth > innerWidth,
    headings: all("main h2").map((it) => it.firstChild.textContent.trim()),
    cards: byCriterion(all(".cards li"), (card) => texts("strong, .tally", card)),
    functions: links().map(figures),
    shares: all("#functions .share").map((cell) => parseFloat(cell.textContent)),
    uncounted: all("#uncounted .name").map((cell) => cell.dataset.key),
    tabStops: [tabStops(one("main")), within("long", tabStops)],
    picks: ["long", "wide", "halve", "spaces"].map((name) => within(name, pickAll)),
    longLinks: within("long", (dialog) => all("path.link", dialog).length),
    zooming: within("wide", zooming),
    takenSteps: within("steps", (dialog) => texts("[data-criterion=path] .yes + .label", dialog).map(withoutLines).sort()),
    rounds: within("spaces", (dialog) => texts("[data-criterion=all-paths] .label", dialog).join("\n")),
    reasons: within("tag", (dialog) => texts("[data-criterion=branch] .no ~ .note", dialog)),
    sharedTests: within("shared", (dialog) => texts("[data-criterion=branch] .goal .note", dialog)[0]),
    bug: bug(),
    edges: { isOpen: one("#edges").open, hasOverflow: all("#edges a").map(shortName).includes("next") },
    diagrams: all(".diagram").map((it) => ({
      head: one("thead", it).textContent,
      rows: counted(one(".rows", it)),
      ignored: one(".ignored:not([open])", it) && counted(one(".ignored", it)),
    })),
    keyboard: keyboard(),
    sorted: sorted(),
    foreign: all("img").length + performance.getEntriesByType("resource").length,
    hacked: window.hacked ?? false,
  });

  try {
    document.title = encodeURIComponent(JSON.stringify(read()));
  } catch (error) {
    document.title = encodeURIComponent(error.stack);
  }
}
