// A link to a stream opens it, and the month that holds it.
function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target || !target.matches(".stream")) return;
  if (target.hidden) {
    search.value = "";
    filter();
  }
  for (let part = target; part; part = part.parentElement.closest("details")) part.open = true;
  target.scrollIntoView();
  target.querySelector("summary").focus();
}

function filter() {
  const words = search.value.trim().toLowerCase();
  const streams = [...document.querySelectorAll(".stream")];
  for (const stream of streams) stream.hidden = !stream.textContent.toLowerCase().includes(words);
  const found = streams.filter((stream) => !stream.hidden).length;
  for (const month of document.querySelectorAll(".month")) {
    month.hidden = !month.querySelector(".stream:not([hidden])");
    month.open = Boolean(words) && found <= 100; // Laying out thousands would stall each keystroke.
  }
  document.getElementById("matches").textContent = words ? `${found} of ${streams.length} match.` : "";
}

const search = document.getElementById("search");
if (search) {
  search.parentElement.hidden = false;
  search.addEventListener("input", filter);
}
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#stream-']");
  if (link) setTimeout(() => reveal(link.hash));
});
reveal(location.hash);
