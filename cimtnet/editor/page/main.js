// Puts the page's parts together, and gives them their keys and buttons.

import * as api from "./api.js";
import { drawCurve, drawProfile, frameAt } from "./charts.js";
import { ScanList } from "./list.js";
import { alarm, ask, byId, showPanel } from "./panel.js";
import { Sitting } from "./sitting.js";
import { Tools } from "./tools.js";
import { Viewer } from "./viewer.js";

const USUAL_FRAME_S = 1 / 20;
const CHECK_EVERY_MS = 3000;

const sitting = new Sitting(showView);
const list = new ScanList((id) => sitting.open(id));
const viewer = new Viewer(() => {
  drawProfile(byId("profile"), viewer);
  byId("hint").textContent = tools.hint;
  byId("zoom").firstChild.textContent = viewer.isZoomed ? "Whole frame " : "Zoom to wall ";
});
const tools = new Tools(viewer, sitting, setScale);
let isPlaying = false;

async function showView(isAnotherScan) {
  const { view } = sitting;
  const image = await api.image(view.id, view.frame.number).catch((error) => alarm(error.message, { mild: true }));
  Object.assign(viewer, { image, frame: view.frame });
  byId("loop").hidden = !view.loop;
  if (view.loop) drawCurve(byId("curve"), view.loop, view.frame.number);
  showPanel(view, view.frame);
  list.update(view);
  byId("undo").disabled = !sitting.done.length;
  byId("redo").disabled = !sitting.undone.length;
  byId("reset").hidden = !view.states[view.frame.number] || !view.review;
  if (!isAnotherScan) return viewer.draw();
  play(false);
  list.select(view.id);
  tools.choose(sitting.who.blind_round && !view.frame.lines && view.frame.mm_per_px ? "trace" : "adjust");
  viewer.fit(viewer.isZoomed);
}

async function loadNeighbour(step) {
  const id = list.neighbour(step);
  if (id !== undefined) await sitting.load(id);
}

const decide = (action) => sitting.change(action, () => loadNeighbour(1));

async function reject() {
  byId("why").firstElementChild.reset();
  const [note] = await ask("why");
  if (note) decide({ kind: "rejected", note });
}

function setScale(request) {
  sitting.inTurn(async () => {
    const { id } = sitting.view;
    const { measured_again } = await api.post("scale", { ...sitting.place, ...request });
    list.fill(await api.get("scans", sitting.who));
    sitting.view = null;
    await sitting.load(list.all.find((scan) => scan.id === id || scan.id === `${id}#1`).id);
    alarm(`The scale is set, and ${measured_again} measured again.`, { mild: true });
  }, { stores: true });
}

function stepFrame(by) {
  return sitting.inTurn(() => {
    const { loop, frames, frame } = sitting.view;
    return loop && sitting.goToFrame(((frame.number - 1 + by + frames) % frames) + 1);
  });
}

async function play(wanted) {
  const wasPlaying = isPlaying;
  isPlaying = wanted && Boolean(sitting.view?.loop);
  byId("play").firstChild.textContent = isPlaying ? "Pause " : "Play ";
  while (isPlaying && !wasPlaying) {
    const pause = new Promise((wake) => setTimeout(wake, 1000 * (sitting.view.loop.frame_time_s ?? USUAL_FRAME_S)));
    if (!(await stepFrame(1))) play(false);
    await pause;
  }
}

function toggleLines() {
  viewer.linesHidden = !viewer.linesHidden;
  byId("hide").classList.toggle("on", viewer.linesHidden);
  viewer.draw();
}

const BUTTONS = {
  accept: () => decide({ kind: "accepted" }),
  reject,
  undo: sitting.undo,
  redo: sitting.redo,
  reset: () => sitting.change({ kind: "restore", number: 0 }),
  zoom: () => viewer.fit(!viewer.isZoomed),
  hide: toggleLines,
  play: () => play(!isPlaying),
  who: () => signIn(true),
};
const KEYS = {
  a: BUTTONS.accept,
  r: reject,
  h: toggleLines,
  f: BUTTONS.zoom,
  " ": BUTTONS.play,
  t: () => tools.choose("trace"),
  v: () => tools.choose("vessel"),
  s: () => tools.choose("scale"),
  escape: () => tools.choose("adjust"),
  enter: () => tools.finishLine(),
  backspace: () => tools.takeBackClick(),
  arrowdown: () => sitting.inTurn(() => loadNeighbour(1)),
  arrowup: () => sitting.inTurn(() => loadNeighbour(-1)),
  arrowright: () => stepFrame(1),
  arrowleft: () => stepFrame(-1),
  "/": () => byId("search").focus(),
};

for (const [id, action] of Object.entries(BUTTONS)) byId(id).onclick = action;
for (const button of document.querySelectorAll("[data-tool]")) button.onclick = () => tools.choose(button.dataset.tool);
// A control that kept the focus would take the next key for itself.
document.querySelector("main").onpointerup = byId("list").onpointerup = () => document.activeElement.blur();
byId("brightness").oninput = (event) => (viewer.picture.style.filter = `brightness(${event.target.value})`);
byId("curve").onpointerdown = byId("curve").onpointermove = (event) => {
  if (!event.buttons) return;
  play(false);
  sitting.inTurn(() => sitting.goToFrame(frameAt(byId("curve"), event.offsetX, sitting.view.frames)));
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!sitting.view || event.target.closest("dialog")) return;
  if (event.target === byId("search")) {
    if (key === "enter" && list.shown.length) sitting.open(list.shown[0].id);
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  const withControl = { z: event.shiftKey ? sitting.redo : sitting.undo, y: sitting.redo };
  const action = event.ctrlKey || event.metaKey ? withControl[key] : KEYS[key];
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not accept scans unseen.
  if (!event.repeat || key.startsWith("arrow")) action();
});

async function signIn(mustAsk) {
  const start = await api.get("start");
  const fields = byId("sign-in").firstElementChild.elements;
  const earlier = sitting.who ?? JSON.parse(sessionStorage.getItem("who"));
  fields.reader.value = earlier?.reader ?? start.reader ?? "";
  fields.blind_round.options[0].disabled = start.blind;
  fields.blind_round.value = earlier?.blind_round ?? Number(start.blind);
  let isConfirmed = fields.reader.value && !mustAsk;
  while (!isConfirmed) {
    [isConfirmed] = await ask("sign-in");
    if (!isConfirmed && sitting.who) return;
  }
  sitting.who = { reader: fields.reader.value.trim(), blind_round: Number(fields.blind_round.value) };
  sessionStorage.setItem("who", JSON.stringify(sitting.who));
  byId("folder").textContent = start.folder;
  byId("who").textContent = sitting.who.reader + (sitting.who.blind_round ? `, blind round ${sitting.who.blind_round}` : "");
  document.querySelector("[data-tool=vessel]").disabled = Boolean(sitting.who.blind_round);
  list.fill(await api.get("scans", sitting.who));
  sitting.view = null;
  sitting.open((list.all.find((scan) => !scan.review) ?? list.all[0]).id);
}

setInterval(async () => {
  const { trouble } = await api.get("start").catch((error) => ({ trouble: error.message }));
  if (trouble && byId("alarm").hidden) alarm(trouble);
}, CHECK_EVERY_MS);
signIn(false).catch((error) => alarm(error.message));
