"use strict";
const filter = document.getElementById("filter");
const fold = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
let items;

function applyFilter() {
  items ??= [...document.querySelectorAll("[data-item]")].map((item) => {
    // Every change's command holds the same words, which would match any filter.
    const command = item.querySelector(".command")?.textContent ?? "";
    return [item, fold(item.textContent.replace(command, ""))];
  });
  const words = fold(filter.value).split(/\s+/).filter(Boolean);
  for (const [item, text] of items) item.hidden = !words.every((word) => text.includes(word));
  const shown = items.filter(([item]) => !item.hidden).length;
  document.getElementById("found").textContent = words.length ? `${shown} of ${items.length} on this page` : "";
  document.getElementById("overview").hidden = words.length > 0;
}

async function copy(button) {
  const code = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(code);
  button.textContent = await Promise.resolve()
    .then(() => navigator.clipboard.writeText(code.textContent))
    .then(() => "Copied", () => "Selected");
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function reveal(anchor) {
  const note = document.getElementById(anchor.slice(1));
  if (note) Object.assign(note, { open: true, hidden: false });
}

filter.addEventListener("input", applyFilter);
document.addEventListener("click", ({ target }) => {
  if (target.matches(".command button")) copy(target);
  const link = target.closest("a[href^='#note-']");
  if (link) reveal(link.hash);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== filter) {
    event.preventDefault();
    filter.focus();
  } else if (event.key === "Escape") {
    filter.value = "";
    applyFilter();
  }
});
