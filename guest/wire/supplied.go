package wire

// OpAdapters is served by a guest whose machine the host did not describe device
// by device: nothing → the names of the network interfaces that are up, loopback aside.
const OpAdapters Op = "adapters"

// SocketSecret opens the stream to an agent that a user installed on a disk of
// their own, where the host cannot put a secret for each boot. It hides nothing:
// that stream is a Hyper-V socket, which only the one machine can reach.
const SocketSecret = "belljar: an installed agent"
