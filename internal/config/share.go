package config

import (
	"fmt"
	"strings"

	"simrun/internal/table"
)

// A ShareOr is a share, or a plain value such as a time or a count.
type ShareOr[T any] struct {
	Share float64
	Plain T
}

// NewShareOrKey declares a key that takes shares or plain values. An axis has one
// or the other, so that its column has one unit.
func NewShareOrKey[T any](name string, plain Type[T], doc string) *Key[ShareOr[T]] {
	k := NewKey(name, asShareOr(plain, func(s *ShareOr[T]) *T { return &s.Plain }), "(none)", doc)
	k.typeName += " or share"
	ofShares := Key[ShareOr[T]]{KeyInfo: k.KeyInfo, valueType: asShareOr(Shares, func(s *ShareOr[T]) *float64 { return &s.Share })}
	k.parse = func(v Value) (choices, error) {
		if strings.Contains(v.String(), "%") {
			return ofShares.parseChoices(v)
		}
		parsed, err := k.parseChoices(v)
		if err != nil {
			err = fmt.Errorf(`%w, or a share such as "5%%"`, err)
		}
		return parsed, err
	}
	return k
}

func asShareOr[T, Part any](t Type[Part], part func(*ShareOr[T]) *Part) Type[ShareOr[T]] {
	return Type[ShareOr[T]]{
		Name: t.Name,
		Parse: func(v Value) (s ShareOr[T], err error) {
			*part(&s), err = t.Parse(v)
			return s, err
		},
		Cell:       func(s ShareOr[T]) table.Cell { return t.Cell(*part(&s)) },
		toNumber:   func(s ShareOr[T]) float64 { return t.toNumber(*part(&s)) },
		fromNumber: t.fromNumber,
	}
}
