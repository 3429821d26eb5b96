// Under the focused marks input, lists each typed mark with its item's number or trial letter.
const list = document.getElementById("item-numbers");
const formInput = list.closest("form")?.elements.namedItem("items");
// Rendering changes the row's height, so it waits for mouseup: the click would miss its target.
let isMouseDown = false;

function getLabels(input) {
  if (input.name === "trials") return list.dataset.trialLetters.split(" ").filter(Boolean);
  const easiest = input.closest("tr, form").querySelector("[name=easiest]");
  const first = easiest ? Number(easiest.value) : 1;
  if (!Number.isInteger(first) || first < 1) return [];
  return Array.from({ length: list.dataset.itemCount - first + 1 }, (_, index) => first + index);
}

function renderItemNumbers() {
  if (isMouseDown) return;
  const input = formInput ?? document.activeElement;
  list.replaceChildren();
  if (!input.matches("input[name=items], input[name=trials]")) return;
  const marks = [...input.value.matchAll(new RegExp(list.dataset.markPattern, "gu"))];
  const caretIndex = marks.filter((mark) => mark.index + mark[0].length <= input.selectionStart).length;
  // One label more than there are marks: the item to type next.
  for (const [index, label] of getLabels(input).slice(0, marks.length + 1).entries()) {
    const entry = document.createElement("li");
    entry.classList.toggle("current", index === caretIndex && input === document.activeElement);
    entry.addEventListener("mousedown", () => {
      const start = marks[index]?.index ?? input.value.length;
      input.focus();
      input.setSelectionRange(start, start + (marks[index]?.[0].length ?? 0));
    });
    entry.append(Object.assign(document.createElement("small"), { textContent: label }), ` ${marks[index]?.[0] ?? ""}`);
    list.append(entry);
  }
  input.after(list);
}

for (const type of ["focusin", "focusout", "input", "selectionchange"]) document.addEventListener(type, renderItemNumbers);
document.addEventListener("mousedown", () => (isMouseDown = true), { capture: true });
for (const type of ["mouseup", "dragend", "keydown"]) {
  document.addEventListener(type, () => {
    isMouseDown = false;
    setTimeout(renderItemNumbers);
  });
}
list.addEventListener("mousedown", (event) => event.preventDefault()); // keeps the focus in the input
renderItemNumbers();
