// Package account describes the desktop user of a guest.
package account
