// The thickness below the wall that it belongs to, and a loop's diameter curve.

import { band, cleared, dot, label, stroke } from "./canvas.js";

const MARGIN_PX = 12;

export function drawProfile(canvas, viewer) {
  const { pen, width, height } = cleared(canvas);
  const { lines } = viewer;
  if (!lines) return;
  const topMm = Math.max(1.2, 1.1 * Math.max(...lines.thickness_mm));
  const across = (x) => viewer.toScreen([x, 0])[0];
  const down = (mm) => height - 4 - ((height - MARGIN_PX) * mm) / topMm;
  const spans = { segment: lines.segment ? [lines.segment] : [], plaque: lines.plaque, doubtful: lines.doubtful };
  for (const [name, list] of Object.entries(spans)) for (const span of list) band(pen, ...span.map(across), height, name);
  for (let mm = 0.5; mm < topMm; mm += topMm > 2.5 ? 1 : 0.5) {
    stroke(pen, [[0, down(mm)], [width, down(mm)]], "edge", 1);
    label(pen, `${mm.toFixed(1)} mm`, 6, down(mm) + 12);
  }
  stroke(pen, lines.thickness_mm.map((mm, k) => [across(lines.left + k), down(mm)]), "text");
  label(pen, "Thickness", 6, height - 6);
}

export const frameAt = (canvas, x, count) => Math.min(Math.max(Math.ceil((x / canvas.clientWidth) * count), 1), count);

export function drawCurve(canvas, loop, frame) {
  const { pen, width, height } = cleared(canvas);
  const count = loop.lumen_mm.length;
  const known = loop.lumen_mm.filter((mm) => mm != null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const across = (number) => ((number - 0.5) / count) * width;
  const down = (mm) => height - 6 - ((height - 2 * MARGIN_PX) * (mm - low)) / Math.max(high - low, 0.2);
  const points = loop.lumen_mm.map((mm, index) => (mm == null ? null : [across(index + 1), down(mm)]));
  loop.dropped.forEach((dropped, index) => dropped && band(pen, across(index + 0.5), across(index + 1.5), height, "plaque"));
  stroke(pen, points, "near");
  for (const number of loop.end_diastolic) dot(pen, points[number - 1] ?? [across(number), height - 6], "segment", 3.5);
  stroke(pen, [[across(frame), 0], [across(frame), height]], "text", 1);
  const range = known.length ? `Lumen ${low.toFixed(1)} to ${high.toFixed(1)} mm; dots are end-diastole. ` : "";
  label(pen, `${range}Frame ${frame} of ${count}`, 6, 12);
}
