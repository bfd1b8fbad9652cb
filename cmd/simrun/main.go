// Simrun simulates collectives and load balancing on GPU clusters.
package main

import "simrun"

func main() { simrun.Main(simrun.Builtin()) }
