// Package api serves the daemon's HTTP API. Every request passes one gate, and
// every route is registered with the access that it needs.
package api

import (
	"io/fs"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"belljar/app/client"
	"belljar/app/cua"
	"belljar/app/demo"
	"belljar/app/events"
	"belljar/app/folders"
	"belljar/app/halt"
	"belljar/app/history"
	"belljar/app/image"
	"belljar/app/layers"
	"belljar/app/macimage"
	"belljar/app/mcpserver"
	"belljar/app/policy"
	"belljar/app/pull"
	"belljar/app/remember"
	"belljar/app/remotes"
	"belljar/app/sandbox"
	"belljar/app/services"
	"belljar/app/settings"
	"belljar/app/tasks"
	"belljar/app/tokens"
	"belljar/app/viewerlinks"
)

// Options are what a Server serves.
type Options struct {
	// Address is the loopback address that the server listens on.
	Address   netip.AddrPort
	Sandboxes *sandbox.Manager
	Policy    *policy.Keeper
	Folders   *folders.Keeper
	History   *history.Keeper
	Browsers  *remember.Keeper
	Tasks     *tasks.Runner
	Demo      *demo.Player
	Halt      *halt.Switch
	Remotes   *remotes.Registry
	Listener  *remotes.Listener
	Tokens    *tokens.Store
	Events    *events.Bus
	Images    *image.Store
	MacImages *macimage.Maker
	Puller    *pull.Puller
	Layers    *layers.Maker
	Services  *services.Keeper
	Settings  *settings.Source
	// Viewer holds the viewer's static files. It may be nil.
	Viewer      fs.FS
	ViewerLinks *viewerlinks.Store
	// HistoryDir holds a folder for each sandbox that left something behind.
	HistoryDir string
	// Quit asks the daemon to end, and does not wait for it.
	Quit func()
	Log  *slog.Logger
}

// Server is the API's http.Handler.
type Server struct {
	Options
	// MCP holds the sessions of /mcp. Close it.
	MCP mcpserver.Hub

	mux    *http.ServeMux
	huma   huma.API
	routes []Route
	// redeem checks a credential that is no token. The viewer's routes set it.
	redeem func(secret string) (*ticket, error)

	cuaLinks cua.Links
	// toolMemories holds a *vendors.Memory for each *sandbox.Sandbox that needed one.
	toolMemories sync.Map
}

// New returns a server with every route registered.
func New(options Options) *Server {
	s := &Server{Options: options, mux: http.NewServeMux()}
	s.huma = huma.NewAPI(humaConfig(), humago.NewAdapter(s.mux, ""))
	s.mux.Handle("/", s.guard(anyToken, http.HandlerFunc(s.noRoute)))

	s.registerDaemon()
	s.registerImages()
	s.registerTokens()
	s.registerRemotes()
	s.registerEvents()
	s.registerSandboxes()
	s.registerPools()
	s.registerLeases()
	s.registerMCP()
	s.registerCheckpoints()
	s.registerPolicy()
	s.registerFolders()
	s.registerChanges()
	s.registerUse()
	s.registerForwards()
	s.registerServiceLinks()
	s.registerTakeover()
	s.registerHalt()
	s.registerPreview()
	s.registerRefused()
	s.registerTasks()
	s.registerDemo()
	s.registerTimeline()
	s.registerHistory()
	s.registerViewerLinks()
	s.registerViewerPage()
	s.registerViewerScreen()
	s.registerViewerSound()
	s.registerScreenSize()
	s.registerViewerState()
	return s
}

// URL is the server's base URL.
func (s *Server) URL() string { return "http://" + s.Address.String() }

// config is the settings as they are now, or were when last sound.
func (s *Server) config() *settings.Config { return s.Settings.Latest() }

// humaConfig leaves out huma's own routes, which would bypass the route table,
// and the $schema links that it would add to every body.
func humaConfig() huma.Config {
	config := huma.DefaultConfig("Belljar", client.Version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", "", nil
	format := huma.Format{Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: unmarshalWholeNumbers}
	config.Formats = map[string]huma.Format{"application/json": format, "json": format}
	config.Info.Description = "Disposable desktops in virtual machines, for computer-use agents."
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{
		securityScheme: {Type: "http", Scheme: "bearer", Description: "owner.token, agent.token or a token from POST /v1/tokens."},
	}
	describeCommands(config.Components.Schemas)
	return config
}
