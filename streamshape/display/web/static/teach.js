// The stage. Its modes run live -> frozen -> mask -> live, or live -> sketch -> live.

import { bindKeys, enable } from "./keys.js";
import { attempt, post, train } from "./lesson.js";
import { say } from "./message.js";
import { Painting } from "./painting.js";
import { $, element, follow, nameOf, showShot, showTrouble, sizeOf, sleep } from "./view.js";

const HINTS = {
  live: "Show the object, then drag a box round it. Add a view wherever the outline is lost.",
  frozen: "Drag a box round the whole object.",
  mask: "Green is the object. Paint what is missing, and erase what isn't part of it, holes too.",
  unmarked: "Nothing in the box stands out from what is round it. Paint over the object, or try a new box.",
  sketch: "Draw the object's outline, large.",
};
const PAINTING_KEYS = { Enter: "#keep", "Ctrl+Z": "#undo", "Ctrl+Shift+Z": "#redo", "Ctrl+Y": "#redo" };
const SKETCH = { width: 800, height: 600, ink: "#111", paper: "#fff" };
const PEN_PIXELS = 5; // this and the next are on the screen
const MOST_BRUSH_PIXELS = 22;
const BRUSH_SHARE = 0.1; // of the box's longer side
const LEAST_DRAG_PIXELS = 8;
const TRAINING_FRAME_MILLISECONDS = 200; // a slow picture leaves the processor to training

const stage = $("#stage");
const screen = $(".screen");
const picture = $("img", screen);
const painting = new Painting($("canvas"), showPainting);
let mode;
let shown; // the shot on the stage; once frozen, it has the frame itself, so a mask outlives the server
let freezing; // settles once the frozen shot has arrived
let box; // round the object that is being masked
let drag = null; // `from` is where it started, and `froze` whether that froze the picture
let isBusy = false;

const isPainting = () => mode === "mask" || mode === "sketch";
const hasWork = () => isPainting() && Boolean(painting.base || painting.strokes.length);
const pictureSize = () => (mode === "sketch" ? SKETCH : shown);
const brushPixels = () => $("#brush").value / visualViewport.scale; // zooming in gives a finer brush

function setMode(next) {
  stage.dataset.mode = mode = next;
  for (const part of stage.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.includes(mode);
  $("#tip").hidden = $("#box").hidden = true;
  drag = null;
  $("#paint").checked = true;
  showTrouble(stage, { trouble: "" });
  showAspect();
  showPainting();
}

function showAspect() {
  const size = pictureSize();
  if (size) screen.style.setProperty("--aspect", size.width / size.height);
}

function showPainting() {
  say();
  $("#hint").textContent = HINTS[mode === "mask" && !hasWork() ? "unmarked" : mode];
  enable($("#undo"), painting.strokes.length > 0);
  enable($("#redo"), painting.undone.length > 0);
}

// One thing at a time, so that a double click doesn't save an example twice.
async function act(action) {
  if (isBusy) return;
  isBusy = true;
  await attempt(() => action().finally(() => (isBusy = false)));
}

// The picture is centred and scaled to fit. `scale` is screen pixels to one of its own.
function locate(event) {
  const { width, height } = pictureSize();
  const area = screen.getBoundingClientRect();
  const scale = Math.min(area.width / width, area.height / height);
  const [left, top] = [event.clientX - area.left, event.clientY - area.top];
  return { left, top, scale, x: (left - area.width / 2) / scale + width / 2, y: (top - area.height / 2) / scale + height / 2 };
}

function place(part, left, top, width, height) {
  Object.assign(part.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
  part.hidden = false;
}

function frameFile() {
  const text = atob(shown.frame.split(",")[1]);
  return new Blob([new Uint8Array(text.length).map((_, index) => text.charCodeAt(index))]);
}

function clutterButton(outline, index) {
  const button = element("button", { textContent: nameOf(outline), ariaLabel: `Mark as clutter: ${nameOf(outline)}` });
  button.style.borderColor = outline.colour;
  button.onclick = () =>
    act(async () => {
      await post("clutter", { frame: frameFile(), outlines: new Blob([JSON.stringify(shown.messages)]), outline: index });
      setMode("live");
      await train();
    });
  return button;
}

function freeze() {
  $("#wrong").replaceChildren();
  setMode("frozen");
  const asked = post("freeze", { serial: shown.serial });
  const mine = (freezing = attempt(async () => {
    const isWanted = () => mode === "frozen" && freezing === mine;
    const shot = await asked.catch((error) => {
      if (isWanted()) setMode("live");
      throw error;
    });
    if (!isWanted()) return;
    shown = shot;
    $("#wrong").replaceChildren(...shown.outlines.map(clutterButton));
    await showShot(stage, shown);
  }));
}

async function proposeMask(from, to) {
  await freezing;
  if (mode !== "frozen") return;
  const frozen = shown;
  box = { x0: from.x, y0: from.y, x1: to.x, y1: to.y };
  const proposal = await post("propose", { frame: frameFile(), ...box });
  const base = proposal.empty ? null : element("img", { src: proposal.mask });
  await base?.decode();
  if (mode !== "frozen" || shown !== frozen) return;
  picture.src = shown.frame;
  painting.start({ width: shown.width, height: shown.height, ink: proposal.ink, base });
  const side = Math.max(Math.abs(to.left - from.left), Math.abs(to.top - from.top));
  $("#brush").value = Math.min(BRUSH_SHARE * side * visualViewport.scale, MOST_BRUSH_PIXELS);
  setMode("mask");
}

async function keep() {
  const painted = await painting.png();
  const { notice } = await (mode === "mask"
    ? post("photo", { frame: frameFile(), mask: painted, ...box })
    : post("drawing", { drawing: new File([painted], "sketch.png") }));
  setMode("live");
  say(notice);
}

// A second finger makes it a pinch, which zooms and must leave no mark.
function cancelDrag() {
  if (drag && isPainting()) painting.cancel();
  if (drag?.froze) setMode("live");
  drag = null;
  $("#tip").hidden = $("#box").hidden = true;
}

screen.oncontextmenu = (event) => event.preventDefault();
screen.onpointercancel = cancelDrag;
screen.onpointerdown = (event) => {
  if (!event.isPrimary) return cancelDrag();
  if (isBusy || !pictureSize()) return;
  const froze = mode === "live";
  if (froze) freeze();
  screen.setPointerCapture(event.pointerId);
  drag = { from: locate(event), froze };
  const erases = $("#erase").checked !== (event.button === 2 || event.shiftKey);
  if (isPainting()) painting.begin(drag.from, brushPixels() / drag.from.scale, erases);
};
screen.onpointermove = (event) => {
  if (isPainting()) {
    const at = locate(event);
    place($("#tip"), at.left, at.top, brushPixels(), brushPixels());
    if (drag) painting.extend(at);
  } else if (drag) {
    const [from, to] = [drag.from, locate(event)];
    const [left, top] = [Math.min(from.left, to.left), Math.min(from.top, to.top)];
    place($("#box"), left, top, Math.abs(to.left - from.left), Math.abs(to.top - from.top));
  }
};
screen.onpointerup = async (event) => {
  if (!drag) return;
  const [from, to] = [drag.from, locate(event)];
  drag = null;
  if (isPainting()) painting.end();
  else if (Math.hypot(to.left - from.left, to.top - from.top) >= LEAST_DRAG_PIXELS) await act(() => proposeMask(from, to));
  $("#box").hidden = true;
};
screen.onpointerleave = () => ($("#tip").hidden = true);

$("#freeze").onclick = () => shown && freeze();
$("#resume").onclick = () => setMode("live");
$("#discard").onclick = () => {
  if (!hasWork() || confirm(`Discard this ${mode}? It has not been added.`)) setMode("live");
};
$("#new-box").onclick = () => {
  if (painting.strokes.length && !confirm("Start again from a new box? What you painted will be lost.")) return;
  setMode("frozen");
  showShot(stage, shown);
};
$("#undo").onclick = () => drag || painting.undo();
$("#redo").onclick = () => drag || painting.redo();
$("#keep").onclick = () => act(keep);
$("#sketch").onclick = () => {
  painting.start(SKETCH);
  $("#brush").value = PEN_PIXELS;
  setMode("sketch");
};
bindKeys(() => (isPainting() ? PAINTING_KEYS : { Space: mode === "live" ? "#freeze" : "#resume" }));
window.onbeforeunload = (event) => {
  if (hasWork()) event.preventDefault();
};

setMode("live");
follow(
  () => (mode === "live" ? sizeOf(screen) : null),
  async ({ sources: [source] }) => {
    if (mode !== "live") return;
    showTrouble(stage, source);
    if (!source.shot) return;
    shown = source.shot;
    showAspect();
    $("#caption").textContent = shown.caption;
    await showShot(stage, shown);
    if (!$("progress").hidden) await sleep(TRAINING_FRAME_MILLISECONDS);
  },
  () => mode === "live" && showTrouble(stage, { trouble: "no answer from streamshape" }),
);
