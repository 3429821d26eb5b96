// The grid's keyboard and paste handlers.
import { grid, queueRequest, rows, undoLastStep } from "./grid-saving.js";

const ABSENT = /^(a|ab|abs|absent)$/i;
const findRow = (element) => rows.find((row) => row.element.contains(element));
const isTextInput = (input) => input.name === "items" || input.name === "trials";
const isAnswers = (input) => isTextInput(input) && grid.dataset.mode === "answers";

function focusInput(input) {
  input?.focus();
  if (input && !isTextInput(input)) input.select();
}

function focusNextRow(row) {
  const next = rows[rows.indexOf(row) + 1];
  if (next) focusInput(next.inputs[0]);
  else (document.querySelector(".pagination > a:last-child") ?? document.getElementById("report-link"))?.focus();
}

function saveRow(row, step) {
  row.isEdited = false;
  queueRequest(row, row.isEmpty ? { action: "clear" } : { action: "save", ...row.cells }, step);
}

function markAbsent(row, step) {
  row.isEdited = false;
  row.cells = {};
  queueRequest(row, { action: "absent" }, step);
}

function confirmMarks(row) {
  row.isEdited = false;
  queueRequest(row, { action: "checked", ...row.cells });
  focusNextRow(row);
}

function handleEnter(row, input) {
  const nextInput = row.required[row.required.indexOf(input) + 1];
  if (!row.state && (row.isEmpty || !row.isEdited)) return focusNextRow(row);
  if (row.firstEmptyInput && !row.isEmpty) return row.state ? focusInput(row.firstEmptyInput) : focusNextRow(row);
  // Typing over a saved row goes through all its boxes, so that half a correction is never saved.
  if (row.isEdited && row.state !== "error" && row.required.includes(input) && nextInput) return focusInput(nextInput);
  saveRow(row);
  focusNextRow(row);
}

function undoAndFocus() {
  focusInput(undoLastStep()?.inputs[0]);
}

// "A" already advances the focus. A following Enter is ignored, or it would skip a row.
let wasAbsenceKey = false;

function handleKeydown(event) {
  const { key, target: input } = event;
  const row = findRow(input);
  if (!row?.inputs.includes(input) || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  const column = row.inputs.indexOf(input);
  const isRedundantEnter = wasAbsenceKey && !row.isEdited;
  wasAbsenceKey = false;
  if (key === "Enter") {
    if (!isRedundantEnter) handleEnter(row, input);
  } else if (key === "ArrowDown" || key === "ArrowUp") {
    focusInput(rows[rows.indexOf(row) + (key === "ArrowUp" ? -1 : 1)]?.inputs[column]);
  } else if (key === " " && !isTextInput(input)) {
    if (input.value) focusInput(row.inputs[column + 1]);
  } else if (key === "Escape") {
    row.cells = row.saved;
    row.isEdited = false;
    row.refreshState();
  } else if ((isAnswers(input) ? /^\*$/ : /^[a*]$/i).test(key) && !(isTextInput(input) && input.value)) {
    markAbsent(row);
    focusNextRow(row);
    wasAbsenceKey = true;
  } else return;
  event.preventDefault();
}

// Numeric cells fill the rows from the cursor down. Text with names or a header is sent as an upload.
function handlePaste(event) {
  const input = event.target;
  const first = findRow(input);
  const text = event.clipboardData.getData("text").replace(/\r\n?/g, "\n").replace(/\n$/, "");
  if (!first || !/[\t\n]/.test(text)) return;
  event.preventDefault();
  const lines = text.split("\n").map((line) => line.split("\t").map((cell) => cell.trim()));
  const column = first.inputs.indexOf(input);
  const isAbsent = (cells) => !isAnswers(input) && ABSENT.test(cells.join(""));
  const isNumeric = (cell) => (isTextInput(input) ? /^[-\dx+. ]*$/i : /^[^\p{L}]*$/u).test(cell);
  const hasNames = !isAnswers(input) && lines.some((cells) => !isAbsent(cells) && !isNumeric(cells[0]));
  const hasExtraColumns = lines.some((cells) => cells.slice(first.inputs.length - column).join(""));
  // Only on a fixed test can a column for each item become the one string: there a blank is wrong.
  const hasItemColumns = hasExtraColumns && column === 0 && input.name === "items";
  if (hasNames || (hasExtraColumns && !hasItemColumns)) {
    const form = document.getElementById("paste");
    form.elements.pasted.value = text;
    return form.requestSubmit();
  }
  const targets = rows.slice(rows.indexOf(first));
  if (lines.length > targets.length) return first.setState("error", grid.dataset.overflow);
  const step = [];
  lines.forEach((cells, lineIndex) => {
    const row = targets[lineIndex];
    if (!cells.join("")) return;
    if (isAbsent(cells)) return markAbsent(row, step);
    if (hasItemColumns) cells = [cells.map((cell) => cell || "-").join("; ")];
    row.inputs.slice(column, column + cells.length).forEach((box, index) => (box.value = cells[index]));
    if (row.firstEmptyInput) row.refreshState();
    else saveRow(row, step);
  });
}

if (grid) {
  grid.addEventListener("keydown", handleKeydown);
  grid.addEventListener("paste", handlePaste);
  grid.addEventListener("input", ({ target }) => {
    const row = findRow(target);
    row.isEdited = true;
    row.refreshState();
  });
  grid.addEventListener("focusout", ({ target, relatedTarget }) => {
    const row = findRow(target);
    const hasLeftRow = row && !row.element.contains(relatedTarget) && document.hasFocus();
    if (hasLeftRow && row.isEdited && row.state && !row.firstEmptyInput) saveRow(row);
  });
  grid.addEventListener("click", ({ target }) => {
    if ("absence" in target.dataset) markAbsent(findRow(target));
    if ("checked" in target.dataset) confirmMarks(findRow(target));
  });
  document.getElementById("undo").addEventListener("click", undoAndFocus);
  document.addEventListener("keydown", (event) => {
    const isTyping = findRow(event.target)?.state === "unsaved" || event.target.closest("form");
    if ((event.ctrlKey || event.metaKey) && !event.shiftKey && event.key === "z" && !isTyping) {
      event.preventDefault();
      undoAndFocus();
    }
  });
  addEventListener("beforeunload", (event) => rows.some((row) => row.state) && event.preventDefault());
  for (const row of rows) row.restoreDraft();
  const linkedRow = rows.find((row) => `#${row.element.id}` === location.hash);
  const focusInitialRow = () => focusInput((linkedRow ?? rows.find((row) => row.state || !row.isDone))?.inputs[0]);
  if (linkedRow) addEventListener("load", () => setTimeout(focusInitialRow)); // after the browser's own jump to it
  else focusInitialRow();
}
