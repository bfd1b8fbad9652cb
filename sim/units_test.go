package sim_test

import (
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"simrun/sim"
)

func reads[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad map[string]string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); err != nil || got != want {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for text, want := range bad {
		if got, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want an error with %q", text, got, err, want)
		}
	}
}

func TestQuantitiesAsPeopleTypeThem(t *testing.T) {
	reads(t, sim.ParseTime,
		map[string]sim.Time{"2.5us": 2_500_000, "2 µs": 2_000_000, "2\u00a0μs": 2_000_000, " .5 NS ": 500, "1e-3s": 1e9, "0": 0, "010ps": 10},
		map[string]string{"5": "no unit", "1,5us": "comma", "-1s": "negative", "0.1ps": "less than 1 ps", "1e99s": "100 days", "5 m": "unknown unit", "nan": "not a number"})
	reads(t, sim.ParseBytes,
		map[string]sim.Bytes{"64MiB": 64 << 20, "1 GB": 1e9, "1.5 KiB": 1536, "2KB": 2000, "4096": 4096, "8 bytes": 8, "1_000": 1000},
		map[string]string{"64M": "powers of 1000 or of 1024", "64mb": "bits or bytes", "0.5B": "whole number", "1e30": "limit", "3 GiBs": "unknown unit"})
	reads(t, sim.ParseRate,
		map[string]sim.Rate{"400 Gb/s": 50e9, "400 Gbps": 50e9, "400gbit/s": 50e9, "50GB/s": 50e9, "50 GBps": 50e9, "50 GiB/s": 50 << 30, "7B/s": 7},
		map[string]string{"400": `"400 Gb/s" or "400 GB/s"`, "400gb/s": "bits or bytes", "400GBPS": "bits or bytes", "400 GB": "unknown unit"})
	reads(t, sim.ParseFlops, map[string]sim.Flops{"67 TFLOPS": 67e12, "515 Gflop/s": 515e9}, map[string]string{"67 T": "unknown unit"})
	reads(t, sim.ParseShare, map[string]float64{"20%": 0.2, "0.5 %": 0.005, "0": 0}, map[string]string{"0.2": `"20%"`})
}

func TestCostOfBytesIsRightToThePicosecond(t *testing.T) {
	random := sim.NewSeed(1, 0).Stream(0)
	for range 2000 {
		rate, size := sim.Rate(1+random.IntN(1<<random.IntN(45))), sim.Bytes(random.IntN(1<<random.IntN(50)))
		exact := new(big.Rat).Mul(big.NewRat(int64(size), int64(rate)), big.NewRat(1e12, 1))
		got := rate.Time(size)
		if exact.Cmp(big.NewRat(math.MaxInt64, 1)) > 0 {
			exact.SetInt64(math.MaxInt64)
		}
		if miss, _ := exact.Sub(exact, big.NewRat(int64(got), 1)).Float64(); math.Abs(miss) > 0.501 {
			t.Fatalf("%v at %v: %v is off by %g ps", size, rate, got, miss)
		}
	}
}

func TestTimeSaturates(t *testing.T) {
	if sim.EndOfTime.Add(sim.EndOfTime) != sim.Forever || sim.Second.Scale(1e30) != sim.Forever || sim.Seconds(math.Inf(1)) != sim.Forever {
		t.Error("a time wrapped")
	}
}

func TestLogAndExpAgreeWithMath(t *testing.T) {
	for x := -600.0; x < 600; x += 0.37 {
		if got := sim.Log(math.Exp(x)); math.Abs(got-x) > 1e-13*max(1, math.Abs(x)) {
			t.Fatalf("Log(e^%g) = %g", x, got)
		}
		if got := sim.Exp(x); math.Abs(got/math.Exp(x)-1) > 1e-12 {
			t.Fatalf("Exp(%g) = %g", x, got)
		}
	}
}

func TestStreamsHaveTheirDistributions(t *testing.T) {
	stream := sim.NewSeed(1, 0).For("test").Stream(0)
	for name, d := range map[string]struct {
		draw     func() float64
		mean, sd float64
	}{"uniform": {stream.Uniform, 0.5, math.Sqrt(1.0 / 12)}, "exponential": {stream.Exponential, 1, 1}, "normal": {stream.Normal, 0, 1}} {
		stream = sim.NewSeed(1, 0).For(name).Stream(0)
		values := make([]float64, 100_000)
		for i := range values {
			values[i] = d.draw()
		}
		if mean, sd := stat.MeanStdDev(values, nil); math.Abs(mean-d.mean) > 0.015 || math.Abs(sd-d.sd) > 0.015 {
			t.Errorf("%s: mean %g, sd %g", name, mean, sd)
		}
	}
}

func roundTrips[T interface {
	~int64
	fmt.Stringer
}](t *testing.T, parse func(string) (T, error), text string) {
	t.Helper()
	if v, err := parse(text); err == nil {
		if again, err := parse(v.String()); v < 0 || again != v || err != nil {
			t.Errorf("%q is %v, which reads back as %v, %v", text, v, again, err)
		}
	}
}

func FuzzQuantities(f *testing.F) {
	for _, seed := range []string{"2.5us", "64MiB", "400 Gb/s", "1e-3s", "12B/s", "0", "1.kB/s", "20%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		roundTrips(t, sim.ParseTime, text)
		roundTrips(t, sim.ParseBytes, text)
		roundTrips(t, sim.ParseRate, text)
	})
}

func Example() {
	rate, _ := sim.ParseRate("400 Gb/s")
	var q sim.Queue
	q.Schedule(rate.Time(sim.GB), 0, 0)
	q.Schedule(rate.Time(sim.MB), 0, 0)
	for e := q.Pop(); e != nil; e = q.Pop() {
		fmt.Println(e.At)
	}
	// Output:
	// 20 us
	// 20 ms
}

func TestExponentialIsMinusTheLogarithmOfUniform(t *testing.T) {
	stream := sim.NewSeed(1, 0).Stream(0)
	for range 100_000 {
		twin := stream
		if got, want := stream.Exponential(), -math.Log(twin.Uniform()); math.Abs(got-want) > 2e-14 {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
