// A browser takes seconds to lay out tens of thousands of rows, so each list shows its first ones until asked.
const LIMIT = 300;
const usersOf = (row) => row.querySelector(".users")?.textContent.split(", ") ?? [];
document.documentElement.className = "scripted";
addEventListener("DOMContentLoaded", () => {
  for (const list of document.querySelectorAll(".list")) {
    const rows = [...list.querySelectorAll("tbody tr")];
    const texts = rows.map((row) => row.textContent.toLowerCase());
    const rowOf = new Map(rows.flatMap((row) => usersOf(row).map((user) => [user, row])));
    const [search, count, all] = ["input", "output", "button"].map((name) => list.querySelector(name));
    const show = (limit) => {
      const asked = search.value.trim().toLowerCase();
      const words = asked.split(/\s+/);
      const found = rows.filter((row, i) => words.every((word) => texts[i].includes(word)));
      // A user's name may also be part of many other words, so it shows that user's row alone.
      const shown = new Set(limit < Infinity && rowOf.has(asked) ? [rowOf.get(asked)] : found.slice(0, limit));
      rows.forEach((row) => row.classList.toggle("shown", shown.has(row)));
      for (const mark of list.querySelectorAll(".shown mark")) {
        mark.textContent = asked && usersOf(mark.parentNode).filter((user) => user.startsWith(asked)).slice(0, 5).join(", ");
      }
      count.value = `${shown.size.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
      all.hidden = found.length <= shown.size;
    };
    const showFirst = () => show(Number(list.dataset.limit ?? LIMIT));
    search.addEventListener("input", showFirst);
    all.addEventListener("click", () => show(Infinity));
    addEventListener("beforeprint", () => show(Infinity));
    showFirst();
  }
});
