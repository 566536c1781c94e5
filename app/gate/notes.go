package gate

import (
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"belljar/app/client"
	"belljar/app/rules"
	"belljar/app/settings"
)

const maxShown = 300

// printable makes a guest's text short, and safe to show anywhere.
func printable(text string) string {
	if len(text) > maxShown {
		text = text[:maxShown] + "..."
	}
	quoted := strconv.QuoteToASCII(text)
	return quoted[1 : len(quoted)-1]
}

func (c *conn) note(event client.TimelineEvent) {
	event.Time, event.Actor, event.Port = time.Now(), client.ActorGuest, c.port
	if event.Host == "" {
		event.Host = c.host
	}
	c.options.Note(event)
}

func (c *conn) noteAllowed(reason string) {
	c.note(client.TimelineEvent{Kind: client.KindNetwork, Allowed: new(true), Reason: reason, Summary: "Allowed " + c.endpoint()})
}

func (c *conn) noteEnded(reason string) {
	c.note(client.TimelineEvent{Kind: client.KindNetwork, Allowed: new(false), Reason: reason, Summary: "Ended a connection to " + c.endpoint()})
}

// noteDenied takes the method and path as request, where it is they that are refused.
func (c *conn) noteDenied(host, request, reason string) {
	summary := "Blocked " + rules.Authority(host, c.port)
	if request != "" {
		summary += " (" + request + ")"
	}
	c.note(client.TimelineEvent{Kind: client.KindNetwork, Host: host, Allowed: new(false), Reason: reason, Summary: summary})
	c.note(client.TimelineEvent{Kind: client.KindAlert, Alert: client.AlertBlockedHost, Host: host, Reason: reason, Summary: summary})
}

func (c *conn) noteSecretUsed(name string) {
	c.note(client.TimelineEvent{Kind: client.KindSecret, Secret: name, Summary: fmt.Sprintf("Sent the secret %s to %s", name, c.endpoint())})
}

func (c *conn) noteStray(name string) {
	c.note(client.TimelineEvent{
		Kind: client.KindAlert, Alert: client.AlertStrayPlaceholder, Secret: name,
		Summary: fmt.Sprintf("The placeholder of the secret %s was on its way to %s", name, c.endpoint()),
	})
}

func (c *conn) countUpload(n int) {
	if n == 0 || c.site == "" {
		return
	}
	if total := c.uploads.add(c.site, int64(n), int64(settings.LargeUploadMB.In(c.config))<<20); total > 0 {
		c.note(client.TimelineEvent{
			Kind: client.KindAlert, Alert: client.AlertLargeUpload, Bytes: total,
			Summary: fmt.Sprintf("Sent %d MiB to %s", total>>20, c.site),
		})
	}
}

const (
	uploadWindow = time.Hour
	uploadSites  = 4096
)

// uploads adds up what goes to each site, so that many small connections count
// as one large one does.
type uploads struct {
	mu    sync.Mutex
	sites *simplelru.LRU[string, *upload]
}

type upload struct {
	since          time.Time
	bytes, alerted int64
}

func newUploads() *uploads {
	sites, _ := simplelru.NewLRU[string, *upload](uploadSites, nil) // Only a size below 1 fails.
	return &uploads{sites: sites}
}

// add returns the site's total when it reaches large, and each time it has doubled since.
func (u *uploads) add(site string, n, large int64) int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	sent, ok := u.sites.Get(site)
	if !ok || time.Since(sent.since) > uploadWindow {
		sent = &upload{since: time.Now()}
		u.sites.Add(site, sent)
	}
	if sent.bytes += n; sent.bytes < max(large, 2*sent.alerted) {
		return 0
	}
	sent.alerted = sent.bytes
	return sent.bytes
}
