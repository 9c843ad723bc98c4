// The words and numbers beside the scan, the alarm, and the dialogs.

export const byId = (id) => document.getElementById(id);
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

const NUMBERS = {
  segment_max_mm: ["Maximum", 3, "mm"],
  uncertainty_mm: ["Uncertainty", 3, "mm"],
  lumen_mm: ["Lumen", 2, "mm"],
  plaque_max_mm: ["Plaque", 2, "mm"],
  length_mm: ["Traced", 1, "mm"],
  distension_mm: ["Distension", 2, "mm"],
  heart_rate_bpm: ["Heart rate", 0, "a minute"],
  beats: ["Good beats", 0, ""],
};

export function showPanel(view, frame) {
  byId("name").textContent = view.id;
  Object.assign(byId("status"), { textContent: view.status, className: `badge ${view.status}` });
  byId("review").textContent = view.review ? `${view.review} by ${view.reviewer}` : "";
  byId("cimt").textContent = view.numbers.cimt_mm?.toFixed(3) ?? "–";
  const rows = Object.entries(NUMBERS)
    .filter(([name]) => name in view.numbers)
    .map(([name, [title, digits, unit]]) => [title, `${view.numbers[name].toFixed(digits)} ${unit}`]);
  if (view.loop) rows.push(["This frame", frame.lines?.segment_mm ? `${frame.lines.segment_mm.toFixed(3)} mm` : "–"]);
  if (frame.mm_per_px) rows.push(["Scale", `${frame.mm_per_px[1].toFixed(4)} mm/px`], ["Scale from", frame.calibration]);
  if (view.about.protocol) rows.push(["Protocol", view.about.protocol], ["Convention", view.about.reader]);
  byId("numbers").replaceChildren(...rows.flatMap(([title, value]) => [element("dt", title), element("dd", value)]));

  const remarks = frame.lines || !frame.reason ? view.flags : [...view.flags, ["no measurement", frame.reason]];
  byId("flags").replaceChildren(
    ...remarks.map(([flag, words]) => {
      const remark = element("p", words);
      remark.prepend(element("b", flag));
      return remark;
    }),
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
