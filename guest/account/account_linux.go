package account

// The desktop user, as the image's recipe makes it.
const (
	Name       = "user"
	UID        = 1000
	GID        = 1000
	Home       = "/home/user"
	RuntimeDir = "/run/user/1000"
)
