package wire

// SocketPort is the vsock port on which the agent listens under Hyper-V. Only
// root can bind a port below 1024.
const SocketPort = 770
