// Making and replacing elements. Text only ever becomes text nodes, so a user's data cannot become markup.

const byId = (id) => document.getElementById(id);

// element("p.quiet", { onclick }, "text", child, [more]). Children that are false, null or undefined are left out.
function element(tagAndClasses, attributes, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else made.setAttribute(name, value);
  }
  made.append(...present(children));
  return made;
}

function present(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}

function button(classes, key, onclick, ...children) {
  return element(`button.${classes}`, { type: "button", "data-key": key, onclick }, children);
}

// A click leaves the focus on its button, where Space would press it again. Someone who uses the mouse means to scroll.
let isFocusFromPointer = false;
addEventListener("pointerdown", () => (isFocusFromPointer = true));
addEventListener("keydown", ({ key, target }) => {
  if (key === "Tab") isFocusFromPointer = false;
  if (isFocusFromPointer && [" ", "Enter"].includes(key) && target.matches("main button")) target.blur();
});

// Keeps right-to-left text from reordering the sentence around it.
const isolated = (text, classes = "") => element(`bdi.${classes}`, {}, text);

const paragraphs = (texts, classes = "") => texts.map((text) => element(`p.${classes}`, {}, text));

const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// The focus returns to the control with the same data-key, which also stays where it was on the screen.
function fill(container, ...children) {
  const focused = container.contains(document.activeElement) ? document.activeElement : null;
  const top = focused?.getBoundingClientRect().top;
  container.replaceChildren(...present(children));
  const again = focused && container.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
  if (!again) return;
  again.focus({ preventScroll: true });
  scrollBy(0, again.getBoundingClientRect().top - top);
}

const opened = new Set(); // the keys of the open disclosures, which outlast a redraw

// Its contents are only made while it is open.
function disclosure(classes, key, label, contents) {
  const body = element("div", {});
  const made = element(`details.${classes}`, {}, element("summary", { "data-key": key }, label), body);
  made.open = opened.has(key);
  if (made.open) fill(body, contents());
  made.addEventListener("toggle", () => {
    if (made.open === opened.has(key)) return;
    if (made.open) opened.add(key);
    else opened.delete(key);
    fill(body, made.open && contents());
  });
  return made;
}

// What sticks to an edge of the window tells its parent how much it covers, so that headers and the focus stay clear.
const covering = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.isConnected) target.parentElement.style.setProperty(target.dataset.covers, `${target.offsetHeight}px`);
    else covering.unobserve(target);
  }
});

function sticky(made, variable) {
  made.dataset.covers = variable;
  covering.observe(made);
  return made;
}
