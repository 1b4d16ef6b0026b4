package safeguards_test

const (
	matcher   = "matcher"
	scheduler = "scheduler"
	pods      = "pod-manager"
	outputs   = "pipeline-manager"

	steps   = "services/pod-manager/internal/steps/"
	ledger  = "services/pod-manager/internal/capacity/"
	storage = "services/pod-manager/internal/storage/"
)

var safeguards = []safeguard{
	// At most one pod per assignment.
	{
		"names that follow from the assignment", pods, "libs/analysis/render/pod.go",
		"Name:            assignment.GetPod(),", `GenerateName: assignment.GetPod() + "-",`,
		"operator", "TestLateWatchesAndRepeatedWrites",
	},
	{
		"telling our pods from foreign ones", pods, steps + "create.go",
		"a.nameTaken = true", "_ = l.service.Client.Delete(ctx, handle(found))",
		"operator", "TestForeignObjectsInTheWay",
	},
	{
		"deleting a pod by its UID", pods, steps + "remove.go",
		"options := []client.DeleteOption{client.Preconditions{UID: &r.pod.UID}}", "options := []client.DeleteOption{}",
		"operator", "TestADeletionThatArrivesLate",
	},
	{
		"cutting long names", matcher, "libs/operator/naming/naming.go",
		"if len(name) <= length {", "if length > 0 {",
		"operator", "TestLongNames",
	},

	// Unknown is not empty.
	{
		"applying a snapshot only when it is complete", pods, "libs/analysis/assignments/mirror.go",
		"!chunk.GetComplete() {", "false {",
		"operator", "TestAMatcherThatIsAwayOrCutOff",
	},
	{
		"confirming before a pod is deleted", pods, steps + "remove.go",
		"if agrees {\n", "if true {\n",
		"operator", "TestFailingOverToAMatcherThatIsBehind",
	},
	{
		"confirming before an output is deleted", outputs, "services/pipeline-manager/internal/outputs/reconcile.go",
		"seen := l.observe(fresh, key, pod)", "seen := l.observe(l.mirror.Read(key, pod), key, pod)",
		"operator", "TestFailingOverToAMatcherThatIsBehind",
	},
	{
		"proving that a watch has caught up", matcher, "services/matcher/internal/matcher/confirm.go",
		"return feed.CatchUp(ctx, namespace) }", "return nil }",
		"operator", "TestALargeNamespaceIsNotListed",
	},
	{
		"reading the settings before a pod is replaced", pods, steps + "remove.go",
		"l.settings.Fresh(ctx)", "l.settings.Get(), error(nil)",
		"operator", "TestAPodManagerWithOldSettings",
	},
	{
		"taking a bad extra.env for unknown", pods, "libs/analysis/render/fingerprint.go",
		" && r.envKnown:", ":",
		"operator", "TestBadSettingsAreReported",
	},
	{
		"deriving outputs that are not stored", matcher, "libs/analysis/match/source.go",
		"if src.derived.reach == 0 {", "if true {",
		"operator", "TestAnOutputThatIsDeletedOrEdited",
	},
	{
		"forcing a deletion only on a lost node", pods, steps + "decide.go",
		" && s.offer.NodeLost {", " {",
		"operator", "TestAPodThatIsSlowToStop",
	},
	{
		"confirming before checkpoints are removed", pods, storage + "reconcile.go",
		"time.Now()).fate == expired {", "time.Now()).fate == expired || true {",
		"operator", "TestAMatcherThatIsBehindCostsNoCheckpoint",
	},
	{
		"keeping checkpoints while a step upstream is invalid", pods, storage + "judge.go",
		"append([]*spec.Step{s.step}, s.upstream...)", "[]*spec.Step{s.step}",
		"operator", "TestNoCheckpointExpires",
	},
	{
		"holding a pod back while its folder is removed", pods, storage + "provide.go",
		" || found.removing:", ":",
		"operator", "TestFoldersAreRemoved",
	},

	// No service's restart restarts a pod.
	{
		"sorting maps for the fingerprint", pods, "libs/analysis/render/pod.go",
		"list := slices.Sorted(maps.Keys(entries))", "list := slices.Collect(maps.Keys(entries))",
		"operator", "TestRestartingEveryService",
	},
	{
		"leaving a source's labels out of the fingerprint", pods, "libs/analysis/render/fingerprint.go",
		"if r.mentionsLabels {", "if true {",
		"operator", "TestHarmlessEdits",
	},
	{
		"refusing the writes of a leader that was frozen", pods, "libs/operator/service/kubernetes.go",
		"&& !s.Leading() {", "&& false {",
		"operator", "TestAStandbyTakesOverFromAFrozenLeader",
	},
	{
		"lingering", pods, "libs/analysis/rollout/judge.go",
		"case now.Before(end):", "case false:",
		"operator", "TestALingeringChain",
	},

	// One bad object harms only itself.
	{
		"leaving an invalid step's pods alone", pods, "libs/analysis/rollout/judge.go",
		"case step.Spec.Held():", "case false:",
		"operator", "TestAnEditThatMakesSomethingInvalid",
	},
	{
		"keeping the consumers of an invalid step", matcher, "libs/analysis/match/source.go",
		"return st.spec.Held() || st.spec.Linger > 0", "return st.spec.Linger > 0",
		"operator", "TestAnEditThatMakesSomethingInvalid",
	},
	{
		"refusing endless exponents", matcher, "libs/analysis/settings/values.go",
		"!longExponent.MatchString(value)", "longExponent != nil",
		"operator", "TestABadObjectHarmsOnlyItself",
	},
	{
		"trying out a replacement first", pods, steps + "remove.go",
		"return l.checkReplaceable(ctx, st, confirmed)", "return confirmed, nil",
		"operator", "TestATemplateThatOnlyTheAPIServerRefuses",
	},
	{
		"finding room for a replacement first", pods, steps + "decide.go",
		"case !s.hasCapacity(capacity.Reserved):", "case !s.request.newPod:",
		"operator", "TestATemplateThatFitsNowhere",
	},
	{
		"escaping for the kubelet", pods, "libs/analysis/render/inject.go",
		`return strings.ReplaceAll(value, "$", "$$")`, "return value",
		"executing", "TestWithRealProcesses/text",
	},
	{
		"quoting for a shell", pods, "libs/analysis/render/inject.go",
		"if i == script {", "if i == script && false {",
		"operator", "TestAValueThatAShellCouldActOn",
	},

	// Rollouts.
	{
		"maxUnavailable", pods, "libs/analysis/rollout/pace.go",
		"allowance--", "",
		"operator", "TestARolloutKeepsItsPace",
	},
	{
		"minReadySeconds", pods, "libs/analysis/rollout/judge.go",
		"proven := pod.ReadySince.Add(step.Spec.MinReady)", "proven := pod.ReadySince",
		"executing", "TestWithRealProcesses/a_rollout",
	},
	{
		"upstream first", pods, steps + "observe.go",
		"if producer == nil || by.Spec.Spec.FollowSource {", "if true {",
		"operator", "TestAChangeOfExtraEnv",
	},

	// The budget holds.
	{
		"waiting for room before creating", pods, ledger + "decide.go",
		"ready && (!limited || use.Plus(size).Within(limit))", "(ready || t.stage != taken && t.Pod == nil) && (limited || true)",
		"operator", "TestTwoStepsRacing",
	},
	{
		"listing the pods on becoming the leader", pods, steps + "manager.go",
		"m.pods.Saw(pod)", "_ = pod",
		"operator", "TestANewLeaderCounts",
	},
	{
		"undoing a resize that is not applied", pods, ledger + "resizing.go",
		"applyTimeout = 30 * time.Second", "applyTimeout = time.Hour",
		"operator", "TestAResizeThatIsNotApplied",
	},
	{
		"restarting one pod of a node at a time", pods, ledger + "rounds.go",
		"wanted := t == restart;", "wanted := restart != nil && len(d.misfits) > 0 && t.refusal != \"\";",
		"operator", "TestWhereResizesAreRefused",
	},
	{
		"reading a drained node afresh", scheduler, "services/scheduler/internal/scheduler/place.go",
		"if newcomer.GetEvicted() {", "if false {",
		"operator", "TestDrainingANode",
	},

	// Every state settles.
	{
		"the rule against recursion", matcher, "libs/analysis/match/step.go",
		"!d.Passed(st.spec.Name) && ", "",
		"operator", "TestCyclesSettle/a_step_named",
	},
	{
		"ordering all-to-one steps", matcher, "libs/analysis/match/step.go",
		"seen.merge.rank >= st.rank", "false",
		"operator", "TestCyclesSettle/the_same",
	},
	{
		"backing off from a refused creation", pods, steps + "create.go",
		"rollout.Backoff(st.refusals, firstRefusal, longestRefusal)", "rollout.Backoff(1, time.Millisecond, longestRefusal)",
		"operator", "TestAQuotaSlows",
	},
	{
		"backing off from pods that end", pods, steps + "judge.go",
		"s.endings++", "s.endings = 1",
		"operator", "TestANodeThatRefusesEveryPod",
	},
	{
		"trying each node once", pods, ledger + "ledger.go",
		"t.avoid.Insert(pod.Node)", "t.avoid = sets.New(pod.Node)",
		"operator", "TestAPodThatStaysUnschedulable",
	},
	{
		"writing only what has changed", outputs, "libs/analysis/rollout/outputs.go",
		"!equality.Semantic.DeepEqual(desired, stored)", "!equality.Semantic.DeepEqual(desired, nil)",
		"operator", "TestRestartingEveryService",
	},

	// Size.
	{
		"watching only our pods", pods, "libs/analysis/pods.go",
		"DefaultLabelSelector: s.PodSelector(), ", "",
		"scale", "TestUnderLoad/other",
	},
	{
		"sending in chunks", matcher, "libs/operator/service/chunks.go",
		"const chunkBytes = 256 << 10", "const chunkBytes = 1 << 30",
		"scale", "TestUnderLoad/a_step",
	},
}
