package rows

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/assay/assay/internal/trace/rawjson"
)

// idsAndTexts reads a file as "id=text" for each row.
func idsAndTexts(source io.Reader, options Options) (string, error) {
	var read []string
	for row, err := range Read(context.Background(), source, options) {
		if err != nil {
			return "", err
		}
		read = append(read, row.Get("row_id").Text()+"="+row.Get("text").Text())
	}
	return strings.Join(read, " "), nil
}

func gzipped(text string) string {
	var out bytes.Buffer
	writer := gzip.NewWriter(&out)
	_, _ = writer.Write([]byte(text))
	writer.Close()
	return out.String()
}

const (
	cleanCSV   = "row_id,text\n1,\"é, \"\"b\"\"; c\"\n2,\n"
	cleanJSONL = `{"row_id":1,"text":"é, \"b\"; c"}` + "\n" + `{"row_id":"2","text":null}` + "\n"
	cleanRows  = `1=é, "b"; c 2=`
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(cleanCSV)
	compressor, _ := zstd.NewWriter(nil)
	for name, text := range map[string]string{
		"CSV": cleanCSV, "JSONL": cleanJSONL, "gzip": gzipped(cleanCSV), "zstd": string(compressor.EncodeAll([]byte(cleanJSONL), nil)),
		"byte-order mark": "\ufeff" + cleanJSONL, "UTF-16": utf16,
		"Windows line ends": strings.ReplaceAll(cleanCSV, "\n", "\r\n"), "Mac line ends": "row_id,text,note\r1,\"é, \"\"b\"\"; c\",\"two\nlines\"\r2,,\r",
		"semicolons":               "sep=;\nRow ID;Text \n1;\"é, \"\"b\"\"; c\"\n2;\n",
		"tabs":                     "ROW_ID\tTEXT\n1\t\"é, \"\"b\"\"; c\"\n2\t\n",
		"spaces after commas":      "row_id, text\n1, \"é, \"\"b\"\"; c\"\n2, \n",
		"a title and empty rows":   "Export of \"calls\", 2 March, by me\n,,\n\n" + strings.ReplaceAll(cleanCSV, "\n", ",\n,,\n"),
		"a title in brackets":      "[Confidential] calls\n" + cleanCSV,
		"an index with no name":    ",row_id,text\n0,1,\"é, \"\"b\"\"; c\"\n1,2,\n",
		"two files joined":         strings.Replace(cleanCSV, "2,", "row_id,text\n2,", 1),
		"an array":                 "[\n" + strings.Replace(cleanJSONL, "\n", ",\n", 1) + "]",
		"objects back to back":     strings.ReplaceAll(cleanJSONL, "\n", ""),
		"an envelope":              `{ "data" : [` + strings.Replace(cleanJSONL, "\n", ",", 1) + `], "meta": {"page": 1}}`,
		"blank lines between JSON": "\n" + strings.ReplaceAll(cleanJSONL, "\n", "\r\n \r\n"),
	} {
		got, err := idsAndTexts(strings.NewReader(text), Options{Columns: []string{"row_id", "text"}, Envelopes: []string{"data"}})
		if got != cleanRows || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestAHeaderIsFoundWithNoHint(t *testing.T) {
	t.Parallel()
	for _, text := range []string{cleanCSV, "Calls\n\n" + cleanCSV, "Calls;\nrow_id;text\n1;\"é, \"\"b\"\"; c\"\n2;\n"} {
		if got, err := idsAndTexts(strings.NewReader(text), Options{}); got != cleanRows || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestARowIsNotTakenForTheHeader(t *testing.T) {
	t.Parallel()
	got, err := idsAndTexts(strings.NewReader("row_id,text\n1,agent\n2,\"a;b;c\"\n"), Options{Columns: []string{"agent", "model"}})
	if got != "1=agent 2=a;b;c" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABadFileIsNamedByItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		cleanJSONL + `{"row_id": 3, "te`:                          "line 3: the file is cut off",
		cleanJSONL + `{"row_id": 3` + "\n" + cleanJSONL:           "line 3: broken JSON, seen on line 4",
		cleanJSONL + "\n" + `{'row_id': 3}`:                       "line 4: broken JSON at byte",
		"[\n" + strings.Replace(cleanJSONL, "\n", ",\n", 1):       "the file is cut off",
		"# my spans\n" + cleanJSONL:                               "line 1: broken JSON",
		"Access denied\n":                                         "text with no rows",
		cleanJSONL + "17\n":                                       "line 3: expected a JSON object",
		cleanJSONL + "{\"text\": \"caf\xe9\"}":                    "line 3: the text is not UTF-8",
		`{"a":` + strings.Repeat("[", 20000):                      "line 1: broken JSON",
		gzipped(cleanJSONL)[:40]:                                  "the file is cut off",
		cleanCSV + "3,caf\xe9\n":                                  "line 4: the text is not UTF-8",
		cleanCSV + "3,a,b\n":                                      "line 4: has 3 cells, and the header 2",
		cleanCSV + "3":                                            "line 4: has only 1 of",
		cleanCSV + "3,\"open\n4,x\n":                              "line 4: broken quotes",
		"row_id,text,Text\n":                                      `line 1: the header has "Text" twice`,
		"PK\x03\x04":                                              "save the sheet as CSV",
		"PAR1 and then nothing of a Parquet file's footer at all": "broken or cut-off Parquet",
	} {
		if _, err := idsAndTexts(strings.NewReader(text), Options{Columns: []string{"row_id", "text"}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func cell(text string, separator rune, dates string) Value {
	return Value{text, &format{cells: true, separator: separator, dates: dates}}
}

func TestTimes(t *testing.T) {
	t.Parallel()
	for want, spellings := range map[string][]string{
		"2026-03-14T15:04:00Z": {
			"2026-03-14T16:04:00+01:00", "2026-03-14 15:04", " 2026-03-14 15:04:00 UTC", "2026-03-14 10:04:00 -0500", "2026/3/14 15:04", "14.03.2026 15:04",
			"3/14/2026 3:04 PM", "14/03/26 15:04:00 dmy", "26/03/14 15:04 ymd", "3/14/26 15:04", "03/14/26 15:04", "14-Mar-26 15:04", "202603141504",
			"Mar 14, 2026 at 3:04pm", "14-Mar-2026 15:04", "Sat, 14 Mar 2026 15:04:00 GMT", "2026-03-14 15:04:00 +0000 UTC",
			"1773500640", "1773500640000", "1773500640000000", "1773500640.0", "20260314150400",
		},
		"2026-03-14T15:04:00.123456789Z": {"1773500640123456789", "1773500640.123456789", "2026-03-14 15:04:00.123456789+00"},
		"2026-03-02T00:00:00Z":           {"2026-03-02", "02.03.2026", "2 March 2026", "3/2/2026 12:00 AM mdy", "02/03/2026 dmy", "20260302", "2026030200", "26-03-02 ymd", "2026-03-02 ymd"},
		"": {
			"03/02/2026", "46083.5", "1.77E+12", "2026-02-30", "soon", "2026-03-02 10:00 CET", "3/14/2026 dmy", "NaN",
			"26-03-02", "26.03.02", "14/03/26 15:04", "26/3/2", "03/02/2026 ymd", "260302", "26030215", "2603021500", "2203021500", "260302150000",
			"200302150000", "260302150000123", "20260302150000123", "202613021500", "0302202615",
		},
	} {
		for _, text := range spellings {
			order := ""
			if strings.HasSuffix(text, " "+DayFirst) || strings.HasSuffix(text, " "+MonthFirst) || strings.HasSuffix(text, " "+YearFirst) {
				text, order = text[:len(text)-4], text[len(text)-3:]
			}
			if got, err := cell(text, ',', order).Time(); (err != nil) != (want == "") || err == nil && got.Format(time.RFC3339Nano) != want {
				t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
			}
		}
	}
}

func TestNumbers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		text            string
		separator       rune
		number, integer string // "" for an error
	}{
		{" 12 ", ',', "12", "12"}, {"12.0", ',', "12", "12"}, {"1.5", ';', "1.5", ""}, {"1,5", ';', "1.5", ""}, {"−0,125", ';', "-0.125", ""},
		{"1,234", ',', "1234", "1234"}, {"1.234", ',', "1.234", ""}, {"1.234", ';', "", "1234"}, {"1,234", ';', "", "1234"}, {"2,000", ';', "", ""},
		{"1.234.567", ',', "1.234567e+06", "1234567"}, {"1.234,5", ';', "1234.5", ""}, {"1 234", ';', "1234", "1234"},
		{"9007199254740993", ',', "9.007199254740992e+15", "9007199254740993"}, {"NaN", ',', "", ""}, {"0x10", ',', "", ""}, {"1,2,3", ',', "", ""},
	} {
		value := cell(c.text, c.separator, "")
		if got, err := value.Number(); (err != nil) != (c.number == "") || err == nil && fmt.Sprint(got) != c.number {
			t.Errorf("%q between %q: got %v, %v", c.text, c.separator, got, err)
		}
		if got, err := value.Integer(); (err != nil) != (c.integer == "") || err == nil && fmt.Sprint(got) != c.integer {
			t.Errorf("%q between %q, as a whole number: got %v, %v", c.text, c.separator, got, err)
		}
	}
}

func TestACellAsPythonPrintsIt(t *testing.T) {
	t.Parallel()
	got := cell(`{'a': "it's None", 'b': (True, None), 'c': 'x\'y\n"\xe9'}`, ',', "").Document()
	if want := rawjson.Value(`{"a": "it's None", "b": [true, null], "c": "x'y\n\"é"}`); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{cleanCSV, cleanJSONL, `{"data":[{"a":[1]}]}`, "a;b\n3/14/26 1:00 pm;1.234,5\n\"{'a': 1}\";1e9\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for row, err := range Read(t.Context(), strings.NewReader(text), Options{Envelopes: []string{"data"}}) {
			if err != nil {
				return
			}
			if rawjson.Parse(row.JSON()) == "" {
				t.Fatalf("a row of %q is not JSON: %s", text, row.JSON())
			}
			for _, field := range row.Fields {
				_, _ = field.Value.Time()
				_, _ = field.Value.Integer()
				field.Value.Document().Object()
			}
		}
	})
}
