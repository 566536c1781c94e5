// The daemon's messages, as app/client defines them.

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Problem {
  status: number;
  code: string;
  detail: string;
  hint?: string;
}

export interface Grants {
  view_only: boolean;
  clipboard: boolean;
  files: boolean;
  terminal: boolean;
  owner: boolean;
}

export interface Session {
  key: string;
  grants: Grants;
}

export interface State {
  name: string;
  phase: string;
  suspended: boolean;
  progress?: { step: string; percent: number };
  stop_reason?: string;
  failed: boolean;
  accelerator: string;
  hardware_isolated: boolean;
  screen: Size;
}

export type ViewerMessage =
  | { type: "state"; state: State }
  | { type: "pointer" | "click"; at: Point }
  | { type: "end"; error: Problem };

export type TerminalMessage = { type: "exit"; exit_code: number } | { type: "error"; error: Problem };

export interface DirEntry {
  name: string;
  type: string;
  size: number;
  modified_at: string;
}

export interface Dir {
  path: string;
  entries: DirEntry[];
  truncated: boolean;
}
