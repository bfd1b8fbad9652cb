package sweep

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"simrun/internal/experiment"
)

// helpers lends a point further workers, each with the memory that one set needs.
type helpers struct {
	workers, memory *semaphore.Weighted
	need            int64
}

// start runs work beside the caller for as many helpers as are spare, up to some count.
func (h helpers) start(group *sync.WaitGroup, most int, work func()) {
	for ; most > 0 && h.workers.TryAcquire(1); most-- {
		if !h.memory.TryAcquire(h.need) {
			h.workers.Release(1)
			return
		}
		group.Go(func() {
			defer h.workers.Release(1)
			defer h.memory.Release(h.need)
			work()
		})
	}
}

// guarded turns a panic into an error.
func guarded(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a fault in simrun, in %s: %v", panicSite(), cause)
		}
	}()
	return work()
}

// simulate returns a point's samples. Sets that cannot differ are simulated once. They begin
// in order, so the error is that of the first set to have one, whoever simulates it.
func simulate(ctx context.Context, p *experiment.Point, m *meter, h helpers) ([]experiment.Sample, error) {
	var watchers experiment.Watchers
	if m.report != nil {
		watchers.Progress = m.sent
	}
	distinct := 1
	if p.Random() {
		distinct = p.Sets
	}
	samples, errs := make([]experiment.Sample, p.Sets), make([]error, distinct)
	var begun, ended atomic.Int64
	next := func() bool {
		set := int(begun.Add(1)) - 1
		if set >= distinct {
			return false
		}
		errs[set] = guarded(func() (err error) {
			if err = ctx.Err(); err == nil {
				samples[set], err = p.Sample(ctx, set, watchers)
			}
			return err
		})
		if set > 0 {
			samples[set].Details = nil
		}
		m.reach(float64(ended.Add(1)) / float64(distinct))
		if errs[set] != nil {
			begun.Add(int64(distinct))
		}
		return true
	}
	var group sync.WaitGroup
	for more := true; more; more = next() {
		h.start(&group, distinct-int(begun.Load())-1, func() {
			for more := true; more; {
				more = next()
			}
		})
	}
	group.Wait()
	for set := distinct; set < p.Sets; set++ {
		samples[set] = samples[0]
		samples[set].Details = nil
	}
	return samples, cmp.Or(errs...)
}

// A meter turns a point's messages and sets into shares of its estimated time.
type meter struct {
	cost   experiment.Cost
	report func(seconds float64)

	messages atomic.Int64
	mutex    sync.Mutex
	done     float64
}

func (m *meter) sent(messages int64) {
	m.reach(float64(m.messages.Add(messages)) / max(m.cost.Messages, 1))
}

func (m *meter) reach(share float64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	share = min(share, 1)
	if m.report != nil && share > m.done {
		m.report((share - m.done) * m.cost.Seconds)
		m.done = share
	}
}
