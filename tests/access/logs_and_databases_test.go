package access_test

import (
	"encoding/json"
	"net/http"
	"testing"

	"bitflow.com/bitflow/tests/rig"
)

func TestLogsAndDatabasesNeedRightsOfTheirOwn(t *testing.T) {
	mine, theirs := cluster.Space(t), cluster.Space(t)
	kubectl := kubectlIn(t, mine)
	mine.Node("a", 4)
	mine.Source("a", "stage=0")
	mine.Step("s", "0", "", "")
	mine.WaitReady("s", 1)
	kubectl("run bystander --image none")
	plain, trusted := account(t, mine, "plain", "list", true), account(t, mine, "trusted", "list", true)
	trust, url := trusting(secret(t, mine)), "https://"+cluster.SecureAddress()
	databases := func(token string) (namespaces []string) {
		var list struct{ Databases []struct{ Namespace string } }
		code, body := call(trust, url, "GET /v1/databases", token)
		rig.Must(t, rig.Equal(body, http.StatusOK, code), json.Unmarshal([]byte(body), &list))
		for _, database := range list.Databases {
			namespaces = append(namespaces, database.Namespace)
		}
		return namespaces
	}
	rig.Must(t, rig.Equal("databases without their CRDs", nil, databases(plain)))

	const crd = "../../deploy/crds/ndb/mysql.oracle.com_ndbs.yaml"
	kubectl("create -f %s", crd)
	kubectl("wait --for condition=Established -f %s", crd)
	for _, s := range []*rig.Space{mine, theirs} {
		kubectlIn(t, s)("create -f ../../examples/ndb.yaml")
	}
	kubectl("create role more --verb get,list --resource pods/log,ndbs")
	kubectl("create rolebinding more --role more --serviceaccount %s:trusted", mine.Name)
	rig.Eventually(t, func() error { return rig.Equal("namespaces of databases", []string{mine.Name}, databases(trusted)) })
	rig.Must(t, rig.Equal("databases without the right", nil, databases(plain)))

	for pod, want := range map[string][]int{mine.Pods("s")[0].Name: {401, 403, 200}, "bystander": {401, 403, 404}} {
		var got []int
		for _, token := range []string{"", plain, trusted} {
			code, _ := call(trust, url, "GET /v1/steps/s/pods/"+pod+"/log?namespace="+mine.Name, token)
			got = append(got, code)
		}
		rig.Must(t, rig.Equal("the log of "+pod, want, got))
	}
}
