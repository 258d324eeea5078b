// Keys that stand for buttons.

import { $ } from "./view.js";

// A control that was clicked keeps the focus, but only one that was reached with Tab is meant to get keys.
let isTabbing = false;

function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  if (!ctrlKey && !metaKey) return key === " " ? "Space" : key;
  return `Ctrl+${shiftKey ? "Shift+" : ""}${key.toUpperCase()}`;
}

// `buttons()` gives the selector of a button for each key that has one at present.
export function bindKeys(buttons) {
  document.addEventListener("pointerdown", () => (isTabbing = false));
  document.onkeydown = (event) => {
    const name = nameOf(event);
    if (name === "Tab") isTabbing = true;
    const pressesControls = name === "Space" || name === "Enter";
    if (pressesControls && isTabbing && event.target.matches("button, select, [type=checkbox]")) return;
    const button = buttons()[name];
    if (pressesControls) document.activeElement.blur();
    if (button || pressesControls) event.preventDefault();
    if (button && !(event.repeat && pressesControls)) $(button).click();
  };
}

// A disabled button that had the focus would swallow every key.
export function enable(button, isEnabled) {
  if (!isEnabled) button.blur();
  button.disabled = !isEnabled;
}
