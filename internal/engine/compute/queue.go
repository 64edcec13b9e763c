package compute

import (
	"sync"
	"time"
)

// A call should take about this long: enough to hide its cost, and short enough to end evenly.
const callTime = 200 * time.Millisecond

// A queue hands out the items that are left, in runs.
type queue struct {
	mutex sync.Mutex
	runs  [][]int32 // the next is last
	left  int
	slots int
}

func (q *queue) put(items []int32) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if len(items) > 0 {
		q.runs, q.left = append(q.runs, items), q.left+len(items)
	}
}

// take gives as many items as suit a pace, or none when all are taken.
func (q *queue) take(p *pace) []int32 {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.left == 0 {
		return nil
	}
	count := p.size
	if share := (q.left + q.slots - 1) / q.slots; p.each == 0 || p.each*time.Duration(share) > callTime/10 {
		count = min(count, share)
	}
	next := &q.runs[len(q.runs)-1]
	items := (*next)[:min(count, len(*next))]
	if *next = (*next)[len(items):]; len(*next) == 0 {
		q.runs = q.runs[:len(q.runs)-1]
	}
	q.left -= len(items)
	return items
}

func (q *queue) empty() bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.left == 0
}

// A pace is the number of items for one worker's next call.
type pace struct {
	size, least int
	each        time.Duration
}

const mostPerCall = 1 << 15

func (p *pace) learn(done int, took time.Duration) {
	p.each = max(1, took/time.Duration(done))
	p.size = max(p.least, min(int(callTime/p.each), max(16*done, p.size), mostPerCall))
}
