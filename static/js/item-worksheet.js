"use strict";

// A worksheet's title names the new bank, until the user types a name.
const bankName = document.getElementById("id_name");
let suggestedName = "";
document.addEventListener("htmx:afterSwap", ({ target }) => {
  const title = target.querySelector("[data-title]")?.dataset.title;
  if (bankName && title && bankName.value === suggestedName) bankName.value = suggestedName = title;
});

document.getElementById("id_anchor")?.addEventListener("input", ({ target }) => {
  for (const question of document.querySelectorAll("[data-anchor]")) {
    question.hidden = question.dataset.anchor !== target.value;
  }
});

const order = document.getElementById("order");
let draggedRow = null;

function moveRow(row, position) {
  const others = [...order.children].filter((other) => other !== row);
  position = Math.max(0, Math.min(position, others.length));
  order.insertBefore(row, others[position] ?? null);
  const status = document.getElementById("moved");
  status.textContent = `${status.dataset.label} ${position + 1} / ${order.children.length}`;
  for (const preview of document.querySelectorAll("[data-rank]")) {
    const question = order.children[preview.dataset.rank].querySelector(".question");
    preview.replaceChildren(question.cloneNode(true));
  }
  order.dispatchEvent(new Event("input", { bubbles: true }));
}

function moveRowByOffset(button, step) {
  const row = button.closest("#order > li");
  moveRow(row, [...order.children].indexOf(row) + step);
  button.focus(); // moving an element removes its focus
}

order?.addEventListener("click", ({ target }) => {
  if (target.dataset.move) moveRowByOffset(target, Number(target.dataset.move));
});

order?.addEventListener("keydown", (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key];
  if (!step || !event.target.dataset.move) return;
  event.preventDefault();
  moveRowByOffset(event.target, step);
});

order?.addEventListener("dragstart", (event) => {
  draggedRow = event.target.closest?.("#order > li");
  event.dataTransfer.effectAllowed = "move";
  draggedRow?.classList.add("dragged");
});

order?.addEventListener("dragover", (event) => {
  if (!draggedRow) return;
  event.preventDefault();
  const above = [...order.children].filter((row) => {
    const { top, height } = row.getBoundingClientRect();
    return row !== draggedRow && top + height / 2 < event.clientY;
  });
  if (order.children[above.length] !== draggedRow) moveRow(draggedRow, above.length);
});

order?.addEventListener("drop", (event) => event.preventDefault());

order?.addEventListener("dragend", () => {
  draggedRow?.classList.remove("dragged");
  draggedRow = null;
});
