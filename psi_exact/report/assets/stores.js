// Where the findings are kept. Each store has `marks`, from a row's position to its true class, oldest first.

const { setup, live, content: firstContent } = JSON.parse(byId("data").textContent);
const rows = new Map(); // every training row that the page has been told of, by position

function learnRows(more) {
  for (const [position, row] of Object.entries(more)) rows.set(Number(position), row);
}

// Offline: in the browser, under the training data's digest. Each row has its own entry, so tabs cannot undo each other.
class BrowserStore {
  constructor(verified, onChange) {
    this.verified = new Map(verified);
    this.prefix = `psi-exact ${setup.digest} `;
    this.entries = new Map(); // stands in where the browser forbids storage, or has no room
    this.onChange = onChange;
    this.read();
    addEventListener("storage", () => {
      this.read();
      onChange();
    });
  }

  read() {
    const entries = [...new Map([...this.stored(), ...this.entries])].filter(([name]) => name !== "saved");
    this.marks = new Map(this.verified);
    for (const [name, { choice, overrules, row }] of entries.sort(([, a], [, b]) => a.time - b.time)) {
      const position = Number(name);
      // A --verified file that says something new about the row is later than the mark.
      if (this.verified.has(position) && this.verified.get(position) !== overrules) continue;
      if (!rows.has(position)) rows.set(position, row);
      this.marks.delete(position);
      if (choice !== null) this.marks.set(position, choice);
    }
  }

  stored() {
    try {
      const ours = Object.entries(localStorage).filter(([key]) => key.startsWith(this.prefix));
      return new Map(ours.map(([key, value]) => [key.slice(this.prefix.length), JSON.parse(value)]));
    } catch {
      return new Map();
    }
  }

  write(name, value) {
    try {
      localStorage.setItem(this.prefix + name, JSON.stringify(value));
      this.entries.delete(name);
    } catch {
      this.entries.set(name, value);
    }
  }

  async mark(position, choice) {
    const { cells, ...row } = rows.get(position); // the contents stay out of the browser's storage
    this.write(String(position), { choice, overrules: this.verified.get(position), row, time: Date.now() });
    this.read();
    this.onChange();
  }

  static inOrder(marks) {
    return [...marks].sort(([a], [b]) => a - b);
  }

  get isDownloaded() {
    const saved = this.entries.get("saved") ?? this.stored().get("saved");
    return saved === String(BrowserStore.inOrder(this.marks));
  }

  get isSaved() {
    return (
      this.isDownloaded || String(BrowserStore.inOrder(this.verified)) === String(BrowserStore.inOrder(this.marks))
    );
  }

  save() {
    const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
    const lines = BrowserStore.inOrder(this.marks).map(([position, choice]) => {
      const { saved, label, fingerprint } = rows.get(position);
      const cells = [saved, setup.classes[label].saved, setup.classes[choice].saved, fingerprint ?? ""];
      return cells.slice(0, setup.header.length).map(quoted);
    });
    // The byte-order mark tells Excel that this is UTF-8.
    const text = "\ufeff" + [setup.header, ...lines].map((cells) => cells.join(",") + "\r\n").join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    element("a", { href, download: "verified.csv" }).click();
    this.write("saved", String(BrowserStore.inOrder(this.marks)));
    this.onChange();
  }
}

// Live: on the server, which answers only once the finding is on disk.
class ServerStore {
  constructor(onChange) {
    this.onChange = onChange;
    this.marks = new Map(live.answers.marks);
    this.version = live.answers.version;
  }

  async ask(path, body) {
    const post = body && {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(body),
    };
    const response = await fetch(path + location.search, post).catch(() => null);
    if (!response || response.status === 403) {
      throw new Error("The review has stopped. Your earlier answers are saved: run the command again to go on.");
    }
    const reply = await response.json();
    if (!response.ok) throw new Error(reply.error);
    return reply;
  }

  async mark(row, choice) {
    this.take(await this.ask("answers", { row, choice }));
  }

  take({ version, marks }) {
    if (version <= this.version) return;
    this.version = version;
    this.marks = new Map(marks);
    this.onChange();
  }
}
