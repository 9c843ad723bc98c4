// Puts the page's parts together, and gives them their keys and buttons.

import * as api from "./api.js";
import { drawCurve, drawProfile, frameAt } from "./charts.js";
import { ScanList } from "./list.js";
import { alarm, ask, byId, showPanel, showUnapplied } from "./panel.js";
import { ReviewSession } from "./session.js";
import { Tools } from "./tools.js";
import { Viewer } from "./viewer.js";

const USUAL_FRAME_S = 1 / 20;
const CHECK_EVERY_MS = 3000;

const session = new ReviewSession(showView);
const list = new ScanList((id) => session.open(id));
const viewer = new Viewer(() => {
  drawProfile(byId("profile"), viewer);
  byId("hint").textContent = tools.hint;
  byId("zoom").firstChild.textContent = viewer.isZoomed ? "Whole frame " : "Zoom to wall ";
});
const tools = new Tools(viewer, session, setScale);
let isPlaying = false;

async function showView(isAnotherScan) {
  const { view } = session;
  const image = await api.image(view.id, view.frame.number).catch((error) => alarm(error.message, { mild: true }));
  Object.assign(viewer, { image, frame: view.frame });
  byId("loop").hidden = !view.loop;
  if (view.loop) drawCurve(byId("curve"), view.loop, view.frame.number);
  showPanel(view, view.frame, (action) => session.change(action));
  list.update(view);
  byId("undo").disabled = !session.done.length;
  byId("redo").disabled = !session.undone.length;
  byId("reset").hidden = !view.frame.is_corrected && (Boolean(view.loop) || !view.review);
  if (!isAnotherScan) return viewer.draw();
  play(false);
  list.select(view.id);
  tools.choose(session.who.blind_round && !view.frame.lines && view.frame.mm_per_px ? "trace" : "adjust");
  viewer.fit(viewer.isZoomed);
}

async function loadNeighbour(step) {
  const id = list.neighbour(step);
  if (id !== undefined) await session.load(id);
}

const decide = (action) => session.change(action, () => loadNeighbour(1));

async function reject() {
  byId("why").firstElementChild.reset();
  const [note] = await ask("why");
  if (note) decide({ kind: "rejected", note });
}

function setScale(request) {
  session.inTurn(async () => {
    const { id } = session.view;
    const { measured_again } = await api.post("scale", { ...session.place, ...request });
    list.fill(await api.get("scans", session.who));
    session.view = null;
    await session.load(id);
    alarm(`The scale is set, and ${measured_again} measured again.`, { mild: true });
  }, { stores: true });
}

function stepFrame(by) {
  return session.inTurn(() => {
    const { loop, frames, frame } = session.view;
    return loop && session.goToFrame(((frame.number - 1 + by + frames) % frames) + 1);
  });
}

async function play(wanted) {
  const wasPlaying = isPlaying;
  isPlaying = wanted && Boolean(session.view?.loop);
  byId("play").firstChild.textContent = isPlaying ? "Pause " : "Play ";
  while (isPlaying && !wasPlaying) {
    const pause = new Promise((wake) => setTimeout(wake, 1000 * (session.view.loop.frame_time_s ?? USUAL_FRAME_S)));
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
  undo: session.undo,
  redo: session.redo,
  reset: () => session.change({ kind: "discard" }),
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
  arrowdown: () => session.inTurn(() => loadNeighbour(1)),
  arrowup: () => session.inTurn(() => loadNeighbour(-1)),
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
  session.inTurn(() => session.goToFrame(frameAt(byId("curve"), event.offsetX, session.view.frames)));
};

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (!session.view || event.target.closest("dialog")) return;
  if (event.target === byId("search")) {
    if (key === "enter" && list.shown.length) session.open(list.shown[0].id);
    if (key === "enter" || key === "escape") event.target.blur();
    return;
  }
  const withControl = { z: event.shiftKey ? session.redo : session.undo, y: session.redo };
  const action = event.ctrlKey || event.metaKey ? withControl[key] : KEYS[key];
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not accept scans unseen.
  if (!event.repeat || key.startsWith("arrow")) action();
});

async function signIn(mustAsk) {
  const start = await api.get("start");
  const fields = byId("sign-in").firstElementChild.elements;
  const earlier = session.who ?? JSON.parse(sessionStorage.getItem("who"));
  fields.reader.value = earlier?.reader ?? start.reader ?? "";
  fields.blind_round.options[0].disabled = start.blind;
  fields.blind_round.value = earlier?.blind_round ?? Number(start.blind);
  let isConfirmed = fields.reader.value && !mustAsk;
  while (!isConfirmed) {
    [isConfirmed] = await ask("sign-in");
    if (!isConfirmed && session.who) return;
  }
  session.who = { reader: fields.reader.value.trim(), blind_round: Number(fields.blind_round.value) };
  sessionStorage.setItem("who", JSON.stringify(session.who));
  byId("folder").textContent = start.folder;
  showUnapplied(session.who.blind_round ? [] : start.unapplied);
  byId("who").textContent = session.who.reader + (session.who.blind_round ? `, blind round ${session.who.blind_round}` : "");
  document.querySelector("[data-tool=vessel]").disabled = Boolean(session.who.blind_round);
  list.fill(await api.get("scans", session.who));
  session.view = null;
  session.open((list.all.find((scan) => scan.recheck || !scan.review) ?? list.all[0]).id);
}

setInterval(async () => {
  const { trouble } = await api.get("start").catch((error) => ({ trouble: error.message }));
  if (trouble && byId("alarm").hidden) alarm(trouble);
}, CHECK_EVERY_MS);
signIn(false).catch((error) => alarm(error.message));
