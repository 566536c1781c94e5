import { explain } from "../api/http";
import type { Size } from "../api/types";
import { el, showDialog } from "../dom";

const presets: [name: string, size: Size][] = [
  ["Small", { width: 1024, height: 768 }],
  ["Standard", { width: 1280, height: 800 }],
  ["Large", { width: 1600, height: 1000 }],
  ["Full HD", { width: 1920, height: 1080 }],
];

/** The least on which a desktop is of use, and the most that every running one can grow to. */
const least: Size = { width: 640, height: 480 };
const most: Size = { width: 2560, height: 1600 };

const isSame = (a: Size, b: Size) => a.width === b.width && a.height === b.height;

function sizeFor(room: Size): Size {
  const side = (name: keyof Size) => Math.min(Math.max(Math.floor(room[name]), least[name]), most[name]);
  return { width: side("width"), height: side("height") };
}

/** Asks for a size, and stays open until `change` has given it or the person gives up. */
export async function askForSize(
  now: Size,
  room: Size,
  change: (size: Size) => Promise<void>,
): Promise<void> {
  const field = (ariaLabel: string, side: keyof Size) =>
    el("input", {
      type: "number",
      ariaLabel,
      min: String(Math.min(least[side], now[side])),
      required: true,
      valueAsNumber: now[side],
    });
  const width = field("Width", "width");
  const height = field("Height", "height");
  const typed = (): Size => ({ width: width.valueAsNumber, height: height.valueAsNumber });

  const choices = [["Fit this window", sizeFor(room)] as const, ...presets].map(([name, size]) => {
    const checked = isSame(size, now);
    const radio = el("input", { type: "radio", name: "size", checked, autofocus: checked });
    radio.onchange = () => {
      width.valueAsNumber = size.width;
      height.valueAsNumber = size.height;
    };
    const label = el("label", {}, radio, name, el("small", {}, `${size.width} × ${size.height}`));
    return { size, radio, label };
  });
  for (const input of [width, height]) {
    input.oninput = () => {
      for (const { radio, size } of choices) radio.checked = isSame(size, typed());
    };
  }

  const cancel = el("button", { type: "button" }, "Cancel");
  const problem = el("p", { className: "problem", role: "alert", hidden: true });
  const confirm = el("button", { className: "primary" }, "Change size");
  const form = el(
    "form",
    {},
    el("h2", {}, "Screen size"),
    el("p", {}, "Apps in the sandbox stay open. Agents aim better on a smaller screen."),
    el("fieldset", { ariaLabel: "Usual sizes" }, ...choices.map((choice) => choice.label)),
    el("p", { className: "sides" }, el("span", {}, "Size in pixels"), width, "×", height),
    problem,
    el("div", {}, cancel, confirm),
  );
  const dialog = el("dialog", { className: "size", ariaLabel: "Screen size" }, form);
  cancel.onclick = () => dialog.close();
  const setBusy = (busy: boolean) =>
    Object.assign(confirm, { ariaDisabled: String(busy), textContent: busy ? "Changing…" : "Change size" });
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaDisabled === "true") return;
    setBusy(true);
    problem.hidden = true;
    await change(typed()).then(
      () => dialog.close(),
      (error) => Object.assign(problem, { textContent: explain(error), hidden: false }),
    );
    setBusy(false);
  };
  await showDialog(dialog);
}
