package tray
