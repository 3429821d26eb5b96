"use strict";

const editor = document.getElementById("editor");
const imageDialog = document.getElementById("picture");
let textarea = editor.elements.text; // the toolbar's insertion target
let isDirty = "unsaved" in editor.dataset;

function updateKindFields() {
  const kind = editor.elements.kind.value;
  for (const part of editor.querySelectorAll("[data-kinds]")) {
    part.hidden = !part.dataset.kinds.split(" ").includes(kind);
  }
  const type = kind === "single" ? "radio" : "checkbox";
  for (const input of editor.elements.correct) input.type = type;
}

function insertText(before, sample = "", after = "") {
  if (!textarea.checkVisibility()) textarea = editor.elements.text;
  const start = textarea.selectionStart + before.length;
  const selection = textarea.value.slice(textarea.selectionStart, textarea.selectionEnd) || sample;
  textarea.setRangeText(before + selection + after);
  textarea.focus();
  textarea.setSelectionRange(start, start + selection.length);
  textarea.dispatchEvent(new Event("input", { bubbles: true }));
}

editor.addEventListener("focusin", ({ target }) => {
  if (target.tagName === "TEXTAREA") textarea = target;
});

editor.addEventListener("input", ({ target }) => {
  isDirty = true;
  if (target.name === "kind") updateKindFields();
  const nextChoice = target.closest(".choice")?.nextElementSibling;
  if (nextChoice && target.tagName === "TEXTAREA") nextChoice.hidden = false;
});

editor.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.name === "trial") event.preventDefault();
});

editor.addEventListener("submit", () => (isDirty = false));

document.addEventListener("click", ({ target }) => {
  const data = target.closest("button, a")?.dataset ?? {};
  if ("before" in data) insertText(data.before, data.sample, data.after);
  if ("image" in data) imageDialog.showModal();
  if ("close" in data) imageDialog.close();
  if ("leave" in data) isDirty = false;
  if ("passage" in data) {
    textarea = editor.elements.passage;
    textarea.value = "";
    insertText(data.passage);
  }
});

imageDialog.addEventListener("htmx:afterSwap", ({ target }) => {
  const markdown = target.querySelector("[data-markdown]")?.dataset.markdown;
  if (!markdown) return;
  imageDialog.close();
  imageDialog.querySelector("form").reset();
  textarea.selectionStart = textarea.selectionEnd;
  insertText(textarea.value ? `\n${markdown}` : markdown);
});

addEventListener("beforeunload", (event) => isDirty && event.preventDefault());
updateKindFields();
