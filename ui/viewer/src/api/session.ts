import { ApiError, call, parse } from "./http";
import type { Session } from "./types";

const sandboxId = location.pathname.split("/").at(-1);
const stored = `belljar.credential.${sandboxId}`;

export const sandboxPath = `/v1/sandboxes/${sandboxId}`;

/** `direct:machine:` for a sandbox of another machine. It comes from the link, which that machine cannot change. */
export const machine = sandboxId?.match(/^direct:[\w-]+:/)?.[0] ?? "";

/** Moves the link's ticket out of the address bar, where it would be seen and bookmarked. */
export function takeTicket(): void {
  const ticket = new URLSearchParams(location.hash.slice(1)).get("ticket");
  if (ticket === null) return;
  // A pasted link may bring along the punctuation of the sentence that held it.
  sessionStorage.setItem(stored, ticket.replace(/[^\w-]/g, ""));
  history.replaceState(null, "", location.pathname + location.search);
}

/** Trades the ticket for this tab's own key, or checks that the key still works. */
export async function openSession(): Promise<Session> {
  const credential = sessionStorage.getItem(stored);
  if (!credential) {
    throw new ApiError({
      status: 401,
      code: "unauthorized",
      detail: "This page needs a viewer link.",
      hint: "Choose View in Belljar's menu, or paste the whole link that you were given.",
    });
  }
  const session = await parse<Session>(await call(credential, "POST", `${sandboxPath}/viewer/sessions`));
  sessionStorage.setItem(stored, session.key);
  return session;
}
