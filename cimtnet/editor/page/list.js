// The list of scans. Only the rows in sight exist, so that ten thousand scroll as lightly as ten.

const ROW_PX = 46;
const FILTERS = { all: () => true, open: (scan) => !scan.review, recheck: (scan) => scan.recheck, reviewed: (scan) => scan.review };

export class ScanList {
  all = [];
  shown = [];
  currentId = null;

  constructor(onPick) {
    [this.box, this.rows, this.search, this.filter] = ["list", "rows", "search", "filter"].map((id) => document.getElementById(id));
    this.onPick = onPick;
    this.box.onscroll = () => this.draw();
    new ResizeObserver(() => this.draw()).observe(this.box);
    this.search.oninput = () => this.narrow();
    this.filter.onchange = () => {
      this.narrow();
      this.filter.blur();
      if (this.shown.length) onPick(this.shown[0].id);
    };
  }

  fill(scans) {
    this.all = scans;
    this.narrow();
  }

  narrow() {
    const words = this.search.value.trim().toLowerCase();
    const passes = FILTERS[this.filter.value] ?? ((scan) => scan.status === this.filter.value);
    this.shown = this.all.filter((scan) => passes(scan) && `${scan.id} ${scan.reason ?? ""}`.toLowerCase().includes(words));
    this.rows.style.height = `${this.shown.length * ROW_PX}px`;
    this.draw();
  }

  // The scan keeps its place, so that the list does not move under the reader.
  update({ id, status, reason, review, recheck, cimt_mm }) {
    Object.assign(this.all.find((scan) => scan.id === id) ?? {}, { status, reason, review, recheck, cimt_mm });
    this.draw();
  }

  neighbour(step) {
    return this.shown[this.shown.findIndex((scan) => scan.id === this.currentId) + step]?.id;
  }

  select(id) {
    this.currentId = id;
    const top = this.shown.findIndex((scan) => scan.id === id) * ROW_PX;
    this.box.scrollTop = Math.min(Math.max(this.box.scrollTop, top + 2 * ROW_PX - this.box.clientHeight), Math.max(top, 0));
    this.draw();
  }

  draw() {
    const first = Math.floor(this.box.scrollTop / ROW_PX);
    const inSight = this.shown.slice(first, first + Math.ceil(this.box.clientHeight / ROW_PX) + 1);
    this.rows.replaceChildren(...inSight.map((scan, index) => this.row(scan, first + index)));
    const done = this.all.filter((scan) => scan.review).length;
    document.getElementById("progress").textContent = `${done} of ${this.all.length} reviewed`;
  }

  row(scan, index) {
    const row = document.createElement("div");
    row.className = `row ${scan.status} ${scan.review ? "done" : ""} ${scan.id === this.currentId ? "current" : ""}`;
    row.style.top = `${index * ROW_PX}px`;
    const remark = (scan.recheck && "look again") || scan.review || scan.reason || (scan.status === "blind" ? "to trace" : scan.status);
    const cells = [["span", scan.id], ["span", scan.cimt_mm?.toFixed(2) ?? ""], ["small", (scan.frames > 1 ? "loop, " : "") + remark]];
    row.append(...cells.map(([tag, textContent]) => Object.assign(document.createElement(tag), { textContent })));
    row.onpointerdown = () => this.onPick(scan.id);
    return row;
  }
}
