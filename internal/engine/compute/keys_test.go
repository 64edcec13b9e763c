package compute

import (
	"math/rand/v2"
	"slices"
	"testing"

	"assay/internal/digest"
)

func TestKeysAreTheSameWhenAnInputsDigestsAreRemembered(t *testing.T) {
	random, positions := rand.New(rand.NewPCG(1, 2)), make([]int32, 500)
	for i := range positions {
		positions[i] = random.Int32N(40) << random.IntN(16) // many share their last bits
	}
	keys := func(shared bool) []digest.Key {
		input := &Input{Values: Numbers(func(n int32) int32 { return n }), Shared: shared}
		_, keys, _ := (&Job{Inputs: []*Input{input}}).Keys(positions)
		return keys
	}
	if remembered := keys(true); len(remembered) != len(positions) || !slices.Equal(remembered, keys(false)) {
		t.Error("the keys differ")
	}
}
