package mcpserver

import (
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"belljar/app/fault"
	"belljar/app/settings"
)

// Hub serves clients over streamable HTTP. The zero value is ready.
type Hub struct {
	mu sync.Mutex
	// remotes is oldest first.
	remotes []*remote
}

// Caller is the holder of a request's token.
type Caller struct {
	ID string
	// Life ends when the token is revoked.
	Life context.Context
}

// remote is a session over HTTP. The SDK's own time-out would end one that is
// quiet but still listens, and be slow to notice one that has gone.
type remote struct {
	*session
	id, caller string
	server     *mcp.Server
	handler    http.Handler

	// The hub's mu guards the rest.
	open int
	// listened is set once the client has kept a stream open, and so would again.
	listened bool
	timer    *time.Timer
}

const sessionHeader = "Mcp-Session-Id"

// Serve answers one request. options are for the session that it may begin.
func (h *Hub) Serve(w http.ResponseWriter, r *http.Request, caller Caller, options Options) error {
	m, err := h.enter(r, caller, options)
	if err != nil {
		return err
	}
	defer h.leave(m)
	if r.Method == http.MethodDelete {
		// The SDK would wait for the session's calls, which this ends.
		m.close()
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	m.handler.ServeHTTP(w, r)
	return nil
}

func (h *Hub) enter(r *http.Request, caller Caller, options Options) (m *remote, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.remotes = slices.DeleteFunc(h.remotes, func(m *remote) bool { return m.life.Err() != nil })
	own := slices.DeleteFunc(slices.Clone(h.remotes), func(m *remote) bool { return m.caller != caller.ID })
	id := r.Header.Get(sessionHeader)
	switch i := slices.IndexFunc(own, func(m *remote) bool { return m.id == id }); {
	case i >= 0:
		m = own[i]
	case id != "":
		return nil, fault.New(fault.NotFound, "There is no such MCP session.").WithHint("Send initialize again, without %s.", sessionHeader)
	default:
		if err := makeRoom(own, options.Config()); err != nil {
			return nil, err
		}
		m = newRemote(caller, options)
		h.remotes = append(h.remotes, m)
	}
	m.open++
	m.listened = m.listened || r.Method == http.MethodGet
	m.timer.Stop()
	return m, nil
}

// makeRoom may end a session that has nothing to lose.
func makeRoom(own []*remote, config *settings.Config) error {
	if len(own) < settings.MCPSessions.In(config) {
		return nil
	}
	i := slices.IndexFunc(own, func(m *remote) bool { return m.open == 0 && m.own.Load() == nil })
	if i < 0 {
		return settings.MCPSessions.Refusal(config, fault.NoCapacity, "The number of this token's MCP sessions")
	}
	own[i].end()
	return nil
}

func newRemote(caller Caller, options Options) *remote {
	m := &remote{session: newSession(caller.Life, options), id: rand.Text(), caller: caller.ID}
	m.server = m.newServer(mcp.ServerOptions{GetSessionID: func() string { return m.id }})
	m.handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return m.server }, &mcp.StreamableHTTPOptions{
		JSONResponse: true, MaxRequestBodyBytes: int64(settings.RequestBytes.In(options.Config())),
	})
	m.timer = time.AfterFunc(time.Hour, m.end)
	context.AfterFunc(m.life, func() {
		m.timer.Stop()
		for served := range m.server.Sessions() {
			_ = served.Close() // Nobody is left to tell.
		}
	})
	return m
}

func (h *Hub) leave(m *remote) {
	if len(slices.Collect(m.server.Sessions())) == 0 {
		m.end() // It never began.
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if m.open--; m.open > 0 || m.life.Err() != nil {
		return
	}
	patience := settings.MCPIdleS
	if m.listened {
		patience = settings.MCPReconnectS
	}
	m.timer.Reset(time.Duration(patience.In(m.Config())) * time.Second)
}

// Close ends every session.
func (h *Hub) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range h.remotes {
		m.end()
	}
}
