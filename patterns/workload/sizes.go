package workload

import "simrun/sim"

// Sizes draws the relative sizes of count things, with a mean of 1. They are
// lognormal, and spread is the standard deviation of their logarithm.
func Sizes(seed sim.Seed, count int, spread float64) []float64 {
	random := seed.For("workload sizes").Stream(0)
	sizes, total := make([]float64, count), 0.0
	for i := range sizes {
		sizes[i] = sim.Exp(spread * random.Normal())
		total += sizes[i]
	}
	for i := range sizes {
		sizes[i] *= float64(count) / total
	}
	return sizes
}
