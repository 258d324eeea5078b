// The side panel: examples, dropped drawings and training.

import { $, Refusal, ask, element, repeat } from "./view.js";

const REFRESH_MILLISECONDS = 300;
let shownBefore;
let newestRequest = 0;

export const post = (path, fields = {}) => {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return ask(path, { method: "POST", body });
};

// Runs something that the user asked for, and shows why if it fails.
export async function attempt(action) {
  $("#problem").hidden = true;
  try {
    await action();
    await refresh();
  } catch (error) {
    const textContent = error instanceof Refusal ? error.message : "streamshape didn't answer. Is it still running?";
    Object.assign($("#problem"), { hidden: false, textContent });
  }
}

function card({ path, name, version }) {
  const remove = element("button", { textContent: "×", title: `Remove ${name}`, ariaLabel: `Remove ${name}` });
  remove.onclick = () => attempt(() => post("remove", { path }));
  const picture = element("img", { src: `thumbnail?${new URLSearchParams({ path, version })}`, alt: "unusable" });
  return element("figure", { title: name }, picture, remove, element("figcaption", { textContent: name }));
}

function showCards(holder, items) {
  const listing = JSON.stringify(items);
  if (holder.dataset.listing !== listing) holder.replaceChildren(...items.map(card));
  holder.dataset.listing = listing;
}

function progressText({ examples, training }) {
  if (training.running) return `${Math.round(100 * training.done)}% · ${training.stage}`;
  if (training.error) return training.error;
  if (!examples.length) return "Add an example first.";
  if (!training.command) return "One example is enough to start.";
  return training.outdated ? "The examples have changed. Train again." : "Trained and saved.";
}

async function refresh(options) {
  const request = ++newestRequest;
  const lesson = await ask("lesson", options);
  $("#offline").hidden = true;
  if (request !== newestRequest || JSON.stringify(lesson) === shownBefore) return;
  const { training } = lesson;
  if (!shownBefore) {
    $("#rotation").value = training.rotation;
    $("#rigid").checked = training.rigid;
  }
  shownBefore = JSON.stringify(lesson);
  $("#label").textContent = lesson.label;
  $("#folder").textContent = lesson.folder;
  showCards($("#examples"), lesson.examples);
  showCards($("#clutter"), lesson.clutter);
  $("#clutter-section").hidden = !lesson.clutter.length;
  $("#train").disabled = training.running || !lesson.examples.length;
  $("#train").textContent = training.command ? "Train again" : "Train";
  Object.assign($("progress"), { hidden: !training.running, value: training.done });
  $("#progress").textContent = progressText(lesson);
  $("#progress").style.color = training.error && !training.running ? "var(--fault)" : "";
  $("#notes").replaceChildren(...training.notes.map((textContent) => element("li", { textContent })));
  $("#saved").hidden = !training.command;
  $("#command").textContent = training.command;
}

// One unusable file doesn't keep the others out.
async function addDrawings(files) {
  const problems = [];
  for (const drawing of files) await post("drawing", { drawing }).catch((error) => problems.push(error.message));
  if (problems.length) throw new Refusal(problems.join("\n"));
}

export const train = () => post("train", { rotation: $("#rotation").value, rigid: $("#rigid").checked });

$("#train").onclick = () => attempt(train);
$("#choose").onclick = () => $("#files").click();
$("#files").onchange = ({ target }) => attempt(() => addDrawings([...target.files])).then(() => (target.value = ""));
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dropping");
  const files = [...event.dataTransfer.files];
  attempt(() => addDrawings(files));
};
repeat(REFRESH_MILLISECONDS, refresh);
