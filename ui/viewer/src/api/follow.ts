import { Backoff } from "./backoff";
import { ApiError } from "./http";
import { SandboxApi } from "./sandbox";
import { openSession } from "./session";
import type { Grants, Problem, ViewerMessage } from "./types";

export interface Follower {
  opened(api: SandboxApi, grants: Grants): void;
  received(message: ViewerMessage): void;
  lost(): void;
}

/** Follows the sandbox through every lost connection, and returns why it no longer can. */
export async function follow(follower: Follower): Promise<Problem> {
  const backoff = new Backoff();
  for (;;) {
    try {
      // A refused WebSocket never says why, so each attempt starts with a call that does.
      const session = await openSession();
      const api = new SandboxApi(session);
      follower.opened(api, session.grants);
      await listen(api.socket("viewer/state", "belljar.viewer"), (message) => {
        backoff.reset();
        follower.received(message);
      });
    } catch (error) {
      if (error instanceof ApiError && isFinal(error.problem)) return error.problem;
    }
    follower.lost();
    await new Promise((resolve) => setTimeout(resolve, backoff.next()));
  }
}

function isFinal(problem: Problem): boolean {
  return problem.status >= 400 && problem.status < 500;
}

function listen(socket: WebSocket, receive: (message: ViewerMessage) => void): Promise<void> {
  return new Promise((resolve, reject) => {
    socket.onclose = () => resolve();
    socket.onmessage = (event) => {
      const message: ViewerMessage = JSON.parse(event.data);
      if (message.type === "end") reject(new ApiError(message.error));
      else receive(message);
    };
  });
}
