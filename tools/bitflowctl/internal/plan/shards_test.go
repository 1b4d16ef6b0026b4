package plan

import (
	"fmt"
	"strings"
	"testing"

	"bitflow.com/bitflow/libs/analysis/match"
)

func TestAPlanSaysWhichShardReadsWhat(t *testing.T) {
	input := step("sharded", "type: all-to-one, shards: 3") + step("plain", "type: all-to-one, shards: 1")
	for i := range 20 {
		input += "---\n" + strings.Replace(source, "name: a", fmt.Sprint("name: s", i), 1)
	}
	plan, sources := run(t, input), 0
	for _, shard := range plan.Shards {
		sources += len(shard.Sources)
		for _, source := range shard.Sources {
			if shard.Step != "sharded" || shard.Shard != match.ShardOf(source, 3) {
				t.Errorf("source %s is in %+v", source, shard)
			}
		}
	}
	if len(plan.Pods) != 4 || len(plan.Shards) != 3 || sources != 20 {
		t.Errorf("got %d pods, and %d shards with %d sources, want 4, 3 and 20", len(plan.Pods), len(plan.Shards), sources)
	}
}

func TestABadNumberOfShardsNamesItsField(t *testing.T) {
	for _, spec := range []string{"shards: 2", "type: singleton, shards: 2", "type: all-to-one, shards: 0", "type: all-to-one, shards: 257", "type: all-to-one, shards: many"} {
		if errs := run(t, step("s", spec)).Errors; len(errs) != 1 || errs[0].Field != "spec.shards" {
			t.Errorf("%s: got %v, want an error in spec.shards", spec, errs)
		}
	}
}
