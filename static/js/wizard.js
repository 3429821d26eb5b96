"use strict";

const answers = document.getElementById("answers");
const groupRows = [...document.querySelectorAll(".group-row")];
const isBlank = (row) => [...row.querySelectorAll("input")].every((input) => !input.value.trim());

// data-when="way=items|bounds" shows an element only while that field contains one of those tokens.
function updateVisibility() {
  for (const element of document.querySelectorAll("[data-when]")) {
    const [name, tokens] = element.dataset.when.split("=");
    const values = element.closest("form").elements[name].value.split(" ");
    element.hidden = !tokens.split("|").some((token) => values.includes(token));
  }
  const lastFilledIndex = groupRows.findLastIndex((row) => !isBlank(row));
  groupRows.forEach((row, index) => (row.hidden = index > Math.max(lastFilledIndex + 1, 1)));
}

// While the user is listing several groups, earlier measures go into the next free row.
function fillAnswers(values) {
  if (answers.elements.who?.value === "several") {
    const number = groupRows.findIndex(isBlank) + 1;
    values = Object.fromEntries(["name", "mean", "sd"].map((key) => [key + number, String(values[key] ?? "").slice(0, 40)]));
  }
  for (const [name, value] of Object.entries(values)) {
    if (answers.elements[name]) answers.elements[name].value = value;
  }
  answers.dispatchEvent(new Event("input", { bubbles: true }));
}

updateVisibility();
document.addEventListener("input", updateVisibility);
document.addEventListener("htmx:afterSwap", updateVisibility);

// A live update must not collapse the comparison table.
let isComparisonOpen = false;
document.addEventListener("htmx:beforeSwap", () => (isComparisonOpen = document.querySelector("#comparison details")?.open));
document.addEventListener("htmx:afterSwap", () => isComparisonOpen && document.querySelector("#comparison details")?.toggleAttribute("open", true));

if (answers) {
  // The draft is saved a moment after each keystroke. Leaving sooner must not lose the last ones.
  let isDirty = false;
  answers.addEventListener("input", () => (isDirty = true));
  answers.addEventListener("submit", () => (isDirty = false));
  answers.addEventListener("htmx:beforeSend", ({ target }) => target === answers && (isDirty = false));
  addEventListener("pagehide", () => {
    if (isDirty) navigator.sendBeacon(answers.action, new FormData(answers));
  });
}

document.addEventListener("click", (event) => {
  const step = event.target.closest("[data-go]");
  if (step && answers) {
    event.preventDefault();
    const go = Object.assign(document.createElement("input"), { type: "hidden", name: "go", value: step.dataset.go });
    answers.append(go);
    answers.requestSubmit();
    go.remove();
  }

  const fill = event.target.closest("[data-fill]");
  if (fill) {
    event.preventDefault();
    fillAnswers(JSON.parse(fill.dataset.fill));
  }
});
