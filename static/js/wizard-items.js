"use strict";

// Step 3 replaces #proposal after every action. This preserves the scroll position and the focus,
// and applies unapplied options before the page is left.

const getElement = (id) => document.getElementById(id);
const getViewportTop = (element) => element.getBoundingClientRect().top;
const getAnchor = (element) => element.closest(".matched > li") ?? element;
const getFingerprint = () => getElement("issue")?.elements.seen.value;
const hasUnappliedOptions = () => getElement("options").hasAttribute("data-unapplied");

let pendingFocus = null; // the id of the control to focus after the swap, and its viewport offset

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "proposal") return;
  const { elt: source, triggeringEvent } = detail.requestConfig;
  const control = triggeringEvent?.submitter ?? source.closest(".matched > li")?.querySelector("[id^=swap-]");
  // A "Remove" button has no id, and Enter in a field submits through a hidden button.
  const focused = control && (control.id ? control : getElement(document.activeElement.id) ?? getElement("apply-options"));
  pendingFocus = focused && { id: focused.id, top: getViewportTop(getAnchor(focused)) };
  // A preserved options panel would keep a status line about the previous items.
  if (source.closest("#steering")) document.querySelector("#studio [role=status]")?.remove();
});

document.addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.id !== "proposal" || !pendingFocus) return;
  const { id, top } = pendingFocus;
  pendingFocus = null;
  const control = getElement(id);
  if (control) {
    scrollBy({ top: getViewportTop(getAnchor(control)) - top, behavior: "instant" });
    control.focus({ preventScroll: true });
  } else {
    (getElement("problem") ?? [...document.querySelectorAll("#steering button")].at(-1))?.focus();
  }
});

document.addEventListener("input", ({ target }) => target.closest("#options")?.toggleAttribute("data-unapplied", true));

// Resolves to false if the request failed or an option is invalid.
async function applyOptions() {
  const form = getElement("options");
  // site.js reports a network error, which rejects the promise and leaves the form unapplied.
  await htmx.ajax("POST", form.getAttribute("hx-post"), { source: form, values: { do: "apply" } }).catch(() => {});
  if (!hasUnappliedOptions()) return true;
  getElement("studio").open = true;
  const control = document.querySelector("#options [aria-invalid=true]") ?? getElement("apply-options");
  control.focus({ preventScroll: true });
  control.scrollIntoView({ block: "center" });
  return false;
}

document.addEventListener("submit", async (event) => {
  if (event.target.id !== "issue" || !hasUnappliedOptions()) return;
  event.preventDefault();
  const reviewedFingerprint = getFingerprint();
  if (!(await applyOptions())) return;
  if (getFingerprint() === reviewedFingerprint) return getElement("issue").requestSubmit();
  getElement("not-issued")?.removeAttribute("hidden");
  (getElement("not-issued") ?? getElement("problem")).focus();
});

document.addEventListener("click", async (event) => {
  const swapPanel = event.target.closest("[data-close-swap]")?.closest(".swap");
  swapPanel?.closest("li").querySelector("[id^=swap-]").focus();
  swapPanel?.replaceChildren();

  const link = event.target.closest("a[href]:not([href^='#'], [target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || !hasUnappliedOptions()) return;
  // Only links within the wizard: an invalid option must not block navigation elsewhere.
  if (!link.closest("#proposal, .tabs")) return;
  event.preventDefault();
  if (await applyOptions()) location.assign(link.href);
});
