// This script adds a search box to the report's list of streams, and makes a link to a stream open it.

const MOST_MATCHES_OPENED = 100; // Laying out thousands would stall each keystroke.

// Open the stream that a link's #fragment names, and the month that holds it.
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

// Hide the streams that do not hold the text in the search box.
function filter() {
  const words = search.value.trim().toLowerCase();
  const streams = [...document.querySelectorAll(".stream")];
  for (const stream of streams) stream.hidden = !stream.textContent.toLowerCase().includes(words);
  const matches = streams.filter((stream) => !stream.hidden).length;
  for (const month of document.querySelectorAll(".month")) {
    month.hidden = !month.querySelector(".stream:not([hidden])");
    month.open = Boolean(words) && matches <= MOST_MATCHES_OPENED;
  }
  document.getElementById("matches").textContent = words ? `${matches} of ${streams.length} match.` : "";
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
