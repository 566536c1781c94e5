package account

import "belljar/guest/wire"

// The desktop user, as set-up makes it.
const (
	Name = wire.MacUser
	UID  = wire.MacUID
	GID  = wire.MacGID
	Home = wire.MacHome
)
