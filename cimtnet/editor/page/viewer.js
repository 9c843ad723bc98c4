// The scan with its lines: zoom, pan, and finding what lies under the pointer.

import { cleared, dot, label, stroke } from "./canvas.js";

const GRAB_PX = 9;
const SEGMENT_BELOW_PX = 26;
const BAR_MM = 5;

export class Viewer {
  image = null;
  frame = null;
  clicks = [];
  linesHidden = false;
  isZoomed = false;
  zoom = 1;
  origin = [0, 0];

  constructor(onDrawn) {
    [this.picture, this.overlay] = ["picture", "lines"].map((id) => document.getElementById(id));
    this.onDrawn = onDrawn;
    new ResizeObserver(() => this.fit(this.isZoomed)).observe(this.picture);
  }

  get lines() {
    return this.frame?.lines;
  }

  // Oblong pixels are shown in their true shape.
  get zooms() {
    const [across, down] = this.frame?.mm_per_px ?? [1, 1];
    return [(this.zoom * across) / down, this.zoom];
  }

  toScreen = (point) => point.map((value, axis) => this.origin[axis] + (value + 0.5) * this.zooms[axis]);
  toScan = (point) => point.map((value, axis) => (value - this.origin[axis]) / this.zooms[axis] - 0.5);

  fit(toWall) {
    this.isZoomed = toWall;
    if (this.image) {
      const { lines } = this;
      const margin = 40;
      const [left, top, right, bottom] = toWall && lines
        ? [lines.left - margin, Math.min(...lines.li) - margin, lines.left + lines.li.length + margin, Math.max(...lines.ma) + margin]
        : [0, 0, this.image.width, this.image.height];
      const [width, height] = [this.picture.clientWidth, this.picture.clientHeight];
      this.zoom = 1;
      this.zoom = Math.min(width / (right - left) / this.zooms[0], height / (bottom - top));
      this.origin = [(width - (left + right) * this.zooms[0]) / 2, (height - (top + bottom) * this.zoom) / 2];
    }
    this.draw();
  }

  zoomAt(point, factor) {
    factor = Math.min(Math.max(this.zoom * factor, 0.2), 40) / this.zoom;
    this.zoom *= factor;
    this.origin = this.origin.map((value, axis) => point[axis] + (value - point[axis]) * factor);
    this.draw();
  }

  pan(by) {
    this.origin = this.origin.map((value, axis) => value + by[axis]);
    this.draw();
  }

  points(line, [from, to] = [-Infinity, Infinity], lowerPx = 0) {
    const points = line === "near" ? (this.lines.near ?? []) : this.lines[line].map((y, k) => [this.lines.left + k, y]);
    return points.filter(([x]) => x >= from && x <= to).map(this.toScreen).map(([x, y]) => [x, y + lowerPx]);
  }

  ends() {
    const [li, ma] = [this.points("li"), this.points("ma")];
    const beside = (index, outwardPx) => [li.at(index)[0] + outwardPx, (li.at(index)[1] + ma.at(index)[1]) / 2];
    return { left: beside(0, -GRAB_PX), right: beside(-1, GRAB_PX) };
  }

  // "left", "right", "segment", "li", "ma", "near", or nothing.
  under([x, y]) {
    if (!this.lines || this.linesHidden) return null;
    const heightAbove = (points) => {
      const next = points.findIndex((point) => point[0] >= x);
      return next > 0 ? Math.abs(points[next][1] - y) : Infinity;
    };
    const distances = Object.entries(this.ends()).map(([end, point]) => [end, Math.hypot(point[0] - x, point[1] - y)]);
    distances.push(...["li", "ma", "near"].map((line) => [line, heightAbove(this.points(line))]));
    if (this.lines.segment) distances.push(["segment", heightAbove(this.points("ma", this.lines.segment, SEGMENT_BELOW_PX))]);
    const [name, distance] = distances.sort((a, b) => a[1] - b[1])[0];
    return distance <= GRAB_PX ? name : null;
  }

  draw() {
    const { pen } = cleared(this.picture);
    if (this.image) pen.drawImage(this.image, ...this.origin, this.image.width * this.zooms[0], this.image.height * this.zoom);
    const above = cleared(this.overlay);
    if (this.lines && !this.linesHidden) this.drawLines(above);
    this.clicks.forEach((points, index) => {
      const name = index ? "ma" : "li";
      stroke(above.pen, points.toSorted((a, b) => a[0] - b[0]).map(this.toScreen), name, 1, [3, 3]);
      points.forEach((point) => dot(above.pen, this.toScreen(point), name, 3));
    });
    if (this.frame?.mm_per_px) {
      const [y, length] = [above.height - 14, (BAR_MM / this.frame.mm_per_px[0]) * this.zooms[0]];
      stroke(above.pen, [[12, y - 4], [12, y], [12 + length, y], [12 + length, y - 4]], "quiet", 1);
      label(above.pen, `${BAR_MM} mm`, 16, y - 5);
    }
    this.onDrawn();
  }

  drawLines({ pen, height }) {
    const { segment, plaques, doubtful, bulb } = this.lines;
    for (const line of ["li", "ma", "near"]) stroke(pen, this.points(line), line);
    for (const { outline, verdict } of plaques.filter(({ verdict }) => verdict !== "dismissed")) {
      stroke(pen, outline.map(this.toScreen), "plaque", 2, verdict === "doubtful" ? [4, 4] : []);
    }
    for (const span of doubtful) stroke(pen, this.points("ma", span, 12), "doubtful", 3, [2, 4]);
    for (const end of Object.values(this.ends())) dot(pen, end, "text");
    if (segment) {
      const bar = this.points("ma", segment, SEGMENT_BELOW_PX);
      const raised = ([x, y]) => [x, y - 8];
      stroke(pen, [raised(bar[0]), ...bar, raised(bar.at(-1))], "segment", 3);
    }
    if (bulb != null) {
      const [x] = this.toScreen([bulb, 0]);
      stroke(pen, [[x, 0], [x, height]], "quiet", 1, [5, 5]);
      label(pen, "bulb begins", x + 5, 16);
    }
  }
}
