package compute

import (
	"crypto/sha256"
	"math/bits"
	"runtime"

	"golang.org/x/sync/errgroup"

	"assay/internal/digest"
)

// Keys gives those of the wanted positions whose inputs all have values, and the key of each:
// SHA-256 of the recipe, each input's digest in order, and the seed if there is one.
func (j *Job) Keys(wanted []int32) (positions []int32, keys []digest.Key, err error) {
	for _, input := range j.Inputs {
		input.prepare()
	}
	keys = make([]digest.Key, len(wanted))
	err = inParallel(len(wanted), 8192, func(first, end int) (err error) {
		text := append(make([]byte, 0, (len(j.Inputs)+3)*digest.Size), j.Recipe[:]...)
		inputs := make([]recentDigests, len(j.Inputs))
		for i, input := range j.Inputs {
			inputs[i] = newRecentDigests(input, end-first)
		}
		for i := first; i < end && err == nil; i++ {
			keys[i], err = j.key(text, inputs, wanted[i])
		}
		return err
	})
	positions = make([]int32, 0, len(wanted))
	for i := range keys {
		if keys[i] != (digest.Key{}) {
			keys[len(positions)], positions = keys[i], append(positions, wanted[i])
		}
	}
	return positions, keys[:len(positions)], err
}

// key is zero where an input is missing.
func (j *Job) key(text []byte, inputs []recentDigests, position int32) (_ digest.Key, err error) {
	for i := range inputs {
		content, has, err := inputs[i].digestAt(position)
		if !has {
			return digest.Key{}, err
		}
		text = append(text, content[:]...)
	}
	if j.Salt != nil {
		text, _ = j.Salt.AppendRow(text, position)
	}
	if j.Seeds != nil {
		text, err = j.Seeds.AppendRow(text, position)
	}
	return sha256.Sum256(text), err
}

// recentDigests spares an input that serves many positions, such as one side of pairs, from being digested for each.
type recentDigests struct {
	*Input
	slots []recentDigest // by the last bits of the source
}

type recentDigest struct {
	content digest.Content
	source  int32
	has     bool
}

const mostRecentDigests = 1 << 14

func newRecentDigests(input *Input, positions int) recentDigests {
	if !input.Shared || input.Many != nil {
		return recentDigests{Input: input}
	}
	return recentDigests{input, make([]recentDigest, min(1<<bits.Len(uint(positions)), mostRecentDigests))}
}

func (r *recentDigests) digestAt(position int32) (_ digest.Content, has bool, err error) {
	source := r.Map.At(position)
	if r.slots == nil {
		return r.digest(source)
	}
	slot := &r.slots[int(source)&(len(r.slots)-1)]
	if !slot.has || slot.source != source {
		slot.source = source
		slot.content, slot.has, err = r.digest(source)
	}
	return slot.content, slot.has, err
}

// inParallel cuts count steps into one run per core, each of least steps or more.
func inParallel(count, least int, run func(first, end int) error) error {
	parts := min(runtime.GOMAXPROCS(0), count/least)
	if parts <= 1 {
		return run(0, count)
	}
	var group errgroup.Group
	for part := range parts {
		group.Go(func() error { return run(count*part/parts, count*(part+1)/parts) })
	}
	return group.Wait()
}
