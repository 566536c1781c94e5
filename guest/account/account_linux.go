package account

// The user, as the desktop's recipe makes it. Another image may have its own, who
// is put here before any program starts.
var (
	Name = "user"
	UID  = 1000
	GID  = 1000
)

// The user's folders.
const (
	Home       = "/home/user"
	RuntimeDir = "/run/user/1000"
)
