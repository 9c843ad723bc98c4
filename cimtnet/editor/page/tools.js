// What the pointer does on the scan.

import { ask, byId } from "./panel.js";

const CURSORS = { li: "ns-resize", ma: "ns-resize", near: "ns-resize", left: "ew-resize", right: "ew-resize", segment: "ew-resize" };
const CLICK_PX = 4;

export class Tools {
  tool = "adjust";

  // `onScale(request)` sets the scale.
  constructor(viewer, session, onScale) {
    Object.assign(this, { viewer, session, onScale });
    const canvas = viewer.overlay;
    canvas.onpointerdown = (event) => this.press(event);
    canvas.onpointermove = (event) => this.move(event);
    canvas.onpointerup = (event) => this.release(event);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      viewer.zoomAt([event.offsetX, event.offsetY], Math.exp(-Math.sign(event.deltaY) * 0.18));
    });
  }

  choose(tool) {
    this.tool = tool;
    this.viewer.clicks = tool === "adjust" ? [] : [[]];
    for (const button of document.querySelectorAll("[data-tool]")) button.classList.toggle("on", button.dataset.tool === tool);
    this.viewer.draw();
  }

  get hint() {
    const { clicks, frame, lines } = this.viewer;
    if (this.tool === "vessel") return "Click inside the artery, and the model traces the wall below.";
    if (this.tool === "scale") return "Click two ticks of the ruler, as far apart as you can.";
    if (!frame?.mm_per_px) return frame ? "This scan has no scale. Press S to set it from the ruler." : "";
    if (this.tool === "trace") {
      return clicks.length === 1
        ? "Click along the lumen-intima line, then press Enter. Backspace takes a click back."
        : "Now click along the media-adventitia line, then press Enter.";
    }
    return lines ? "Drag a line, a white end or the green segment." : "Press T to trace the wall by hand.";
  }

  press(event) {
    const at = [event.offsetX, event.offsetY];
    this.held = { from: at, last: at, part: this.tool === "adjust" && !event.button ? this.viewer.under(at) : null };
    this.held.segmentLeft = this.viewer.lines?.segment?.[0];
    this.viewer.overlay.setPointerCapture(event.pointerId);
  }

  move(event) {
    const at = [event.offsetX, event.offsetY];
    const { held, viewer } = this;
    if (!held) {
      viewer.overlay.style.cursor = this.tool === "adjust" ? (CURSORS[viewer.under(at)] ?? "grab") : "crosshair";
      return;
    }
    held.hasMoved ||= Math.hypot(at[0] - held.from[0], at[1] - held.from[1]) > (held.part ? 1 : CLICK_PX);
    if (!held.hasMoved) return;
    if (held.part) this.session.preview(this.action(event));
    else viewer.pan([at[0] - held.last[0], at[1] - held.last[1]]);
    held.last = at;
  }

  release(event) {
    if (this.held?.part && this.held.hasMoved) this.session.change(this.action(event));
    else if (this.held && !this.held.hasMoved) this.click(this.viewer.toScan([event.offsetX, event.offsetY]));
    this.held = null;
  }

  action(event) {
    const { part, from, segmentLeft } = this.held;
    const to = this.viewer.toScan([event.offsetX, event.offsetY]);
    if (part === "segment") return { kind: part, x: segmentLeft + to[0] - this.viewer.toScan(from)[0] };
    if (part === "left" || part === "right") return { kind: part, x: to[0] };
    return { kind: "drag", line: part, to, reach_mm: Number(byId("reach").value), snap: byId("snap").checked && !event.altKey };
  }

  async click(point) {
    if (this.tool === "adjust") return;
    if (this.tool === "vessel") {
      this.session.change({ kind: "vessel", at: point }, () => this.choose("adjust"));
      return;
    }
    const points = this.viewer.clicks.at(-1);
    points.push(point);
    this.viewer.draw();
    if (this.tool === "scale" && points.length === 2) {
      const [choice, { apart }] = await ask("how-far");
      this.choose("adjust");
      if (choice === "own") this.onScale({ ticks: null });
      else if (choice) this.onScale({ ticks: points, apart_mm: Number(apart.replace(",", ".")), all_like_it: choice === "all" });
    }
  }

  finishLine() {
    const { clicks } = this.viewer;
    if (this.tool !== "trace" || clicks.at(-1).length < 2) return;
    if (clicks.length === 1) clicks.push([]);
    else this.session.change({ kind: "draw", first: clicks[0], second: clicks[1], snap: byId("snap").checked }, () => this.choose("adjust"));
    this.viewer.draw();
  }

  takeBackClick() {
    const { clicks } = this.viewer;
    if (!clicks.at(-1)?.pop() && clicks.length > 1) clicks.pop();
    this.viewer.draw();
  }
}
