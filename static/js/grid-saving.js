// The grid's rows, and the queue that saves them one at a time and in order.
// Unsaved input is also in localStorage, with no names.

const RETRY_MILLISECONDS = 2000;
export const grid = document.getElementById("grid");
const queue = [];
const steps = []; // the undo stack: for each user action, the jobs that it queued
// A completed job has an `inverse` request only if it changed the row on the server.
const isUndoable = (step) => step.some((job) => job.inverse || queue.includes(job));
let isSending = false;

class GridRow {
  constructor(element) {
    this.element = element;
    this.inputs = [...element.querySelectorAll("input")];
    this.required = this.inputs.filter((input) => "required" in input.dataset);
    this.revision = Number(element.dataset.revision);
    this.absent = "absent" in element.dataset;
    this.saved = Object.fromEntries(this.inputs.map((input) => [input.name, input.defaultValue]));
    this.draftKey = `btd-draft/${grid.dataset.drafts}/${element.id}`;
    this.wasDone = this.isDone;
  }

  get cells() { return Object.fromEntries(this.inputs.map((input) => [input.name, input.value])); }
  set cells(cells) { for (const input of this.inputs) input.value = cells[input.name] ?? ""; }
  get isDone() { return this.revision > 0 || this.absent; }
  get state() { return this.element.dataset.state; }
  get isEmpty() { return this.inputs.every((input) => !input.value.trim()); }
  get firstEmptyInput() { return this.required.find((input) => !input.value.trim()); }
  hasCells(cells) { return this.inputs.every((input) => input.value === cells[input.name]); }

  // No state means that the server has what the row shows.
  setState(state, note = grid.dataset[state], field = null) {
    if (state) this.element.dataset.state = state;
    else delete this.element.dataset.state;
    this.element.querySelector("[data-note]").textContent = state ? note : "";
    for (const input of this.inputs) input.ariaInvalid = input.name === field ? "true" : null;
    const request = queue.findLast((job) => job.row === this)?.request;
    const draft = { cells: this.cells, revision: this.revision, request };
    if (state) localStorage.setItem(this.draftKey, JSON.stringify(draft));
    else localStorage.removeItem(this.draftKey);
    renderStatus();
  }

  refreshState() {
    const pendingJob = queue.findLast((job) => job.row === this);
    if (pendingJob) this.setState(this.hasCells(pendingJob.cells) ? "waiting" : "unsaved");
    else this.setState(this.hasCells(this.saved) ? null : "unsaved");
  }

  applyReply({ revision, absent, cells, result }) {
    Object.assign(this, { revision, absent, saved: cells });
    this.element.toggleAttribute("data-absent", absent);
    this.element.querySelector("[data-result]").innerHTML = result;
  }

  // The draft keeps the revision that it was typed over, so that a conflict is detected.
  restoreDraft() {
    const draft = JSON.parse(localStorage.getItem(this.draftKey));
    if (!draft) return;
    this.cells = draft.cells;
    if (draft.request || !this.hasCells(this.saved)) this.revision = draft.revision;
    if (draft.request) queueRequest(this, draft.request);
    else this.refreshState();
  }
}

export const rows = [...(grid?.tBodies[0].rows ?? [])].map((element) => new GridRow(element));

// Rows that are sent with one `step` are undone together.
export function queueRequest(row, request, step = []) {
  const job = { row, request };
  if (!step.length) steps.push(step);
  step.push(job);
  enqueueJob(job);
}

// The `original` job may still be queued, so its inverse is read when the undo job is processed.
export function undoLastStep() {
  const index = steps.findLastIndex(isUndoable);
  if (index < 0) return null;
  const [step] = steps.splice(index);
  for (const original of step) enqueueJob({ row: original.row, request: original.inverse, original });
  return step[0].row;
}

function enqueueJob(job) {
  queue.push(Object.assign(job, { cells: job.row.cells }));
  job.row.setState("waiting");
  processQueue();
}

async function processQueue() {
  if (isSending) return;
  isSending = true;
  while (queue.length) {
    const job = queue[0];
    job.request ??= job.original.inverse;
    if (!job.request) {
      restoreSavedCells(queue.shift()); // the original was rejected or changed nothing
      continue;
    }
    const { status, reply } = await postJob(job);
    const errorKind = { 0: "offline", 401: "signed-out", 403: "signed-out" }[status];
    showErrorBanner(errorKind);
    if (errorKind) await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
    else handleResponse(queue.shift(), status, reply);
  }
  isSending = false;
}

async function postJob({ row, request }) {
  try {
    const response = await fetch(row.element.dataset.url, {
      method: "POST",
      headers: { "X-CSRFToken": getCsrfToken(), "HX-Request": "true" },
      body: new URLSearchParams({ ...request, mode: grid.dataset.mode, revision: row.revision }),
      signal: AbortSignal.timeout(15000),
    });
    const { status } = response;
    if ([502, 503, 504].includes(status)) return { status: 0 };
    return { status, reply: [200, 409, 422].includes(status) ? await response.json() : null };
  } catch {
    return { status: 0 };
  }
}

// Input typed or queued since the job was created is left in place.
function restoreSavedCells({ row, cells }) {
  if (row.hasCells(cells) && !queue.some((job) => job.row === row)) row.cells = row.saved;
  row.refreshState();
}

function handleResponse(completedJob, status, reply) {
  const { row } = completedJob;
  if (status === 200) {
    if (reply.revision !== row.revision || reply.absent !== row.absent) {
      completedJob.inverse = row.revision ? { restore: row.revision } : { action: row.absent ? "absent" : "clear" };
    }
    row.applyReply(reply);
    restoreSavedCells(completedJob);
  } else {
    if (status === 409) {
      // Later changes to this row were typed without seeing the colleague's either.
      queue.splice(0, queue.length, ...queue.filter((job) => job.row !== row));
      row.applyReply(reply);
    }
    row.setState("error", reply?.error ?? grid.dataset.failed, reply?.field);
  }
  const announcedCells = [row.element.cells[0], row.element.querySelector(".result")];
  document.getElementById("announcement").textContent = announcedCells.map((cell) => cell.textContent).join(": ");
}

function renderStatus() {
  const unsaved = rows.filter((row) => row.state === "error" || row.state === "unsaved");
  const current = unsaved.length ? "unsaved" : queue.length ? "waiting" : "saved";
  for (const part of document.querySelectorAll("[data-status]")) {
    part.hidden = part.dataset.status !== current;
  }
  const doneChange = rows.reduce((sum, row) => sum + row.isDone - row.wasDone, 0);
  document.getElementById("unsaved").textContent = unsaved.length;
  document.getElementById("done").textContent = Number(grid.dataset.done) + doneChange;
  document.getElementById("undo").disabled = !steps.some(isUndoable);
}
