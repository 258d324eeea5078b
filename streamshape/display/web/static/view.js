// Fetches the newest frames, no faster than this browser shows them. Text only ever goes in as textContent.

const FRAME_MILLISECONDS = 30;
const RETRY_MILLISECONDS = 1000;
const LATE_MILLISECONDS = 4000; // without an answer, after which the page vouches for nothing
const SILENCE_MILLISECONDS = 20000; // and after which it asks again
const MOST_CHIPS = 3; // more outlines are counted by label
const MOST_DENSITY = 1.5; // pixels of a picture to one of the page; at more, its tags are too small to read
const OFFLINE = "streamshape has stopped, or can't be reached. These pictures are old. Trying again…";
const ENDED = "The run has ended. These pictures are old. Waiting for the next…";

const layerBoxes = document.querySelectorAll("[name=layer]");
let hasEnded = false;

export const $ = (selector, within = document) => within.querySelector(selector);
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Refusal extends Error {}

export async function ask(path, options) {
  const response = await fetch(path, options);
  if (!response.ok) throw new Refusal(await response.text());
  return response.json();
}

function showBanner(textContent) {
  const banner = $("#offline");
  if (banner.textContent !== textContent) Object.assign(banner, { hidden: !textContent, textContent });
}

// Runs `step(get)` for ever. While the server doesn't answer, the page says so, and `showSilence` is called.
export async function repeat(milliseconds, step, showSilence) {
  function fallSilent(refusal) {
    showBanner(refusal ?? (hasEnded ? ENDED : OFFLINE));
    showSilence();
  }
  async function get(path) {
    const late = setTimeout(fallSilent, LATE_MILLISECONDS);
    try {
      const answer = await ask(path, { signal: AbortSignal.timeout(SILENCE_MILLISECONDS) });
      hasEnded = Boolean(answer.ended);
      showBanner(hasEnded ? ENDED : "");
      return answer;
    } finally {
      clearTimeout(late);
    }
  }
  for (;;) {
    const interval = sleep(milliseconds);
    try {
      await step(get);
    } catch (error) {
      fallSilent(error instanceof Refusal ? error.message : undefined);
      await sleep(RETRY_MILLISECONDS);
    }
    await interval;
    await new Promise(requestAnimationFrame); // a hidden tab rests here
  }
}

// `settings()` gives the query, or null for a rest. `show(answer)` puts the answer on the page.
export function follow(settings, show, showSilence) {
  const browser = Math.random();
  let seen = new Map();
  let drawnWith;
  async function step(get) {
    const wanted = settings();
    if (!wanted) return;
    const query = new URLSearchParams({ ...wanted, browser });
    for (const box of layerBoxes) if (box.checked) query.append("layer", box.value);
    if (drawnWith !== `${query}`) seen.clear();
    drawnWith = `${query}`;
    for (const stamp of seen.values()) if (stamp) query.append("seen", stamp);
    if (hasEnded) query.append("ended", "");
    const answer = await get(`view?${query}`);
    seen = new Map(answer.sources.map(({ source, shot }) => [source, shot?.stamp ?? seen.get(source)]));
    showLayers(answer);
    await show(answer);
  }
  return repeat(FRAME_MILLISECONDS, step, () => {
    seen.clear();
    showSilence();
  });
}

function showLayers({ layers, preparing }) {
  for (const box of layerBoxes) {
    box.disabled = !layers.includes(box.value);
    box.parentElement.title = box.disabled ? "These frames come without this layer." : "";
    box.parentElement.classList.toggle("preparing", preparing.includes(box.value));
  }
}

export function sizeOf(screen) {
  const density = Math.min(devicePixelRatio, MOST_DENSITY);
  return { width: Math.round(screen.clientWidth * density), height: Math.round(screen.clientHeight * density) };
}

export const nameOf = ({ label, track, score }) => `${label}${track === null ? "" : ` #${track}`} · ${score.toFixed(2)}`;

function chips(outlines) {
  if (outlines.length > MOST_CHIPS) {
    const labels = outlines.map(({ label }) => label).sort();
    const count = (label) => labels.filter((other) => other === label).length;
    return [...new Set(labels)].map((label) => element("span", { textContent: `${count(label)} × ${label}` }));
  }
  return outlines.map((outline) => {
    const chip = element("span", { textContent: nameOf(outline) });
    chip.style.background = outline.colour;
    return chip;
  });
}

// One flawed part is named with its deepest flaw; more are counted.
function flawChips(outlines) {
  const flawed = outlines.filter(({ flaws }) => flaws?.length);
  if (!flawed.length) return [];
  const [{ track, flaws }] = flawed;
  const one = `${track === null ? "" : `#${track} `}flawed: ${flaws[0]}${flaws.length > 1 ? ` and ${flaws.length - 1} more` : ""}`;
  return [element("span", { className: "flawed", textContent: flawed.length > 1 ? `${flawed.length} flawed` : one })];
}

export async function showShot(within, shot) {
  const picture = $(".screen > img", within);
  picture.src = shot.picture;
  $(".found", within).replaceChildren(...chips(shot.outlines), ...flawChips(shot.outlines));
  await picture.decode().catch(() => {}); // rejected when a newer picture takes its place
}

// An old picture is dimmed, and what was found in it is no longer listed.
export function showTrouble(within, { trouble, health = {} }) {
  $(".trouble", within).textContent = trouble && health.error ? `${trouble}\n${health.error}` : trouble;
  within.classList.toggle("old", Boolean(trouble));
}

// A row whose text comes and goes only ever grows, or the picture beside it would jump about.
export function holdHeight(row) {
  if (row.heldAtWidth !== row.offsetWidth) row.style.minHeight = "";
  row.heldAtWidth = row.offsetWidth;
  row.style.minHeight = `${row.offsetHeight}px`;
}
