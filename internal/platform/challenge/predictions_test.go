package challenge

import "testing"

func TestWholeNumbersLoseTheirPoints(t *testing.T) {
	for _, c := range []struct{ sample, entry, want string }{
		{"", "x,y\n1.0,3.000000000000000000e+00\n2.0,-1.200000000000000000e+01\n", "x,y\n1,3\n2,-12\n"},
		{"", "x,y\n1,1.0\n2,2.5\n", "x,y\n1,1.0\n2,2.5\n"},
		{"", "x,y\n1,1.0\n2,1e-05\n", "x,y\n1,1.0\n2,1e-05\n"},
		{"", "x,y\n007,1.0\nb,new\nc,old\n", "x,y\n007,1.0\nb,new\nc,old\n"},
		{"x,y\n1,2.0\n", "x,y\n1.0,1.0\n", "x,y\n1,1.0\n"},
	} {
		if got, err := cleanPredictions("p.csv", []byte(c.entry), []byte(c.sample), nil); string(got) != c.want {
			t.Errorf("%q: got %q, %v", c.entry, got, err)
		}
	}
}
