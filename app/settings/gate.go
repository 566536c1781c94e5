package settings

// LargeUploadMB is when the gate raises its alert.
var LargeUploadMB = define("guards.large_upload_mb", 25, "MiB sent to one site within an hour that raise an alert.", between(1, maxLimit))

// The caps on the network gate.
var (
	Connections     = limit("connections", 1024, "Network connections that one sandbox has open at once.")
	NetworkRequests = limit("network_requests", 1024, "HTTP requests of one sandbox that the gate carries at once.")
)
