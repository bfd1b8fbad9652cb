package sim

// A Heap is a binary heap of events, with the first at index 0. Unlike a Queue
// it takes events of any time. container/heap would allocate for each event.
type Heap []Event

// Push adds e.
func (h *Heap) Push(e Event) {
	s := append(*h, e)
	i := len(s) - 1
	for ; i > 0 && e.Before(s[(i-1)/2]); i = (i - 1) / 2 {
		s[i] = s[(i-1)/2]
	}
	s[i] = e
	*h = s
}

// Pop removes and returns the first event.
func (h *Heap) Pop() Event {
	s := *h
	n := len(s) - 1
	first, e := s[0], s[n]
	i := 0
	for child := 1; child < n; child = 2*i + 1 {
		if child+1 < n && s[child+1].Before(s[child]) {
			child++
		}
		if !s[child].Before(e) {
			break
		}
		s[i], i = s[child], child
	}
	s[i] = e
	*h = s[:n]
	return first
}
