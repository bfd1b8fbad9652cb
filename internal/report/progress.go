package report

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/cheggaaa/pb/v3"
	"golang.org/x/term"
)

// A Progress is a bar over a sweep's estimated work. Many goroutines may move it.
type Progress struct {
	bar     *pb.ProgressBar
	seconds float64
	// clock is the estimate of the whole sweep's time on the clock.
	clock  float64
	points int
	done   atomic.Int64
}

// barSteps is fine enough for the smallest step of the longest sweep.
const barSteps = 1 << 50

// IsTerminal reports whether a person is watching w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// StartProgress shows a bar on a terminal, for points that are estimated to take
// so many CPU seconds in all and so many on the clock. If that is long, it says so.
func StartProgress(terminal io.Writer, points int, cpuSeconds, clockSeconds float64) *Progress {
	const long = 5
	if clockSeconds >= long {
		fmt.Fprintf(terminal, "simrun: this will take about %v\n", wholeSeconds(clockSeconds))
	}
	p := &Progress{seconds: cpuSeconds, clock: clockSeconds, points: points}
	p.bar = pb.New64(barSteps).SetWriter(terminal).SetMaxWidth(100).
		SetTemplateString(`{{string . "points"}} {{bar . }} {{percent . "%.0f%%"}} {{string . "left"}}`).
		Set(pb.Terminal, true).Set(pb.CleanOnFinish, true).Set("points", pointCount{p}).Set("left", timeLeft{p, time.Now()}).Start()
	p.bar.Write() // at once, not at the first tick
	return p
}

// pointCount is formatted only when the bar is drawn.
type pointCount struct{ *Progress }

func (c pointCount) String() string { return fmt.Sprintf("%d/%d points", c.done.Load(), c.points) }

// timeLeft is the forecast, which is also made only when the bar is drawn.
type timeLeft struct {
	*Progress
	began time.Time
}

func (t timeLeft) String() string {
	return fmt.Sprint(wholeSeconds(forecast(t.clock, time.Since(t.began).Seconds(), float64(t.bar.Current())/barSteps)), " left")
}

// forecast returns the seconds left of work that was estimated to take some, when a share is done after some have
// elapsed. The estimate counts as much as one second of the measured rate, which so takes over.
func forecast(estimated, elapsed, done float64) float64 {
	prior := min(1, estimated)
	if prior == 0 {
		return 0
	}
	return max(0, 1-done) * (elapsed + prior) / (done + prior/estimated)
}

func wholeSeconds(seconds float64) time.Duration {
	const longest = 1e9
	return time.Duration(min(seconds+0.5, longest)) * time.Second
}

// Advance counts estimated seconds as done.
func (p *Progress) Advance(seconds float64) { p.bar.Add64(int64(seconds / p.seconds * barSteps)) }

// PointDone counts a point.
func (p *Progress) PointDone() { p.done.Add(1) }

// Stop clears the bar.
func (p *Progress) Stop() { p.bar.Finish() }
