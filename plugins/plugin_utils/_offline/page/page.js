// A browser takes seconds to lay out tens of thousands of rows, so each list shows its first ones until asked.
const LIMIT = 300;
document.documentElement.className = "scripted";
addEventListener("DOMContentLoaded", () => {
  for (const list of document.querySelectorAll(".list")) {
    const rows = [...list.querySelectorAll("tbody tr")];
    const texts = rows.map((row) => row.textContent.toLowerCase());
    const [search, count, all] = ["input", "output", "button"].map((name) => list.querySelector(name));
    const show = (limit) => {
      const words = search.value.toLowerCase().split(/\s+/);
      let found = 0;
      rows.forEach((row, i) => {
        row.classList.toggle("shown", words.every((word) => texts[i].includes(word)) && ++found <= limit);
      });
      count.value = `${Math.min(found, limit).toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
      all.hidden = found <= limit;
    };
    search.addEventListener("input", () => show(LIMIT));
    all.addEventListener("click", () => show(Infinity));
    addEventListener("beforeprint", () => show(Infinity));
    show(LIMIT);
  }
});
