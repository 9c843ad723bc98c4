// A reader's session: the scan in view, and its changes, sent one after another so that none overtakes another.

import * as api from "./api.js";
import { alarm, byId } from "./panel.js";

export class ReviewSession {
  who = null;
  view = null;
  frames = null;
  undone = [];
  done = [];
  queue = Promise.resolve();
  unsaved = 0;
  wanted = null;

  // `onView(isAnotherScan)` draws what has changed.
  constructor(onView) {
    this.onView = onView;
    addEventListener("beforeunload", (event) => this.unsaved && event.preventDefault());
  }

  get place() {
    return { ...this.who, id: this.view.id, frame: this.view.frame.number };
  }

  // Resolves to whether the step worked.
  inTurn(step, { stores = false } = {}) {
    this.unsaved += stores;
    if (stores) byId("saved").textContent = "Saving…";
    this.queue = this.queue.then(step).then(
      () => this.settle(stores, null),
      (error) => this.settle(stores, error),
    );
    return this.queue;
  }

  async settle(stores, error) {
    this.unsaved -= stores;
    if (stores) byId("saved").textContent = error ? "Not saved" : "All changes saved";
    if (!error) return true;
    // What is shown must be what is stored, so a preview gives way to the server's view.
    if (this.view) await this.load(this.view.id, this.view.frame.number).catch(() => this.show(this.stored, false));
    alarm(`${stores ? "Not saved: " : ""}${error.message}`, { mild: error.status === 400 });
    return false;
  }

  async show(view, isAnotherScan, { isPreview = false } = {}) {
    this.view = view;
    if (!isPreview) this.stored = view;
    alarm(view.trouble, { mild: true });
    await this.onView(isAnotherScan);
  }

  async load(id, frame) {
    const isAnotherScan = id !== this.view?.id;
    const view = await api.get("scan", { ...this.who, id, frame });
    if (isAnotherScan) [this.done, this.undone] = [[], []];
    this.frames = null;
    await this.show(view, isAnotherScan);
  }

  open(id) {
    return this.inTurn(() => this.load(id));
  }

  async goToFrame(number) {
    this.frames ??= await api.get("frames", this.place);
    await this.show({ ...this.view, frame: this.frames[number - 1] }, false);
  }

  // Of the previews that pile up during a drag, only the last is sent.
  preview(action) {
    const isWaiting = this.wanted;
    this.wanted = action;
    if (isWaiting) return;
    this.inTurn(async () => {
      const change = { ...this.place, version: this.view.version, action: this.wanted, preview: true };
      this.wanted = null;
      await this.show(await api.post("change", change), false, { isPreview: true });
    });
  }

  // Call it in a turn. Returns the step that takes the change back.
  async store(action, frame = this.view.frame.number) {
    const back = { kind: "restore", decisions: this.stored.standing };
    const view = await api.post("change", { ...this.place, frame, version: this.view.version, action });
    this.frames = null;
    return { back: [back, frame], view };
  }

  change(action, after = () => {}) {
    return this.inTurn(async () => {
      const { back, view } = await this.store(action);
      this.done.push(back);
      this.undone = [];
      await this.show(view, false);
      await after();
    }, { stores: true });
  }

  undo = () => this.travel("done", "undone");
  redo = () => this.travel("undone", "done");

  travel(from, to) {
    return this.inTurn(async () => {
      if (!this[from].length) return;
      const { back, view } = await this.store(...this[from].at(-1));
      this[from].pop();
      this[to].push(back);
      await this.show(view, false);
    }, { stores: true });
  }
}
