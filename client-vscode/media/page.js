// Runs inside the panel: shows the HTML that the server wrote, and reports which button was pressed.

const editor = acquireVsCodeApi();
const main = document.querySelector("main");
let shown = 0;

window.addEventListener("message", ({ data: { html, version, isNew } }) => {
  const folds = new Map([...main.querySelectorAll("details")].map(({ id, open }) => [id, open]));
  const focused = version === shown ? document.activeElement?.dataset.action : undefined;
  main.innerHTML = html;
  shown = version;
  if (isNew) return window.scrollTo(0, 0);
  // An update leaves the reader where they were.
  for (const details of main.querySelectorAll("details")) details.open = folds.get(details.id) ?? details.open;
  if (focused) main.querySelector(`[data-action="${focused}"]`)?.focus({ preventScroll: true });
});

main.addEventListener("click", ({ target }) => {
  const action = target.closest("button")?.dataset.action;
  if (action) editor.postMessage({ action: Number(action), version: shown });
});

editor.postMessage(null);
