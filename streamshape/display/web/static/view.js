// Fetches the newest frames, no faster than this browser shows them. Text only ever goes in as textContent.

const FRAME_MILLISECONDS = 30;
const RETRY_MILLISECONDS = 1000;
const SILENCE_MILLISECONDS = 10000;
const OFFLINE = "streamshape has stopped, or can't be reached. These pictures are old. Trying again…";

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

// Runs `step` for ever, and says so on the page while the server doesn't answer.
export async function repeat(milliseconds, step) {
  for (;;) {
    const interval = sleep(milliseconds);
    try {
      await step({ signal: AbortSignal.timeout(SILENCE_MILLISECONDS) });
    } catch (error) {
      Object.assign($("#offline"), { hidden: false, textContent: error instanceof Refusal ? error.message : OFFLINE });
      await sleep(RETRY_MILLISECONDS);
    }
    await interval;
    await new Promise(requestAnimationFrame); // a hidden tab rests here
  }
}

// `settings()` gives the query, or null for a rest. `show(answer)` puts the answer on the page.
export function follow(settings, show) {
  const seen = new Map();
  let drawnWith;
  return repeat(FRAME_MILLISECONDS, async (options) => {
    const wanted = settings();
    if (!wanted) return;
    const query = new URLSearchParams(wanted);
    for (const box of document.querySelectorAll("[name=layer]:checked")) query.append("layer", box.value);
    if (drawnWith !== `${query}`) seen.clear();
    drawnWith = `${query}`;
    for (const stamp of seen.values()) query.append("seen", stamp);
    const answer = await ask(`view?${query}`, options);
    $("#offline").hidden = true;
    for (const { source, shot } of answer.sources) if (shot) seen.set(source, shot.stamp);
    await show(answer);
  });
}

export const sizeOf = (screen) => ({
  width: Math.round(screen.clientWidth * devicePixelRatio),
  height: Math.round(screen.clientHeight * devicePixelRatio),
});

export const nameOf = ({ label, track, score }) => `${label}${track === null ? "" : ` #${track}`} · ${score.toFixed(2)}`;

export async function showShot(within, shot) {
  const picture = $(".screen > img", within);
  picture.src = shot.picture;
  $(".found", within).replaceChildren(
    ...shot.outlines.map((outline) => {
      const chip = element("span", { textContent: nameOf(outline) });
      chip.style.background = outline.colour;
      return chip;
    }),
  );
  await picture.decode().catch(() => {}); // rejected when a newer picture takes its place
}

export function showTrouble(within, { trouble, health }) {
  $(".trouble", within).textContent = trouble && health.error ? `${trouble}\n${health.error}` : trouble;
}
