"use strict";

// The pages work without this. It adds retries, drafts, the countdown and focus management.
const RETRY_DELAY_MS = 2000;
const GRACE_SECONDS = 6; // slightly more than the server's GRACE_PERIOD
const DOUBLE_CLICK_MS = 400;
const AUTOSAVE_DELAY_MS = 3000;
const POLL_INTERVAL_TYPING_MS = 3000;
const POLL_INTERVAL_IDLE_MS = 20000;
const POLL_TIMEOUT_MS = 30000;

const stage = document.getElementById("stage");
const errorBanner = document.querySelector("#trouble p");
const getFields = () => [...stage.querySelectorAll("[name^='answer-']")];
const getDraftKey = () => `${location.pathname} ${getFields()[0]?.name}`;
const isChoice = (field) => field.type === "radio" || field.type === "checkbox";
const isFilled = (field) => (isChoice(field) ? field.checked : field.value.trim());
let deadline, renderTime, retryTimer, submittedDraftKey, dirtySince, pendingSave;
let lastPollTime = performance.now(), hasInputSincePoll = false, isPolling = false;

// sessionStorage throws if the browser blocks it. That disables drafts only.
function withDraftStorage(callback) {
  try { callback(sessionStorage); } catch { /* no drafts */ }
}

function initializeQuestion() {
  const timer = stage.querySelector("[data-seconds]");
  deadline = timer && Date.now() + timer.dataset.seconds * 1000;
  renderTime = performance.now();
  dirtySince = null;
  withDraftStorage((storage) => JSON.parse(storage.getItem(getDraftKey()))?.forEach((value, index) => {
    const field = getFields()[index];
    field[isChoice(field) ? "checked" : "value"] = value;
  }));
  const shouldFocusInput = getFields().length && !isChoice(getFields()[0]) && !stage.querySelector(".passage");
  (shouldFocusInput ? getFields()[0] : stage.querySelector("h1")).focus({ preventScroll: true });
  updateCountdown();
}

function updateCountdown() {
  if (!deadline) return;
  const timer = stage.querySelector("[data-seconds]"), secondsLeft = Math.ceil((deadline - Date.now()) / 1000);
  const seconds = Math.max(secondsLeft, 0);
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  timer.textContent = timer.dataset.template.replace("{}", clock);
  timer.classList.toggle("warning", secondsLeft < 60);
  if (secondsLeft <= 0) autosaveAnswer();
  if (secondsLeft < -GRACE_SECONDS && errorBanner.hidden) {
    deadline = null;
    location.reload();
  }
}

stage.addEventListener("input", () => withDraftStorage((storage) => {
  const values = getFields().map((field) => (isChoice(field) ? field.checked : field.value));
  storage.setItem(getDraftKey(), JSON.stringify(values));
}));

// Booklet answers can be changed, so the current input is saved at the deadline. Essays are also
// saved periodically, so that closing the tab or the test does not lose them.
function autosaveAnswer() {
  if (!dirtySince || pendingSave || stage.querySelector(".htmx-request") || !getFields().some(isFilled)) return;
  const { form } = getFields()[0], body = new URLSearchParams(new FormData(form));
  dirtySince = null;
  const options = { method: "POST", body, redirect: "manual", signal: AbortSignal.timeout(5000) };
  pendingSave = fetch(form.getAttribute("action"), options)
    .catch(() => { dirtySince ??= Date.now(); })
    .finally(() => { pendingSave = null; });
}

stage.addEventListener("input", () => {
  if (stage.querySelector(".way")) dirtySince ??= Date.now();
});

setInterval(() => {
  if (stage.querySelector("textarea") && Date.now() - dirtySince > AUTOSAVE_DELAY_MS) autosaveAnswer();
}, 500);

// Delay a submission until the pending autosave ends, which could otherwise overwrite it.
stage.addEventListener("htmx:confirm", (event) => {
  if (!pendingSave) return;
  event.preventDefault();
  pendingSave.then(() => event.detail.issueRequest(true));
});

// The response can arrive between the two clicks of a double click, and the second would then answer
// a question that the pupil has not seen.
stage.addEventListener("click", (event) => {
  const isDoubleClick = event.detail > 0 && submittedDraftKey && performance.now() - renderTime < DOUBLE_CLICK_MS;
  if (isDoubleClick && event.target.closest("button")) event.preventDefault();
});

// Navigating to another question submits the current input, as Next does.
stage.addEventListener("click", (event) => {
  const link = event.target.closest("[data-then]");
  if (!link || !getFields().some(isFilled)) return;
  event.preventDefault();
  const { form } = getFields()[0];
  form.elements.then.value = link.dataset.then;
  form.requestSubmit(form.querySelector("button"));
});

// Enter focuses the next input, and submits from the last. Key repeats are ignored.
stage.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || event.target.matches("textarea")) return;
  const index = getFields().indexOf(event.target);
  const next = index >= 0 && getFields().slice(index + 1).find((field) => !isChoice(field) || field.name !== event.target.name);
  if (next || event.repeat) event.preventDefault();
  if (next) next.focus();
});

stage.addEventListener("htmx:beforeRequest", () => {
  clearTimeout(retryTimer);
  submittedDraftKey = getDraftKey();
});

stage.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.shouldSwap) withDraftStorage((storage) => storage.removeItem(submittedDraftKey));
  errorBanner.hidden = detail.shouldSwap;
});

stage.addEventListener("htmx:afterSwap", initializeQuestion);

// Saving an answer is idempotent, so a failed request is retried until it succeeds.
for (const eventName of ["sendError", "timeout", "responseError"]) {
  stage.addEventListener(`htmx:${eventName}`, ({ detail: { elt, requestConfig } }) => {
    errorBanner.hidden = false;
    retryTimer = setTimeout(() => elt.requestSubmit(requestConfig.triggeringEvent.submitter), RETRY_DELAY_MS);
  });
}

// Detects that the teacher has closed the test, or that a test which timed out is running again.
async function pollState() {
  const marker = stage.querySelector("[data-running]");
  const interval = hasInputSincePoll ? POLL_INTERVAL_TYPING_MS : POLL_INTERVAL_IDLE_MS;
  const isSending = () => stage.querySelector(".htmx-request") || !errorBanner.hidden;
  if (!marker || isPolling || isSending() || performance.now() - lastPollTime < interval) return;
  isPolling = true;
  hasInputSincePoll = false;
  const running = await fetch(`${location.pathname}?poll`, { signal: AbortSignal.timeout(POLL_TIMEOUT_MS) })
    .then(async (response) => String((await response.json()).running))
    .catch(() => marker.dataset.running); // the next poll retries
  isPolling = false;
  lastPollTime = performance.now();
  if (running === marker.dataset.running || !marker.isConnected || isSending()) return;
  // The response to a submission says whether the typed answer was counted.
  if (getFields().some(isFilled)) getFields()[0].form.requestSubmit(getFields()[0].form.querySelector("button"));
  else location.reload();
}

stage.addEventListener("input", () => { hasInputSincePoll = true; });

setInterval(pollState, 1000);
setInterval(updateCountdown, 1000);
initializeQuestion();
