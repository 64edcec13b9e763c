package privacy

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestRound(t *testing.T) {
	policy := Default()
	for _, c := range [][2]any{
		{0.978297, 0.9783}, {12.34567, 12.35}, {int64(123456), 123500.0}, {true, true},
		{"text", nil}, {math.NaN(), nil}, {math.Inf(-1), nil}, {999999999.0, nil},
	} {
		if got := policy.Round(c[0]); got != c[1] {
			t.Errorf("%v became %v, not %v", c[0], got, c[1])
		}
	}
	if math.Signbit(policy.Round(-1e-9).(float64)) {
		t.Error("zero kept its sign")
	}
}

func TestReleasedNumbersAreAsFewAsBitsSays(t *testing.T) {
	policy, seen := Policy{Decimals: 2, MostResults: 1, LeastTime: 1}, map[any]bool{}
	for x := 1e-4; x < 1e12; x *= 1.001 {
		seen[policy.Round(x)], seen[policy.Round(-x)] = true, true
	}
	if bits := math.Log2(float64(len(seen))); bits > policy.Bits(0)-2 || bits < 10 {
		t.Errorf("%d values, but the bound is %v bits", len(seen), policy.Bits(0))
	}
}

func TestTimeComesInSteps(t *testing.T) {
	policy := Default()
	rapid.Check(t, func(t *rapid.T) {
		took := time.Duration(rapid.Int64Range(0, int64(100*time.Hour)).Draw(t, "took"))
		seeming := policy.Seeming(took)
		if seeming < took-time.Microsecond || seeming > max(500*time.Millisecond, took*5/4+time.Microsecond) || policy.Seeming(seeming*9/10) != seeming {
			t.Fatalf("%v seems to take %v", took, seeming)
		}
	})
}
