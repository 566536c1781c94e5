// Drives a sandbox with Cua's published client. The argument is a Cua link.
import assert from "node:assert/strict";
import { Computer, OSType } from "@trycua/computer";

const address = (process.argv[2] ?? "").replace("http://", "");

class Sandbox extends Computer {
  override get ip() {
    return address;
  }
}

const sandbox = new Sandbox({ name: "belljar", osType: OSType.LINUX, apiKey: "" });
await sandbox.run();
const c = sandbox.interface;

assert.deepEqual(await c.getScreenSize(), { width: 1920, height: 1080 });
assert.equal((await c.screenshot()).readUInt32BE(16), 1920);
await c.leftClick(800, 500);
await c.rightClick();
await c.dragTo(900, 500);
assert.deepEqual(await c.getCursorPosition(), { x: 900, y: 500 });
await c.hotkey("ctrl", "a");
await c.pressKey("page_down");
await c.typeText("k");
await c.scroll(0, 2);
await assert.rejects(c.pressKey("no such key"), /no key called/);

await c.setClipboard("日本語");
assert.equal(await c.copyToClipboard(), "日本語");
await c.createDir("~/cua/empty");
const large = Buffer.alloc(5 * 1024 * 1024 + 3, "abcdefg");
await c.writeBytes("~/cua/large", large);
assert.ok(large.equals(await c.readBytes("~/cua/large")));
assert.deepEqual(await c.listDir("~/cua"), ["empty", "large"]);
assert.equal(await c.fileExists("~/cua/empty"), false);
await assert.rejects(c.deleteDir("~/cua"));
await c.deleteFile("~/cua/large");
assert.deepEqual(await c.runCommand("ls cua; echo no >&2; exit 3"), ["empty\n", "no\n"]);
await sandbox.stop();
