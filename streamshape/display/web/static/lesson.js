// The side panel: examples, dropped drawings and training.

import { enable } from "./keys.js";
import { say, sayWhy, unsayNoAnswer } from "./message.js";
import { $, Refusal, ask, element, repeat } from "./view.js";

const REFRESH_MILLISECONDS = 300;
let lesson; // as it is shown
let newestRequest = 0;
let unsentChoices = 0;
let awaitsAdapting = false;
let choosing = Promise.resolve(); // settles once the server has every choice made so far

export const post = (path, fields = {}) => {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return ask(path, { method: "POST", body });
};

// Runs something that the user asked for, and shows why if it fails.
export async function attempt(action) {
  say();
  try {
    await action();
    await refresh(ask);
  } catch (error) {
    sayWhy(error);
  }
}

// The second half of a double click would land on whichever example moved up.
const onSingleClick = (action) => (event) => event.detail > 1 || attempt(action);

function card({ path, name, version, remark }) {
  const onclick = onSingleClick(() => post("remove", { path }));
  const remove = element("button", { textContent: "×", title: `Remove ${name}`, ariaLabel: `Remove ${name}`, onclick });
  const picture = element("img", { src: `thumbnail?${new URLSearchParams({ path, version })}`, alt: "unusable", loading: "lazy" });
  const words = [element("figcaption", { textContent: name }), element("small", { textContent: remark })];
  return element("figure", { title: name }, picture, remove, ...words);
}

function removedRow({ path, name }) {
  const onclick = onSingleClick(() => post("restore", { path }));
  return [element("span", { textContent: name }), element("button", { textContent: "Restore", ariaLabel: `Restore ${name}`, onclick })];
}

function showList(holder, items, elementsOf) {
  const listing = JSON.stringify(items);
  if (holder.dataset.listing !== listing) holder.replaceChildren(...items.flatMap(elementsOf));
  holder.dataset.listing = listing;
}

// A model trained elsewhere may have a value that the list lacks.
function select(list, choice, describe) {
  const value = JSON.stringify(choice);
  if (![...list.options].some((option) => option.value === value)) list.append(new Option(describe(choice), value));
  if (list.value !== value) list.value = value;
}

function showChoices({ rotation, rigid, scale }) {
  select($("#rotation"), rotation, (degrees) => `${degrees}° either way`);
  select($("#scale"), scale, ([least, most]) => `${least} to ${most} of that taught`);
  $("#rigid").checked = rigid;
}

function progressText({ examples, training }) {
  if (training.running) return `${Math.round(100 * training.done)}% · ${training.stage}`;
  if (training.error) return training.error;
  if (!examples.length) return "Add an example first.";
  if (!training.command) return "One example is enough to start.";
  return training.changed ? `The ${training.changed} have changed. Train again.` : "Trained and saved.";
}

async function refresh(get) {
  const request = ++newestRequest;
  const answer = await get("lesson");
  if (request !== newestRequest || unsentChoices) return;
  showChoices(answer.choices);
  if (JSON.stringify(answer) === JSON.stringify(lesson)) return;
  if (!lesson) unsayNoAnswer();
  lesson = answer;
  const { training } = lesson;
  $("#label").textContent = lesson.label;
  $("#folder").textContent = lesson.folder;
  showList($("#examples"), lesson.examples, card);
  showList($("#clutter"), lesson.clutter, card);
  showList($("#removed"), lesson.removed, removedRow);
  $("#clutter-section").hidden = !lesson.clutter.length;
  $("#removed-section").hidden = !lesson.removed.length;
  for (const button of [$("#train"), $("#adapt")]) enable(button, !training.running && lesson.examples.length > 0);
  $("#train").textContent = training.command ? "Train again" : "Train";
  Object.assign($("progress"), { hidden: !training.running, value: training.done });
  $("#progress").textContent = progressText(lesson);
  $("#progress").classList.toggle("fault", Boolean(training.error));
  showList($("#notes"), training.notes, (textContent) => element("li", { textContent }));
  $("#saved").hidden = !training.command;
  $("#command").textContent = training.command;
  // What came of adapting is the last note, which a small window hides.
  if (awaitsAdapting && !training.running) $("#notes").lastElementChild?.scrollIntoView({ block: "nearest" });
  awaitsAdapting &&= training.running;
}

function showSilence() {
  lesson = undefined;
  $("progress").hidden = true;
  $("#progress").textContent = "";
}

function choose() {
  const [rotation, scale] = [$("#rotation"), $("#scale")].map(({ value }) => JSON.parse(value));
  const choices = JSON.stringify({ rotation, scale, rigid: $("#rigid").checked });
  unsentChoices++;
  const sent = choosing.then(() => post("choose", { choices })).finally(() => {
    unsentChoices--;
    newestRequest++; // an answer that is on its way has the choices from before
  });
  choosing = sent.catch(() => {});
  return attempt(() => sent);
}

async function addDrawing(drawing, isFolder) {
  const refusal = (cause) => new Refusal(`${drawing.name}: ${cause}`);
  if (isFolder) throw refusal("this is a folder; drop the drawings in it, or start teach with it as --folder");
  if (drawing.size > lesson?.most_bytes) throw refusal(`past the limit of ${Math.round(lesson.most_bytes / 1e6)} MB; reduce it`);
  // Unread, a file that has gone would look like a server that has.
  const content = await drawing.arrayBuffer().catch(() => Promise.reject(refusal("can't be read; check the file")));
  await post("drawing", { drawing: new File([content], drawing.name) });
}

// One unusable file doesn't keep the others out.
async function addDrawings(files, areFolders = []) {
  const problems = [];
  for (const [index, drawing] of files.entries()) {
    await addDrawing(drawing, areFolders[index]).catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      problems.push(error.message);
    });
  }
  if (problems.length) throw new Refusal(problems.join("\n"));
}

export const train = () => choosing.then(() => post("train"));
const adapt = () => choosing.then(() => post("adapt")).then(() => (awaitsAdapting = true));

$("#rotation").onchange = $("#scale").onchange = $("#rigid").onchange = choose;
$("#train").onclick = () => attempt(train);
$("#adapt").onclick = () => attempt(adapt);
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
  const items = [...event.dataTransfer.items].filter(({ kind }) => kind === "file");
  const files = items.map((item) => item.getAsFile());
  const areFolders = items.map((item) => item.webkitGetAsEntry()?.isDirectory);
  attempt(() => addDrawings(files, areFolders));
};
repeat(REFRESH_MILLISECONDS, refresh, showSilence);
