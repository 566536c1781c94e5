import type { Problem } from "./types";

export class ApiError extends Error {
  constructor(readonly problem: Problem) {
    // A sentence that starts with a command is for programmers. Any other says where its command goes.
    const hint = problem.hint
      ?.replace(/(^|\.) ?`.*/, "$1")
      .replaceAll(/`(belljar [^`]*)`/g, "“$1” in a terminal");
    super([problem.detail, hint].filter(Boolean).join(" "));
  }
}

export interface Call {
  body?: Blob;
  signal?: AbortSignal;
  onProgress?: (fraction: number) => void;
}

const unreachable: Problem = {
  status: 0,
  code: "unavailable",
  detail: "The connection to Belljar was lost.",
  hint: "Check that it is running, then try again.",
};

/** Calls the daemon. It uses XMLHttpRequest because fetch does not report an upload's progress. */
export function call(credential: string, method: string, url: string, options: Call = {}): Promise<Blob> {
  return new Promise((resolve, reject) => {
    options.signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open(method, url);
    request.setRequestHeader("Authorization", `Bearer ${credential}`);
    request.responseType = "blob";
    (options.body ? request.upload : request).onprogress = (event) => {
      if (event.lengthComputable) options.onProgress?.(event.loaded / event.total);
    };
    request.onerror = () => reject(new ApiError(unreachable));
    request.onabort = () => reject(options.signal?.reason);
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else parse<Problem>(request.response).then((problem) => reject(new ApiError(problem)), reject);
    };
    options.signal?.addEventListener("abort", () => request.abort());
    request.send(options.body);
  });
}

export async function parse<T>(body: Blob): Promise<T> {
  return JSON.parse(await body.text());
}

export function explain(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
