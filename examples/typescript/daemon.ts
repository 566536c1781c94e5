// Finds the running daemon, and the agent token.
import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { env, platform } from "node:process";

const data =
  env.XDG_DATA_HOME ||
  env.LOCALAPPDATA ||
  join(homedir(), platform === "darwin" ? "Library/Application Support" : ".local/share");
const home = env.BELLJAR_HOME || join(data, "belljar");
const endpoint = join(home, "endpoint.json");
if (!existsSync(endpoint)) throw new Error("Belljar is not running. Start it with `belljar serve`.");

export const baseUrl: string = JSON.parse(readFileSync(endpoint, "utf8")).url;
export const headers = { Authorization: `Bearer ${readFileSync(join(home, "agent.token"), "utf8").trim()}` };
