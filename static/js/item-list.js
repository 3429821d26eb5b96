"use strict";

document.addEventListener("change", ({ target }) => {
  const list = target.closest(".listed");
  if (!list || target.type !== "checkbox") return;
  const checkboxes = [...list.querySelectorAll("[name=ids]")];
  const selectPage = list.querySelector("[data-tick-all]");
  const everything = list.elements.everything;
  if (target === selectPage || (target === everything && target.checked)) {
    for (const checkbox of checkboxes) checkbox.checked = target.checked;
  }
  selectPage.checked = checkboxes.every((checkbox) => checkbox.checked);
  if (everything && !selectPage.checked) everything.checked = false;
});
