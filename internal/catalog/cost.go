package catalog

import (
	"simrun/internal/config"
	"simrun/internal/table"
)

// A Cost is a key that calibration fits, and that sets a field of an S. Its numbers are in
// picoseconds, bytes a second, fractions or none of these, as its Unit says.
type Cost[S any] struct {
	Key  string
	Unit table.Unit
	// Usual is the key's default.
	Usual float64
	Get   func(*S) float64
	Set   func(*S, float64)
	read  func(*Reader, *S)
	info  *config.KeyInfo
}

func costOf[S any, T ~int64 | ~float64](name, when string, t config.Type[T], fallback, doc string, field func(*S) *T) Cost[S] {
	k := newKey(name, t, fallback, doc).Only(when)
	return Cost[S]{
		info: k.KeyInfo, Key: k.Name, Unit: t.Cell(k.DefaultValue).Unit, Usual: float64(k.DefaultValue),
		Get:  func(s *S) float64 { return float64(*field(s)) },
		Set:  func(s *S, v float64) { *field(s) = T(v) },
		read: func(r *Reader, s *S) { *field(s) = k.Get(r) },
	}
}
