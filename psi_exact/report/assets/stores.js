// Where the findings are kept. Each store has `marks`, from a row's position to its true class, oldest first.
// Its `mark` takes changes, each a `row` and a `choice`. For each it gives the class that was there `before`, and the
// answer's `stamp`. A change that is `undoing` an earlier stamp leaves a later answer alone, and then gets no stamp.

const { setup, live, content: firstContent } = JSON.parse(byId("data").textContent);
const rows = new Map(); // every row that the page has been told of, by position. Test rows come after the last.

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
    this.withdrawn = []; // the rows that some file still has an answer for
    for (const [name, { choice, overrules, row }] of entries.sort(([, a], [, b]) => a.time - b.time)) {
      const position = Number(name);
      // A --verified file is later than the mark, unless it holds an answer that the mark replaced.
      if (this.verified.has(position) && ![overrules].flat().includes(this.verified.get(position))) continue;
      if (row.isTest && !rows.has(position)) continue; // it may be of another test file
      if (!rows.has(position)) rows.set(position, row);
      this.marks.delete(position);
      if (choice !== null) this.marks.set(position, choice);
      else if ([overrules].flat().some(Number.isInteger)) this.withdrawn.push(position);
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

  entry(name) {
    try {
      return this.entries.get(name) ?? JSON.parse(localStorage.getItem(this.prefix + name));
    } catch {
      return undefined;
    }
  }

  async mark(changes) {
    this.read();
    const done = changes.map((change) => this.markOne(change));
    this.read();
    this.onChange();
    return done;
  }

  markOne({ row: position, choice, undoing }) {
    const earlier = this.entry(String(position));
    if (undoing !== undefined && undoing !== earlier?.time) return { stamp: null };
    const { cells, image, ...row } = rows.get(position); // the contents stay out of the browser's storage
    const inFiles = [earlier?.overrules, this.verified.get(position), this.downloaded(position)];
    const overrules = [...new Set(present(inFiles))];
    const done = { before: this.marks.get(position) ?? null, stamp: Math.max(Date.now(), (earlier?.time ?? 0) + 1) };
    this.write(String(position), { choice, overrules, row, time: done.stamp });
    return done;
  }

  // The row's class in the last file that was saved, whose marks are kept as "row,class,row,class".
  downloaded(position) {
    const pairs = [...(this.entry("saved") ?? "").matchAll(/(\d+),(\d+)/g)];
    return new Map(pairs.map(([, row, choice]) => [Number(row), Number(choice)])).get(position);
  }

  static inOrder(marks) {
    return [...marks].sort(([a], [b]) => a - b);
  }

  get isSaved() {
    const now = String(BrowserStore.inOrder(this.marks));
    const isAsGiven = now === String(BrowserStore.inOrder(this.verified));
    return now === this.entry("saved") || (isAsGiven && !this.withdrawn.some((row) => this.downloaded(row) >= 0));
  }

  // Returns the file's name. Each has a new one, since a browser would rename a second verified.csv and not say so.
  save() {
    const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
    const answers = [...this.marks, ...this.withdrawn.map((position) => [position, null])];
    const hasTestRows = answers.some(([position]) => rows.get(position).isTest);
    const header = setup.header.slice(0, hasTestRows ? undefined : this.withdrawn.length ? -1 : -2);
    const lines = BrowserStore.inOrder(answers).map(([position, choice]) => {
      const { saved, label, fingerprint, isTest } = rows.get(position);
      const [answer, withdrawn] = choice === null ? ["", "yes"] : [answerOf(choice).saved, ""];
      const [trainRow, testRow] = isTest ? ["", saved] : [saved, ""];
      const cells = [trainRow, answerOf(label)?.saved ?? "", answer, fingerprint ?? "", withdrawn, testRow];
      return cells.slice(0, header.length).map(quoted);
    });
    // The byte-order mark tells Excel that this is UTF-8.
    const text = "\ufeff" + [header, ...lines].map((cells) => cells.join(",") + "\r\n").join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
    this.savedAt = Math.max(Date.now(), (this.savedAt ?? 0) + 1000);
    const time = new Date(this.savedAt).toLocaleString("sv").replace(" ", "-").replaceAll(":", "");
    const download = `verified-${time}.csv`;
    element("a", { href, download }).click();
    this.write("saved", String(BrowserStore.inOrder(this.marks)));
    this.onChange();
    return download;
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
      throw new Error(`The review has stopped, and your earlier answers are saved in ${live.file}. ${live.restart}`);
    }
    const reply = await response.json();
    if (!response.ok) throw new Error(reply.error);
    return reply;
  }

  async mark(changes) {
    const reply = await this.ask("answers", { changes });
    this.take(reply);
    return reply.done;
  }

  take({ version, marks }) {
    if (version <= this.version) return;
    this.version = version;
    this.marks = new Map(marks);
    this.onChange();
  }
}
