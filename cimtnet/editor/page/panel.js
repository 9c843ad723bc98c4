// The words and numbers beside the scan, the alarm, and the dialogs.

export const byId = (id) => document.getElementById(id);
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

const NUMBERS = {
  segment_max_mm: ["Maximum", 3, "mm"],
  uncertainty_mm: ["Uncertainty", 3, "mm"],
  lumen_mm: ["Lumen", 2, "mm"],
  plaque_max_mm: ["Plaque height", 2, "mm"],
  length_mm: ["Traced", 1, "mm"],
  distension_mm: ["Distension", 2, "mm"],
  heart_rate_bpm: ["Heart rate", 0, "a minute"],
  beats: ["Good beats", 0, ""],
};

const VERDICTS = { present: ["Dismiss"], dismissed: ["Confirm"] };
const PLAQUE_TITLES = { present: "plaque", doubtful: "may be plaque", dismissed: "dismissed plaque" };

function plaqueRemark({ verdict, judged, words }, index, onChange) {
  const remark = element("p", `${words}. `);
  remark.prepend(element("b", PLAQUE_TITLES[verdict]));
  remark.append(element("br"));
  for (const title of judged ? VERDICTS[verdict] : ["Confirm", "Dismiss"]) {
    const judge = () => onChange({ kind: "plaque", index, verdict: title === "Confirm" ? "present" : "dismissed" });
    remark.append(Object.assign(element("button", title), { onclick: judge }), " ");
  }
  return remark;
}

// `onChange(action)` stores a verdict on a plaque, or settles a dispute for one of its decisions.
export function showPanel(view, frame, onChange) {
  byId("name").textContent = view.id;
  Object.assign(byId("status"), { textContent: view.status, className: `badge ${view.status}` });
  byId("review").textContent = view.review ? `${view.review} by ${view.reviewer}` : "";
  byId("cimt").textContent = view.numbers.cimt_mm?.toFixed(3) ?? "–";
  const rows = Object.entries(NUMBERS)
    .filter(([name]) => name in view.numbers)
    .map(([name, [title, digits, unit]]) => [title, `${view.numbers[name].toFixed(digits)} ${unit}`]);
  if (view.loop) rows.push(["This frame", frame.lines?.segment_mm ? `${frame.lines.segment_mm.toFixed(3)} mm` : "–"]);
  if (frame.mm_per_px) rows.push(["Scale", `${frame.mm_per_px[1].toFixed(4)} mm/px`], ["Scale from", frame.calibration]);
  if (view.about.protocol) rows.push(["Plaque", view.about.plaque], ["Protocol", view.about.protocol], ["Convention", view.about.reader]);
  byId("numbers").replaceChildren(...rows.flatMap(([title, value]) => [element("dt", title), element("dd", value)]));

  const plaques = frame.lines?.plaques ?? [];
  const flags = view.flags.filter(([flag]) => !(plaques.length && flag.endsWith("plaque")));
  const remarks = [...(view.recheck ? [["look again", `${view.recheck}.`]] : []), ...flags];
  if (!frame.lines && frame.reason) remarks.push(["no measurement", frame.reason]);
  if (view.twins?.length) remarks.push(["listed twice", `${view.twins.join(", ")} is the very same image.`]);
  const choices = view.disputed.map(({ id, words }) =>
    Object.assign(element("button", `Keep: ${words}`), {
      className: "plain",
      onclick: () => onChange({ kind: "restore", decisions: [id] }),
    }),
  );
  byId("flags").replaceChildren(
    ...remarks.map(([flag, words]) => {
      const remark = element("p", words);
      remark.prepend(element("b", flag));
      return remark;
    }),
    ...plaques.map((plaque, index) => plaqueRemark(plaque, index, onChange)),
    ...choices,
  );
}

export function showUnapplied(lines) {
  byId("unapplied").hidden = !lines.length;
  byId("unapplied").replaceChildren(
    element("summary", `${lines.length} earlier decisions apply to no scan here`),
    ...lines.map((line) => element("p", line)),
  );
}

export function alarm(text, { mild = false } = {}) {
  Object.assign(byId("alarm"), { textContent: text, hidden: !text, className: mild ? "mild" : "" });
}

// Resolves to the button's value and the form's fields. The value is empty after Esc.
export function ask(id) {
  const dialog = byId(id);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve([dialog.returnValue, Object.fromEntries(new FormData(dialog.firstElementChild))]);
  });
}

byId("why").onkeydown = (event) => {
  const { note } = byId("why").firstElementChild.elements;
  if (event.target !== note) {
    byId("why").querySelectorAll("button")[Number(event.key) - 1]?.click();
  } else if (event.key === "Enter") {
    event.preventDefault();
    if (note.value.trim()) byId("why").close(note.value.trim());
  }
};
