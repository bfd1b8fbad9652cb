package simrun

import (
	"simrun/internal/catalog"
	"simrun/internal/config"
	"simrun/sim"
)

type (
	// A Key is a setting of a registered pattern or fabric, whose Get gives its value at a
	// point. Like any other it can be an axis, and `simrun keys` lists it. Its name begins
	// with "pattern." or "cluster.fabric.", and its default is written as in a scenario.
	Key[T any] = config.Key[T]
	// KeyInfo is the field of a Key that goes into a list of Keys.
	KeyInfo = config.KeyInfo
	// A Reader is what Key.Get reads from.
	Reader = catalog.Reader
)

// IntegerKey declares a key that takes a whole number within bounds.
func IntegerKey(name string, least, most int, fallback, doc string) *Key[int] {
	return config.NewKey(name, config.Integers(least, most), fallback, doc)
}

// NumberKey declares a key that takes a number within bounds.
func NumberKey(name string, least, most float64, fallback, doc string) *Key[float64] {
	return config.NewKey(name, config.Numbers(least, most), fallback, doc)
}

// ChoiceKey declares a key that takes one of some names. The first is its default.
func ChoiceKey(name string, choices []string, doc string) *Key[string] {
	return config.NewKey(name, config.Names(choices...), config.Quote(choices[0]), doc)
}

// TimeKey declares a key that takes a time, such as `"2us"`.
func TimeKey(name, fallback, doc string) *Key[sim.Time] {
	return config.NewKey(name, config.Times, fallback, doc)
}

// SizeKey declares a key that takes a size, such as `"1MiB"`.
func SizeKey(name, fallback, doc string) *Key[sim.Bytes] {
	return config.NewKey(name, config.Sizes, fallback, doc)
}

// BandwidthKey declares a key that takes a rate above zero, such as `"50 GB/s"`.
func BandwidthKey(name, fallback, doc string) *Key[sim.Rate] {
	return config.NewKey(name, config.Bandwidths, fallback, doc)
}
