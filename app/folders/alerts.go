package folders

import (
	"fmt"

	"belljar/app/client"
	"belljar/app/filenames"
)

// alertsAtOnce is how many alerts one comparison raises by name.
const alertsAtOnce = 10

// noteHeld tells of paths that have just begun to wait for review. It needs mu.
func (h *Holding) noteHeld(a *area, paths []string) {
	if len(paths) == 0 {
		return
	}
	event := client.TimelineEvent{Kind: client.KindFile, Actor: client.ActorGuest, Path: a.Name + "/" + paths[0]}
	for _, p := range paths {
		event.Bytes += a.at(p).guest().Size
	}
	if event.Summary = "Changed " + event.Path; len(paths) > 1 {
		event.Summary += " and " + count(len(paths)-1, "more file")
	}
	event.Summary += ", held for review"
	if h.note(event); !a.isDownloads() {
		h.alertProtected(a, paths)
	}
}

func (h *Holding) alertProtected(a *area, paths []string) {
	judge := h.newJudge(a)
	defer judge.close()
	alert := client.TimelineEvent{Kind: client.KindAlert, Alert: client.AlertProtectedWrite, Actor: client.ActorGuest}
	raised := 0
	for _, p := range paths {
		what := judge.protectedName(p)
		if what == "" {
			continue
		}
		// Installing packages fills an ignored folder with scripts.
		if at := judge.ignoredAt(p); at != "" && at != p && filenames.ProtectedFolder(at) == "" {
			continue
		}
		if raised++; raised <= alertsAtOnce {
			alert.Path, alert.Reason = a.Name+"/"+p, "It is "+what+"."
			alert.Summary = fmt.Sprintf("Changed %s, which is %s. It is applied only if you pick it.", alert.Path, what)
			h.note(alert)
		}
	}
	if raised > alertsAtOnce {
		alert.Path, alert.Reason = a.Name, ""
		alert.Summary = fmt.Sprintf("Changed %s in %s that can run unasked.", count(raised-alertsAtOnce, "more file"), a.Name)
		h.note(alert)
	}
}
