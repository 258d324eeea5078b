// What the user's last action came to, when there is something to say.

import { $, Refusal } from "./view.js";

const NO_ANSWER = "streamshape didn't answer. Start it again, and try once more: your work is still here.";
const box = $("#message");

export function say(textContent = "", isFault = false) {
  box.hidden = !textContent;
  box.classList.toggle("fault", isFault);
  $("p", box).textContent = textContent;
}

export const sayWhy = (error) => say(error instanceof Refusal ? error.message : NO_ANSWER, true);

export function unsayNoAnswer() {
  if ($("p", box).textContent === NO_ANSWER) say();
}

$("button", box).onclick = () => say();
