// The grid of sources.

import { $, follow, showShot, showTrouble, sizeOf } from "./view.js";

const grid = $("main");
const slider = $("#threshold");
const tiles = new Map();

function addTile({ source, name }, sources) {
  const tile = $("#tile").content.firstElementChild.cloneNode(true);
  const isAmbiguous = sources.filter((other) => other.name === name).length > 1;
  Object.assign($("h2", tile), { textContent: isAmbiguous ? source : name, title: source });
  tiles.set(source, tile);
  grid.append(tile);
}

async function showSource(entry) {
  const { health, shot, trouble } = entry;
  const tile = tiles.get(entry.source);
  const state = $(".state", tile);
  const isSilent = trouble && (health.state ?? "running") === "running";
  state.textContent = state.dataset.state = isSilent ? "waiting" : (health.state ?? "running");
  if (shot) tile.dataset.caption = shot.caption;
  const figures = [tile.dataset.caption];
  if (health.live) figures.push(`${health.dropped} dropped`);
  if (health.failed) figures.push(`${health.failed} failed`);
  if (health.frames) figures.push(`${Math.round(100 * health.registered)}% registered`);
  $(".figures", tile).textContent = figures.filter(Boolean).join(" · ");
  showTrouble(tile, entry);
  if (shot) await showShot(tile, shot);
}

async function show({ least_threshold, sources }) {
  slider.min = least_threshold;
  $("#threshold-value").textContent = Number(slider.value).toFixed(2);
  // A restarted run may have other sources.
  for (const [source, tile] of tiles) {
    if (!sources.some((entry) => entry.source === source)) {
      tile.remove();
      tiles.delete(source);
    }
  }
  for (const entry of sources) if (!tiles.has(entry.source)) addTile(entry, sources);
  grid.style.setProperty("--columns", Math.ceil(Math.sqrt(sources.length)) || 1);
  await Promise.all(sources.map(showSource));
}

$("#full-screen").onclick = () => grid.requestFullscreen();
follow(() => ({ threshold: slider.value, ...sizeOf($(".screen") ?? grid) }), show);
