import { createElement, type IconNode } from "lucide";

type Tags = HTMLElementTagNameMap;

/** Makes an element. A string among the children is always text, never markup. */
export function el<Tag extends keyof Tags>(
  tag: Tag,
  properties: Partial<Omit<Tags[Tag], "innerHTML" | "outerHTML">> = {},
  ...children: (Node | string)[]
): Tags[Tag] {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

export function byId(id: string): HTMLElement {
  const element = document.getElementById(id);
  if (!element) throw new Error(`The page has no #${id}.`);
  return element;
}

export function icon(shape: IconNode): SVGElement {
  return createElement(shape, { class: "icon", "aria-hidden": "true" });
}

/** Makes a button. Where room is short its text is hidden, so its label is also its tooltip. */
export function button(
  shape: IconNode,
  label: string,
  onclick: () => void,
  short = label,
): HTMLButtonElement {
  const text = el("span", { className: "label" }, short);
  return el("button", { type: "button", title: label, ariaLabel: label, onclick }, icon(shape), text);
}

export function iconButton(shape: IconNode, label: string, onclick: () => void): HTMLButtonElement {
  return el(
    "button",
    { type: "button", className: "quiet", title: label, ariaLabel: label, onclick },
    icon(shape),
  );
}

/** Shows a dialog over the page, and returns its answer once it has closed. */
export function showDialog(dialog: HTMLDialogElement): Promise<string> {
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

/** Shows the characters with which a guest could disguise a name, such as those that reverse text. */
export function undisguised(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, "\uFFFD");
}
