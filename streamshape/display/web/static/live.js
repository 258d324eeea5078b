// The grid of sources.

import { $, element, follow, holdHeight, showShot, showTrouble, sizeOf } from "./view.js";

const USUAL_ASPECT = 4 / 3;
const ROWS_PIXELS = 100; // about what a tile's text takes of its height
const LEAST_TILE_PIXELS = 240; // across

const grid = $("main");
const slider = $("#threshold");
const tiles = new Map();
let chosenThreshold = 0; // until the user moves the slider, it follows the run

function addTile(source) {
  const tile = $("#tile").content.firstElementChild.cloneNode(true);
  tiles.set(source, tile);
  grid.append(tile);
}

function showState(tile, state) {
  $(".state", tile).textContent = $(".state", tile).dataset.state = state;
}

function figures({ health, trouble, frame }, caption) {
  const parts = [trouble ? frame !== null && `frame ${frame}` : caption];
  if (health.live) parts.push(`${health.dropped}\u00a0dropped`);
  if (health.failed) parts.push(`${health.failed}\u00a0failed`);
  if (health.frames && !trouble) parts.push(`${Math.round(100 * health.registered)}%\u00a0registered`);
  return parts.filter(Boolean).join(" · ");
}

// Unlike what was found in an old picture, these still hold when frames stop coming.
function showCounts(tile, counts) {
  const row = $(".counts", tile);
  row.hidden = !counts.length;
  row.replaceChildren(...counts.map((textContent) => element("span", { textContent })));
}

async function showSource(entry, _, sources) {
  const { source, name, health, shot, trouble } = entry;
  const tile = tiles.get(source);
  const isAmbiguous = sources.filter((other) => other.name === name).length > 1;
  Object.assign($("h2", tile), { textContent: isAmbiguous ? source : name, title: source });
  const state = health.state ?? "running";
  showState(tile, trouble && state === "running" ? "waiting" : state);
  if (shot) tile.dataset.caption = shot.caption;
  if (entry.frame === null) $("img", tile).removeAttribute("src");
  if (shot || entry.frame === null) showCounts(tile, shot?.counts ?? []);
  $(".figures", tile).textContent = figures(entry, tile.dataset.caption);
  showTrouble(tile, entry);
  if (shot) await showShot(tile, shot);
}

// Whichever gives the largest pictures.
function bestColumns(count) {
  const width = (columns) => Math.min(grid.clientWidth / columns, USUAL_ASPECT * (grid.clientHeight / Math.ceil(count / columns) - ROWS_PIXELS));
  let best = 1;
  for (let columns = 2; columns <= count && grid.clientWidth / columns >= LEAST_TILE_PIXELS; columns++) {
    if (width(columns) > width(best)) best = columns;
  }
  return best;
}

function showThreshold() {
  slider.value = Math.max(chosenThreshold, slider.min);
  $("#threshold-value").textContent = Number(slider.value).toFixed(2);
  $("#filter").classList.toggle("raised", chosenThreshold > Number(slider.min));
}

async function show({ least_threshold, sources }) {
  if (slider.min !== `${least_threshold}`) {
    slider.min = least_threshold;
    showThreshold();
  }
  // A restarted run may have other sources.
  for (const [source, tile] of tiles) {
    if (!sources.some((entry) => entry.source === source)) {
      tile.remove();
      tiles.delete(source);
    }
  }
  for (const { source } of sources) if (!tiles.has(source)) addTile(source);
  grid.style.setProperty("--columns", bestColumns(sources.length));
  await Promise.all(sources.map(showSource));
  grid.querySelectorAll(".row").forEach(holdHeight);
}

function showSilence() {
  for (const tile of tiles.values()) {
    if (["ended", "failed", "stopped"].includes($(".state", tile).dataset.state)) continue;
    showState(tile, "unknown");
    $(".figures", tile).textContent = "";
    showTrouble(tile, { trouble: "no answer from streamshape" });
  }
}

slider.oninput = () => {
  chosenThreshold = Number(slider.value) > Number(slider.min) ? Number(slider.value) : 0;
  showThreshold();
};
$("#full-screen").hidden = !document.fullscreenEnabled;
$("#full-screen").onclick = () => document.documentElement.requestFullscreen();
follow(() => ({ threshold: chosenThreshold, ...sizeOf($(".screen") ?? grid) }), show, showSilence);
