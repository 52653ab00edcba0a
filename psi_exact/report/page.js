"use strict";
const review = JSON.parse(document.getElementById("review").textContent);
const menus = [...document.querySelectorAll("select[data-row]")];
const saveButton = document.getElementById("save");
const storageKey = `psi-exact ${review.key}`;
let marks = review.verified; // the true class by row, starting from earlier rounds so that one file holds them all
let unsaved = false;

// Storage carries marks over a reload. A browser may forbid it, and marking works without.
function withStorage(use) {
  try {
    use(window.localStorage);
  } catch {}
}

function fill(menu) {
  const { label } = review.rows[menu.dataset.row];
  const suggested = review.classes.findIndex(({ shown }) => shown === menu.dataset.suggested);
  menu.add(new Option("not checked", ""));
  for (const k of new Set([label, suggested, ...review.classes.keys()])) {
    if (k >= 0) menu.add(new Option(`${k === label ? "keep" : "change to"} ${review.classes[k].shown}`, k));
  }
}

function show() {
  for (const menu of menus) {
    menu.value = marks[menu.dataset.row] ?? "";
    menu.classList.toggle("marked", menu.value !== "");
  }
  const rows = Object.keys(marks);
  const changed = rows.filter((row) => marks[row] !== review.rows[row].label);
  document.getElementById("status").textContent = `${rows.length} checked, ${changed.length} changed`;
  saveButton.disabled = !rows.length;
}

function mark({ target: menu }) {
  if (menu.value === "") delete marks[menu.dataset.row];
  else marks[menu.dataset.row] = Number(menu.value);
  unsaved = true;
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify(marks)));
  show();
}

function save() {
  const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
  const lines = Object.entries(marks).map(([row, k]) => {
    const { saved, label } = review.rows[row];
    return [saved, review.classes[label].saved, review.classes[k].saved].map(quoted);
  });
  // The byte-order mark tells Excel that this is UTF-8.
  const text = "\ufeff" + [review.header, ...lines].map((cells) => cells.join(",") + "\r\n").join("");
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  link.download = "verified.csv";
  link.click();
  unsaved = false;
}

withStorage((storage) => (marks = JSON.parse(storage.getItem(storageKey)) ?? marks));
for (const menu of menus) {
  fill(menu);
  menu.addEventListener("change", mark);
}
saveButton.addEventListener("click", save);
window.addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
show();
