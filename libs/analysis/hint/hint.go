// Package hint prompts the agent in an analysis pod to ask for news now, rather than at its next poll.
package hint

import (
	"net"
	"net/netip"

	corev1 "k8s.io/api/core/v1"

	"bitflow.com/bitflow/libs/analysis/podstate"
	apiv1 "bitflow.com/bitflow/libs/api/v1"
)

// Send sends the pod a datagram, and does not wait. A hint carries no state and may be lost, so
// there is no failure to report. The pod may be nil.
func Send(pod *podstate.Pod) {
	to, ok := target(pod)
	if !ok {
		return
	}
	if conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to)); err == nil {
		_, _ = conn.Write([]byte{'\n'})
		_ = conn.Close()
	}
}

// target admits only our own running agent pods. The address of one that has ended or is going may
// be a stranger's by now.
func target(pod *podstate.Pod) (netip.AddrPort, bool) {
	if pod == nil || pod.Step == "" || !pod.Agent || pod.Phase != corev1.PodRunning || pod.Terminating() {
		return netip.AddrPort{}, false
	}
	address, err := netip.ParseAddr(pod.Address)
	return netip.AddrPortFrom(address, apiv1.HintPort), err == nil
}
