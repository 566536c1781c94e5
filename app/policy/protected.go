package policy

import (
	"context"
	"fmt"
	"strings"
	"time"

	"belljar/app/client"
	"belljar/app/fault"
	"belljar/app/guestlink"
)

// refusalPause bounds the pace of the alerts, which the guest would otherwise set.
const refusalPause = time.Second

// watchProtected raises an alert when a program in the guest tries to change
// protected config, until the machine stops.
func (g *Guard) watchProtected(ctx context.Context, link *guestlink.Link) {
	for ; ctx.Err() == nil && link.Err() == nil; time.Sleep(refusalPause) {
		names, err := link.WaitRefused(ctx)
		if fault.Is(err, fault.Unsupported) {
			g.keeper.Log.Warn("writes to protected config will raise no alert", "sandbox", g.ID(), "error", err)
			return
		}
		if len(names) == 0 {
			continue
		}
		summary := "A program tried to change " + names[0]
		if len(names) > 1 {
			summary += fmt.Sprintf(" and %d more", len(names)-1)
		}
		g.Note(client.TimelineEvent{
			Kind: client.KindAlert, Alert: client.AlertProtectedWrite, Actor: client.ActorGuest, Path: names[0], Summary: summary,
			Reason: "It is protected config, and is unchanged: " + strings.Join(names, ", "),
		})
	}
}
