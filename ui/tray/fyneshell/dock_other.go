//go:build !darwin

package fyneshell

func leaveDock() {}
