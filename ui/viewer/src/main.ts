import { follow } from "./api/follow";
import { takeTicket } from "./api/session";
import { showEnd, showLost, showOpening } from "./shell/status";
import { Workspace } from "./shell/workspace";

// A link pasted into this tab changes only the fragment, which loads nothing.
addEventListener("hashchange", () => location.reload());
takeTicket();
showOpening();

let workspace: Workspace | undefined;

const problem = await follow({
  opened(api, grants) {
    workspace ??= new Workspace(api, grants);
  },
  received(message) {
    workspace?.receive(message);
  },
  lost() {
    showLost();
    workspace?.pause();
  },
});
workspace?.close();
showEnd(problem);
