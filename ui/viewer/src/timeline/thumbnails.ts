import type { SandboxApi } from "../api/sandbox";

const most = 400;

/** Fetches each picture once. An <img> cannot do that itself, as it sends no key. */
export class Thumbnails {
  private readonly urls = new Map<string, Promise<string>>();

  constructor(private readonly api: SandboxApi) {}

  /** Gives undefined for a picture that is no longer kept, or cannot be had just now. */
  async url(name: string): Promise<string | undefined> {
    const url = this.urls.get(name) ?? this.api.thumbnail(name).then((blob) => URL.createObjectURL(blob));
    this.urls.delete(name);
    this.urls.set(name, url);
    for (const [oldest, stale] of this.urls) {
      if (this.urls.size <= most) break;
      this.urls.delete(oldest);
      stale.then(URL.revokeObjectURL, () => {});
    }
    return url.catch(() => {
      this.urls.delete(name);
      return undefined;
    });
  }
}
