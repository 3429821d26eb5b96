"use strict";

// Signing in again in another tab changes the CSRF token, so read it afresh for each request.
function getCsrfToken() {
  return document.cookie.match(/(?:^|; )btd_csrf=([^;]+)/)?.[1] ?? "";
}

// Show the banner of this kind from base.html, or none.
function showErrorBanner(kind) {
  for (const banner of document.querySelectorAll("[data-error-banner]")) {
    banner.hidden = banner.dataset.errorBanner !== kind;
  }
}

document.addEventListener("htmx:configRequest", ({ detail }) => {
  detail.headers["X-CSRFToken"] = getCsrfToken();
  delete detail.parameters.csrfmiddlewaretoken;
});

document.addEventListener("htmx:sendError", () => showErrorBanner("offline"));
document.addEventListener("htmx:afterOnLoad", ({ detail: { xhr } }) => {
  showErrorBanner(xhr.status === 401 ? "signed-out" : xhr.status >= 400 ? "failed" : null);
});

document.addEventListener("submit", ({ target }) => {
  const token = target.elements.csrfmiddlewaretoken;
  if (token && getCsrfToken()) token.value = getCsrfToken();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-back]")) history.back();
});

// A double click must not send a form marked data-once twice.
let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (!("once" in event.target.dataset)) return;
  if (event.timeStamp - sentAt < 2000) event.preventDefault();
  else sentAt = event.timeStamp;
});

// On a slow computer, typing can begin before htmx listens. Its preview must still follow.
document.addEventListener("DOMContentLoaded", () => {
  for (const field of document.querySelectorAll('[hx-trigger^="input"] :is(input, textarea)')) {
    if (field.matches(":not([type]), [type=text], [type=search]") && field.value !== field.defaultValue) {
      field.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
});
