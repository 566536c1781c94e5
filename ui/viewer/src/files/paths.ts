export const home = "~";
export const downloads = "~/Downloads";

export function join(folder: string, name: string): string {
  return `${folder.replace(/\/$/, "")}/${name}`;
}

export function baseName(path: string): string {
  return path === home ? "Home" : path.split("/").at(-1) || "/";
}

/** The folders from the top down to `path`. Within the home folder, that is the top. */
export function ancestry(path: string): string[] {
  const names = path.split("/").filter(Boolean);
  const folders = [names[0] === home ? home : "/"];
  for (const name of names.slice(folders[0] === home ? 1 : 0)) folders.push(join(folders.at(-1) ?? "", name));
  return folders;
}

/** Numbers a name that is taken, as file managers do: "report (2).pdf". */
export function freeName(name: string, taken: ReadonlySet<string>): string {
  const dot = name.indexOf(".", 1);
  const [stem, extension] = dot < 0 ? [name, ""] : [name.slice(0, dot), name.slice(dot)];
  let candidate = name;
  for (let n = 2; taken.has(candidate); n++) candidate = `${stem} (${n})${extension}`;
  return candidate;
}
