package settings

// The settings of MCP.
var (
	MCPCallS      = define("mcp.call_s", 45, "Seconds after which a tool call answers that it is still waiting; 47 at most.", between(1, 47))
	MCPReconnectS = define("mcp.reconnect_s", 15, "Seconds that a client of `/mcp` has to open its dropped stream again.", between(1, 3600))
	MCPIdleS      = define("mcp.idle_s", 1800, "Seconds without a request after which a client of `/mcp` that keeps no stream open has gone.", between(1, maxLimit))
)

// The caps on MCP, and on what its tools ask of the daemon.
var (
	MCPImageBytes = limit("mcp_image_bytes", 700_000, "Size of a picture in a tool's result, before base64.")
	MCPTextBytes  = limit("mcp_text_bytes", 32_000, "Size of the output, file or element list in a tool's result.")
	MCPJobs       = limit("mcp_jobs", 32, "Tool calls of one MCP client that are still running, or whose result waits to be fetched.")
	MCPSessions   = limit("mcp_sessions", 64, "Sessions that one token has on `/mcp`.")
	BlockedHosts  = limit("blocked_hosts", 64, "Hosts that `GET S/blocked` remembers for one sandbox.")
	DeliveryFiles = limit("delivery_files", 20, "Files that an agent offers in one approval.")
	DeliveryMB    = limit("delivery_mb", 4096, "Size in MiB of those files together.")
)
