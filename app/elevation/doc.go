// Package elevation takes and gives up an administrator's rights on Windows.
package elevation
