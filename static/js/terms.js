// A term links to its entry on the help page. Show that entry in a popover, so that unsaved input is not lost.
document.addEventListener("click", async (event) => {
  const link = event.target.closest("a.term");
  if (!link || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const response = await fetch(link.pathname, { headers: { "HX-Request": "true" } }).catch(() => null);
  if (!response?.ok) return showErrorBanner(response ? "signed-out" : "offline");
  const help = new DOMParser().parseFromString(await response.text(), "text/html");
  const popover = document.getElementById("definition");
  popover.querySelector("dl").replaceChildren(...help.getElementById(link.hash.slice(1)).children);
  popover.showPopover();
  const { left, top, bottom } = link.getBoundingClientRect();
  const fitsBelow = bottom + popover.offsetHeight + 16 < innerHeight;
  popover.style.top = `${scrollY + (fitsBelow ? bottom + 8 : top - popover.offsetHeight - 8)}px`;
  popover.style.left = `${Math.max(8, Math.min(left, document.body.clientWidth - popover.offsetWidth - 8))}px`;
  popover.focus();
});
