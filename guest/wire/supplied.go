package wire

// OpAdapters is served by a guest whose machine the host did not describe device
// by device: nothing → the names of the network interfaces that are up, loopback aside.
const OpAdapters Op = "adapters"
