// The end of a live review: the corrected file, and the cleaned one if it is wanted, each with what it gains.

async function askToFinish() {
  const status = await store.ask("status").catch((failure) => notify(failure.message));
  if (!status) return;
  const { corrected, cleaned } = status.files;
  const dialog = byId("finishing");
  const gains = { corrected: element("p", {}, "Measuring its gain…"), cleaned: element("p", {}, "Measuring its gain…") };
  const wantsCleaned = element("input", { type: "checkbox", onchange: () => showRisk() });
  const replaces = () => corrected.exists || (wantsCleaned.checked && cleaned.exists);
  const confirm = button("primary", "finish", () => {
    dialog.close();
    finish(replaces(), wantsCleaned.checked);
  });
  const risk = element("p.warning", {}, "A file of that name exists already. It will be replaced, with any edits made to it.");
  const showRisk = () => {
    risk.hidden = !replaces();
    confirm.textContent = !corrected.path ? "Back to Python" : replaces() ? "Replace the file" : "Write the file";
  };
  showRisk();
  fill(
    dialog,
    element("h2", { id: "finishing-title" }, "End the review?"),
    element("h3", {}, "Corrected: ", isolated(corrected.path || "result.labels")),
    element("p", {}, `Only your ${counted(corrections().length, "correction")}.`),
    gains.corrected,
    element("h3", {}, cleaned.path ? element("label", {}, wantsCleaned, "Also cleaned: ", isolated(cleaned.path)) : "Cleaned: result.cleaned()"),
    element("p", {}, "Your corrections, and unchecked labels that are probably wrong."),
    gains.cleaned,
    risk,
    button("", "go on", () => dialog.close(), "Keep reviewing"),
    confirm,
  );
  dialog.showModal();
  const offer = await store.ask("offer").catch(({ message }) => ({ corrected: message, cleaned: "" }));
  for (const name of Object.keys(gains)) gains[name].textContent = offer[name];
}

async function finish(replace, cleaned) {
  state.isFinished = true;
  notify("Scoring your last answers…", "success");
  drawStatus();
  try {
    const { sentences, ...round } = await store.ask("finish", { replace, cleaned });
    takeRound(round);
    notify([...sentences, "The review has ended."].join(" "), "success");
    document.querySelector("main").classList.add("ended");
    location.hash = "causes";
  } catch (failure) {
    state.isFinished = false;
    notify(failure.message);
    drawStatus();
  }
}
