package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"belljar/app/client"
	"belljar/app/fault"
)

// reply is a tool's result. What comes from a guest gets a block of its own.
type reply mcp.CallToolResult

func says(format string, args ...any) *reply { return new(reply).sayf(format, args...) }

func (r *reply) sayf(format string, args ...any) *reply { return r.say(fmt.Sprintf(format, args...)) }

// say leaves out an empty text, which some vendors refuse.
func (r *reply) say(text string) *reply {
	if text != "" {
		r.Content = append(r.Content, &mcp.TextContent{Text: text})
	}
	return r
}

func (r *reply) show(data []byte, format string) *reply {
	r.Content = append(r.Content, &mcp.ImageContent{Data: data, MIMEType: "image/" + format})
	return r
}

func (r *reply) failed() *reply {
	r.IsError = true
	return r
}

const takenOver = "The owner has taken over the sandbox, so you can neither see nor use it for now. If this call had begun, it was cut short. " +
	"Call wait with no id: it returns the screen once they hand back."

// failure puts an error in words that say what to do next.
func failure(err error) *reply {
	text := err.Error()
	if f, ok := errors.AsType[*fault.Error](err); ok {
		text = strings.TrimSpace(f.Detail + " " + f.Hint)
	}
	switch {
	case client.IsCode(err, client.CodeTakenOver):
		text = takenOver
	case client.IsCode(err, client.CodeUnauthorized):
		text = "Belljar does not take this client's token, which may have been revoked. The user can run `belljar connect` to give it a new one."
	}
	return new(reply).say(text).failed()
}

const (
	// blockedTimeout keeps the whole call under 50 seconds.
	blockedTimeout = 2 * time.Second
	mostBlocked    = 8
	whereToAnswer  = "The user answers in Belljar's tray or with `belljar allow`, which is theirs to run and never yours."
)

// blockedWords tells of the hosts that the gate has stopped since the last call.
func (s *session) blockedWords(c *call) string {
	ctx, cancel := context.WithTimeout(s.life, blockedTimeout)
	defer cancel()
	s.mu.Lock()
	seen := s.blockedSeen[c.sandbox.ID]
	s.mu.Unlock()
	list, err := c.Blocked(ctx, c.sandbox.ID, seen)
	if err != nil {
		return "" // The next call tells of them.
	}
	s.mu.Lock()
	s.blockedSeen[c.sandbox.ID] = list.Last
	s.mu.Unlock()
	return describeBlocked(list.Hosts)
}

func describeBlocked(hosts []client.BlockedHost) string {
	if len(hosts) == 0 {
		return ""
	}
	var lines []string
	for _, h := range hosts[:min(len(hosts), mostBlocked)] {
		switch {
		case h.Waiting:
			lines = append(lines, fmt.Sprintf("Belljar is asking the owner about %s, and holds the connection meanwhile.", h.Host))
		case h.Asking:
			lines = append(lines, fmt.Sprintf("Belljar blocked %s, and has asked the owner about it.", h.Host))
		default:
			lines = append(lines, fmt.Sprintf("Belljar blocked %s, because %s.", h.Host, h.Reason))
		}
	}
	if more := len(hosts) - mostBlocked; more > 0 {
		lines = append(lines, fmt.Sprintf("It also stopped %d more hosts.", more))
	}
	return strings.Join(append(lines, "If your task needs such a host, call request_access with it and a reason, then try again. Otherwise go on without it."), "\n")
}
