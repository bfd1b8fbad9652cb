// Package simrun embeds the built-in scenarios and cluster presets. The
// simulator itself is in the packages sim, topology, patterns and lb.
package simrun

import "embed"

// Files holds scenarios/*.toml and scenarios/presets/*.toml.
//
//go:embed scenarios
var Files embed.FS
