//go:build !darwin

package fyneshell

func onReopen(func()) {}
