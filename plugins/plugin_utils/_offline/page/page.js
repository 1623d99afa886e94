// A browser takes seconds to lay out tens of thousands of rows, so each list shows its first ones until asked.
const figure = (count) => count.toLocaleString("en");
const usersOf = (row) => row.querySelector(".users")?.textContent.split(", ") ?? [];

// A name moves to the next line whole. If it is longer than a line, it wraps after a separator.
// A figure stays with its unit. This is not in the markup, which stays plain for whoever searches the file.
const NAME = /(\S{13,}|\S+-\S+)/;
const breakable = new WeakSet();
function allowBreaks(element) {
  if (breakable.has(element)) return;
  breakable.add(element);
  for (const cell of element.querySelectorAll("td.amounts")) cell.textContent = cell.textContent.replace(/(?<!,) /g, "\u00a0");
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) if (NAME.test(walker.currentNode.data)) texts.push(walker.currentNode);
  const whole = (name) => {
    const span = Object.assign(document.createElement("span"), { className: "name" });
    for (const part of name.match(/.*?(?:[,_\/=]+|\.(?!\d)|$)/g)) span.append(part, document.createElement("wbr"));
    return span;
  };
  for (const text of texts) text.replaceWith(...text.data.split(NAME).map((part, i) => (i % 2 ? whole(part) : part)));
}

// The node's place among those that the row is about, or -1.
function positionIn(row, node) {
  let before = 0;
  for (const run of row.dataset.nodes?.match(/\S+/g) ?? []) {
    const [first, last] = run.split("-").map(Number);
    if (first <= node && node <= last) return before + node - first;
    before += last - first + 1;
  }
  return -1;
}

class List {
  constructor(element, state, remember) {
    [this.element, this.state] = [element, state];
    [this.search, this.count, this.all] = ["input", "output", "button"].map((name) => element.querySelector(name));
    this.rows = [...element.querySelectorAll("tbody tr")];
    // The hidden rows say which partitions have a node, and appear only for a node.
    this.ordinary = this.rows.filter((row) => !row.hidden);
    this.names = (element.dataset.names?.match(/\S+/g) ?? []).map((names) => names.split(","));
    this.nodeOf = new Map(this.names.flatMap((names, node) => names.map((name) => [name.toLowerCase(), node])));
    [this.found, this.narrowed] = [[], []];
    const change = (isWhole) => () => {
      Object.assign(state, { asked: this.search.value, isWhole });
      this.show();
      remember();
    };
    this.search.value = state.asked ?? "";
    this.search.addEventListener("input", change(false));
    this.all.addEventListener("click", change(true));
    this.show();
  }

  // The rows that match, and what they are about.
  find(words) {
    if (!words.length) return [this.ordinary];
    this.texts ??= new Map(this.rows.map((row) => [row, row.textContent.toLowerCase()]));
    const having = (rows, wanted) => rows.filter((row) => wanted.every((word) => this.texts.get(row).includes(word)));
    // As for explain, c001.CPUs is that node's setting.
    const subject = (word) => (this.nodeOf.has(word) ? word : word.replace(/\.[^.]*$/, ""));
    const word = words.find((each) => this.nodeOf.has(subject(each)));
    if (word) {
      const [name, node] = [subject(word), this.nodeOf.get(subject(word))];
      const isNamed = (row) => `.${this.texts.get(row).trim().split(" ")[0]}.`.includes(`.${name}.`);
      const rows = this.rows.filter((row) => positionIn(row, node) >= 0 || (!row.hidden && isNamed(row)));
      return [having(rows, [...words.filter((each) => each !== word), word.slice(name.length + 1)]), node];
    }
    // A user's name may also be part of many other words, so it shows that user's row alone.
    this.rowOf ??= new Map(this.rows.flatMap((row) => usersOf(row).map((user) => [user.toLowerCase(), row])));
    return [words.length === 1 && this.rowOf.has(words[0]) ? [this.rowOf.get(words[0])] : having(this.ordinary, words)];
  }

  // Each row that is about many nodes then reads as it does for this one.
  narrow(node) {
    for (const [span, whole] of this.narrowed.splice(0)) span.replaceChildren(whole);
    for (const row of node === undefined ? [] : this.found) {
      for (const span of positionIn(row, node) < 0 ? [] : row.querySelectorAll(".nodes")) {
        allowBreaks(row);
        const whole = document.createRange();
        whole.selectNodeContents(span);
        this.narrowed.push([span, whole.extractContents()]);
        span.textContent = span.dataset.values?.split(" ")[positionIn(row, node)] ?? this.names[node][0];
      }
    }
  }

  show() {
    const asked = this.search.value.trim();
    const words = asked.toLowerCase().match(/\S+/g) ?? [];
    const [found, node] = this.find(words);
    const shown = found.slice(0, this.state.isWhole ? Infinity : Number(this.element.dataset.limit));
    for (const row of this.found) row.classList.remove("found", "shown");
    this.found = found;
    for (const row of found) row.classList.add("found");
    for (const row of shown) row.classList.add("shown");
    shown.forEach(allowBreaks);
    this.narrow(node);
    for (const mark of this.element.querySelectorAll(".shown mark")) {
      const users = usersOf(mark.parentNode).filter((user) => words.some((word) => user.toLowerCase().startsWith(word)));
      mark.textContent = users.slice(0, 5).join(", ");
    }
    const [matches, total] = [figure(found.length), figure(this.ordinary.length)];
    const rest = shown.length < found.length ? `, the first ${figure(shown.length)} are shown` : "";
    let text = `${figure(shown.length)} of ${total}`;
    if (asked) text = node === undefined ? `${matches} of ${total} match` : `${matches} of ${total} apply to ${this.names[node][0]}`;
    this.count.value = asked ? text + rest : text;
    this.element.classList.toggle("filtered", Boolean(asked));
    this.element.dataset.note = `Rows are left out by the filter \u201c${asked}\u201d: ${text}.`;
    this.all.hidden = !rest;
  }
}

document.documentElement.className = "scripted";
addEventListener("DOMContentLoaded", () => {
  // The filters are kept with the browser's history, for whoever comes back to the page.
  const states = history.state ?? [];
  const remember = () => history.replaceState(states, "");
  addEventListener("hashchange", remember);
  const lists = [...document.querySelectorAll(".list")].map((each, i) => new List(each, (states[i] ??= {}), remember));
  for (const each of document.querySelectorAll("li, p, tr")) if (!each.closest(".list tbody")) allowBreaks(each);
  let closed = [];
  addEventListener("beforeprint", () => {
    for (const list of lists) list.found.forEach(allowBreaks);
    closed = [...document.querySelectorAll("details:not([open])")];
    for (const each of closed) each.open = true;
  });
  addEventListener("afterprint", () => closed.forEach((each) => (each.open = false)));
});
