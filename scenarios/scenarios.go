// Package scenarios embeds the built-in scenarios and cluster presets.
package scenarios

import "embed"

// Files holds the scenarios, and the clusters under presets/.
//
//go:embed *.toml presets
var Files embed.FS
