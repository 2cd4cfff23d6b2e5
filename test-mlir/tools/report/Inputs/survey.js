// What the page shows, as lines for FileCheck, and what is wrong with it.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const box = (element) => element.getBoundingClientRect();
  const words = (element) => (element.innerText ?? all("text", element).map((own) => own.textContent).join(" "));
  const text = (element) => words(element).replace(/\s+/g, " ").trim();
  const holds = (outer, inner) => outer.left <= inner.left + 1 && inner.right <= outer.right + 1
    && outer.top <= inner.top + 1 && inner.bottom <= outer.bottom + 1;
  const tile = (core) => core.querySelector("title").textContent.split(":")[0];
  const readers = {
    "h1": (own) => `heading ${text(own)}`,
    "summary": (own) => `${own.parentElement.open ? "open" : "folded"} ${text(own)}`,
    ".chain": (own) => `chain ${all("li", own).map(text).join(" > ")}`,
    ".failure h2": (own) => `failure ${text(own)}`,
    ".remarks": (own) => `remarks ${text(own)}`,
    ".explanation": (own) => `explanation ${text(own)}`,
    ".facts dt": (own) => `fact ${text(own)}: ${text(own.nextElementSibling)}`,
    ".sides": ({ children: [left, right] }) => (box(left).right <= box(right).left ? "side by side" : "stacked"),
    "figcaption": (own) => `graph ${text(own)}`,
    ".vertex": (own) => `${["first", "stray", "vertex"].find((name) => own.classList.contains(name))} ${text(own)}`,
    ".core": (own) => `${own.classList.contains("critical") ? "critical" : "core"} ${tile(own)} ${text(own)}`,
    ".wire.critical": (own) => `critical wire of length ${Math.round(own.getTotalLength())}`,
    ".marked": (own) => `marked ${all(".core", own.parentElement).filter((core) => holds(box(own), box(core))).map(tile)}`,
    "h3": (own) => `heading ${text(own)}`,
    "tbody tr": (own) => `row ${[...own.children].map(text).join(" | ")}`,
  };
  const shown = all(Object.keys(readers).join()).filter((own) => own.checkVisibility());
  const lines = shown.map((own) => Object.entries(readers).find(([selector]) => own.matches(selector))[1](own));

  const root = document.documentElement;
  const hasHandler = (own) => own.getAttributeNames().some((name) => name.startsWith("on"));
  const leavesBox = (own) => !holds(box(own.parentElement.querySelector("rect")), box(own));
  const faults = [
    ...all("*").filter((own) => own.matches("script, img, iframe") || hasHandler(own)).map((own) => own.outerHTML),
    ...all("a[href]").filter((own) => !document.getElementById(own.hash.slice(1))).map((own) => `dead link ${own.hash}`),
    ...all(".vertex text:not(.more), .core text").filter((own) => own.textContent && own.checkVisibility() && leavesBox(own))
      .map((own) => `${own.textContent} leaves its box`),
    ...(root.scrollWidth > innerWidth ? [`${root.scrollWidth} wide in a window of ${innerWidth}`] : []),
  ];
  return { lines, faults, height: root.scrollHeight };
})();
