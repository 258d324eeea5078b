// The stage. Its modes run live -> frozen -> mask -> live, or live -> sketch -> live.

import { attempt, post, train } from "./lesson.js";
import { Painting } from "./painting.js";
import { $, element, follow, nameOf, showShot, showTrouble, sizeOf, sleep } from "./view.js";

const HINTS = {
  live: "Show the object, then drag a box round it. Add a view wherever the outline is lost.",
  frozen: "Drag a box round the whole object.",
  mask: "Green is the object. Paint what is missing, and erase what isn't part of it, holes too.",
  sketch: "Draw the object's outline, large.",
};
const SKETCH = { width: 800, height: 600, ink: "#111", paper: "#fff" };
const BRUSH_PIXELS = { mask: 22, sketch: 5 }; // on the screen
const LEAST_DRAG_PIXELS = 8;
const TRAINING_FRAME_MILLISECONDS = 200; // a slow picture leaves the processor to training

const stage = $("#stage");
const screen = $(".screen");
const picture = $("img", screen);
const painting = new Painting($("canvas"));
let mode;
let shown; // the shot on the stage
let freezing; // settles once the frozen shot has arrived
let dragStart = null;
let isBusy = false;

const isPainting = () => mode === "mask" || mode === "sketch";

function setMode(next) {
  stage.dataset.mode = mode = next;
  for (const part of stage.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.includes(mode);
  $("#hint").textContent = HINTS[mode];
  $("#tip").hidden = true;
  dragStart = null;
  document.activeElement.blur(); // or Space and Enter would press the last button again
  if (isPainting()) {
    $("#paint").checked = true;
    $("#brush").value = BRUSH_PIXELS[mode];
  }
}

// One thing at a time, so that a double click doesn't save an example twice.
async function act(action) {
  if (isBusy) return;
  isBusy = true;
  await attempt(() => action().finally(() => (isBusy = false)));
}

// The picture is centred and scaled to fit. `scale` is screen pixels to one of its own.
function locate(event) {
  const { width, height } = mode === "sketch" ? SKETCH : shown;
  const area = screen.getBoundingClientRect();
  const scale = Math.min(area.width / width, area.height / height);
  const [left, top] = [event.clientX - area.left, event.clientY - area.top];
  return { left, top, scale, x: (left - area.width / 2) / scale + width / 2, y: (top - area.height / 2) / scale + height / 2 };
}

function place(part, left, top, width, height) {
  Object.assign(part.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  part.hidden = false;
}

function clutterButton(outline, index) {
  const button = element("button", { textContent: nameOf(outline), ariaLabel: `Mark as clutter: ${nameOf(outline)}` });
  button.style.borderColor = outline.colour;
  button.onclick = () =>
    act(async () => {
      await post("clutter", { serial: shown.serial, outline: index });
      setMode("live");
      await train();
    });
  return button;
}

function freeze() {
  $("#wrong").replaceChildren();
  setMode("frozen");
  freezing = attempt(async () => {
    try {
      shown = await post("freeze", { serial: shown.serial });
    } catch (error) {
      setMode("live");
      throw error;
    }
    $("#wrong").replaceChildren(...shown.outlines.map(clutterButton));
    await showShot(stage, shown);
  });
}

async function proposeMask(from, to) {
  await freezing;
  if (mode !== "frozen") return;
  const proposal = await post("propose", { serial: shown.serial, x0: from.x, y0: from.y, x1: to.x, y1: to.y });
  const base = element("img", { src: proposal.mask });
  await base.decode();
  picture.src = proposal.picture;
  painting.start({ width: shown.width, height: shown.height, ink: proposal.ink, base });
  setMode("mask");
}

async function keep() {
  const painted = await painting.png();
  await (mode === "mask" ? post("photo", { serial: shown.serial, mask: painted }) : post("drawing", { drawing: new File([painted], "sketch.png") }));
  setMode("live");
}

screen.oncontextmenu = (event) => event.preventDefault();
screen.onpointerdown = (event) => {
  if (isBusy || (!shown && mode !== "sketch")) return;
  if (mode === "live") freeze();
  screen.setPointerCapture(event.pointerId);
  dragStart = locate(event);
  const erases = $("#erase").checked !== (event.button === 2 || event.shiftKey);
  if (isPainting()) painting.begin(dragStart, $("#brush").value / dragStart.scale, erases);
};
screen.onpointermove = (event) => {
  if (isPainting()) {
    const at = locate(event);
    place($("#tip"), at.left, at.top, $("#brush").value, $("#brush").value);
    if (dragStart) painting.extend(at);
  } else if (dragStart) {
    const [from, to] = [dragStart, locate(event)];
    const [left, top] = [Math.min(from.left, to.left), Math.min(from.top, to.top)];
    place($("#box"), left, top, Math.abs(to.left - from.left), Math.abs(to.top - from.top));
  }
};
screen.onpointerup = async (event) => {
  const from = dragStart;
  dragStart = null;
  if (from && mode === "frozen") {
    const to = locate(event);
    if (Math.hypot(to.left - from.left, to.top - from.top) >= LEAST_DRAG_PIXELS) await act(() => proposeMask(from, to));
  }
  $("#box").hidden = true;
};
screen.onpointerleave = () => ($("#tip").hidden = true);

$("#freeze").onclick = () => shown && freeze();
$("#resume").onclick = $("#discard").onclick = () => setMode("live");
$("#redo-box").onclick = freeze;
$("#undo").onclick = () => dragStart || painting.undo();
$("#keep").onclick = () => act(keep);
$("#sketch").onclick = () => {
  painting.start(SKETCH);
  setMode("sketch");
};
document.onkeydown = (event) => {
  const isUndo = event.key === "z" && (event.ctrlKey || event.metaKey);
  if (event.repeat || (!isUndo && event.target.matches("button, select, [type=checkbox]"))) return;
  const keys = isPainting() ? { Enter: "#keep" } : { " ": mode === "live" ? "#freeze" : "#resume" };
  const button = isUndo && isPainting() ? "#undo" : keys[event.key];
  if (button) {
    event.preventDefault();
    $(button).click();
  }
};
window.onbeforeunload = (event) => {
  if (isPainting() && painting.strokes.length) event.preventDefault();
};

setMode("live");
follow(
  () => (mode === "live" ? sizeOf(screen) : null),
  async ({ sources: [source] }) => {
    if (mode !== "live") return;
    showTrouble(stage, source);
    if (!source.shot) return;
    shown = source.shot;
    $("#caption").textContent = shown.caption;
    await showShot(stage, shown);
    if (!$("progress").hidden) await sleep(TRAINING_FRAME_MILLISECONDS);
  },
);
