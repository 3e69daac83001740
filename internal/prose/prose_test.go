package prose

import "testing"

func TestWording(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{Clip("héllo", 5), "héllo"},
		{Clip("héllo", 4), "hél…"},
		{Clip("🙂🙂", 1), "…"},
		{Brief(" a\r\n\tb  c ", 5), "a b c"},
		{Count(1, "case"), "1 case"},
		{Count(0, "case"), "0 cases"},
		{Number(100), "100"},
		{Number(2.0 / 3), "0.667"},
		{Number(-0.0001), "0"},
		{Percent(0.95), "95.0%"},
		{Percent(0.9996), ">99.9%"},
		{Percent(0.0004), "<0.1%"},
		{Percent(1 - 1e-12), "100.0%"},
		{Percent(0), "0.0%"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
