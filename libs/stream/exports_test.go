package stream_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"

	"bitflow.com/bitflow/libs/stream"
)

// day stands for the date and the hour in the files below, and in what they read as.
var day = strings.NewReplacer("@", "2026-03-04 10:", "~", "2026-03-04T10:")

var exports = map[string]struct {
	file, want string
	dialect    stream.Dialect
}{
	"Grafana, series as rows": {
		file: "sep=;\n\"Series\";\"Time\";\"Value\"\n\"web 1\";\"~00:00Z\";2.5\n\"db\";\"~00:00Z\";null\n",
		want: "time,tags,Value\n@00:00,Series=web_1,2.5\n@00:00,Series=db,NaN\n",
	},
	"Grafana, columns named after series": {
		file: `"Time","up{job=""node"", instance=""a:9100""}","{cpu=""0"", mode=""idle""}","Load, 1m"` + "\n@00:00,1,2,3\n",
		want: "time,tags,up{instance=a:9100 job=node},{cpu=0 mode=idle},Load_ 1m\n@00:00,,1,2,3\n",
	},
	"Grafana, formatted values": {
		file: "Time,cpu,wait,memory,rate,amps\n@00:00,12.5%,900 ms,512 B,1.2K req/s,'-0.5\n@01:00,0%,1.20 s,1.50 KiB,3 req/s,-2 mA\n",
		want: "time,tags,cpu,wait,memory,rate,amps\n@00:00,,12.5,0.9,512,1200,-0.5\n@01:00,,0,1.2,1536,3,-0.002\n",
	},
	"InfluxDB 1": {
		file: "name,tags,time,mean\ncpu,\"host=a,zone=1\",1772618400000000000,1.5\nname,tags,time,mean\ncpu,\"host=b,zone=1\",1772618400000000000,2\n",
		want: "time,tags,mean\n@00:00,host=a name=cpu zone=1,1.5\n@00:00,host=b name=cpu zone=1,2\n",
	},
	"InfluxDB 1, select all": {
		file: "name,time,host,idle,up\ncpu,~00:00Z,a,97,true\nname,time,host,used\nmem,~00:00Z,a,12\n",
		want: "time,tags,idle,up\n@00:00,host=a name=cpu,97,1\ntime,tags,used\n@00:00,host=a name=mem,12\n",
	},
	"InfluxDB 2": {
		file: "#group,false,false,true,true,false,false,true,true,true\r\n#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string,string,string\r\n" +
			"#default,_result,,,,,,,,\r\n,result,table,_start,_stop,_time,_value,_field,_measurement,core\r\n" +
			",,0,~00:00Z,~59:00Z,~00:00Z,1.5,idle,cpu,0\r\n,,1,~00:00Z,~59:00Z,~00:00Z,2.5,user,cpu,0\r\n\r\n" +
			"#group,false\r\n#datatype,string\r\n#default,_result\r\n,result,table,_time,_value,_field\r\n,,2,~00:00Z,7,used\r\n",
		want: "time,tags,idle\n@00:00,_field=idle _measurement=cpu core=0,1.5\ntime,tags,user\n@00:00,_field=user _measurement=cpu core=0,2.5\ntime,tags,used\n@00:00,_field=used,7\n",
	},
	"InfluxDB 2, pivoted": {
		file: ",result,table,_time,_measurement,host,idle,user\n,_result,0,~00:00Z,cpu,a,97,3\n",
		want: "time,tags,idle,user\n@00:00,_measurement=cpu host=a,97,3\n",
	},
	"sadf": {
		file: "db;-1;@00:00 UTC;LINUX-RESTART\t(2 CPU)\n# hostname;interval;timestamp;CPU;%user;%idle\ndb;600;@10:00 UTC;-1;1,25;98,75\ndb;600;@10:00 UTC;0;2,00;98,00\n" +
			"db;-1;@15:00 UTC;COM backup\n# hostname;interval;timestamp;IFACE;rxpck/s\ndb;600;@10:00 UTC;eth0;3,50\n# hostname;interval;timestamp;kbmemfree\ndb;600;@10:00 UTC;1024\n",
		want: "time,tags,%user,%idle\n@10:00,CPU=-1 hostname=db,1.25,98.75\n@10:00,CPU=0 hostname=db,2,98\n" +
			"time,tags,rxpck/s\n@10:00,IFACE=eth0 hostname=db,3.5\ntime,tags,kbmemfree\n@10:00,hostname=db,1024\n",
	},
	"remarks, most of them empty": {
		file: "time,load,remarks\n@00:00,1,\n@01:00,2\n@02:00,3,\"disk swapped,\nsee ticket\"\n@03:00,4,42\n@04:00,5,reboot\n",
		want: "time,tags,load\n@00:00,,1\n@01:00,,2\n@02:00,remarks=disk_swapped__see_ticket,3\n@03:00,remarks=42,4\n@04:00,remarks=reboot,5\n",
	},
	"remarks beside our own tags": {
		file: "time,tags,load,note\n@00:00,host=a,1,\n@01:00,host=a,2,slow\n",
		want: "time,tags,load\n@00:00,host=a,1\n@01:00,host=a note=slow,2\n",
	},
	"an address, a date and a time of day": {
		file: "Date,Time,instance,load\n2026-03-04,10:00:30,10.0.0.1:9100,1\n",
		want: "time,tags,load\n@00:30,instance=10.0.0.1:9100,1\n",
	},
	"columns that the user has named": {
		file: "when,time,rack,id,load\n@00:00,5,7,x,1\n", dialect: stream.Dialect{TimeColumn: "When", TagColumns: "rack", IgnoreColumns: "id,"},
		want: "time,tags,time,load\n@00:00,rack=7,5,1\n",
	},
}

func TestExportsReadLikeACleanFile(t *testing.T) {
	for name, test := range exports {
		t.Run(name, func(t *testing.T) {
			got, err := readAll(strings.NewReader(day.Replace(test.file)), test.dialect)
			checkError(t, err, "")
			if diff := cmp.Diff(day.Replace(test.want), string(must(writeAll(got, stream.CSV)))); diff != "" {
				t.Errorf("samples (-want +got):\n%s", diff)
			}
		})
	}
}

func TestWhatIsMeantAsANumberNeverSlipsIntoTheTags(t *testing.T) {
	for file, want := range map[string]string{
		"time,a,b\n@00:00,1,oops\n@01:00,1,2\n@02:00,1,3\n": `line 2: column "b": "oops" is not a number`,
		"time,a,b\n@00:00,1,12 parsec\n":                    `"12 parsec" is not a number; if the column is meant to hold text, set it as a tag column`,
		"time,a,b\n@00:00,1,#DIV/0!\n":                      `"#DIV/0!" is not a number`,
		"time,a,b\n@00:00,1,(1.5)\n":                        `"(1.5)" is not a number`,
		"date,hour,a\n2026-03-04,10:00,1\n":                 `column "hour": "10:00" is not a number`,
		"time,state\n@00:00,up\n":                           `"up" is not a number, and no other column has one`,
		"time,a,note\n@00:00,1,\"open\n@01:00,2,\n":         `is not closed`,
	} {
		_, err := readAll(strings.NewReader(day.Replace(file)), stream.Dialect{})
		checkError(t, err, want)
	}
	_, err := readAll(strings.NewReader(day.Replace("time,a\n@00:00,1\n")), stream.Dialect{TagColumns: "rak"})
	checkError(t, err, `the header has no column "rak"`)
}

func TestALiveStreamWithTextIsNotHeldBackToLookAhead(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	go io.WriteString(w, day.Replace("time,host,gap,load\n@00:00,a,,1\n")) //nolint:errcheck // The read below shows it.
	var s stream.Sample
	if err := stream.NewReader(r).Read(&s); err != nil || s.Tags.String() != "host=a" {
		t.Errorf("read the tags %q, with error %v", s.Tags, err)
	}
}

func TestTheOrderOfTheRowsTellsTheRepeatedHourApart(t *testing.T) {
	berlin := must(time.LoadLocation("Europe/Berlin"))
	for name, test := range map[string]struct{ local, utc string }{
		"every half hour":     {"01:30 02:00 02:30 02:00 02:30 03:00", "23:30 00:00 00:30 01:00 01:30 02:00"},
		"every hour":          {"01:00 02:00 02:00 03:00", "23:00 00:00 01:00 02:00"},
		"newest first":        {"03:00 02:30 02:00 02:30 02:00 01:30", "02:00 01:30 01:00 00:30 00:00 23:30"},
		"rows of one minute":  {"01:59 02:00 02:00 02:01", "23:59 00:00 00:00 00:01"},
		"two hosts in turns":  {"01:00 01:00b 02:00 02:00b 02:00 02:00b", "23:00 23:00 00:00 00:00 01:00 01:00"},
		"one host, the other": {"01:30 02:30 02:00 03:00 01:30b 02:30b 02:00b", "23:30 00:30 01:00 02:00 23:30 00:30 01:00"},
	} {
		file := "time,tags,v\n"
		for clock := range strings.FieldsSeq(test.local) {
			file += "2027-10-31 " + clock[:5] + ":00,host=a" + clock[5:] + ",1\n"
		}
		var got []string
		for _, s := range must(readAll(strings.NewReader(file), stream.Dialect{Location: berlin})) {
			got = append(got, s.Time.Format("15:04"))
		}
		if strings.Join(got, " ") != test.utc {
			t.Errorf("%s: got %v, want %s", name, got, test.utc)
		}
	}
}

func FuzzExport(f *testing.F) {
	for _, test := range exports {
		f.Add(day.Replace(test.file), test.dialect.TimeColumn, test.dialect.TagColumns, test.dialect.IgnoreColumns)
	}
	berlin := must(time.LoadLocation("Europe/Berlin"))
	f.Fuzz(func(t *testing.T, file, timeColumn, tags, ignored string) {
		samples, err := readAll(strings.NewReader(file), stream.Dialect{Location: berlin, TimeColumn: timeColumn, TagColumns: tags, IgnoreColumns: ignored})
		if broken := new(stream.ParseError); err != nil && !errors.As(err, &broken) {
			t.Fatalf("error %q does not say where the file is broken", err)
		}
		checkRoundTrip(t, samples)
	})
}
