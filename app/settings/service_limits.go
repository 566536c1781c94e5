package settings

// The caps on what runs in a sandbox, and on the ways to it.
var (
	Services           = limit("services", 64, "Entries in each of a sandbox's `services` and `wait_for`, and in a sidecar's `ports`.")
	Sidecars           = limit("sidecars", 8, "Sidecars of one sandbox.")
	WaitForS           = limit("wait_for_s", 3600, "The `timeout_s` of an entry in `wait_for`.")
	Forwards           = limit("forwards", 64, "Port forwards to one sandbox.")
	ServiceLinks       = limit("service_links", 64, "Service links that one token has made, for all its sandboxes.")
	ServiceLinkS       = limit("service_link_s", 86400, "Seconds that a service link may last.")
	ServiceConnections = limit("service_connections", 256, "Connections into one sandbox by the owner's forwards and links, and as many by agents' links.")
)
