package wire

import "fmt"

// ExtraDiskFormat is the form of ExtraDisk's names.
const ExtraDiskFormat = "extra%d"

// ExtraDisk names a machine's extra read-only disk, counted from 0.
func ExtraDisk(index int) string { return fmt.Sprintf(ExtraDiskFormat, index) }
