"use strict";

// A submitted form's text areas are stored until the next page loads. An error page shows them,
// because pages are sent with no-store and Back does not restore a form reliably.
const UNSAVED_TEXT_KEY = "unsaved-text";

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented) return;
  const entries = [...event.target.querySelectorAll("textarea")]
    .filter((textarea) => textarea.value.trim())
    .map((textarea) => [textarea.labels[0]?.textContent.trim() ?? textarea.name, textarea.value]);
  if (entries.length) sessionStorage.setItem(UNSAVED_TEXT_KEY, JSON.stringify(entries));
});

function displayUnsavedText() {
  const entries = JSON.parse(sessionStorage.getItem(UNSAVED_TEXT_KEY)) ?? [];
  sessionStorage.removeItem(UNSAVED_TEXT_KEY);
  const section = document.getElementById("unsaved-text");
  if (!section) return;
  for (const [labelText, value] of entries) {
    const label = document.createElement("label");
    const properties = { value, readOnly: true, rows: 6, dir: "auto" };
    label.append(labelText, Object.assign(document.createElement("textarea"), properties));
    section.append(label);
    section.hidden = false;
  }
}

displayUnsavedText();
